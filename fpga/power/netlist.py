"""An iCE40 netlist in Yosys's JSON, made ready to simulate."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fedroute.model.errors import FedrouteError

from ..tools import run_yosys
from .gates import CLOCK, FLOP, GATE, PORT, WORD, Circuit, apply

_FLOP = re.compile(r"SB_DFF(N?)E?(SR|SS|R|S|)")
_BLOCK_RAM = re.compile(r"SB_RAM40_4K(NR)?(NW)?")
_COPY, _NOT, _MAJORITY = 0b10, 0b01, 0b11101000
_CLOCK_PINS = {"CLK", "CLOCK", "RCLK", "RCLKN", "WCLK", "WCLKN"}
_LARGE_RAM_WORDS = 1 << 14
_SHARED_PIN_LOAD = 0.25
"""A logic tile's eight flip-flops share one enable and one reset; about half of them use it."""

Cell = dict[str, Any]


class Activity(NamedTuple):
    """What the energy model prices."""

    loads: float
    """Toggles, each weighted by one for its driver and one for each pin that it is routed to."""
    product_toggles: float
    block_ram_accesses: float
    large_ram_accesses: float
    clock_cycles: float
    """Summed over the clocks."""
    flop_cycles: float
    pin_toggles: float


def top_module(netlist: Path) -> dict[str, Any]:
    modules = json.loads(netlist.read_bytes())["modules"].values()
    return next(module for module in modules if "top" in module["attributes"])


def _multiplier(parameters: dict[str, str]) -> dict[str, Any]:
    """Yosys's own model of an SB_MAC16 with these parameters, as tables and flip-flops."""
    script = [
        "read_verilog -defer +/ice40/cells_sim.v",
        "hierarchy -top SB_MAC16 " + " ".join(f"-chparam {k} {int(v, 2)}" for k, v in parameters.items()),
        "proc; opt; wreduce; alumacc; opt -fine; async2sync; techmap; opt -fast; dffunmap; abc -lut 4; clean",
        "write_json model.json",
    ]
    return top_module(run_yosys("multiplier", {}, script) / "model.json")


class GateNetlist:
    """Nets are numbered as in the file, with the constants as nets 0 and 1."""

    def __init__(self, path: Path) -> None:
        module = top_module(path)
        self.pins = {name: _net(port["bits"][0]) for name, port in module["ports"].items()}
        highest = max(_net(bit) for net in module["netnames"].values() for bit in net["bits"])
        self._fresh = count(highest + 1)
        self._gates: dict[int, tuple[Any, ...]] = {}
        self._flops: dict[tuple[int, int], list[tuple[Any, ...]]] = defaultdict(list)
        self._asynchronous: set[int] = set()
        self._ports: list[tuple[Any, ...]] = []
        self._large_ports: list[int] = []
        self._products: list[int] = []
        self._words: list[int] = []
        cells = list(module["cells"].values())
        for cell in cells:
            self._add(cell, {pin: list(map(_net, bits)) for pin, bits in cell["connections"].items() if bits})
        self.circuit = self._assemble()
        self._loads = self._weigh(cells)
        self._flops_clocked = Counter(
            _net(cell["connections"]["C"][0]) for cell in cells if _FLOP.fullmatch(cell["type"])
        )
        apply(self.circuit, 1, 1)
        self.forget()

    def forget(self) -> None:
        """Count activity from now on."""
        self.circuit.toggles[:] = self.circuit.ports["accesses"] = 0

    def scramble(self, seed: int) -> None:
        """Fill the SPRAMs with garbage, since a bitstream does not set them."""
        random = np.random.default_rng(seed)
        for start in self.circuit.ports["start"][self._large_ports]:
            self.circuit.words[start : start + _LARGE_RAM_WORDS] = random.integers(
                1 << WORD, size=_LARGE_RAM_WORDS
            )

    def activity(self) -> Activity:
        toggles, accesses = self.circuit.toggles, self.circuit.ports["accesses"]
        large = accesses[self._large_ports].sum()
        pads = [net for name, net in self.pins.items() if name not in ("clk", "rst", "idle")]
        return Activity(
            loads=float(toggles @ self._loads),
            product_toggles=toggles[self._products].sum(),
            block_ram_accesses=accesses.sum() - large,
            large_ram_accesses=large,
            clock_cycles=toggles[list(self._flops_clocked)].sum() / 2,
            flop_cycles=sum(toggles[net] * flops for net, flops in self._flops_clocked.items()) / 2,
            pin_toggles=toggles[pads].sum(),
        )

    def _gate(self, output: int, table: int, inputs: Sequence[int], delayed: bool = False) -> int:
        self._gates[output] = (_padded(inputs, 4), output, table, delayed, 0)
        return output

    def _add(self, cell: Cell, pins: dict[str, list[int]]) -> None:
        kind, parameters = cell["type"], cell["parameters"]
        pin = defaultdict(int, {name: nets[0] for name, nets in pins.items()})
        if kind == "SB_LUT4":
            self._gate(pin["O"], int(parameters["LUT_INIT"], 2), [pin[f"I{n}"] for n in range(4)], True)
        elif kind == "$lut":
            self._gate(pin["Y"], int(parameters["LUT"], 2), pins["A"])
        elif kind == "SB_CARRY":
            self._gate(pin["CO"], _MAJORITY, [pin["I0"], pin["I1"], pin["CI"]])
        elif kind == "SB_GB":
            self._gate(pin["GLOBAL_BUFFER_OUTPUT"], _COPY, [pin["USER_SIGNAL_TO_GLOBAL_BUFFER"]])
        elif match := _FLOP.fullmatch(kind.replace("$_DFF_P_", "SB_DFF")):
            falling, reset = match.groups()
            flop = pin["D"], pin.get("E", 1), pin["R"] or pin["S"], pin["Q"], reset.endswith("S"), 0
            self._flops[pin["C"], int(not falling)].append(flop)
            if len(reset) == 1:
                self._asynchronous.add(pin["Q"])
        elif match := _BLOCK_RAM.fullmatch(kind):
            self._add_block_ram(parameters, pins, *match.groups())
        elif kind == "SB_SPRAM256KA":
            self._add_large_ram(pins)
        elif kind == "SB_MAC16":
            self._add_multiplier(parameters, pins)
        elif kind != "$scopeinfo":
            raise FedrouteError(f"The energy model knows iCE40 logic, memories and DSPs, but not {kind}.")

    def _add_port(
        self, clock: tuple[int, int], writes: bool, enables: list[int], address: list[int], *rest: Any
    ) -> None:
        self._flops.setdefault(clock, [])
        index = list(self._flops).index(clock)
        self._ports.append((index, writes, enables, _padded(address, 14), *rest, len(self._words), 0, 0))

    def _add_block_ram(self, parameters: dict[str, str], pins: dict[str, list[int]], *falling: str) -> None:
        for side, name, inverted in zip("RW", ("READ", "WRITE"), falling, strict=True):
            mode = int(parameters.get(f"{name}_MODE", "0"), 2)
            clock = pins[f"{side}CLK{'N' * bool(inverted)}"][0], int(not inverted)
            enables = pins.get(f"{side}E", [0]) + pins.get(f"{side}CLKE", [1])
            address, kept = pins[f"{side}ADDR"][: 8 + mode], pins.get("MASK", [0] * WORD)
            self._add_port(clock, side == "W", enables, address, pins[f"{side}DATA"], kept, mode)
        for row in range(16):
            bits = int(parameters.get(f"INIT_{row:X}", "0").replace("x", "0"), 2)
            self._words += [bits >> shift & 0xFFFF for shift in range(0, 256, WORD)]

    def _add_large_ram(self, pins: dict[str, list[int]]) -> None:
        clock, address = (pins["CLOCK"][0], 1), pins["ADDRESS"]
        *kept, reading = (
            self._gate(next(self._fresh), _NOT, [net]) for net in pins["MASKWREN"] + pins["WREN"]
        )
        kept = np.repeat(kept, 4)
        self._large_ports += [len(self._ports), len(self._ports) + 1]
        self._add_port(clock, False, [*pins["CHIPSELECT"], reading], address, pins["DATAOUT"], kept, 0)
        self._add_port(clock, True, pins["CHIPSELECT"] + pins["WREN"], address, pins["DATAIN"], kept, 0)
        self._words += [0] * _LARGE_RAM_WORDS

    def _add_multiplier(self, parameters: dict[str, str], pins: dict[str, list[int]]) -> None:
        model = _multiplier(parameters)
        nets: dict[int, int] = defaultdict(lambda: next(self._fresh), {0: 0, 1: 1})
        for name, port in model["ports"].items():
            if port["direction"] == "input":
                nets.update(zip(port["bits"], _padded(pins.get(name, []), len(port["bits"])), strict=True))
        for cell in model["cells"].values():
            self._add(
                cell, {pin: [nets[_net(bit)] for bit in bits] for pin, bits in cell["connections"].items()}
            )
        for name, port in model["ports"].items():
            if port["direction"] == "output":
                for inner, outer in zip(port["bits"], pins.get(name, []), strict=False):
                    self._gate(outer, _COPY, [nets[_net(inner)]], True)
        self._products += pins["O"]

    def _assemble(self) -> Circuit:
        nets = next(self._fresh)
        order = TopologicalSorter({output: gate[0] for output, gate in self._gates.items()}).static_order()
        gates = np.array([self._gates[net] for net in order if net in self._gates], GATE)
        read = gates["inputs"].ravel()
        flops = np.array([flop for clocked in self._flops.values() for flop in clocked], FLOP)
        stops = np.cumsum([len(clocked) for clocked in self._flops.values()])
        clocks = [
            (net, level, 0, False, stop - len(clocked), stop)
            for ((net, level), clocked), stop in zip(self._flops.items(), stops, strict=True)
        ]
        stale = np.packbits(np.arange(-(-len(gates) // 64) * 64) < len(gates), bitorder="little")
        return Circuit(
            values=np.zeros(nets, np.uint8),
            toggles=np.zeros(nets, np.int64),
            gates=gates,
            readers=read.argsort(kind="stable") // 4,
            first_reader=np.searchsorted(np.sort(read), np.arange(nets + 1)),
            stale=stale.view(np.int64),
            changed=np.zeros(len(gates), np.int64),
            flops=flops,
            asynchronous=np.flatnonzero(np.isin(flops["output"], list(self._asynchronous))),
            clocks=np.array(clocks, CLOCK),
            ports=np.array(self._ports, PORT),
            words=np.array(self._words, np.uint16),
        )

    def _weigh(self, cells: list[Cell]) -> np.ndarray:
        routed, driven, sampled = (np.zeros(len(self.circuit.values)) for _ in range(3))
        for cell in cells:
            flop = _FLOP.fullmatch(cell["type"])
            for pin, bits in cell["connections"].items():
                nets = list(map(_net, bits))
                if cell["port_directions"][pin] == "output":
                    driven[nets] = 1
                elif flop and pin != "C":
                    np.add.at(*((sampled, nets, 1) if pin == "D" else (routed, nets, _SHARED_PIN_LOAD)))
                elif not (
                    flop or pin in _CLOCK_PINS or cell["type"] == "SB_CARRY"
                ):  # A carry shares its LUT's pins.
                    np.add.at(routed, nets, 1)
        tables = [_net(cell["connections"]["O"][0]) for cell in cells if cell["type"] == "SB_LUT4"]
        packed = [net for net in tables if sampled[net] == 1 and not routed[net]]
        sampled[packed] = 0  # A table that feeds only a flip-flop shares its cell.
        return driven + routed + sampled


def _net(bit: int | str) -> int:
    return bit if isinstance(bit, int) else int(bit == "1")


def _padded(nets: Sequence[int], length: int) -> list[int]:
    return [*nets, *[0] * (length - len(nets))]
