"""Maps the vendor-neutral Verilog to a library's cells. RAMs stay behavioural."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from fedroute.model.errors import FedrouteError

from ..synthesis import TOP
from ..tools import Tools, run_yosys
from .library import Library

CLOCKS = ("clk", "sck")
OLDEST_YOSYS = "0.62"
_ABC = "+strash;&get,-n;&st;&dch;&nf;&put;topo;buffer,-N,8;upsize;dnsize"
_MAP = (
    "read_liberty -lib -ignore_miss_func cells.lib; read_verilog design.v",
    f"synth -top {TOP} -flatten -run :fine",
    "memory_map -rom-only; opt -full; techmap; opt -fast",
    "dfflibmap -liberty cells.lib",
    f"abc -liberty cells.lib -constr abc.constraints -script {_ABC}",
    "setundef -zero; splitnets -ports; rename -hide w:* t:* t:$mem_v2 %d; opt_clean -purge; check -assert",
    "rename -enumerate -pattern n%; tee -o area.json stat -json -liberty cells.lib",
    f"select {TOP}; json -o netlist.json; write_verilog -selected -noattr netlist.v",
    # For timing, each RAM's pins become ports.
    "expose -evert t:$mem_v2; write_verilog -selected -noattr -simple-lhs -nohex -nodec logic.v",
)
# The same gates and nets in the cells that `fpga.power` simulates.
_TWIN = (
    "read_liberty -ignore_miss_func cells.lib; read_json netlist.json",
    f"hierarchy -top {TOP}; proc; setattr -set keep 1 {TOP}/w:n*; flatten -noscopeinfo",
    "opt_expr; opt_clean",
    "memory_libmap -lib +/ice40/brams.txt; techmap -map +/ice40/brams_map.v; memory_map",
    "techmap; aigmap t:$_ANDNOT_ t:$_ORNOT_; opt -fast -nodffe -nosdff",
    "dfflegalize -cell $_DFF_?_ 0 -cell $_DFF_?P?_ 0",
    "techmap -map +/ice40/ff_map.v; simplemap; techmap -map +/gate2lut.v -D LUT_WIDTH=4",
    f"read_verilog -lib +/ice40/cells_sim.v; opt_clean; select {TOP}; write_json -selected twin.json",
)


class Ram(NamedTuple):
    name: str
    words: int
    width: int


@dataclass(frozen=True)
class Mapping:
    library: Library
    folder: Path

    @property
    def verilog(self) -> Path:
        return self.folder / "netlist.v"

    @cached_property
    def _module(self) -> dict[str, Any]:
        return json.loads((self.folder / "netlist.json").read_text())["modules"][TOP]

    @property
    def cells(self) -> dict[str, dict[str, Any]]:
        return self._module["cells"]

    @cached_property
    def outputs(self) -> dict[str, str]:
        """The net that each gate and flip-flop drives."""
        names = {net["bits"][0]: name for name, net in self._module["netnames"].items()}
        return {cell: names[bit] for cell, direction, bit in self._pins() if direction == "output"}

    @cached_property
    def clocks(self) -> dict[str, str]:
        """The port that clocks each flip-flop."""
        names = {self._module["ports"][clock]["bits"][0]: clock for clock in CLOCKS}
        return {cell: names[bit] for cell, _, bit in self._pins() if bit in names}

    def _pins(self) -> Iterator[tuple[str, str, int]]:
        for name, cell in self.cells.items():
            if cell["type"] != "$mem_v2":
                for port, bits in cell["connections"].items():
                    yield from ((name, cell["port_directions"][port], bit) for bit in bits)

    @property
    def rams(self) -> list[Ram]:
        return [
            Ram(name, *(int(cell["parameters"][key], 2) for key in ("SIZE", "WIDTH")))
            for name, cell in self.cells.items()
            if cell["type"] == "$mem_v2"
        ]

    @property
    def area_um2(self) -> float:
        """Of the cells, taking the library's unit of area for a square micrometre, as is the custom."""
        return json.loads((self.folder / "area.json").read_text())["design"]["area"]

    def twin(self) -> Path:
        files = {name: self.folder / name for name in ("cells.lib", "netlist.json")}
        return run_yosys("asic-twins", files, _TWIN) / "twin.json"


def map_cells(verilog: str, library: Library, tools: Tools = Tools.BUNDLED) -> Mapping:
    """``verilog`` defines the module `TOP`. Cached."""
    tools.require("yosys", OLDEST_YOSYS)
    constraints = f"set_driving_cell {library.driver}\nset_load 10\n"
    files = {"design.v": verilog, "cells.lib": library.path, "abc.constraints": constraints}
    mapping = Mapping(library, run_yosys("asic", files, _MAP, tools))
    kinds = {cell["type"] for cell in mapping.cells.values()}
    if unmapped := sorted(kind for kind in kinds if kind.startswith("$") and kind != "$mem_v2"):
        raise FedrouteError(f"{library.path} has no cell for {unmapped[0]}: use a complete library.")
    return mapping
