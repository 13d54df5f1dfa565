"""The interface between routers and their nodes."""

import re
from pathlib import Path

import networkx as nx
import pytest

from fedroute.model.architecture import Architecture
from fedroute.model.cpu import CpuEngine
from fedroute.model.engine import Engine
from fedroute.model.errors import FedrouteError
from fedroute.model.message import Op
from fedroute.model.weights import Model
from fedroute.sim.rates import rates_of
from fedroute.sim.registry import find_router, find_routers, split_routers
from fedroute.sim.scenario import load_scenario
from fedroute.sim.simulation import Cost, Simulation, configured, simulate

PAIR = load_scenario(nx.path_graph(2), {"run.duration_s": 630, "traffic.jitter": 0})
PROBE = """
from fedroute.model.jit import inlined
from fedroute.model.records import I32
from fedroute.sim.frame import *
from fedroute.sim.node import *
from fedroute.sim.router import Router

class Params:
    answer: I32 = 0
    header: I32 = 0
    slot: I32 = 0
    pause: I32 = 0
    decide: I32 = 0

class State:
    released: I32
    echoed: I32

class Row:
    value: I32

@inlined
def touch(node):
    table(node)[node.params.slot].value += 1

def route(node, packet):
    if node.params.pause and not node.state.released:
        return PAUSE
    node.state.released = 0
    touch(node)
    for _ in range(node.params.header):
        put(packet, -3, 1)
    if node.params.decide:
        message_of(node).op, message_of(node).count = 1, 4
        request(node, 0)
    return DROP if node.params.answer == 1 else HOLD if node.params.answer == 2 else node.params.answer

def acknowledge(node, frame, ack):
    if frame.length:
        put(ack, 1000 * get_signed(frame, 1), 2)

def sent(node, frame, ack):
    node.state.echoed = get_signed(ack, 2)

ROUTERS = [Router("probe", route, acknowledge=acknowledge, sent=sent, state=State, params=Params,
                  row=Row, rows=lambda network: network.nodes, contexts=1)]
"""
MODEL = Model.random(Architecture.parse("8-16-1"), 0)


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    (path := tmp_path_factory.mktemp("a folder") / "probe.py").write_text(PROBE)
    return lambda **values: find_router(str(path)).with_values(values)


def run(router, scenario=PAIR, **options):
    return simulate(scenario, router, 0, model=MODEL, **options)


def test_the_manuals_router_delivers(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    (tmp_path / "fullest.py").write_text(re.search(r"file=fullest.py\n(.*?)```", manual, re.DOTALL)[1])
    scenario = load_scenario("field-50", {"run.duration_s": 3600})
    assert simulate(scenario, f"{tmp_path}/fullest.py:beacon_s=100", 0).summary["pdr_reachable"] > 0.99


def test_bytes_in_packets_and_acks_arrive_and_are_paid_for(probe):
    bare, laden = run(probe()), run(probe(header=10))
    assert laden.routers["state"]["echoed"][1] == -3000
    extra_j = (laden.nodes.send_j - bare.nodes.send_j) / bare.summary["data_frames"]
    assert list(extra_j / rates_of(PAIR).send_j_per_byte) == pytest.approx([2, 10])
    assert (bare.summary["overhead"], laden.summary["overhead"]) == (0, pytest.approx(12 / 81))


def test_plain_acks_carry_nothing(probe):
    plain = load_scenario(PAIR, {"mac.ack_payloads": False})
    assert run(probe(header=1), plain).routers["state"]["echoed"][1] == 0


def test_dropping_and_holding(probe):
    assert run(probe(answer=1)).summary["dropped_no_route"] == 10
    held = run(probe(answer=2), load_scenario(PAIR, {"mac.queue": 4})).summary
    assert (held["queued"], held["dropped_queue_full"]) == (4, 6)


def test_pausing_at_each_decision_changes_nothing(probe):
    simulation, pauses = Simulation(PAIR, probe(pause=1), 0, model=MODEL), 0
    simulation.advance()
    while not simulation.finished:
        simulation.nodes["state"]["released"][simulation.paused], pauses = 1, pauses + 1
        simulation.advance()
    assert pauses == 10
    assert simulation.result().summary | {"cpu_s": 0} == run(probe()).summary | {"cpu_s": 0}


def test_engine_requests_cost_energy_and_time(probe):
    free, paid = run(probe(decide=1)), run(probe(decide=1), costs={Op.DECIDE: Cost(1e-3, 0.01, 1e-4, 0.001)})
    assert paid.summary["decisions"] == 10
    assert paid.summary["compute_j"] == pytest.approx(10 * 1.4e-3)
    assert paid.summary["latency_ms"] - free.summary["latency_ms"] == pytest.approx(14)


def test_an_engine_that_fails_stops_the_run_with_its_own_error(probe):
    class Broken(CpuEngine):
        start, calls = Engine.start, 0

        def serve(self, context, message):
            self.calls += 1
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        run(probe(decide=1), engine=(engine := Broken()))
    assert engine.calls == 1


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"answer": 7}, "sent a frame to 7"),
        ({"header": 64}, "more bytes"),
        ({"slot": 2}, "IndexError"),
        ({"pause": 1}, "pauses"),
    ],
)
def test_a_routers_mistake_ends_the_run_with_its_cause(probe, values, cause):
    with pytest.raises(FedrouteError, match=cause):
        run(probe(**values))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def route(", "SyntaxError"),
        ("\n1 / 0", "line 2: ZeroDivisionError"),
        ("", "offers no router"),
        ("def route(node, packet): return node.parent", "no field 'parent'"),
        ("def zero(): return 0\ndef route(node, packet): return zero()", "@inlined"),
    ],
)
def test_a_faulty_file_is_refused(tmp_path, source, cause):
    ending = "\nfrom fedroute.sim.router import Router\nROUTERS = [Router('mine', route)]" * (
        "return" in source
    )
    (tmp_path / "mine.py").write_text(source + ending)
    with pytest.raises(FedrouteError, match=cause):
        run(str(tmp_path / "mine.py"))


def test_a_fault_in_a_variants_own_function_is_named(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from fedroute.sim.routers.fdrl import FDRL\n"
        "def reward(node, other, hop): return misspelt(hop)\n"
        "ROUTERS = [FDRL.variant('mine', reward=reward)]"
    )
    with pytest.raises(FedrouteError, match=r"reward function of mine .* 'misspelt' is not defined\.$"):
        run(str(tmp_path / "mine.py"))


def test_an_edited_file_is_compiled_again(tmp_path):
    delivered = []
    for answer in 0, -4:
        (tmp_path / "mine.py").write_text(
            "from fedroute.sim.router import Router\n"
            f"def route(node, packet): return {answer}\nROUTERS = [Router('mine', route)]"
        )
        delivered.append(run(str(tmp_path / "mine.py")).summary["delivered"])
    assert delivered == [10, 0]


def test_parameters_come_from_the_command_line_then_the_scenario():
    first, second = find_routers("RPL:probe_s=10, doublings=5, min_hop")
    scenario = load_scenario("field-10", {"routers.rpl": {"probe_s": 20, "smoothing": 0.3}})
    values = {name: declared.default for name, declared in configured(first, scenario).parameters.items()}
    assert [values[name] for name in ("probe_s", "doublings", "smoothing", "trickle_s")] == [
        10,
        5,
        0.3,
        4.096,
    ]
    assert second.name == "min-hop"


@pytest.mark.parametrize(
    "name",
    ["MINE.PY", "a,b.py", "rpl,x.py", "lr=0.1,n=2/x.py", "12:30 run/x.py", "a.py,b.py", "a.py:n=1/x.py"],
)
def test_a_files_path_may_hold_the_lists_own_punctuation(tmp_path, monkeypatch, name):
    folder = tmp_path / "p,q: r=s"
    (folder / name).parent.mkdir(parents=True)
    (folder / name).write_text("from fedroute.sim.routers.rpl import ROUTERS")
    text = f"rpl:probe_s=7,doublings=4,{name}, {name}:probe_s=9,doublings=5,min-hop"
    wanted = [
        (None, {"probe_s": 7, "doublings": 4}),
        (folder / name, {}),
        (folder / name, {"probe_s": 9, "doublings": 5}),
        (None, {}),
    ]
    elsewhere = [router for item in split_routers(text, folder) for router in find_routers(item)]
    monkeypatch.chdir(folder)
    for found in elsewhere, find_routers(text):
        assert [(router.file, router.given) for router in found] == wanted
    assert find_router(folder / name).file == folder / name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rlp", "did you mean 'rpl'"),
        ("absent.py", "no router file"),
        ("rpl:probe_s=5,ABSENT.PY:x=1", "no router file at ABSENT.PY"),
        ("rpl,some/a,b/absent.py", "no router file at some/a,b/absent.py"),
        ("rpl:prob_s=1", "did you mean 'probe_s'"),
        ("rpl:probe_s", "has no value"),
        ("rpl:probe_s=0", "above 0"),
        ("rpl:probe_s=soon", "finite number"),
        ("rpl:probe_s=nan", "finite number"),
        ("rpl:doublings=1.5", "whole number"),
        ("rpl:doublings=99", "at most 24"),
    ],
)
def test_bad_names_and_values_are_refused(text, cause):
    with pytest.raises(FedrouteError, match=cause):
        find_routers(text)
