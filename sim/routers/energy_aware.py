"""The shortest path when each attempt costs the price of the two batteries that it drains.

A battery's price rises exponentially as it nears the lowest in the network, which spreads the load
much as the multiplicative-weights solution of the maximum-lifetime flow does.
"""

import math

from fedroute.model.jit import inlined
from fedroute.model.records import F32, F64

from ..frame import Frame
from ..node import Node, broadcast
from ..router import Router, parameter
from . import batteries, gradient

CODES_PER_E = 1024
"""Path costs travel as logarithms, since they span many orders of magnitude."""
FREE = -(2**15)
UPHILL = 1e30


class Params(gradient.Params):
    steepness: F64 = parameter(30.0, tune=(5, 200), log=True)
    attempt_cost: F64 = parameter(0.05, tune=(1e-3, 0.3), log=True)
    """What an attempt costs beyond its energy. It keeps paths short."""
    queue_cost: F64 = parameter(0.1, tune=(0, 1))
    """For each packet in a neighbour's queue."""
    retry_cost: F64 = parameter(0.2, tune=(0.01, 10), log=True)
    """Added to ``attempt_cost`` for each hop of this packet that has failed here."""


class Neighbour(gradient.Neighbour):
    onward: F32
    """The advertised cost of its path."""
    price: F32


@inlined
def cost_code(cost: float) -> int:
    return int(min(max(math.log(cost) * CODES_PER_E, FREE), -FREE - 1))


@inlined
def coded_cost(code: int) -> float:
    return math.exp(code / CODES_PER_E)


@inlined
def _own_cost(node: Node) -> float:
    return node.params.attempt_cost + batteries.price(node, batteries.level(node), node.params.steepness)


@inlined
def _cost(node: Node, slot: int, own_cost: float) -> float:
    other = node.neighbours[slot]
    waiting = gradient.fresh_queue(node, other)
    return other.etx * (own_cost + other.price) + other.onward + node.params.queue_cost * waiting


@inlined
def _cheapest(node: Node, own_cost: float) -> tuple[int, float]:
    """The best of the neighbours downhill, and its cost."""
    best, least = -1, math.inf
    for slot in range(node.neighbour_count):
        # Arithmetic in place of a branch that the processor could not predict.
        cost = _cost(node, slot, own_cost) + UPHILL * (not gradient.is_downhill(node, slot))
        best, least = slot if cost < least else best, min(cost, least)
    return best, least


@inlined
def _appraise(node: Node) -> None:
    """Bring the advertised cost up to date."""
    least = 0.0 if node.is_sink else _cheapest(node, _own_cost(node))[1]
    if least >= UPHILL and node.state.parent >= 0:
        least = _cost(node, node.state.parent, _own_cost(node))
    node.state.value = cost_code(least)


@inlined
def _take_note(node: Node, slot: int) -> None:
    other = node.neighbours[slot]
    other.onward = coded_cost(other.value)
    other.price = batteries.price(node, other.level, node.params.steepness)


def start(node: Node) -> None:
    gradient.begin(node)


def timer(node: Node, which: int) -> None:
    _appraise(node)
    broadcast(node, gradient.beacon(node))


def receive(node: Node, frame: Frame) -> None:
    slot = gradient.hear(node, frame)
    if slot >= 0:
        _take_note(node, slot)


def acknowledge(node: Node, frame: Frame, ack: Frame) -> None:
    if gradient.needs_news(node, frame):
        _appraise(node)
        gradient.advertise(node, ack)


def sent(node: Node, frame: Frame, ack: Frame) -> None:
    slot = gradient.account(node, frame, ack)
    if slot >= 0 and ack.length:
        _take_note(node, slot)


def route(node: Node, packet: Frame) -> int:
    own_cost = _own_cost(node) + node.params.retry_cost * packet.failures
    best = _cheapest(node, own_cost)[0]
    if best >= 0 and gradient.eligible(node, best, packet):
        return node.addresses[best]
    best, least = -1, math.inf
    for slot in range(node.neighbour_count):
        cost = _cost(node, slot, own_cost)
        if cost < least and gradient.eligible(node, slot, packet):
            best, least = slot, cost
    return node.addresses[best] if best >= 0 else gradient.last_resort(node, packet)


ROUTERS = [
    Router(
        "energy-aware",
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
