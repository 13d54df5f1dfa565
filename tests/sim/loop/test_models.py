"""Each model against a figure worked out by hand, on routes that are fixed beforehand."""

import math

import networkx as nx
import numpy as np
import pytest

from fedroute.model.errors import FedrouteError
from fedroute.sim import phy
from fedroute.sim.deployment import resolve
from fedroute.sim.error_curve import frame_success
from fedroute.sim.rates import attempt_energy
from fedroute.sim.scenario import load_scenario
from fedroute.sim.simulation import Simulation, simulate
from fedroute.sim.validation.fixed_routes import DIRECT, TREE

FRAME_S = 70 * phy.BYTE_S
PLAIN = {
    "propagation.shadowing_db": 0,
    "propagation.asymmetry_db": 0,
    "energy.battery_j": 1e6,
    "traffic.period_s": 1,
    "traffic.start_s": 0,
    "run.duration_s": 4000,
}
ONCE = {"mac.retries": 0, "mac.reroutes": 0}


def at_snr(snr_db):
    return 10 ** ((41 - snr_db) / 30)


def line(places_m, settings=None):
    """The first node is the sink."""
    graph = nx.Graph()
    graph.add_nodes_from((node, {"pos": (x_m, 0)}) for node, x_m in enumerate(places_m))
    return load_scenario(graph, PLAIN | (settings or {}))


def run(places_m, settings=None, router=TREE):
    return simulate(line(places_m, settings), router, 0, packets=True)


def test_a_clear_hop_takes_a_backoff_an_assessment_and_a_frame():
    latency_s = run([0, 5]).packets.latency_ms.dropna() / 1e3
    slots = (latency_s - phy.CCA_S - phy.TURNAROUND_S - FRAME_S) / phy.BACKOFF_S
    assert set(slots.round(4)) == set(range(8))


@pytest.mark.parametrize("snr_db", [-1.0, 0.0])
def test_losses_follow_the_error_curve(snr_db):
    assert run([0, at_snr(snr_db)], ONCE).summary["pdr"] == pytest.approx(
        frame_success(snr_db, 70), abs=0.025
    )


def test_lost_acks_cause_retries_but_no_second_delivery():
    result = run([0, at_snr(-1.5)], {"mac.retries": 255})
    summary, chance = result.summary, frame_success(-1.5, 70) * frame_success(-1.5, 11)
    assert summary["data_frames"] / summary["generated"] == pytest.approx(1 / chance, rel=0.04)
    assert summary["hops"] == summary["delivered"] >= summary["generated"] - 1
    assert summary["duplicates"] == 0


@pytest.mark.parametrize("profile", ["cc2420", "nrf52840", "first-order"])
def test_an_attempt_costs_what_the_bound_charges(profile):
    distance_m = at_snr(-0.5)
    result = run([0, distance_m], {"energy.profile": profile, "mac.retries": 255})
    cost, packets = attempt_energy(result.scenario, distance_m), result.summary["delivered"]
    attempts, radio_j = (
        result.summary["data_frames"],
        result.nodes[["send_j", "receive_j", "listen_j"]].sum(axis=1),
    )
    assert radio_j[1] == pytest.approx(
        packets * cost.sender_acked + (attempts - packets) * cost.sender_unacked
    )
    acks = (radio_j[0] - attempts * cost.receiver) / cost.receiver_ack
    assert acks == pytest.approx(round(acks))
    assert acks / attempts == pytest.approx(frame_success(-0.5, 70), abs=0.02)


def test_a_silent_node_lives_as_long_as_its_idle_power_allows():
    scenario = line([0, 5], {"traffic.pattern": "none", "energy.battery_j": 0.1})
    idle_w = 3 * (18.8e-3 * 0.001 + 1e-6 * 0.999)
    summary = simulate(scenario, TREE, 0).summary
    assert summary["lifetime_s"] == pytest.approx(0.1 / idle_w)
    assert summary["lifetime_aa_days"] == pytest.approx(27_000 / idle_w / 86_400)


def test_hidden_terminals_collide_and_those_in_earshot_defer():
    busy = ONCE | {"traffic.pattern": "poisson", "traffic.period_s": 0.03, "run.duration_s": 60}
    hidden, near = (run(places, busy, DIRECT).summary["pdr"] for places in ([0, 18, -18], [0, 18, 18.1]))
    assert 0.85 < hidden < 0.95 < near


def test_a_strong_frame_survives_a_weak_one_but_not_the_reverse():
    busy = ONCE | {"traffic.pattern": "poisson", "traffic.period_s": 0.02, "run.duration_s": 60}
    nodes = run([0, 11, -21], busy, DIRECT).nodes
    strong, weak = (nodes.delivered / nodes.generated)[1:]
    assert weak + 0.05 < strong < 0.95


def test_an_ideal_mac_has_no_collisions():
    busy = ONCE | {
        "mac.kind": "ideal",
        "traffic.pattern": "poisson",
        "traffic.period_s": 0.02,
        "run.duration_s": 20,
    }
    summary = run([0, 15, -15], busy, DIRECT).summary
    assert summary["delivered"] + summary["queued"] == summary["generated"]


def test_duty_cycling_costs_half_an_interval_a_hop_and_phase_lock_saves_strobes():
    settings = {"mac.kind": "duty-cycled", "traffic.pattern": "poisson", "traffic.period_s": 4}
    locked, blind = (run([0, 17, 34], settings | {"mac.phase_lock": lock}) for lock in (True, False))
    for result in locked, blind:
        near_ms, far_ms = result.nodes.latency_ms[1:]
        assert near_ms < 10
        assert far_ms == pytest.approx(125 / 2 + 10, rel=0.15)
    assert blind.nodes.send_j[2] > 5 * locked.nodes.send_j[2]


def test_bystanders_overhear_only_when_duty_cycling():
    def overheard_j(settings):
        return run([0, 17, 34, 40], {"traffic.period_s": 4} | settings).nodes.eval("receive_j / attempts")[3]

    assert overheard_j({"mac.kind": "duty-cycled", "mac.phase_lock": False}) > 3 * overheard_j({})


def strengths(scenario, times_s):
    simulation, found = Simulation(scenario, DIRECT, 0), []
    for time_s in times_s:
        simulation.advance(time_s)
        found.append(simulation.memory.links.rssi_dbm[1])
    return np.array(found)


def test_fading_has_its_deviation_and_its_memory():
    scenario = line([0, 2], {"radio.fading_db": 4, "radio.coherence_s": 10, "run.duration_s": 8000})
    rssi_dbm = strengths(scenario, np.arange(2, 8000, 2))
    assert rssi_dbm.mean() == pytest.approx(-57 - 30 * math.log10(2), abs=0.5)
    assert rssi_dbm.std() == pytest.approx(4, rel=0.08)
    assert np.corrcoef(rssi_dbm[1:], rssi_dbm[:-1])[0, 1] > 0.85
    assert abs(np.corrcoef(rssi_dbm[10:], rssi_dbm[:-10])[0, 1]) < 0.1


def test_the_channel_does_not_depend_on_the_traffic():
    settings = {"radio.fading_db": 4, "mobility.share": 1}
    busy, calm = (line([0, 2], settings | {"traffic.period_s": period_s}) for period_s in (0.05, 0.7))
    times_s = np.arange(1, 20) * 75 + 4.9
    assert np.array_equal(strengths(busy, times_s), strengths(calm, times_s))


def test_mobile_nodes_roam_at_their_speed_and_their_links_follow():
    simulation = Simulation(line([0, 20], {"mobility.share": 1, "mobility.speed_m_s": 0.25}), DIRECT, 0)
    places, rssi_dbm = [], []
    for time_s in range(2, 4000, 2):
        simulation.advance(time_s)
        places.append(complex(simulation.nodes.x_m[1], simulation.nodes.y_m[1]))
        rssi_dbm.append(simulation.memory.links.rssi_dbm[1])
    places = np.array(places)
    assert 10 < abs(places - 20).max() <= 15
    assert abs(np.diff(places)).mean() / 2 == pytest.approx(0.25, rel=0.15)
    assert np.allclose(rssi_dbm, -57 - 30 * np.log10(abs(places)), atol=1)


def test_a_trace_is_replayed_over_time_and_repeats(tmp_path):
    rows = [f"{time_s},{a},{b},{pdr}" for time_s, pdr in [(0, 1), (500, 0.4)] for a, b in ("01", "10")]
    (path := tmp_path / "trace.csv").write_text("\n".join(["time,src,dst,pdr", *rows]))
    scenario = load_scenario(
        path, ONCE | {"traffic.period_s": 1, "traffic.start_s": 0, "run.duration_s": 2000}
    )
    packets = simulate(scenario, DIRECT, 0, packets=True).packets
    by_stretch = (packets.fate == "delivered").groupby(packets.born_s // 500).mean()
    assert list(by_stretch) == pytest.approx([1, 0.4, 1, 0.4], abs=0.06)


def test_interference_joins_and_failures_happen_when_they_are_set():
    changes = [
        {"kind": "join", "at_s": 100, "nodes": [1]},
        {"kind": "interference", "at_s": 200, "until_s": 300, "nodes": [0], "rise_db": 30},
        {"kind": "fail", "at_s": 400, "nodes": [1]},
    ]
    result = run([0, 15], ONCE | {"changes": changes, "run.duration_s": 500})
    packets = result.packets
    assert (packets.fate == "delivered").groupby(packets.born_s // 100).mean().round(1).to_dict() == {
        1: 1,
        2: 0,
        3: 1,
    }
    assert result.summary["lifetime_s"] is None


def test_relays_merge_readings_into_fewer_frames():
    summary = run([0, 17, 34, 51], {"traffic.merge_readings": 3, "traffic.merge_wait_s": 5}).summary
    assert summary["pdr"] > 0.995
    assert summary["data_frames"] / summary["generated"] == pytest.approx(2 / 3, abs=0.05)
    assert summary["compute_j"] > 0


def test_traffic_has_its_rates():
    def generated(traffic):
        scenario = load_scenario(
            "field-30", {"traffic": traffic, "run.duration_s": 3000, "energy.battery_j": 1e3}
        )
        return simulate(scenario, TREE, 1).summary["generated"]

    assert generated({"start_s": 0}) == pytest.approx(29 * 50, abs=5)
    assert generated({"start_s": 0, "pattern": "poisson"}) == pytest.approx(29 * 50, rel=0.08)
    bursts = {"interval_s": 5, "nodes": 3, "packets": 2}
    assert generated({"pattern": "none", "bursts": bursts}) == pytest.approx(600 * 6, rel=0.15)
    spot = {"nodes": 3, "period_s": 2, "dwell_s": 30}
    assert generated({"pattern": "none", "hot_spot": spot}) == pytest.approx(1500 * 3, rel=0.15)


def test_the_four_lifetimes():
    """The relay dies first, which cuts off the others."""
    settings = {"energy.battery_j": 0.5, "run.until": "last-death", "run.duration_s": None}
    result = run([0, 17, 34, 51], settings)
    deaths_s, summary = sorted(result.nodes.died_s.dropna()), result.summary
    assert [summary[end] for end in ("lifetime_s", "half_dead_s", "last_death_s")] == deaths_s
    assert summary["partition_s"] == result.nodes.died_s[1] == deaths_s[0]
    assert run([0, 17, 34, 51], settings | {"run.until": "half-dead"}).summary["duration_s"] == deaths_s[1]


def test_a_death_with_a_way_round_is_no_partition():
    result = run(
        [0, 17, 17.5, 34], {"energy.battery_j": 0.5, "run.until": "partition", "run.duration_s": None}
    )
    assert result.summary["lifetime_s"] < result.summary["partition_s"] == result.summary["duration_s"]


@pytest.mark.parametrize("flows", ["within-clusters", "between-clusters"])
def test_cluster_flows_reach_one_head_a_cluster(flows):
    settings = {"deployment.clusters": 4, "traffic.flows": flows, "traffic.pairs": 3, "run.duration_s": 1200}
    result = simulate(load_scenario("field-60", settings), "energy-aware", 0, packets=True)
    cluster = result.nodes.set_index("id").cluster
    pairs = result.packets.query("fate == 'delivered'")[["origin", "node"]].astype(str)
    pairs = pairs.assign(origin=pairs.origin.map(cluster)).drop_duplicates()
    assert len(pairs) == 3
    assert ((pairs.origin == pairs.node.map(cluster)) == (flows == "within-clusters")).all()
    assert result.summary["pdr"] > 0.98


def test_zones_change_no_result(monkeypatch):
    scenario = load_scenario("field-300", {"traffic.period_s": 1, "run.duration_s": 45})
    network, summaries = resolve(scenario, 0), []
    for nodes in 10, 1000:
        monkeypatch.setattr("fedroute.sim.assembly.ZONE_NODES", nodes)
        summaries.append(simulate(scenario, TREE, 0, network).summary | {"cpu_s": 0})
    assert summaries[0] == summaries[1]
    assert summaries[0]["pdr"] < 0.9


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"deployment.mains_share": 1, "run.duration_s": None}, "--duration"),
        ({"changes": [{"kind": "fail", "at_s": 1, "nodes": ["ghost"]}]}, "'ghost'"),
        ({"traffic.flows": "between-clusters"}, "deployment.clusters"),
    ],
)
def test_impossible_runs_are_refused(settings, cause):
    with pytest.raises(FedrouteError, match=cause):
        run([0, 5], settings)
