"""The parts of sign-off, each with its size and its pass mark."""

import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from ..asic import DIVISOR, mapped
from ..fpga.asic.library import load_library
from ..fpga.bitstream import best, close_timing
from ..fpga.board import BUILT_IN, load_board
from ..fpga.synthesis import synthesise
from ..model.config import COMPACT
from ..model.cpu import CpuEngine
from ..model.errors import FedrouteError
from ..sim.validation.fuzzing import fuzz_readers
from ..tb import network
from ..tb.cases import names_for, pin_cases
from ..tb.cases.misuse import fuzzed_frames
from ..tb.coverage import read_coverage
from ..tb.design import CONFIGS, Design, emitted
from ..tb.formal import PROOFS, prove_all
from ..tb.mutation import Verdict, judge_mutants
from ..tb.netlist import QUICK, netlist_design
from ..tb.regression import EFFORTS, Job, Outcome, Simulator, describe, run_cocotb, run_compiled, totals
from ..tb.scoreboard import all_bins
from ..tb.unpacking import unpacked_design
from .files import fuzz_files
from .workers import stage

PASS_SHARE = 0.95
MUTANTS = 200
SOAK_DECISIONS = 1_000_000
LEARNING_STEPS, LEARNING_ROUNDS = 100_000, 10
FUZZING_EFFORT, READER_CASES = 40, 10_000


class Finding(NamedTuple):
    passed: bool
    summary: str
    details: Any = None


class Unavailable(Exception):
    """The part needs something that is not installed."""


def _outcomes(runs: Mapping[str, list[Outcome]]) -> Finding:
    everything = totals([outcome for run in runs.values() for outcome in run])
    failures = {
        f"{each.test} ({name})": each.failure for name, run in runs.items() for each in run if each.failure
    }
    summary = f"{'; '.join(runs)}: {describe(everything)}" + "".join(f" Failed: {name}." for name in failures)
    return Finding(not failures, summary, {name: totals(run) for name, run in runs.items()} | failures)


def _compiled(name: str, design: Design, names: Iterable[str], seed: int, effort: int) -> list[Outcome]:
    job = Job(design, tuple(names), seed, effort)
    with stage(f"Testing {name}", len(job.names)) as advance:
        return [advance(1) or outcome for outcome in run_compiled(job)]


def regression(seed: int, out: Path) -> Finding:
    runs = {}
    for name, config in CONFIGS.items():
        design = emitted(config)
        for simulator in Simulator:
            job = Job(design, names_for(design), seed, EFFORTS[simulator])
            with stage(f"Testing {name} on {simulator}", len(job.names)) as advance:
                stem = out / f"{name}-{simulator}"
                runs[f"{name} on {simulator}"] = run_cocotb(job, simulator, stem, advance=advance)
    return _outcomes(runs)


def coverage(seed: int, out: Path) -> Finding:
    design = emitted()
    job = Job(design, pin_cases(design), seed, EFFORTS[Simulator.VERILATOR])
    with stage("Measuring coverage", len(job.names)) as advance:
        outcomes = run_cocotb(job, Simulator.VERILATOR, out / "coverage", coverage=True, advance=advance)
    if not (tests := _outcomes({"with coverage": outcomes})).passed:
        return tests
    tallies, bins = read_coverage(out / "coverage.dat", design), all_bins()
    missed = sorted(bins.difference(*(outcome.bins for outcome in outcomes)))
    shares = ", ".join(f"{tally.share:.1%} of {tally.points:,} {name}" for name, tally in tallies.items())
    return Finding(
        not missed and all(tally.share >= PASS_SHARE for tally in tallies.values()),
        f"{shares} and {len(bins) - len(missed)} of {len(bins)} functional bins.",
        {"bins missed": missed} | {name: tally.details() for name, tally in tallies.items()},
    )


def netlists(seed: int, _: Path) -> Finding:
    runs = {}
    for board in map(load_board, BUILT_IN):
        with stage(f"Synthesising for {board.name}"):
            verilog = synthesise(board).verilog
        design = netlist_design(verilog, board.family.name, board.config, board.divisor)
        runs[board.name] = _compiled(f"the netlist for {board.name}", design, pin_cases(design), seed, 2)
    return _outcomes(runs)


def asic(seed: int, _: Path) -> Finding:
    try:
        library = load_library()
    except FedrouteError as missing:
        raise Unavailable("There is no cell library; install Debian's qflow-tech-osu018.") from missing
    with stage(f"Mapping to {library.process}"):
        design = netlist_design(mapped(library).verilog, library.path, COMPACT, DIVISOR)
    return _outcomes({library.process: _compiled("the mapped cells", design, pin_cases(design), seed, 1)})


def bitstream(seed: int, _: Path) -> Finding:
    if not shutil.which("icebox_vlog"):
        raise Unavailable("icebox_vlog is not on PATH; install Debian's fpga-icestorm and its chipdb.")
    board = load_board("icebreaker")
    with stage("Building the bitstream and turning it back into Verilog"):
        design = unpacked_design(best(close_timing(board, synthesise(board))).placement.bitstream, board)
    return _outcomes({board.name: _compiled("the bitstream", design, QUICK, seed, 2)})


def formal(*_: object) -> Finding:
    with stage("Proving", len(PROOFS)) as advance:
        outcomes = prove_all(advance)
    passed = sum(outcome.passed for outcome in outcomes)
    summary = f"{passed} of {len(outcomes)} proofs hold, reach their covers and fail with a planted fault."
    return Finding(passed == len(outcomes), summary, [asdict(outcome) for outcome in outcomes])


def fuzzing(seed: int, _: Path) -> Finding:
    (decoder,) = _compiled("the decoder with mutated frames", emitted(), ["fuzzing"], seed, FUZZING_EFFORT)
    with stage("Fuzzing the readers"):
        readers = [fuzz(READER_CASES, seed * READER_CASES) for fuzz in (fuzz_readers, fuzz_files)]
    faults = [*filter(None, [decoder.failure]), *(fault for each in readers for fault in each.faults)]
    cases = (
        f"{fuzzed_frames(FUZZING_EFFORT):,} mutated frames and {len(readers) * READER_CASES:,} mutated files"
    )
    return Finding(not faults, f"{cases} found {len(faults)} faults.", faults)


def learning(seed: int, _: Path) -> Finding:
    with stage("Learning from random weights", LEARNING_STEPS) as advance:
        counts = network.learn_from_scratch(LEARNING_STEPS, LEARNING_ROUNDS, seed, advance)
    summary = (
        "{nodes} nodes learned from random weights through {learning_steps:,} steps and {rounds} rounds "
        "on the rtl engine, and ended with the cpu engine's weights."
    )
    enough = counts["learning_steps"] >= LEARNING_STEPS and counts["rounds"] >= LEARNING_ROUNDS
    return Finding(enough and counts["weights_changed"] > 0, summary.format(**counts), counts)


def soak(seed: int, _: Path) -> Finding:
    with stage("Soaking", SOAK_DECISIONS) as advance:
        counts = network.check_network("field-100", None, SOAK_DECISIONS, seed, CpuEngine(), 7200, advance)
    summary = (
        "{decisions:,} decisions, {learning_steps:,} steps and {rounds} rounds of {nodes} nodes on the rtl "
        "engine each agreed with the cpu engine."
    )
    return Finding(counts["decisions"] >= SOAK_DECISIONS, summary.format(**counts), counts)


def mutation(seed: int, _: Path) -> Finding:
    with stage("Planting faults", MUTANTS) as advance:
        mutants = [advance(1) or mutant for mutant in judge_mutants(MUTANTS, seed)]
    count = Counter(mutant.verdict for mutant in mutants)
    changing = len(mutants) - count[Verdict.SILENT]
    share = count[Verdict.CAUGHT] / changing
    return Finding(
        share >= PASS_SHARE,
        f"Of {len(mutants)} faults, {changing} changed behaviour. {count[Verdict.CAUGHT]} of those were "
        f"caught ({share:.1%}); of the rest, {count[Verdict.MISSED]} changed an answer and "
        f"{count[Verdict.TIMING]} only timing.",
        [asdict(mutant) for mutant in mutants],
    )


def tests(_: int, out: Path) -> Finding:
    checkout = Path(__file__).resolve().parents[3]
    if not (checkout / "tests").is_dir():
        raise Unavailable("The tests are not installed with the package; run ./run signoff in a checkout.")
    command = [sys.executable, "-m", "pytest", "--quiet", "--numprocesses=auto", "--dist=loadfile"]
    with stage("Running the tests"), (log := out / "tests.log").open("w") as file:
        status = subprocess.call(command, cwd=checkout, stdout=file, stderr=file)
    return Finding(status == 0, f"{log.read_text().splitlines()[-1]}.")


PARTS: dict[str, Callable[[int, Path], Finding]] = {
    part.__name__: part
    for part in (
        netlists,
        soak,
        regression,
        asic,
        formal,
        mutation,
        bitstream,
        coverage,
        fuzzing,
        learning,
        tests,
    )
}
"""The longest first, so that the cores finish together. The tests come last, since they use every core."""
