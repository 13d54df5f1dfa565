"""Runs cases on a design: under cocotb on either simulator, or compiled into this process."""

import json
import os
import pickle
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

from fedroute.fpga.tools import ToolError
from fedroute.model.errors import FedrouteError
from fedroute.model.storage import replacing

from . import toolchain
from .bench import Bench
from .cases import Case, find_case
from .design import Design
from .harness import HARNESS, CompiledHarness, Harness
from .lockstep import Mismatch
from .waves import write_readable

JOB_VARIABLE = "FEDROUTE_JOB"


class Simulator(StrEnum):
    VERILATOR = "verilator"
    ICARUS = "icarus"


EFFORTS = {Simulator.VERILATOR: 8, Simulator.ICARUS: 1}


@dataclass(frozen=True)
class Job:
    design: Design
    names: tuple[str, ...]
    seed: int = 0
    effort: int = 1
    """Scales how many requests each case makes, and how large its models are."""


@dataclass
class Outcome:
    test: str
    failure: str | None
    decisions: int
    steps: int
    means: int
    cycles: int
    cpu_s: float
    transcript: int
    bins: list[str]

    def append_to(self, path: Path) -> None:
        with path.open("a") as file:
            print(json.dumps(asdict(self)), file=file)


def totals(outcomes: Sequence[Outcome]) -> dict[str, int]:
    return {
        "tests": len(outcomes),
        "decisions": sum(each.decisions for each in outcomes),
        "learning_steps": sum(each.steps for each in outcomes),
        "means": sum(each.means for each in outcomes),
        "mismatches": sum(each.failure is not None for each in outcomes),
    }


def describe(summary: dict[str, int]) -> str:
    """`totals` in words."""
    return (
        "{decisions:,} decisions, {learning_steps:,} learning steps and {means:,} FedAvg means agreed "
        "with the reference. {mismatches} of {tests} tests failed."
    ).format(**summary)


def run_case(case: Case, harness: Harness, job: Job) -> Outcome:
    bench, failure = Bench(harness, job.design, job.seed, job.effort, case.name), None
    start, first_cycle = time.process_time(), harness.get("cycles")
    try:
        bench.begin()
        case.run(bench)
    except (Mismatch, FedrouteError) as error:
        failure = str(error)
    except Exception:  # A nonsensical answer can trip the driver.
        failure = traceback.format_exc()
    cycles, cpu_s = harness.get("cycles") - first_cycle, time.process_time() - start
    return Outcome(
        case.name, failure, *bench.counts(), cycles, cpu_s, bench.pins.transcript, sorted(bench.bins)
    )


def run_compiled(job: Job, mutant: int = 0) -> Iterator[Outcome]:
    """Each case from power-up."""
    for name in job.names:
        harness = CompiledHarness(job.design, job.seed)
        harness.set(mutant=mutant)
        yield run_case(find_case(name), harness, job)


def run_cocotb(
    job: Job,
    simulator: Simulator,
    stem: Path,
    waves: bool = False,
    coverage: bool = False,
    advance: Callable[[float], None] = lambda _: None,
) -> list[Outcome]:
    """Leaves the log, JUnit results, waveform and coverage as ``stem`` .log, .xml, .vcd and .dat."""
    on_verilator = simulator is Simulator.VERILATOR
    command = _verilator(job, waves, coverage) if on_verilator else _icarus(job, waves)
    stem.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=stem.parent, prefix=".") as name:
        folder = Path(name).absolute()
        (folder / "job").write_bytes(pickle.dumps(job))
        lines = _watch(command, folder, _environment(folder, job), advance)
        for made in "cocotb.log", "results.xml", "coverage.dat":
            with suppress(FileNotFoundError):
                (folder / made).replace(stem.with_suffix(Path(made).suffix))
        if len(lines) < len(job.names):
            raise ToolError(simulator, "a test ended without a result", stem.with_suffix(".log"))
        if waves:
            with replacing(stem.with_suffix(".vcd")) as scratch:
                write_readable(folder / "dump.vcd", scratch, job.design)
    return [Outcome(**json.loads(line)) for line in lines]


def _watch(
    command: list[str], folder: Path, environment: dict[str, str], advance: Callable[[float], None]
) -> list[str]:
    """Run the simulator, and gather the line that each case leaves."""
    lines: list[str] = []
    with (
        (folder / "cocotb.log").open("wb") as log,
        (folder / "job.jsonl").open("a+") as results,
        subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        ) as process,
    ):
        try:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.25)
                lines += (fresh := results.readlines())
                advance(len(fresh))
        finally:
            process.kill()
    return lines


def _environment(folder: Path, job: Job) -> dict[str, str]:
    from cocotb_tools import config
    from find_libpython import find_libpython

    return os.environ | {
        JOB_VARIABLE: str(folder / "job"),
        "GPI_USERS": f"{find_libpython()};{config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "COCOTB_TOPLEVEL": HARNESS.stem,
        "COCOTB_TEST_MODULES": f"{__package__}.cocotb_module",
        "COCOTB_RANDOM_SEED": str(job.seed),
        "COCOTB_RESULTS_FILE": "results.xml",
        "COCOTB_REWRITE_ASSERTION_FILES": "",  # or it would rewrite all of PyTorch
    }


def _verilator(job: Job, waves: bool, coverage: bool) -> list[str]:
    from cocotb_tools import config

    options = ["--timing", "--vpi"]
    options += ["--trace-vcd", "--no-trace-params"] if waves else []
    options += ["--coverage-line", "--coverage-toggle"] if coverage else []
    program = toolchain.verilate(
        job.design,
        HARNESS,
        [config.share_dir / "lib" / "verilator" / "verilator.cpp"],
        {"VM_TRACE": int(waves), "VM_COVERAGE": int(coverage)},
        options,
        [
            f"-L{config.libs_dir}",
            f"-Wl,-rpath,{config.libs_dir}",
            "-lcocotbvpi_verilator",
            *toolchain.EMBEDDING_PYTHON,
        ],
    )
    garbage = "+verilator+rand+reset+2", f"+verilator+seed+{toolchain.verilator_seed(job.seed)}"
    return [str(program), *garbage, *(["--trace"] if waves else [])]


def _icarus(job: Job, waves: bool) -> list[str]:
    from cocotb_tools import config

    program = toolchain.icarus(job.design, HARNESS)
    vpi = config.lib_entry("vpi", "icarus")
    return [toolchain.tool("vvp"), "-n", "-m", vpi, str(program), *(["+waves"] if waves else [])]
