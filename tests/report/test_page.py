import csv
import errno
import io
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedroute.outputs import write_together
from fedroute.report import Report
from fedroute.report.tables import as_csv, as_text

AWKWARD = r"=1+<b>$\frac{a_1}$ & 50% #</b>"


def test_the_page_needs_nothing_else_and_names_stay_text(tmp_path):
    report = Report(AWKWARD, AWKWARD)
    report.section(AWKWARD, AWKWARD)
    report.facts({AWKWARD: AWKWARD})
    for _ in range(2):
        report.table("../Same name", pd.DataFrame({AWKWARD: [AWKWARD]}), AWKWARD)
    with report.plot("curve", AWKWARD) as (axes,):
        axes.plot([1, 2], [3, 4], label=AWKWARD)
    page = report.write(tmp_path).read_text()

    assert "<b>" not in page and "&lt;b&gt;" in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    tables = {f"tables/same-name{repeat}.{suffix}" for repeat in ("", "-2") for suffix in ("csv", "tex")}
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")}
    assert written == {"report.html", "figures/curve.svg", "figures/curve.pdf"} | tables
    assert (tmp_path / "figures/curve.pdf").read_bytes().startswith(b"%PDF")


def test_intervals_join_their_means_and_set_the_precision():
    frame = pd.DataFrame(
        {"n": [1200, 3], "x": [12.3456, None], "x ±": [0.271, None], "y": [0.000123456, 2.5]}
    )
    assert as_text(frame).to_numpy().tolist() == [["1,200", "12.35 ± 0.27", "0.000123"], ["3", "–", "2.5"]]


@given(st.text(st.sampled_from('=+-@ \t\r\n",;a1'), min_size=1))
def test_a_spreadsheet_finds_no_formula(name):
    text = as_csv(pd.DataFrame({name: [name], "figure": [-1.5]})).decode("utf-8-sig")
    (heading, _), (cell, figure) = csv.reader(io.StringIO(text, newline=""))
    assert heading == cell and cell.removeprefix("'") == name
    assert not cell.strip().startswith(tuple("=+-@"))
    assert figure == "-1.5"


@pytest.mark.parametrize("mishap", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_earlier_files_whole(tmp_path, monkeypatch, mishap):
    write_together(tmp_path, {"a": b"old", "b": b"old"})
    write = Path.write_bytes

    def fail_midway(path, content):
        write(path, content[:3])
        if content == b"too long":
            raise mishap

    monkeypatch.setattr(Path, "write_bytes", fail_midway)
    with pytest.raises(type(mishap)):
        write_together(tmp_path, {"a": b"new", "b": b"too long"})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"old", "b": b"old"}


def test_writers_of_one_folder_never_mix(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        for writer in range(4):
            pool.submit(write_together, tmp_path, {str(name): bytes([writer]) for name in range(200)})
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
