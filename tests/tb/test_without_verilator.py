"""What a plain pip installation uses instead: CXXRTL for the cores, and the gate simulator for netlists."""

import json
import shutil
from dataclasses import replace

import pytest

from fedroute import building
from fedroute.fpga import programs
from fedroute.fpga.board import load_board
from fedroute.fpga.synthesis import TOP, synthesise
from fedroute.model.architecture import Architecture
from fedroute.model.cpu import CpuEngine
from fedroute.model.errors import FedrouteError
from fedroute.model.message import Op
from fedroute.tb import compiled
from fedroute.tb.design import streamlined
from fedroute.tb.lockstep import Lockstep
from fedroute.tb.netlist import QUICK, check_netlist
from fedroute.tb.stimulus import Stimulus

BOARD = load_board("icebreaker")


@pytest.fixture(autouse=True)
def no_verilator(monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **options: None if name == "verilator" else which(name))
    assert programs.status("verilator") == "missing"


def test_the_rtl_engine_gives_the_right_bits(monkeypatch):
    monkeypatch.setattr(compiled, "_library", compiled._library.__wrapped__)
    monkeypatch.setattr(compiled, "streamlined", lambda design: replace(streamlined(design), optimisation=0))
    stimulus, architecture = Stimulus(5), Architecture.parse("3-4-1")
    requests = [stimulus.message(op, architecture) for op in (*Op, *reversed(Op), *Op)]
    with Lockstep(compiled.RtlEngine(), audit_every=99, reference=CpuEngine()) as lockstep:
        lockstep.run(stimulus.model(architecture), requests)
    assert all(lockstep.count(op) for op in Op)


def test_the_ice40_netlist_passes_every_quick_test():
    counts = check_netlist(synthesise(BOARD).verilog, "ice40", BOARD.config, BOARD.divisor)
    assert counts["tests"] == len(QUICK) and counts["decisions"] > 20 and counts["means"]


def stop_a_multiplier(design):
    cell = next(cell for cell in design["cells"].values() if cell["type"] == "SB_MAC16")
    cell["connections"]["A"] = ["0"] * 16


def silence_the_uart(design):
    design["ports"]["tx"]["bits"] = ["0"]


@pytest.mark.parametrize(("spoil", "test"), [(stop_a_multiplier, "power_up"), (silence_the_uart, "uart")])
def test_a_spoilt_netlist_is_found(tmp_path, spoil, test):
    netlist = json.loads(synthesise(BOARD).json.read_text())
    spoil(netlist["modules"][TOP])
    (tmp_path / "netlist.json").write_text(json.dumps(netlist))
    with pytest.raises(FedrouteError, match=f"fails the test {test}"):
        check_netlist(tmp_path / "netlist.v", "ice40", BOARD.config, BOARD.divisor)


def test_an_ecp5_build_is_refused_at_once(tmp_path):
    with pytest.raises(FedrouteError, match="verilator is not on PATH"):
        building.build_bitstream(load_board("ulx3s"), tmp_path)
