"""Runs the parts of sign-off, and keeps their findings in one summary."""

import json
import os
from collections.abc import Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any

from dask.system import CPU_COUNT

from ..model.errors import FedrouteError
from ..model.storage import write_texts
from ..tb.design import fingerprint
from ..tb.lockstep import Mismatch
from ..terminal import note
from .parts import PARTS, Finding, Unavailable
from .workers import run_each


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "FAILED"
    SKIPPED = "skipped"


def sign_off(names: Sequence[str], seed: int, out: Path) -> dict[str, dict[str, Any]]:
    if unknown := [name for name in names if name not in PARTS]:
        raise FedrouteError(f"Sign-off has no part named {unknown[0]!r}; choose from {', '.join(PARTS)}.")
    out.mkdir(parents=True, exist_ok=True)
    jobs = {name: partial(_run, name, seed, out) for name in PARTS if not names or name in names}
    findings, crash = {}, Finding(False, "It crashed, for the reason printed at the time.")
    for name, finding in run_each(jobs, CPU_COUNT):
        findings[name] = finding or _record(Result.FAILED, crash, seed, fingerprint(), 0)
        write_texts(out, {f"{name}.json": json.dumps(findings[name], indent=2) + "\n"})
        write_texts(out, {"summary.md": _summary(out) + "\n"})
        note(f"{name}: {findings[name]['result']} ({len(findings)} of {len(jobs)} parts done).")
    return {name: findings[name] for name in jobs}


def _cpu_s() -> float:
    return sum(os.times()[:4])


def _run(name: str, seed: int, out: Path) -> dict[str, Any]:
    start, design = _cpu_s(), fingerprint()
    try:
        finding = PARTS[name](seed, out)
        result = Result.PASSED if finding.passed else Result.FAILED
    except Unavailable as reason:
        finding, result = Finding(False, str(reason)), Result.SKIPPED
    except (Mismatch, FedrouteError) as error:
        finding, result = Finding(False, str(error)), Result.FAILED
    return _record(result, finding, seed, design, _cpu_s() - start)


def _record(result: Result, finding: Finding, seed: int, design: str, cpu_s: float) -> dict[str, Any]:
    run = {"seed": seed, "design": design, "cpu_s": round(cpu_s)}
    return {"result": result, "summary": finding.summary, **run, "details": finding.details}


def _summary(out: Path) -> str:
    lines = ["# Sign-off\n", "| Part | Result | Finding | Seed | CPU s |", "|---|---|---|---|---|"]
    for name in PARTS:
        if not (path := out / f"{name}.json").exists():
            lines.append(f"| {name} | not run | | | |")
            continue
        saved = json.loads(path.read_text())
        result = saved["result"] + ("" if saved["design"] == fingerprint() else ", on an earlier design")
        summary = " ".join(saved["summary"].split()).replace("|", "\\|")
        lines.append(f"| {name} | {result} | {summary} | {saved['seed']} | {saved['cpu_s']} |")
    return "\n".join(lines)
