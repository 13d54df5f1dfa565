"""Q-routing: a table of what it costs to reach a sink through each neighbour, learned hop by hop.

After a hop, Q moves towards the hop's cost plus the least Q that the neighbour reports. The cost is time,
counted in attempts, as in the original, plus the price of the two batteries. Beacons serve as its full echo.
"""

import math

from fedroute.model.jit import inlined
from fedroute.model.records import F32, F64

from ..frame import DATA, Frame
from ..node import Node, broadcast, random
from ..router import Router, parameter
from . import batteries, gradient
from .energy_aware import coded_cost, cost_code


class Params(gradient.Params):
    rate: F64 = parameter(0.1, tune=(0.02, 1), log=True, limits=(0, 1))
    explore: F64 = parameter(0.002, tune=(1e-4, 0.05), log=True, limits=(0, 1))
    energy_weight: F64 = parameter(100.0, tune=(3, 3000), log=True)
    """How many attempts' time an attempt on the lowest battery is worth."""
    steepness: F64 = parameter(30.0, tune=(5, 200), log=True)
    queue_weight: F64 = parameter(10.0, tune=(1, 100), log=True)
    """The same for each packet in a neighbour's queue."""
    echo_rate: F64 = parameter(1.0, tune=(0.2, 1), limits=(0, 1))
    """The rate of learning from a beacon, whose news is rare and has little noise."""


class Neighbour(gradient.Neighbour):
    q: F32
    """0 until the neighbour has been heard."""


@inlined
def _report(node: Node) -> None:
    least = 0.0 if node.is_sink else math.inf
    for slot in range(node.neighbour_count):
        if gradient.is_downhill(node, slot) or slot == node.state.parent:
            least = min(least, node.neighbours[slot].q)
    node.state.value = cost_code(least)


@inlined
def _learn(node: Node, slot: int, attempts: float, rate: float) -> None:
    other, params = node.neighbours[slot], node.params
    prices = batteries.price(node, batteries.level(node), params.steepness)
    prices += batteries.price(node, other.level, params.steepness)
    target = (
        attempts * (1 + params.energy_weight * prices)
        + params.queue_weight * other.queue
        + coded_cost(other.value)
    )
    other.q += (rate if other.q else 1.0) * (target - other.q)


def start(node: Node) -> None:
    gradient.begin(node)


def timer(node: Node, which: int) -> None:
    _report(node)
    broadcast(node, gradient.beacon(node))


def receive(node: Node, frame: Frame) -> None:
    slot = gradient.hear(node, frame)
    if slot >= 0:
        _learn(node, slot, node.neighbours[slot].etx, node.params.echo_rate)


def acknowledge(node: Node, frame: Frame, ack: Frame) -> None:
    if gradient.needs_news(node, frame):
        _report(node)
        gradient.advertise(node, ack)


def sent(node: Node, frame: Frame, ack: Frame) -> None:
    slot = gradient.account(node, frame, ack)
    if slot >= 0 and frame.kind == DATA and frame.attempts:
        still_needed = 0.0 if frame.acked else node.neighbours[slot].etx
        _learn(node, slot, frame.attempts + still_needed, node.params.rate if frame.acked else 1.0)


def route(node: Node, packet: Frame) -> int:
    if packet.failures and node.queue == 1:  # a link has failed, and not from congestion: take the safest way
        return gradient.towards_sink(node, packet)
    exploring = random(node) < node.params.explore
    best, least = -1, math.inf
    for slot in range(node.neighbour_count):
        if gradient.eligible(node, slot, packet):
            other = node.neighbours[slot]
            cost = other.etx * random(node) if exploring else other.q + 0.0
            if cost < least:
                best, least = slot, cost
    return node.addresses[best] if best >= 0 else gradient.last_resort(node, packet)


ROUTERS = [
    Router(
        "q-routing",
        route,
        start,
        timer,
        receive,
        acknowledge,
        sent,
        state=gradient.State,
        neighbour=Neighbour,
        most_neighbours=gradient.NEIGHBOURS,
        params=Params,
    )
]
