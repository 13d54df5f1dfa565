"""The paper's method read literally, and deep-Q routers inspired by its baselines.

The baselines are known only from abstracts. All four get `fdrl`'s energy prices, beacons and link estimates,
so that they differ from it only in their own idea. docs/fdrl.md lists what each had to assume.
"""

from ..dqn.memory import Hop, Neighbour
from ..forecast import ONE
from ..node import Node
from .fdrl import FDRL, charged_attempts, hop_features, reward
from .gradient import fresh_queue

METRES_A_STEP = 2.0
HOP_S = 0.005
"""About what one attempt takes: the unit of latency."""


def literal_advert(node: Node) -> int:
    """The distance to the base station. Without positions, a unit of rank stands for 20 m."""
    return min(round((node.sink_distance_m or 20 * node.state.rank) / METRES_A_STEP), 0xFF)


def literal_features(node: Node, other: Neighbour) -> tuple[float, ...]:
    residual = min(other.level - node.baseline_w * node.now_s / node.usual_capacity_j, 1.0)
    available = max(1 - (node.now_s - other.heard_s) / (2 * node.params.beacon_s), 0.0)
    return residual, 1 / other.etx, other.queue / node.queue_limit, available, other.extra / 0x80


def literal_reward(node: Node, other: Neighbour, hop: Hop) -> float:
    params = node.params
    delivery = (hop.acked and other.rank == 0) - (hop.overflow or not hop.acked)
    return (
        params.delivery_weight * delivery
        - params.latency_weight * hop.seconds / HOP_S
        - params.energy_weight * hop.attempts * (1 if other.mains else 2) / 2
        - params.overhead_weight * hop.ack_bytes
    )


def two_hop_advert(node: Node) -> int:
    """The price of the node's own next hop, and its forecast traffic."""
    return round(node.state.onward_price * 0xFF) | (node.state.traffic.forecast * 0xFF // ONE) << 8


def two_hop_features(node: Node, other: Neighbour) -> tuple[float, ...]:
    return (*hop_features(node, other), (other.extra & 0xFF) / 0xFF, 2 * (other.extra >> 8) / 0xFF)


def local_features(node: Node, other: Neighbour) -> tuple[float, ...]:
    return (*hop_features(node, other), node.queue / node.queue_limit)


def stable_queue_reward(node: Node, other: Neighbour, hop: Hop) -> float:
    """With the drift of the summed squares of the two queues, as in Lyapunov optimisation."""
    drift = fresh_queue(node, other) - node.queue + 1
    return reward(node, other, hop) - node.params.queue_weight * drift * hop.acked


def criterion_reward(node: Node, other: Neighbour, hop: Hop) -> float:
    """Model 1 learns energy and model 2 the rest. Each is doubled, since fusing takes their mean."""
    whole = reward(node, other, hop)
    energy = -charged_attempts(node, hop) * node.params.energy_weight * (node.state.price + other.price)
    return whole if hop.criterion == 0 else 2 * energy if hop.criterion == 1 else 2 * (whole - energy)


ALONE = {"federate": False}
LOCAL_VIEW = {"features": local_features, "inputs": 6}

ROUTERS = [
    FDRL.variant(
        "fdrl-literal",
        "fdrl-literal (our reading of the paper)",
        {"energy_weight": 0.25, "latency_weight": 0.25, "overhead_weight": 0.01, "discount": 0.95},
        features=literal_features,
        inputs=5,
        reward=literal_reward,
        advert=literal_advert,
        advert_bytes=1,
        trained="fdrl-literal",
    ),
    FDRL.variant(
        "mhsa-tff",
        "inspired by MHSA-TFF",
        ALONE | {"double": True, "target_steps": 200, "replay": True},
        features=two_hop_features,
        inputs=7,
        advert=two_hop_advert,
        advert_bytes=2,
        trained="mhsa-tff",
    ),
    FDRL.variant(
        "cdrl",
        "inspired by CDRL",
        {"central_share": 0.01, "adapt_duty": True},
        **LOCAL_VIEW,
        reward=stable_queue_reward,
        trained="cdrl",
    ),
    FDRL.variant(
        "rlr-m",
        "inspired by RLR-M",
        ALONE | {"fuse_steps": 16},
        **LOCAL_VIEW,
        reward=criterion_reward,
        trained="dec-pomdp",
    ),
    FDRL.variant("dec-pomdp", "inspired by Dec-POMDP", ALONE, **LOCAL_VIEW, trained="dec-pomdp"),
]
