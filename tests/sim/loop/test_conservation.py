"""Properties of every run, over random scenarios."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fedroute.model.errors import FedrouteError
from fedroute.sim.deployment import resolve
from fedroute.sim.loop.state import FATES, JOIN, NONE
from fedroute.sim.rates import rates_of
from fedroute.sim.scenario import load_scenario
from fedroute.sim.simulation import Simulation, simulate

ROUTERS = st.sampled_from(["energy-aware", "rpl"])
SEEDS = st.integers(0, 999)
OPTIONS = [
    {"mac.kind": "duty-cycled"},
    {"mac.kind": "ideal"},
    {"mac.queue": 2, "mac.control_queue": 1},
    {"mac.retries": 0, "mac.reroutes": 1},
    {"mac.hop_limit": 2},
    {"mac.ack_payloads": False},
    {"radio.fading_db": 6, "radio.coherence_s": 10},
    {"mobility.share": 0.5, "mobility.speed_m_s": 1},
    {"energy.profile": "nrf52840"},
    {"energy.profile": "first-order"},
    {"energy.battery_j": 0.05, "run.until": "last-death"},
    {"deployment.battery_spread": 0.5, "deployment.mains_share": 0.2},
    {"deployment.sink_count": 3},
    {"deployment.clusters": 3, "traffic.flows": "within-clusters"},
    {"deployment.clusters": 3, "traffic.flows": "between-clusters"},
    {"traffic.pattern": "poisson", "traffic.period_s": 0.15},
    {"traffic.bursts": {"interval_s": 10, "spacing_s": 0.005}},
    {"traffic.hot_spot": {"period_s": 0.5, "dwell_s": 20}},
    {"traffic.merge_readings": 5, "traffic.merge_wait_s": 2, "traffic.merge_bytes": 4},
    {
        "changes": [
            {"kind": "fail", "at_s": 40, "share": 0.3, "over_s": 30},
            {"kind": "join", "at_s": 50, "share": 0.3},
            {"kind": "interference", "at_s": 45, "until_s": 70, "share": 0.4, "rise_db": 12},
        ]
    },
]


@st.composite
def scenarios(draw):
    settings = {"deployment.width_m": 60, "traffic.period_s": 2, "traffic.start_s": 10, "run.duration_s": 100}
    for option in draw(st.lists(st.sampled_from(OPTIONS), min_size=2, max_size=7)):
        settings |= option
    return load_scenario("field-24", settings)


def network_of(scenario, seed):
    try:
        return resolve(scenario, seed)
    except FedrouteError:  # no node reaches a sink
        assume(False)


def readings_in_queues(simulation):
    """Found by walking the queues, and not from the loop's own counters."""
    parcels, cargoes = simulation.memory["parcels.items"], simulation.memory["cargoes.items"]
    pending, serials = [], set()
    for station in simulation.memory.stations:
        index = station["data"]["head"]
        for _ in range(station["data"]["length"]):
            pending.append(parcels.cargo[index])
            index = parcels.next[index]
    while pending:
        cargo = cargoes[pending.pop()]
        if cargo.left == NONE:
            serials.add(int(cargo.serial))
        else:
            pending += [cargo.left, cargo.right]
    return serials


@given(scenarios(), ROUTERS, SEEDS)
def test_every_reading_is_delivered_dropped_or_queued(scenario, router, seed):
    simulation = Simulation(scenario, router, seed, network_of(scenario, seed), packets=True)
    simulation.advance()
    result = simulation.result()
    summary, packets = result.summary, result.packets
    fates = packets.fate.value_counts()
    assert len(packets) == summary["generated"] == result.nodes.generated.sum()
    assert [fates[name] for name in FATES] == [
        summary.get(name, summary.get(f"dropped_{name}")) for name in FATES
    ]
    delivered, queued = (set(packets.index[packets.fate == name]) for name in ("delivered", "queued"))
    assert readings_in_queues(simulation) - delivered == queued
    assert result.nodes.delivered.sum() == len(delivered)
    assert result.links.packets.sum() == summary["hops"] == result.nodes.received.sum()
    assert (result.nodes.queued <= scenario.mac.queue).all()
    if delivered:
        assert packets.latency_ms.mean() == pytest.approx(summary["latency_ms"])
        exact = np.percentile(packets.latency_ms.dropna(), 95, method="inverted_cdf")
        assert summary["latency_p95_ms"] == pytest.approx(exact, rel=0.002)
        on_time = packets.latency_ms <= 1e3 * scenario.traffic.deadline_s
        assert summary["qos"] == pytest.approx(on_time.mean())


@given(scenarios(), ROUTERS, SEEDS)
def test_every_joule_is_accounted_for(scenario, router, seed):
    simulation = Simulation(scenario, router, seed, network_of(scenario, seed))
    simulation.advance()
    result = simulation.result()
    nodes, now_s, rates = result.nodes, simulation.now_s, rates_of(scenario)
    powered = nodes[~nodes.mains]
    left_j = result.batteries[-1][~nodes.mains] * powered.battery_j
    assert np.allclose(powered.spent_j + left_j, powered.battery_j, rtol=1e-6)
    dead = powered.died_s.notna()
    assert np.allclose(powered.spent_j[dead], powered.battery_j[dead], rtol=1e-9)
    assert (powered.spent_j <= powered.battery_j * (1 + 1e-9)).all()

    actions = simulation.memory.actions[:-1]
    joined_s = np.zeros(len(nodes))
    joined_s[actions["node"][actions["kind"] == JOIN]] = actions["time_s"][actions["kind"] == JOIN]
    alive_s = (np.fmin(np.fmin(nodes.died_s, nodes.failed_s), now_s) - joined_s).clip(0)
    assert np.allclose(nodes.idle_j + nodes.sleep_j, rates_of(scenario).baseline_w * alive_s, atol=1e-12)

    if scenario.mac.kind == "ideal" and not rates.amplifier_j_per_byte_m2 and not dead.any():
        sent_bytes = simulation.world.data_bytes + simulation.world.routing_bytes
        assert nodes.send_j.sum() == pytest.approx(sent_bytes * rates.send_j_per_byte)


@given(scenarios(), ROUTERS, SEEDS, st.floats(0, 100))
def test_one_seed_gives_one_result_however_the_run_is_cut(scenario, router, seed, cut_s):
    network = network_of(scenario, seed)
    whole, parts = simulate(scenario, router, seed, network), Simulation(scenario, router, seed, network)
    parts.advance(cut_s)
    parts.result()
    parts.advance()
    assert whole.summary | {"cpu_s": 0} == parts.result().summary | {"cpu_s": 0}


@given(scenarios(), SEEDS)
def test_all_routers_meet_the_same_traffic(scenario, seed):
    scenario = load_scenario(scenario, {"energy.battery_j": 1e3})
    network = network_of(scenario, seed)
    one, other = (simulate(scenario, name, seed, network, packets=True) for name in ("rpl", "energy-aware"))
    assert one.packets[["origin", "born_s"]].equals(other.packets[["origin", "born_s"]])
    assert one.nodes.failed_s.equals(other.nodes.failed_s)
