"""The `device` engine on pyserial, against the simulated design behind a pseudo-terminal."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from fedroute.cli import make_app
from fedroute.engines import open_engine
from fedroute.fpga.device import PORT_VARIABLE, DeviceEngine
from fedroute.fpga.transport import LinkError
from fedroute.model.architecture import Architecture
from fedroute.model.config import COMPACT
from fedroute.model.cpu import CpuEngine
from fedroute.model.errors import FedrouteError
from fedroute.model.weights import Model
from fedroute.sim.scenario import load_scenario
from fedroute.sim.simulation import Simulation
from fedroute.tb.lockstep import Lockstep
from fedroute.tb.network import weights_of
from fedroute.tb.stimulus import Stimulus
from fedroute.tb.virtual_board import BAUD, TIMEOUT_S, VirtualBoard

SMALL = Model.random(Architecture.parse("3-2-1"), 0)


@pytest.fixture(scope="module")
def connection():
    with VirtualBoard() as board, DeviceEngine(board.port, BAUD, TIMEOUT_S) as engine:
        yield board, engine


def once(board, direction, spoil):
    def spoil_once(data):
        setattr(board, direction, bytes)
        return spoil(data)

    setattr(board, direction, spoil_once)


def flip_last(data):
    return data[:-1] + bytes([data[-1] ^ 0x10])


def test_requests_give_the_right_bits(connection):
    _, engine = connection
    assert engine.driver.identify() == COMPACT
    Lockstep(engine, 0, 4, CpuEngine()).run(SMALL, Stimulus(0).requests(SMALL.architecture, 40))


def test_the_widest_layer_loads_whole(connection):
    driver, model = connection[1].driver, Model.random(Architecture.parse("16-32-1"), 0)
    driver.load(model)
    assert (driver.read()[0].masters == model.masters).all()


@pytest.mark.parametrize("spoil", [flip_last, lambda data: data[:3] + data[4:]], ids=["flipped", "dropped"])
def test_a_damaged_request_is_sent_again_and_counts_once(spoil):
    with VirtualBoard() as board, DeviceEngine(board.port, BAUD, timeout_s=3) as engine:
        engine.load(0, SMALL)
        once(board, "to_chip", spoil)
        engine.driver.accumulate(SMALL.masters, 7)
        assert engine.driver.read_sums()[1] == 7
        assert engine.driver.session.faults == 1


def test_a_damaged_answer_is_asked_for_again_only_if_that_is_harmless(connection):
    board, driver = connection[0], connection[1].driver
    driver.load(SMALL)
    once(board, "to_host", flip_last)
    assert np.array_equal(driver.read()[0].masters, SMALL.masters)
    once(board, "to_host", flip_last)
    with pytest.raises(LinkError, match="answer to ACCUMULATE was lost"):
        driver.accumulate(SMALL.masters, 7)
    assert driver.read_sums()[1] == 7


def test_a_silent_board_times_out():
    with VirtualBoard() as board:
        board.to_chip = lambda data: b""
        with pytest.raises(LinkError, match="No answer came"):
            DeviceEngine(board.port, timeout_s=0.1)


def test_the_port_must_be_named_and_exist(monkeypatch, tmp_path):
    monkeypatch.delenv(PORT_VARIABLE, raising=False)
    with pytest.raises(FedrouteError, match=PORT_VARIABLE):
        open_engine("device")
    monkeypatch.setenv(PORT_VARIABLE, str(tmp_path / "missing"))
    with pytest.raises(FedrouteError, match="cannot be opened"):
        open_engine("device")


@pytest.mark.slow
def test_a_network_runs_as_on_the_cpu(connection):
    scenario = load_scenario("field-4", {"run.duration_s": 130, "routers.fdrl.round_s": 100})
    ours, theirs = (Simulation(scenario, "fdrl", 0, engine=each) for each in (connection[1], CpuEngine()))
    ours.advance()
    theirs.advance()
    assert ours.result().summary["delivered"] == theirs.result().summary["delivered"] > 0
    assert np.array_equal(weights_of(ours), weights_of(theirs))


@pytest.mark.slow
def test_selftest_passes_on_the_simulated_design():
    result = CliRunner().invoke(make_app(), ["selftest", "--simulate", "--json"])
    assert result.exit_code == 0
    assert json.loads(result.stdout)["decisions"] > 0
