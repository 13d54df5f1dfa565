"""The main job: three routers compared, the design checked in a network, a bitstream and a timing."""

import io
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .fpga import programs
from .model.errors import FedrouteError
from .outputs import check_folder
from .terminal import note, print_json, print_table, progress, say

if TYPE_CHECKING:
    from .comparison import Comparison

NETWORK, ROUTERS, SEEDS = "field-100", ("fdrl", "energy-aware", "rpl"), 10
BOARD, CANDIDATES, CHECKED_DECISIONS = "icebreaker", 8, 10_000
PLOT = "batteries.png"
Summary = dict[str, Any]


def demo(folder: Path, as_json: bool) -> None:
    check_folder(folder)
    with _building(folder) as build:
        comparison = _compare(as_json)
        checked = {"verification": _check()} if programs.status("c++") == "ok" else {}
        hardware = {**checked, "latency": _time_decisions(), "build": build()}
    page = _write(folder, comparison, hardware)
    if as_json:
        print_json({"routers": comparison.rows, **hardware})
    else:
        _show_hardware(hardware)
    if not checked:
        note("Skipped routing on the RTL, which needs a C++ compiler: see `fedroute doctor`.")
    note(f"Wrote {page} and {folder / PLOT}")


@contextmanager
def _building(folder: Path) -> Iterator[Callable[[], Summary]]:
    """Place and route on the other core. Yields a function that waits for the result."""
    # Without -P, a folder named fedroute in the working directory would hide the package.
    command = [sys.executable, "-Pm", "fedroute", "build", "--board", BOARD, f"--out={folder}", "--json"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, process_group=0) as process:

        def result() -> Summary:
            with progress("Finishing the iCEBreaker's bitstream"):
                printed, messages = process.communicate()
            if process.returncode:
                cause = messages.strip().rpartition("\n")[2].removeprefix("fedroute: ")
                raise FedrouteError(cause or f"The build ended with status {process.returncode}.")
            return json.loads(printed)

        try:
            yield result
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)


def _compare(quiet: bool) -> "Comparison":
    from .commands.compare import show
    from .comparison import compare
    from .sim.scenario import load_scenario

    with progress(f"Simulating {NETWORK}, compiling first if need be", SEEDS * len(ROUTERS)) as advance:
        comparison = compare(load_scenario(NETWORK), ROUTERS, range(SEEDS), workers=1, advance=advance)
    if not quiet:
        show(comparison)
        say(" ".join(comparison.assumptions) + "\n")
    return comparison


def _check() -> Summary:
    from .tb.lockstep import Mismatch
    from .tb.network import check_network

    with progress("Routing on the RTL, in step with the PyTorch reference", CHECKED_DECISIONS) as advance:
        try:
            return check_network(NETWORK, decisions=CHECKED_DECISIONS, advance=advance)
        except Mismatch as mismatch:
            raise FedrouteError(f"The design disagrees with the reference. {mismatch}") from mismatch


def _time_decisions() -> dict[str, Summary]:
    """By shape: the shipped model's, and the one that benchmarks use."""
    from .bench.quick import decision_latency
    from .model.architecture import BENCHMARK_SHAPE, Architecture
    from .model.weights import Model

    models = Model.load(), Model.random(Architecture.parse(BENCHMARK_SHAPE), 0)
    with progress("Timing decisions"):
        return {str(model.architecture): decision_latency(model, CANDIDATES)._asdict() for model in models}


def _latency_rows(hardware: Summary) -> list[Summary]:
    kinds = (
        ("accelerator_us", BOARD, "decide", "simulated, in the core"),
        ("pins_us", BOARD, "decide-spi", "simulated, all candidates sent over 32 MHz SPI"),
        ("host_us", "host", "decide", "measured, one call from Python"),
    )
    return [
        {"target": target, "operation": operation, "shape": shape, "candidates": CANDIDATES}
        | {"cycles": found["cycles"] if key == "accelerator_us" else None}
        | {"latency_us": found[key], "basis": basis}
        for shape, found in hardware["latency"].items()
        for key, target, operation, basis in kinds
    ]


def _show_hardware(hardware: Summary) -> None:
    from .commands.build import print_bitstream

    if "verification" in hardware:
        say(
            "{nodes} nodes ran on the simulated RTL: {decisions:,} decisions, {learning_steps:,} learning "
            "steps and {rounds} FedAvg rounds agreed with the reference, bit for bit.\n".format(
                **hardware["verification"]
            )
        )
    print_bitstream(hardware["build"])
    print_table(
        f"One decision over {CANDIDATES} candidates",
        ["Shape", "Target", "Basis", "Cycles", "Latency (µs)"],
        (
            [row["shape"], row["target"], row["basis"], str(row["cycles"] or ""), f"{row['latency_us']:.2f}"]
            for row in _latency_rows(hardware)
        ),
        labels=3,
    )


def _write(folder: Path, comparison: "Comparison", hardware: Summary) -> Path:
    from .report.hardware import add_benchmark, add_builds, add_verification

    with progress("Writing the report"):
        report = comparison.report()
        add_benchmark(report, _latency_rows(hardware))
        add_builds(report, [hardware["build"] | {"bitstream": Path(hardware["build"]["bitstream"]).name}])
        if "verification" in hardware:
            add_verification(report, [hardware["verification"]])
        return report.write(folder, comparison.files | {PLOT: _plot_batteries(comparison)})


def _plot_batteries(comparison: "Comparison") -> bytes:
    from .report import style

    with style.styled():
        figure, panels = style.panels(len(ROUTERS), len(ROUTERS), 3.0)
        longest_h = max(run.summary["duration_s"] for run in comparison.examples) / 3600
        for axes, name, run, colour in zip(
            panels, comparison.runs, comparison.examples, style.PALETTE, strict=False
        ):
            hours = run.timeline["time_s"] / 3600
            axes.plot(
                hours, 100 * run.batteries[:, ~run.network.sink], color=colour, linewidth=0.5, alpha=0.6
            )
            delivered, generated = run.summary["delivered"], run.summary["generated"]
            title = f"{name}: {hours.iloc[-1]:.1f} h\n{delivered:,} of {generated:,} delivered"
            axes.set(title=title, xlabel="Hours", xlim=(0, 1.03 * longest_h), ylim=(0, 100))
        panels[0].set_ylabel("Each node's battery (%)")
        figure.suptitle(f"{NETWORK}, simulated on seed 0 until the first battery is empty", color=style.MUTED)
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=130)
    return image.getvalue()
