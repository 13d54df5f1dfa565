"""The ECP5. Limits are from Lattice's data sheet FPGA-DS-02012."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, ClassVar

from amaranth import Const, Instance, Module, Signal, Value
from amaranth.hdl import IOPort

from .family import RESTING_HIGH, Family, Pll
from .primitives import Ecp5Primitives

if TYPE_CHECKING:
    from .board import Board

DSP_BLOCKS = {"12f": 28, "25f": 28, "45f": 72, "85f": 156}
_VCO_MHZ = (400, 800)
_MAX_DIVIDER = 128


class Ecp5(Family):
    name = "ecp5"
    devices = tuple(DSP_BLOCKS)
    clocks_mhz: ClassVar = {"wide": 115, "compact": 60}
    lock_us = None
    resources: ClassVar = {"luts": "TRELLIS_COMB", "dsps": "MULT18X18D", "block_rams": "DP16KD"}
    synthesis = "synth_lattice -family ecp5 -no-rw-check -nodsp"
    oldest_yosys = "0.62"
    suffix = ".bit"
    file_arguments = ("--lpf", "pins", "--textcfg", "routed.asc")
    pack_command = ("ecppack", "--compress", "routed.asc", "bitstream")

    def primitives(self, device: str) -> object:
        platform = Ecp5Primitives()
        platform.dsp_blocks = DSP_BLOCKS[device]
        return platform

    def plls(self, oscillator_mhz: float) -> Iterator[Pll]:
        """CLKOP only closes the loop. CLKOS, with a divider of its own, then has finer steps."""
        low, high = _VCO_MHZ
        for reference in range(1, int(oscillator_mhz // 10) + 1):
            compared = oscillator_mhz / reference
            for loop, output in product(range(2, _MAX_DIVIDER + 1), range(2, 41)):
                if compared <= 400 and low <= compared * loop <= high:
                    dividers = {"CLKI_DIV": reference, "CLKFB_DIV": 1, "CLKOP_DIV": loop, "CLKOS_DIV": output}
                    phases = {"CLKOP_CPHASE": loop - 1, "CLKOS_CPHASE": output - 1}
                    yield Pll(compared * loop / output, dividers | phases)

    def add_pll(self, m: Module, board: "Board", oscillator: IOPort, sleep: Value) -> tuple[Signal, Signal]:
        clock, lock, feedback = Signal(name="pll_clock"), Signal(name="pll_lock"), Signal()
        m.submodules.pll = Instance(
            "EHXPLLL",
            *(("p", name, value) for name, value in board.pll.parameters.items()),
            p_FEEDBK_PATH="INT_OP",
            p_CLKOS_ENABLE="ENABLED",
            # The loop filter, as Project Trellis's ecppll sets it.
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            i_CLKI=self.add_input(m, board, "oscillator", oscillator),
            i_CLKFB=feedback,
            i_RST=Const(0),
            i_STDBY=Const(0),
            o_CLKINTFB=feedback,
            o_CLKOS=clock,
            o_LOCK=lock,
        )
        return clock, lock

    def add_gate(self, m: Module, clock: Value, gate: Value) -> Signal:
        gated = Signal(name="core_clock")
        m.submodules.gate = Instance("DCCA", i_CLKI=clock, i_CE=gate, o_CLKO=gated)
        return gated

    def constraints(self, board: "Board") -> str:
        return f'FREQUENCY PORT "sck" {board.max_sck_mhz} MHZ;\n' + "".join(
            f'LOCATE COMP "{name}" SITE "{pin}";\n'
            f'IOBUF PORT "{name}" IO_TYPE=LVCMOS33 PULLMODE={"UP" if name in RESTING_HIGH else "NONE"};\n'
            for name, pin in board.pins.items()
        )

    def part_arguments(self, board: "Board") -> list[str]:
        return [f"--{board.device.replace('f', 'k')}", "--package", board.package.upper(), "--speed", "6"]

    def signature(self, device: str) -> bytes:
        return f"Part: LFE5U-{device.upper()}".encode()
