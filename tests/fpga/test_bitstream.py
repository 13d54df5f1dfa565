"""The whole flow, on a core small enough to place in seconds."""

import json
import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from typer.testing import CliRunner

from fedroute import building
from fedroute.cli import make_app
from fedroute.fpga import synthesis
from fedroute.fpga.asic.library import Library
from fedroute.fpga.asic.mapping import map_cells
from fedroute.fpga.bitstream import close_timing
from fedroute.fpga.board import BUILT_IN, load_board
from fedroute.fpga.placement import place
from fedroute.fpga.tools import Tools, Workshop, cached, run_yosys
from fedroute.model.errors import FedrouteError
from fedroute.rtl.link import ANSWERS, REQUESTS
from fedroute.rtl.top import Top
from fedroute.tb import netlist

NATIVE = "yosys", "nextpnr-ice40", "icepack"


class Echo(wiring.Component):
    def __init__(self):
        super().__init__({"i": In(REQUESTS), "o": Out(ANSWERS), "idle": Out(1, init=1)})

    def elaborate(self, platform):
        m = Module()
        m.d.comb += [self.o.p.eq(self.i.p.data), self.i.ready.eq(self.o.ready)]
        m.d.comb += self.o.valid.eq(self.i.valid & (self.i.p.data != 0))
        return m


@pytest.fixture(autouse=True)
def echo(monkeypatch, tmp_path):
    monkeypatch.setattr(synthesis, "accelerator", lambda config, divisor: Top(Echo(), divisor))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def unchecked(monkeypatch):
    monkeypatch.setattr(building, "_check", lambda *arguments: {"decisions": 0})


@pytest.fixture
def programmer(tmp_path, monkeypatch):
    """Stands in for openFPGALoader, and writes down its arguments."""
    script = tmp_path / "bin" / "openFPGALoader"
    program(script, 'printf "%s\\n" "$@" > called\necho chatter\nexit ${STATUS:-0}')
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path / "called"


def fedroute(*arguments):
    return CliRunner().invoke(make_app(), list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("board", "options", "expected"),
    [
        ("icebreaker", [], "--board ice40_generic --file-type bin --write-flash --verify"),
        ("ulx3s", [], "--board ulx3s --file-type bit"),
        ("ulx3s", ["--persist"], "--board ulx3s --file-type bit --write-flash --verify"),
    ],
)
def test_build_then_flash(unchecked, programmer, tmp_path, board, options, expected):
    summary = json.loads(fedroute("build", "--board", board, "--clock", 48, "--json"))
    assert summary == json.loads((tmp_path / "build" / f"{board}.json").read_text())
    assert summary["fmax_mhz"] >= summary["clock_mhz"] == pytest.approx(48, abs=0.5)
    assert 100 < summary["luts"] < 400 and summary["dsps"] == 0 and summary["sck_fmax_mhz"] >= 32
    assert json.loads(fedroute("flash", "--board", board, *options, "--json"))["board"] == board
    assert programmer.read_text().splitlines() == [*expected.split(), summary["bitstream"]]


def test_flash_refuses_the_wrong_bitstream_and_reports_a_failure(unchecked, programmer, monkeypatch):
    with pytest.raises(FedrouteError, match="make one with `fedroute build`"):
        fedroute("flash", "--board", "ulx3s")
    assert "Logic cells" in fedroute("build", "--board", "ulx3s", "--clock", 48)
    for target in ["--board", "ulx3s", "--device", "85f"], ["--board", "icebreaker"]:
        with pytest.raises(FedrouteError, match="is not a bitstream for"):
            fedroute("flash", "build/ulx3s.bit", *target)
    assert not programmer.exists()
    monkeypatch.setenv("STATUS", "3")
    with pytest.raises(FedrouteError, match="failed with status 3"):
        fedroute("flash", "--board", "ulx3s")


def test_missed_timing_fails_and_leaves_the_last_bitstream(unchecked, tmp_path):
    board = load_board("icebreaker", clock_mhz=48)
    building.build_bitstream(board, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(FedrouteError, match=r"Timing is not met.*of the 150 needed"):
        building.build_bitstream(load_board("icebreaker", clock_mhz=150), tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_netlist_that_is_not_the_accelerator_gives_no_bitstream(tmp_path):
    with pytest.raises(FedrouteError, match="fails the test"):
        building.build_bitstream(load_board("icebreaker", clock_mhz=48), tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_whole_ice40_chip_sleeps_and_wakes_without_runts(tmp_path):
    board = load_board("icebreaker", clock_mhz=48)
    shutil.copy(place(board, synthesis.synthesise(board)).folder / "chip.json", tmp_path)
    Workshop(tmp_path).yosys(
        "read_json chip.json; chtype -map SB_PLL40_PAD ICE40_PLL; chtype -map $_TBUF_ TRISTATE",
        "select chip; splitnets; write_verilog -selected -noattr chip.v",
    )
    sources = Path(__file__).with_name("chip_bench.v"), "chip.v", *netlist.cell_models("ice40")
    subprocess.run(["iverilog", "-g2005", "-DNO_ICE40_DEFAULT_ASSIGNMENTS", "-sbench", *sources], check=True)
    rounds = [line.split() for line in subprocess.check_output(["vvp", "a.out"], text=True).splitlines()[:3]]
    # The echo, no edges at rest, the PLL stopped, cipo released, and no pulse shorter than half a period.
    assert [line[1:] for line in rounds] == [[str(sent), "0", "0", "z", "10.5"] for sent in (1, 2, 3)]
    awake_ns, *asleep_ns = (int(line[0]) for line in rounds)
    assert awake_ns < 1000 and all(49_000 < ns < 1000 * board.wake_us + awake_ns for ns in asleep_ns)


def test_a_users_board_with_other_pins_and_no_uart(tmp_path):
    text = BUILT_IN["icebreaker"].read_text().replace("oscillator = 35", "oscillator = 20")
    text = text.replace("sck = 44", "sck = 45").replace("rx = 6\ntx = 9\n", "")
    (tmp_path / "my node.toml").write_text(text)
    board = load_board(tmp_path / "my node.toml", clock_mhz=48)
    attempts = close_timing(board, synthesis.synthesise(board), seeds=2)
    assert len({attempt.placement.bitstream.read_bytes() for attempt in attempts}) == 2

    (tmp_path / "my node.toml").write_text(text.replace("sck = 45", "sck = 1"))
    board = load_board(tmp_path / "my node.toml", clock_mhz=48)
    with pytest.raises(FedrouteError, match="does not have a pin named '1'"):
        close_timing(board, synthesis.synthesise(board))


@pytest.mark.skipif(not shutil.which("icetime"), reason="icetime is not installed")
def test_icetime_agrees_with_nextpnr():
    board = load_board("icebreaker", clock_mhz=48)
    (attempt,) = close_timing(board, synthesis.synthesise(board), icetime=True)
    assert attempt.icetime_mhz == pytest.approx(attempt.placement.fmax_mhz, rel=0.3)


def program(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def test_system_tools_are_the_ones_on_the_path(unchecked, tmp_path, monkeypatch):
    board, folder = load_board("icebreaker", clock_mhz=48), tmp_path / "bin"
    monkeypatch.setenv("PATH", str(folder))
    for tool in "yosys", "nextpnr-ice40", "icepack":
        with pytest.raises(FedrouteError, match=f"{tool} is not on PATH"):
            building.build_bitstream(board, tmp_path, tools=Tools.SYSTEM)
        program(folder / tool, f'exec {shlex.join(Tools.BUNDLED.command(tool))} "$@"')
    assert building.build_bitstream(board, tmp_path, tools=Tools.SYSTEM)["tools"]["yosys"].startswith("Yosys")


@pytest.mark.skipif(not all(map(shutil.which, NATIVE)), reason="native Yosys and nextpnr are not installed")
def test_native_tools_build_a_bitstream(unchecked):
    summary = json.loads(fedroute("build", "--tools", "system", "--json"))
    assert summary["fmax_mhz"] >= 48 and summary["tools"]["yosys"].startswith("Yosys")


@pytest.mark.parametrize(
    ("board", "found", "needed"), [("icebreaker", "0.9", "0.23"), ("ulx3s", "0.23", "0.62")]
)
def test_an_old_yosys_is_refused_at_once(tmp_path, monkeypatch, board, found, needed):
    program(tmp_path / "bin/yosys", f"echo 'Yosys {found} (git sha1 1979e0b, gcc 12.2.0)'")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(FedrouteError, match=f"is version {found}, but {needed} is needed"):
        fedroute("build", "--board", board, "--tools", "system")


def test_an_old_yosys_is_refused_for_an_asic(tmp_path, monkeypatch):
    program(tmp_path / "bin/yosys", "echo Yosys 0.23")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(FedrouteError, match=r"but 0\.62 is needed"):
        map_cells("", Library(tmp_path / "cells.lib", "cells", 1.8, "INV"), Tools.SYSTEM)


def test_another_yosys_or_input_or_script_is_run_afresh(tmp_path, monkeypatch):
    monkeypatch.setenv("FEDROUTE_CACHE", str(tmp_path))
    folders = []
    for build, version in enumerate(["0.40", "0.41", "0.41"]):
        program(tmp_path / str(build) / "yosys", f"echo Yosys {version} # {'patched' * build}")
        monkeypatch.setenv("PATH", str(tmp_path / str(build)))
        for text, command in ("a", "proc"), ("a", "proc"), ("b", "proc"), ("a", "opt"):
            folders.append(run_yosys("step", {"design.v": text}, [command], Tools.SYSTEM))
    assert folders[0] == folders[1] and len(set(folders)) == 9


def test_a_cached_step_runs_once_for_callers_at_once_and_again_after_failing(tmp_path, monkeypatch):
    monkeypatch.setenv("FEDROUTE_CACHE", str(tmp_path))
    with pytest.raises(ZeroDivisionError):
        cached("step", 1, lambda workshop: 1 / 0)
    calls = []

    def make(workshop):
        calls.append(workshop)

    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda inputs: cached("step", inputs, make), [1, 1, 1, 2]))
    assert len(calls) == len(folders) == 2
