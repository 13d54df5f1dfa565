"""Synthesised netlists as designs for the regression."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fedroute.fpga.tools import Workshop, bundled_data, cached
from fedroute.model.config import Config
from fedroute.model.errors import FedrouteError
from fedroute.rtl.uart import GAP_BITS

from .cases import find_case, names_for
from .design import Design
from .regression import Job, Outcome, run_case, run_compiled, totals
from .toolchain import has_verilator

QUICK = ("power_up", "decisions", "extreme_weights", "learning_steps", "fedavg_rounds", "uart_baud_error")

# A reset that is active from power-up has no edge, so these models would miss it although silicon does not.
_ASYNCHRONOUS = re.compile(r"^  always @\((\w+edge \S+ ?, .*)\)\n(.*?) (\S+) ? <=", re.MULTILINE)
_ALSO_AT_POWER_UP = (
    r"  reg \3_powered = 0;\n  initial #1 \3_powered = 1;\n  always @(posedge \3_powered , \1)\n\2 \3 <="
)


def cell_models(family: str | Path) -> tuple[Path, ...]:
    """Verilog for the cells of ``ice40``, ``ecp5`` or a liberty file."""
    if isinstance(family, Path):

        def make(workshop: Workshop) -> None:
            shutil.copyfile(family, workshop.folder / "cells.lib")
            workshop.yosys("read_liberty -ignore_miss_func cells.lib", "write_verilog -noattr cells.v")
            cells = workshop.folder / "cells.v"
            cells.write_text(_ASYNCHRONOUS.sub(_ALSO_AT_POWER_UP, cells.read_text()))

        return (cached("cells", (family.read_bytes(), _ASYNCHRONOUS, _ALSO_AT_POWER_UP), make) / "cells.v",)
    share = bundled_data() / family
    if family == "ice40":
        return (share / "cells_sim.v",)
    return share / "common_sim.vh", share / "ccu2c_sim.vh", Path(__file__).with_name("ecp5_cells.v")


def netlist_design(verilog: Path, family: str | Path, config: Config, divisor: int) -> Design:
    """``verilog`` defines ``fedroute``, with the ports of `Top`."""
    files, defines = (*cell_models(family), verilog), ("NO_ICE40_DEFAULT_ASSIGNMENTS", "NO_INCLUDES")
    return Design(files, config, divisor, GAP_BITS, defines, resettable=isinstance(family, Path))


def run_on_gates(job: Job, netlist: Path) -> Iterator[Outcome]:
    """Each case from power-up, on an iCE40 netlist in Yosys's JSON."""
    from fedroute.fpga.power.netlist import GateNetlist

    from .gate_harness import GateHarness

    for name in job.names:
        gates = GateNetlist(netlist)
        gates.scramble(job.seed)
        yield run_case(find_case(name), GateHarness(gates), job)


def check_netlist(verilog: Path, family: str | Path, config: Config, divisor: int) -> dict[str, int]:
    """Hold a netlist to the reference from power-up, and count what was compared. Raises if it differs.

    Without Verilator, an iCE40 netlist runs in our own simulator, which reads the JSON beside ``verilog``.
    """
    design = replace(netlist_design(verilog, family, config, divisor), optimisation=0)
    job, outcomes = Job(design, names_for(design, QUICK)), []
    on_gates = family == "ice40" and not has_verilator()
    for outcome in run_on_gates(job, verilog.with_suffix(".json")) if on_gates else run_compiled(job):
        if outcome.failure:
            raise FedrouteError(
                f"The netlist {verilog} fails the test {outcome.test}, so synthesis has changed the design "
                f"or `fedroute verify` fails too.\n{outcome.failure}"
            )
        outcomes.append(outcome)
    return totals(outcomes)
