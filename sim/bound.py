"""The longest that any routing could keep every node alive while delivering all readings."""

import numpy as np

from fedroute.model.errors import FedrouteError

from .network import Network
from .rates import attempt_energy, rates_of
from .scenario import Scenario

MOST_NODES = 1_000
WEAKEST_ROUND_TRIP = 0.01
"""Links that take more than 100 attempts a packet are left out."""
LINKS_A_ROUND = 6


def lifetime_bound(scenario: Scenario, network: Network) -> float | None:
    """Seconds to the first death under the best split of traffic over the time-averaged links.

    Charges expected attempts, lost ACKs included, idle listening and sleep, but no collisions and no
    control traffic. Nodes that cannot reach a sink are left out. None where it does not apply: above
    1,000 nodes, if readings are merged or go elsewhere than to a sink, or if no battery ever runs down.
    """
    traffic, sensors = scenario.traffic, network.hops > 0
    batteries = sensors & ~network.mains
    if network.nodes > MOST_NODES or not batteries.any():
        return None
    if traffic.flows != "to-sink" or traffic.merge_readings > 1 or not scenario.packets_per_s:
        return None

    links = network.links
    kept = (
        sensors[links.sender]
        & (network.hops[links.receiver] >= 0)
        & (network.round_trip >= WEAKEST_ROUND_TRIP)
    )
    sender, receiver = links.sender[kept], links.receiver[kept]
    attempts, places = 1 / network.round_trip[kept], network.positions
    cost = attempt_energy(
        scenario, 0.0 if places is None else np.linalg.norm(places[sender] - places[receiver], axis=1)
    )
    sender_j = cost.sender_acked + (attempts - 1) * cost.sender_unacked
    receiver_j = attempts * (cost.receiver + network.forward[kept] * cost.receiver_ack)

    # In units of a node's typical spending on its own readings, the solver's numbers stay near 1.
    unit_j = float(np.median(sender_j)) or 1.0
    unit_w = unit_j * scenario.packets_per_s
    drain = least_drain(
        sender,
        receiver,
        sender_j / unit_j,
        receiver_j / unit_j,
        sensors,
        np.where(batteries, network.battery_scale, 0),
        rates_of(scenario).baseline_w / unit_w,
    )
    return scenario.energy.battery_j / (drain * unit_w) if drain > 1e-12 else None


def least_drain(
    sender: np.ndarray,
    receiver: np.ndarray,
    sender_cost: np.ndarray,
    receiver_cost: np.ndarray,
    source: np.ndarray,
    battery: np.ndarray,
    baseline: float,
) -> float:
    """The least q for which each source sends one unit of flow and each node spends at most q x battery.

    The variables are q, then links' flows. The rows are each node's balance of flow, then each node's
    spending; those of nodes that are not sources, or whose battery is 0 for unlimited, are unconstrained.
    Links join in rounds, while the dual prices show that any would help, since few of them carry flow.
    """
    import highspy

    nodes = len(source)
    solver = highspy.Highs()
    solver.silent()
    solver.setOptionValue("solver", "ipx")
    solver.setOptionValue("simplex_strategy", highspy.simplex_constants.kSimplexStrategyPrimal.value)
    lower = np.concatenate([np.where(source, 1, -np.inf), np.full(nodes, -np.inf)])
    upper = np.concatenate([np.where(source, 1, np.inf), np.where(battery > 0, -baseline, np.inf)])
    solver.addRows(2 * nodes, lower, upper, 0, np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))
    solver.addCol(1, 0, np.inf, nodes, nodes + np.arange(nodes, dtype=np.int32), -battery)

    rows = np.column_stack([sender, receiver, nodes + sender, nodes + receiver]).astype(np.int32)
    values = np.column_stack([np.ones(len(sender)), -np.ones(len(sender)), sender_cost, receiver_cost])
    left_out = np.ones(len(sender), bool)
    added = cheapest_links(sender, path_costs(sender, receiver, sender_cost + receiver_cost, source))
    while count := len(added):
        left_out[added] = False
        starts = 4 * np.arange(count, dtype=np.int32)
        free, unlimited = np.zeros(count), np.full(count, np.inf)
        solver.addCols(
            count, free, free, unlimited, 4 * count, starts, rows[added].ravel(), values[added].ravel()
        )
        solver.run()
        if (status := solver.getModelStatus()) != highspy.HighsModelStatus.kOptimal:
            raise FedrouteError(
                f"The lifetime bound could not be solved ({solver.modelStatusToString(status)}): "
                "look for extreme batteries or energy settings."
            )
        reduced_cost = -(np.array(solver.getSolution().row_dual)[rows] * values).sum(axis=1)
        # Only one unit of flow a node can gain, so this leaves q within about a millionth.
        helpful = np.flatnonzero(left_out & (reduced_cost < -1e-6 * solver.getObjectiveValue() / nodes))
        added = helpful[cheapest_links(sender[helpful], reduced_cost[helpful])]
        solver.setOptionValue("solver", "simplex")  # which goes on from the last solution
    return solver.getObjectiveValue()


def path_costs(sender: np.ndarray, receiver: np.ndarray, cost: np.ndarray, source: np.ndarray) -> np.ndarray:
    """For each link, the cost of the cheapest path to a sink that starts with it."""
    to_sink = np.where(source, np.inf, 0)
    while True:
        through = cost + to_sink[receiver]
        if not (through < to_sink[sender]).any():
            return through
        np.minimum.at(to_sink, sender, through)


def cheapest_links(sender: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """The indices of each sender's `LINKS_A_ROUND` cheapest links. ``sender`` is sorted."""
    order = np.lexsort((cost, sender))
    return order[np.arange(len(sender)) - np.searchsorted(sender, sender) < LINKS_A_ROUND]
