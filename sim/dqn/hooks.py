"""The hooks of every deep-Q router. They are compiled once, and call each router's own parts by address."""

from fedroute.model.jit import inlined

from .. import forecast
from ..frame import DATA, NOBODY, Frame, get, put
from ..loop.memory import call
from ..node import Node, broadcast, set_wake_interval
from ..routers import batteries, gradient
from . import federation, learner
from .memory import Neighbour

GUESS_SAMPLES = 3
"""A link's forecast starts from its first ETX estimate, counted as so many attempts."""


@inlined
def _take_note(node: Node, other: Neighbour, frame: Frame) -> None:
    """After a neighbour's advert."""
    other.price = batteries.price(node, other.level, node.params.steepness)
    other.extra = get(frame, node.state.parts.advert_bytes)
    if other.link.seen <= GUESS_SAMPLES:
        forecast.reset(other.link, int(forecast.ONE / max(other.etx, 1.0)), GUESS_SAMPLES)


@inlined
def _add_extra(node: Node, frame: Frame) -> None:
    parts = node.state.parts
    if parts.advert_bytes:
        put(frame, call(parts.advert, node, 0, 0), parts.advert_bytes)


def start(node: Node) -> None:
    node.state.pending = node.state.reading.previous = NOBODY
    node.state.counted_s = node.now_s
    forecast.reset(node.state.traffic, 0, 0)
    gradient.begin(node)
    learner.configure(node)
    federation.begin(node)


def timer(node: Node, which: int) -> None:
    if which == federation.ROUND_TIMER:
        federation.open_round(node)
    elif which == federation.TURN_TIMER:
        federation.take_turn(node)
    else:
        learner.appraise(node)
        frame = gradient.beacon(node)
        _add_extra(node, frame)
        federation.announce(node, frame)
        broadcast(node, frame)


def receive(node: Node, frame: Frame) -> None:
    if frame.kind > gradient.BEACON:
        federation.receive(node, frame)
        return
    slot = gradient.hear(node, frame)
    if slot >= 0:
        node.neighbours[slot].margin_db = frame.rssi_dbm - node.noise_dbm
        _take_note(node, node.neighbours[slot], frame)
        federation.overhear(node, node.neighbours[slot], frame)


def acknowledge(node: Node, frame: Frame, ack: Frame) -> None:
    if gradient.needs_news(node, frame):
        gradient.advertise(node, ack)
        _add_extra(node, ack)


def sent(node: Node, frame: Frame, ack: Frame) -> None:
    slot = gradient.account(node, frame, ack)
    if slot < 0 or frame.kind != DATA or frame.attempts == 0:
        return
    other: Neighbour = node.neighbours[slot]
    learner.count_attempts(node, other, frame)
    if frame.acked:
        other.margin_db = ack.rssi_dbm - node.noise_dbm
    if ack.length:
        _take_note(node, other, ack)
    learner.learn(node, other, frame, ack)


def route(node: Node, packet: Frame) -> int:
    learner.count_packet(node)
    if node.params.adapt_duty:
        set_wake_interval(node, node.state.wake_interval_s / node.queue)
    slot = learner.decide(node, packet, True)
    node.state.pending = node.addresses[slot] if slot >= 0 else NOBODY
    return node.state.pending if slot >= 0 else gradient.last_resort(node, packet)
