"""From Amaranth to an FPGA family's cells."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from amaranth.lib import wiring

from fedroute.model.config import Config
from fedroute.rtl.top import Top

from .board import DEVICES, Board
from .tools import Tools, run_yosys
from .verilog import to_rtlil

TOP = "fedroute"


@dataclass(frozen=True)
class Netlist:
    """One flat module, named `TOP`, with its component's ports plus ``clk`` and ``rst``."""

    folder: Path

    @property
    def json(self) -> Path:
        return self.folder / "netlist.json"

    @property
    def verilog(self) -> Path:
        return self.folder / "netlist.v"

    @property
    def cells(self) -> Counter[str]:
        """How many there are of each type."""
        design = json.loads(self.json.read_text())["modules"][TOP]
        return Counter(cell["type"] for cell in design["cells"].values())


def accelerator(config: Config, divisor: int) -> Top:
    from fedroute.rtl.core import Core

    return Top(Core(config), divisor)


def map_design(component: wiring.Component, device: str, tools: Tools = Tools.BUNDLED) -> Netlist:
    """Synthesise any component for ``device``. Cached.

    ``rst`` stays a port but does nothing. Configuration gives every flip-flop its initial value, and a
    reset would take the one set/reset input that a tile of eight shares.
    """
    family = DEVICES[device]
    design = to_rtlil(component, TOP, family.primitives(device))
    script = (
        "read_rtlil design.il",
        f"{family.synthesis} -top {TOP} -run :coarse",
        "proc; flatten",
        f"cd {TOP}; rename rst no_reset; delete -port no_reset",
        "connect -nomap -nounset -set no_reset 1'0; add -input rst 1; cd",
        f"{family.synthesis} -top {TOP} -run coarse:check",
        "delete t:$scopeinfo; opt_clean; check -assert -noinit; stat",
        f"select {TOP}; json -o netlist.json",
        # Simulators wake on every bit of a vector that any cell drives.
        "splitnets; opt_clean -purge; write_verilog -selected -noattr netlist.v",
    )
    return Netlist(run_yosys("netlists", {"design.il": design}, script, tools))


def synthesise(board: Board, tools: Tools = Tools.BUNDLED) -> Netlist:
    """The accelerator exactly as it goes into ``board``'s bitstream, without pads or PLL."""
    return map_design(accelerator(board.config, board.divisor), board.device, tools)
