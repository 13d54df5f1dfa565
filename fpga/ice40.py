"""The iCE40 UltraPlus. Limits are from Lattice's data sheet FPGA-DS-02008."""

import re
from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, ClassVar

from amaranth import Const, Instance, Module, Signal, Value
from amaranth.hdl import IOPort

from .family import RESTING_HIGH, Family, Pll
from .primitives import Ice40Primitives

if TYPE_CHECKING:
    from .board import Board

PLL_PINS = {"sg48": "35", "uwg30": "B3"}
"""The PLL takes over this pin's input buffer, so a clock there reaches it only through the pad variant."""
GLOBAL_PINS = {"sg48": ("20", "37", "44"), "uwg30": ("C5", "D3", "F2", "F4", "F5")}
_FILTER_BOUNDS_MHZ = (17, 26, 44, 66, 101)
_I0_OR_NOT_I1 = Const(0xBBBB, 16)
_GATE_LAUNCH_NS = 2.5
"""A flip-flop's 1.4 ns, and room for a PLL's uneven duty cycle."""
_PLAIN_INPUT = Const(0b000001, 6)


class Ice40(Family):
    name = "ice40"
    devices = ("up5k",)
    clocks_mhz: ClassVar = {"compact": 48}
    lock_us = 50.0
    resources: ClassVar = {
        "luts": "ICESTORM_LC",
        "dsps": "ICESTORM_DSP",
        "block_rams": "ICESTORM_RAM",
        "large_rams": "ICESTORM_SPRAM",
    }
    # Never -dsp: it rewrites multipliers instantiated in 8x8 mode to 16x16.
    # W is a wire's delay in ps. With Yosys's own, a third of the truth, it trades levels of logic for area.
    # ABC9 is the default only in recent versions.
    synthesis = (
        "scratchpad -set synth_ice40.abc9.W 2500; synth_ice40 -abc9 -device u -no-rw-check -dffe_min_ce_use 4"
    )
    suffix = ".bin"
    file_arguments = ("--pcf", "pins", "--asc", "routed.asc")
    pack_command = ("icepack", "routed.asc", "bitstream")

    def primitives(self, device: str) -> object:
        return Ice40Primitives()

    def plls(self, oscillator_mhz: float) -> Iterator[Pll]:
        for divr, divq, divf in product(range(16), range(1, 7), range(128)):
            compared = oscillator_mhz / (divr + 1)
            vco = compared * (divf + 1)
            if 10 <= compared <= oscillator_mhz <= 133 and 533 <= vco <= 1066 and 16 <= vco / 2**divq <= 275:
                band = 1 + sum(compared >= bound for bound in _FILTER_BOUNDS_MHZ)
                yield Pll(vco / 2**divq, {"DIVR": divr, "DIVF": divf, "DIVQ": divq, "FILTER_RANGE": band})

    def add_pll(self, m: Module, board: "Board", oscillator: IOPort, sleep: Value) -> tuple[Signal, Signal]:
        clock, lock = Signal(name="pll_clock"), Signal(name="pll_lock")
        if board.pins["oscillator"] == PLL_PINS.get(board.package):
            cell, reference = "SB_PLL40_PAD", ("i", "PACKAGEPIN", oscillator)
        else:
            cell, reference = (
                "SB_PLL40_CORE",
                ("i", "REFERENCECLK", self.add_input(m, board, "oscillator", oscillator)),
            )
        m.submodules.pll = Instance(
            cell,
            reference,
            *(("p", name, value) for name, value in board.pll.parameters.items()),
            p_FEEDBACK_PATH="SIMPLE",
            i_RESETB=~sleep,
            i_BYPASS=Const(0),
            o_PLLOUTGLOBAL=clock,
            o_LOCK=lock,
        )
        return clock, lock

    def add_gate(self, m: Module, clock: Value, gate: Value) -> Signal:
        # ``gate`` settles while the clock is high, so the clock rests high.
        local, gated = Signal(name="gate_output"), Signal(name="core_clock")
        unused = Const(0)
        m.submodules.clock_gate = Instance(
            "SB_LUT4", p_LUT_INIT=_I0_OR_NOT_I1, i_I0=clock, i_I1=gate, i_I2=unused, i_I3=unused, o_O=local
        )
        m.submodules.clock_buffer = Instance(
            "SB_GB", i_USER_SIGNAL_TO_GLOBAL_BUFFER=local, o_GLOBAL_BUFFER_OUTPUT=gated
        )
        return gated

    def gate_fmax_mhz(self, delays: str) -> float:
        """nextpnr does not time the gate, whose control has to arrive before the clock falls."""
        wires = re.findall(r"INTERCONNECT \S+ clock_gate_LC/I\d \((\d+):", delays)
        return 500 / (max(map(int, wires)) / 1000 + _GATE_LAUNCH_NS)

    def add_input(self, m: Module, board: "Board", name: str, port: IOPort) -> Value:
        level = Signal(name=f"{name}_level")
        direct = name == "sck" and board.pins["sck"] in GLOBAL_PINS.get(board.package, ())
        m.submodules[f"{name}_pad"] = Instance(
            "SB_GB_IO" if direct else "SB_IO",
            ("o", "GLOBAL_BUFFER_OUTPUT" if direct else "D_IN_0", level),
            p_PIN_TYPE=_PLAIN_INPUT,
            p_PULLUP=Const(name in RESTING_HIGH, 1),
            io_PACKAGE_PIN=port,
        )
        return level

    def constraints(self, board: "Board") -> str:
        pins = "".join(f"set_io {name} {pin}\n" for name, pin in board.pins.items())
        return f"{pins}set_frequency sck_level {board.max_sck_mhz}\n"

    def part_arguments(self, board: "Board") -> list[str]:
        return [f"--{board.device}", "--package", board.package]

    def signature(self, device: str) -> bytes:
        return bytes.fromhex("7eaa997e")
