"""rpl, and the two routers that rest on the gradient alone."""

import networkx as nx
import numpy as np
import pytest

from fedroute.sim.bound import lifetime_bound
from fedroute.sim.deployment import resolve
from fedroute.sim.scenario import load_scenario
from fedroute.sim.simulation import simulate

ROUTERS = ["rpl", "min-hop", "energy-aware"]


def run(network, router, settings):
    return simulate(load_scenario(network, {"run.duration_s": 7200} | settings), router, 0, packets=True)


@pytest.mark.parametrize("router", ROUTERS)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"mac.ack_payloads": False},
        {"radio.fading_db": 4},
        {"mobility.share": 0.3},
        {"mac.kind": "duty-cycled"},
    ],
    ids=["static", "plain ACKs", "fading", "mobile", "duty-cycled"],
)
def test_readings_arrive(router, settings):
    assert run("field-100", router, settings).summary["pdr_reachable"] > 0.99


@pytest.mark.parametrize("router", ROUTERS)
@pytest.mark.parametrize("ack_payloads", [True, False])
def test_a_ring_heals_the_long_way_round(router, ack_payloads):
    failure = {"kind": "fail", "at_s": 2000, "nodes": [1]}
    result = run(nx.cycle_graph(8), router, {"changes": [failure], "mac.ack_payloads": ack_payloads})
    assert (result.packets.query("2600 < born_s < 7000").fate == "delivered").all()
    assert result.nodes.next_hop[2] == "3"


@pytest.mark.parametrize("router", ROUTERS)
def test_a_node_that_joins_finds_a_route_at_once(router):
    result = run(nx.path_graph(4), router, {"changes": [{"kind": "join", "at_s": 2000, "nodes": [3]}]})
    assert result.packets.query("origin == '3'").latency_ms.max() < 60_000
    assert result.summary["pdr"] > 0.995


@pytest.mark.parametrize("router", ROUTERS)
def test_nodes_cut_off_from_the_sink_do_not_drain_themselves(router):
    result = run(
        nx.lollipop_graph(4, 2),
        router,
        {"deployment.sinks": [5], "changes": [{"kind": "fail", "at_s": 600, "nodes": [4]}]},
    )
    assert result.summary["partition_s"] == 600
    assert result.nodes.spent_j[:4].max() < 3 * result.nodes.idle_j.max()


def test_min_hop_takes_the_fewest_hops():
    packets = run(nx.grid_2d_graph(4, 4), "min-hop", {}).packets.query("fate == 'delivered'")
    assert packets.hops.mean() == pytest.approx(48 / 15, abs=0.02)


def test_rpl_has_contikis_ranks_and_settles_to_its_longest_trickle_interval():
    state = run(nx.path_graph(4), "rpl", {}).routers["state"]
    assert list(state["rank"]) == pytest.approx([128, 256, 384, 512], rel=0.1)
    assert (state["doubled"] == 8).all()


def test_energy_aware_comes_near_the_bound_where_rpl_does_not():
    scenario, shares = load_scenario("field-100"), {"rpl": [], "energy-aware": []}
    for seed in range(2):
        network = resolve(scenario, seed)
        for router, own in shares.items():
            own.append(
                simulate(scenario, router, seed, network).summary["lifetime_s"]
                / lifetime_bound(scenario, network)
            )
    assert 0.93 < np.mean(shares["energy-aware"]) < 1
    assert np.mean(shares["rpl"]) < 0.7


def lifetime(router, settings):
    runs = (simulate(load_scenario("field-100", settings), router, seed) for seed in range(2))
    return sum(each.summary["lifetime_s"] for each in runs)


def test_the_sinks_beacons_find_links_that_fading_lifts():
    fading = {"radio.fading_db": 4}
    assert lifetime("energy-aware", fading) > 1.02 * lifetime("energy-aware:sink_beacon_s=1000", fading)


def test_the_busiest_batteries_run_out_together():
    tables = (simulate(load_scenario("field-100"), "energy-aware", seed).nodes for seed in range(1, 4))
    assert np.mean([nodes.spent_j[~nodes.sink].nlargest(8).min() for nodes in tables]) > 0.994 * 5


@pytest.mark.parametrize("seed", range(4))
def test_a_field_cut_off_from_its_sink_does_not_drain_itself(seed):
    network = resolve(load_scenario("field-100"), seed)
    around = [network.ids[node] for node in network.links.sender[network.sink[network.links.receiver]]]
    settings = {"changes": [{"kind": "fail", "at_s": 1800, "nodes": around}], "run.duration_s": 14400}
    nodes = simulate(load_scenario("field-100", settings), "energy-aware", seed).nodes
    assert nodes.spent_j[~nodes.sink].max() < 2 * nodes.idle_j.max()


def test_a_very_long_detour_is_taken_within_a_quarter_of_an_hour():
    settings = {"changes": [{"kind": "fail", "at_s": 2000, "nodes": [1]}], "energy.battery_j": 50}
    packets = run(nx.cycle_graph(60), "energy-aware", settings).packets
    assert (packets.query("2900 < born_s < 7000").fate == "delivered").mean() > 0.999
