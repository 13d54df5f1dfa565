"""Places and routes a netlist for a board, and judges its timing."""

import json
import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fedroute.model.errors import FedrouteError

from .board import Board
from .chip import Chip
from .programs import identity, installed
from .synthesis import TOP, Netlist
from .tools import Tools, Workshop, cached, run_yosys
from .verilog import to_rtlil

INPUT_SKEW_NS = 3
"""How long after SCK's falling edge the host's ``copi`` may change."""
OUTPUT_ALLOWANCE_NS = 15
"""What nextpnr leaves out of the way to ``cipo``: 10 ns for the pads and the clock tree, 5 for the host."""
_FILES = ("--json", "chip.json", "--report", "report.json", "--sdf", "delays.sdf")
_ASYNC = "<async>"


@dataclass(frozen=True)
class Placement:
    board: Board
    seed: int
    folder: Path

    @property
    def bitstream(self) -> Path:
        return self.folder / "bitstream"

    @property
    def routed(self) -> Path:
        """The bitstream as text."""
        return self.folder / "routed.asc"

    @property
    def log(self) -> Path:
        return self.folder / f"{self.board.family.placer}.log"

    @cached_property
    def report(self) -> dict[str, Any]:
        return json.loads((self.folder / "report.json").read_text())

    def resources(self, column: str = "used") -> dict[str, int]:
        """``used`` or ``available``."""
        counts = self.report["utilization"]
        return {ours: counts[theirs][column] for ours, theirs in self.board.family.resources.items()}

    @cached_property
    def fmax_mhz(self) -> float:
        """Of the core and of what gates its clock."""
        clocks = (clock["achieved"] for name, clock in self.report["fmax"].items() if "sck" not in name)
        return min(*clocks, self.board.family.gate_fmax_mhz((self.folder / "delays.sdf").read_text()))

    @property
    def sck_fmax_mhz(self) -> float:
        """Within the SPI logic, and through the pads for a host that samples ``cipo`` half a period late."""
        limits = [clock["achieved"] for name, clock in self.report["fmax"].items() if "sck" in name]
        for path in self.report["critical_paths"]:
            delay_ns = sum(step["delay"] for step in path["path"])
            if path["from"] == _ASYNC and "sck" in path["to"]:
                limits.append(500 / (delay_ns + INPUT_SKEW_NS))
            elif "sck" in path["from"] and path["to"] == _ASYNC:
                limits.append(1000 / (delay_ns + OUTPUT_ALLOWANCE_NS))
        return min(limits)

    def icetime_mhz(self) -> float:
        """IceStorm's own analysis, which unlike nextpnr's knows the delays of the DSP blocks."""
        program = icetime_program(self.board)
        arguments = ["-d", self.board.device, "-P", self.board.package, "-i", "-t", str(self.routed)]

        def make(workshop: Workshop) -> None:
            workshop.call("icetime", [program, *arguments])

        log = cached("icetime", (identity("icetime"), arguments), make) / "icetime.log"
        return float(re.findall(r"Total path delay: .* \((.*) MHz\)", log.read_text())[-1])


def icetime_program(board: Board) -> str:
    if board.family.name != "ice40":
        raise FedrouteError(
            f"icetime times only the iCE40, not the {board.device.upper()}: leave out --icetime."
        )
    return installed("icetime", "install IceStorm (Debian's fpga-icestorm), or leave out --icetime")


def place(board: Board, netlist: Netlist, seed: int = 1, tools: Tools = Tools.BUNDLED) -> Placement:
    """Cached, and the same for the same seed. The result may fail timing."""
    family, chip = board.family, Chip(board)
    wrapper = to_rtlil(chip, "chip", ports=list(chip.ports.values()))
    script = (
        "read_rtlil chip.il",
        f"read_json netlist.json; design -copy-to accelerator {TOP}; blackbox {TOP}",
        f"{family.synthesis} -top chip -run :check",
        f"delete ={TOP}; design -copy-from accelerator {TOP}",
        "hierarchy -top chip; flatten; delete t:$scopeinfo; blackbox =A:whitebox; write_json chip.json",
    )
    constraints = family.constraints(board)
    arguments = [*_FILES, *family.part_arguments(board), *family.file_arguments]
    arguments += [
        "--freq",
        board.clock_mhz,
        "--seed",
        seed,
        "--timing-allow-fail",
        "--detailed-timing-report",
    ]
    joined = run_yosys("chips", {"netlist.json": netlist.json, "chip.il": wrapper}, script, tools)

    def make(workshop: Workshop) -> None:
        shutil.copyfile(joined / "chip.json", workshop.folder / "chip.json")
        (workshop.folder / "pins").write_text(constraints)
        workshop.run(family.placer, *arguments)
        workshop.run(*family.pack_command)

    programs = [tools.identity(tool) for tool in family.programs]
    inputs = joined.name, constraints, arguments, family.pack_command, programs
    return Placement(board, seed, cached("placements", inputs, make, tools))
