"""Federated deep-Q routing: our recipe, and its ablations.

The network learns what a hop costs when each attempt is priced by how near the two batteries are to the
lowest in the network. A neighbour's score is that cost plus the value that the neighbour advertises.
"""

from fedroute.model.jit import inlined

from ..dqn.memory import Hop, Neighbour
from ..dqn.router import DqnRouter
from ..forecast import ONE
from ..node import Node
from .gradient import fresh_queue

STALE_S, SAFE_MARGIN_DB = 600.0, 10.0
"""A link that was last heard long ago, and near the noise, may have faded since."""


@inlined
def own_cost(node: Node) -> float:
    """An attempt's cost, but for the neighbour's energy. It rises for a packet that may soon be dropped."""
    params, state = node.params, node.state
    return (
        params.latency_weight + params.energy_weight * state.price + params.delivery_weight * state.failures
    )


@inlined
def attempt_cost(node: Node, other: Neighbour) -> float:
    return own_cost(node) + node.params.energy_weight * other.price


@inlined
def hop_features(node: Node, other: Neighbour) -> tuple[float, ...]:
    retries, cost = other.etx - 1, attempt_cost(node, other)
    return (
        retries / 8,
        own_cost(node),
        cost - own_cost(node),
        retries * cost / 2,
        fresh_queue(node, other) / 8,
    )


def features(node: Node, other: Neighbour) -> tuple[float, ...]:
    cost = attempt_cost(node, other)
    forecast_etx = ONE / max(other.link.forecast, ONE // 16)
    staleness = min((node.now_s - other.heard_s) / STALE_S, 1.0)
    news_age = min((node.now_s - other.advert_s) / STALE_S, 1.0)
    fragility = min(max(1 - other.margin_db / SAFE_MARGIN_DB, 0.0), 1.0)
    return (
        *hop_features(node, other),
        (forecast_etx - other.etx) * cost / 2,
        staleness * fragility * cost,
        news_age * (1 + node.state.traffic.forecast / ONE) * other.price,
    )


@inlined
def charged_attempts(node: Node, hop: Hop) -> float:
    """Bad luck counts only in part: it is noisy, and it also teaches the node about the link."""
    surprise = node.params.surprise_weight
    return surprise * hop.attempts + (1 - surprise) * hop.etx * hop.acked


@inlined
def reward(node: Node, other: Neighbour, hop: Hop) -> float:
    params = node.params
    return -(
        charged_attempts(node, hop) * attempt_cost(node, other)
        + params.queue_weight * fresh_queue(node, other)
        + params.delivery_weight * hop.overflow
        + params.overhead_weight * hop.ack_bytes
    )


FDRL = DqnRouter(name="fdrl", label="fdrl (ours)", features=features, inputs=8, reward=reward, trained="fdrl")

ROUTERS = [
    FDRL,
    FDRL.variant("fdrl-local", values={"federate": False}),
    FDRL.variant("fdrl-frozen", values={"federate": False, "learn": False}),
    FDRL.variant("fdrl-central", values={"central_share": 0.05}),
    FDRL.variant("fdrl-untrained", values={"rate": 5, "explore": 4}, trained=None),
]
