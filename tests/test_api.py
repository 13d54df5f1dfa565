import pickle
import subprocess
import sys
from dataclasses import replace

import networkx as nx
import pytest

import fedroute
from fedroute import comparison
from fedroute.bench import platforms
from fedroute.engines import DEVICE, ENGINES
from fedroute.results import encode_results, read_results, trials_of
from fedroute.sim.registry import find_router
from fedroute.sim.scenario import load_scenario
from fedroute.trial import Trial

SHORT = {"energy.battery_j": 0.2}


def test_importing_loads_nothing_heavy():
    heavy = "import sys, fedroute; print({'numpy', 'numba', 'pandas', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", heavy], text=True).strip() == "set()"


def test_compare_gives_a_row_a_run_and_intervals():
    runs = fedroute.compare("field-20", ["min-hop", "min-hop:beacon_s=10"], [4, 5, 6], settings=SHORT)
    alone = fedroute.simulate("field-20", "min-hop:beacon_s=10", 5, settings=SHORT)
    assert (
        runs.set_index(["label", "seed"]).lifetime_s["min-hop, beacon_s=10", 5] == alone.summary["lifetime_s"]
    )
    hours = fedroute.summarise(runs)["Lifetime (h)"]
    assert fedroute.differences(runs)["Lifetime (h)"].item() == pytest.approx(hours[0] - hours[1])
    assert hours[0] > hours[1] and "router=min-hop, seed=5" in repr(alone)
    assert fedroute.summarise(runs, "lifetime_h", by="nodes")["Lifetime (h)"].equals(hours)
    with pytest.raises(fedroute.FedrouteError, match="no column 'size'"):
        fedroute.summarise(runs, by="size")
    percent = fedroute.summarise(runs, ["overhead_percent"])["Routing bytes (%)"]
    assert percent[0] == pytest.approx(100 * runs.overhead[:3].mean())
    with pytest.raises(fedroute.FedrouteError, match="several runs on one seed"):
        fedroute.summarise(runs.assign(seed=0))


def test_compare_can_write_its_record(tmp_path):
    runs = fedroute.compare("field-10", "min-hop", 2, settings=SHORT, out=tmp_path)
    assert fedroute.load_results(tmp_path).lifetime_s.equals(runs.lifetime_s)
    assert (tmp_path / "report.html").exists()


def test_a_router_made_in_python_is_not_taken_for_its_namesake():
    usual = find_router("min-hop")
    mute, settings = replace(usual, timer=None), {"run.duration_s": 300}
    runs = [fedroute.compare("field-20", [router], 1, settings=settings) for router in (usual, mute)]
    assert runs[0].control_frames.item() > 0 == runs[1].control_frames.item()


def test_parameters_of_a_misspelt_router_are_refused():
    for function in fedroute.simulate, fedroute.compare, fedroute.tune:
        with pytest.raises(fedroute.FedrouteError, match="'rlp', which is no router"):
            function("field-20", "rpl", settings={"routers.rlp.probe_s": 5})


def test_runs_on_a_board_stay_in_one_process_and_platforms_are_recorded(tmp_path, monkeypatch):
    monkeypatch.setitem(ENGINES, DEVICE, ENGINES["cpu"])  # which no other process would see
    monkeypatch.setattr("fedroute.sweep.WORTH_WORKERS_S", 0)
    monkeypatch.setattr(platforms, "platform", lambda name, _: platforms.Platform({}, len(name)))
    scenario = load_scenario("field-20", {"run.duration_s": 300})
    found = comparison.compare(scenario, "fdrl", [0, 1], DEVICE, platforms=["asic", "icebreaker"])
    (tmp_path / "results.json").write_bytes(found.files["results.json"])
    assert set(fedroute.load_results(tmp_path).label) == {"fdrl (ours) on asic", "fdrl (ours) on icebreaker"}


@pytest.mark.parametrize(
    ("sink", "ids"),
    [((0, 1), ["(0, 1)"]), ([(0, 0), (1, 2)], ["(0, 0)", "(1, 2)"]), (["(1, 1)"], ["(1, 1)"])],
)
def test_a_sink_is_a_node_or_a_list_of_nodes(sink, ids):
    nodes = fedroute.simulate(nx.grid_2d_graph(2, 3), "min-hop", sink=sink, settings=SHORT).nodes
    assert nodes.id[nodes.sink].tolist() == ids


def test_a_graph_travels_in_the_record(tmp_path):
    graph = nx.path_graph(5)
    nx.set_edge_attributes(graph, 0.9, "pdr")
    trial = Trial.of(load_scenario(graph, SHORT), find_router("min-hop:memory=20"), 3)
    (tmp_path / "results.json").write_bytes(encode_results([(trial, trial.run())]))
    record = read_results(tmp_path)
    (again,) = trials_of(record, record.runs, tmp_path)
    assert record.runs[0].result["delivered"] > 0
    assert record.runs[0].differences(again.run()) == []


@pytest.mark.parametrize("name", ["rpl", "fdrl", "fdrl:target_steps=50"])
def test_a_run_keeps_its_key_until_something_in_it_changes(name):
    scenario = load_scenario("field-20")
    first, second = (Trial.of(scenario, find_router(name)) for _ in range(2))
    assert first.key == second.key == pickle.loads(pickle.dumps(first)).key
    changed = first.on_seed(1), Trial.of(load_scenario("field-20", SHORT), find_router(name))
    assert len({first.key, *(trial.key for trial in changed)}) == 3
