import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fedroute.sim import bound
from fedroute.sim.bound import lifetime_bound
from fedroute.sim.deployment import resolve
from fedroute.sim.rates import attempt_energy, rates_of
from fedroute.sim.scenario import load_scenario
from fedroute.sim.topology import least_etx_tree


def bound_of(network, overrides=None, seed=0):
    scenario = load_scenario(network, overrides)
    return lifetime_bound(scenario, resolve(scenario, seed))


def gain_over_least_etx(name, idle_duty, seed):
    scenario = load_scenario(name, {"energy.idle_duty": idle_duty})
    network = resolve(scenario, seed)
    parent, cost, spent_j = least_etx_tree(network), attempt_energy(scenario), np.zeros(network.nodes)
    for node in np.flatnonzero(parent >= 0):
        while parent[node] >= 0:
            link = network.graph[network.ids[node]][network.ids[parent[node]]]
            spent_j[node] += cost.sender_acked + (link["etx"] - 1) * cost.sender_unacked
            node = parent[node]
            spent_j[node] += link["etx"] * (cost.receiver + link["pdr"] * cost.receiver_ack)
    busiest_w = spent_j[~network.sink].max() / 60 + rates_of(scenario).baseline_w
    return lifetime_bound(scenario, network) / (5 / busiest_w)


def test_two_relays_share_a_leaf():
    scenario = load_scenario(nx.cycle_graph(4))
    cost = attempt_energy(scenario)
    relay_j = 1.5 * cost.sender_acked + 0.5 * (cost.receiver + cost.receiver_ack)
    assert bound_of(scenario) == pytest.approx(5 / (relay_j / 60 + rates_of(scenario).baseline_w))


def test_a_relay_on_mains_power_carries_everything():
    alone = bound_of(nx.path_graph(2))
    assert bound_of(nx.cycle_graph(4), {"deployment.mains": [1]}) == pytest.approx(alone)


def test_nodes_that_cannot_reach_a_sink_are_left_out():
    assert bound_of(nx.Graph([(0, 1), (2, 3)])) == pytest.approx(bound_of(nx.path_graph(2)))


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([20, 60]))
def test_adding_links_in_rounds_loses_nothing(seed, width_m):
    overrides = {"deployment.width_m": width_m, "deployment.battery_spread": 0.5}
    in_rounds = bound_of("field-40", overrides, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bound, "LINKS_A_ROUND", 40)
        assert in_rounds == pytest.approx(bound_of("field-40", overrides, seed), rel=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_idle_listening_eats_the_room_above_least_etx(seed):
    none, usual, much = (gain_over_least_etx("field-100", duty, seed) for duty in (0, 0.001, 0.01))
    assert none > usual > much > 1


@pytest.mark.parametrize(("idle_duty", "gain"), [(0.001, 1.3), (0, 1.6)])
def test_room_above_least_etx_at_grenoble(traces, idle_duty, gain):
    assert gain_over_least_etx(traces / "grenoble.k7.gz", idle_duty, 0) == pytest.approx(gain, rel=0.15)


def test_where_there_is_no_bound():
    assert bound_of("field-1001") is None
    assert bound_of("field-9", {"deployment.mains_share": 1}) is None
    assert bound_of("field-9", {"traffic.merge_readings": 2}) is None
