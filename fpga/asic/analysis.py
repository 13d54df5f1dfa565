"""Timing and power of a mapped design, from OpenSTA: no wires, an ideal clock, and no RAMs."""

import re
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ..programs import identity, installed
from ..tools import ToolError, Workshop, cached
from .mapping import CLOCKS, Mapping

RAM_ACCESS_NS = 2.0
RAM_SETUP_NS = 0.5
"""Assumed of the RAMs, which a library of standard cells does not have."""
_PERIOD_NS = 10
_SCRIPT = Path(__file__).with_name("analyse.tcl")


@dataclass(frozen=True)
class Analysis:
    fmax_mhz: dict[str, float]
    """Of each of `CLOCKS`."""
    leakage_w: float
    toggle_j: dict[str, float]
    """What a change of each net costs. A clock's includes the flip-flops that it reaches."""


def opensta() -> str:
    return installed("sta", "install OpenSTA (Debian's package is opensta)")


def analyse(mapping: Mapping) -> Analysis:
    """Cached."""
    program = opensta()
    script = f"set period {_PERIOD_NS}; set ram_access {RAM_ACCESS_NS}; set ram_setup {RAM_SETUP_NS}\n"
    script += _SCRIPT.read_text()

    def make(workshop: Workshop) -> None:
        for name in "cells.lib", "logic.v":
            shutil.copyfile(mapping.folder / name, workshop.folder / name)
        (workshop.folder / "analyse.tcl").write_text(script)
        workshop.call("sta", [program, "-no_init", "-no_splash", "-exit", "analyse.tcl"])
        # OpenSTA goes on after an error, and exits with success.
        log = workshop.folder / "sta.log"
        if error := re.search(r"^Error:? (.*?)\.?$", log.read_text(errors="replace"), re.MULTILINE):
            raise ToolError("OpenSTA", error[1], log)

    folder = cached("asic-analyses", (mapping.folder.name, script, identity("sta")), make)
    results: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for line in (folder / "results.txt").read_text().splitlines():
        kind, name, *numbers = line.split()
        results[kind][name] = list(map(float, numbers))

    period_s, nets = _PERIOD_NS * 1e-9, mapping.outputs
    toggle_j = defaultdict(
        float, {clock: _pin_load_f(folder, clock) * mapping.library.volts**2 / 2 for clock in CLOCKS}
    )
    for cell, (*resting_w, _) in results["rest"].items():
        if clock := mapping.clocks.get(cell):
            toggle_j[clock] += sum(resting_w) * period_s / 2
        toggle_j[nets[cell]] += (sum(results["busy"][cell][:-1]) - sum(resting_w)) * period_s
    return Analysis(
        {clock: 1e-6 / (period_s - slack_s) for clock, (slack_s,) in results["slack"].items()},
        sum(powers[-1] for powers in results["rest"].values()),
        dict(toggle_j),
    )


def _pin_load_f(folder: Path, clock: str) -> float:
    """OpenSTA charges nobody for the pins on a net that a port drives."""
    line = re.findall(r"Total capacitance:.*", (folder / f"{clock}.txt").read_text())[0]
    return float(re.findall(r"\d+\.\d+", line)[-1]) * 1e-12
