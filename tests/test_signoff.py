import multiprocessing
import os

import pytest

from fedroute import signoff
from fedroute.commands.signoff import command
from fedroute.model.errors import FedrouteError
from fedroute.signoff.files import fuzz_files
from fedroute.signoff.parts import PARTS, Finding, Unavailable
from fedroute.signoff.workers import run_each, stage
from fedroute.tb.lockstep import Mismatch


def raising(error):
    def part(*_):
        raise error

    return part


def test_the_summary_gathers_parts_run_at_different_times(tmp_path, monkeypatch):
    monkeypatch.setitem(PARTS, "soak", lambda seed, _: Finding(True, f"Seed {seed} | fine."))
    monkeypatch.setitem(PARTS, "formal", raising(Mismatch("One\nbit.")))
    monkeypatch.setitem(PARTS, "bitstream", raising(Unavailable("No tool.")))
    signoff.sign_off(["soak"], 4, tmp_path)
    monkeypatch.setattr(signoff, "fingerprint", lambda: "edited")
    signoff.sign_off(["formal", "bitstream"], 0, tmp_path)
    summary = (tmp_path / "summary.md").read_text()
    assert "| soak | passed, on an earlier design | Seed 4 \\| fine. | 4 |" in summary
    assert "| formal | FAILED | One bit. |" in summary
    assert "| bitstream | skipped | No tool. |" in summary
    assert "| mutation | not run |" in summary


def test_a_part_that_crashes_fails_and_the_others_go_on(tmp_path, monkeypatch, capfd):
    def staged(*_):
        with stage("Counting", 2) as advance:
            advance(2)
        return Finding(True, "Fine.")

    monkeypatch.setitem(PARTS, "netlists", lambda *_: os._exit(1))
    monkeypatch.setitem(PARTS, "soak", raising(ZeroDivisionError()))
    monkeypatch.setitem(PARTS, "fuzzing", staged)
    findings = signoff.sign_off(["fuzzing", "soak", "netlists"], 0, tmp_path)
    assert [each["result"] for each in findings.values()] == ["FAILED", "FAILED", "passed"]
    printed = capfd.readouterr().err
    assert printed.count("fuzzing: Counting...") == 1 and "(3 of 3 parts done)" in printed


def test_parts_run_at_the_same_time():
    meeting = multiprocessing.get_context("fork").Barrier(2, timeout=60)
    assert {turn for _, turn in run_each(dict.fromkeys("ab", meeting.wait), 2)} == {0, 1}


def test_an_unknown_part_is_refused_before_any_runs(tmp_path):
    with pytest.raises(FedrouteError, match="no part named 'sok'"):
        signoff.sign_off(["formal", "sok"], 0, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_help_names_every_part():
    assert all(name in command.__annotations__["parts"].__metadata__[0].help for name in PARTS)


@pytest.mark.parametrize(("cases", "seed"), [(600, 0), (1, 5434), (1, 5504), (1, 9315), (1, 14843)])
def test_damaged_files_are_read_or_refused(cases, seed):
    """The single seeds are ONNX files with tensors of the wrong size, an infinity and a division by zero."""
    findings = fuzz_files(cases, seed)
    assert findings.faults == [] and findings.refused and findings.accepted >= cases // 10
