"""Choosing a next hop with the engine, and learning from what became of the packet."""

from fedroute.model.config import MAX_CANDIDATES, VALUE_BITS
from fedroute.model.jit import inlined
from fedroute.model.message import Op

from .. import forecast
from ..frame import NOBODY, Frame
from ..loop.memory import call
from ..node import Node, message_of, random
from ..routers import batteries, gradient
from . import federation
from .memory import Errors, Neighbour, State
from .requests import ACTING, apply_masters, ask, learn_from, score_one

TARGET = 1
CRITERIA = 1, 2
"""Contexts: the target network, or else the models that are fused."""
BUSY_PACKETS = 64
MOST_VALUE = (1 << (VALUE_BITS - 1)) - 1


@inlined
def _saturated(value: int) -> int:
    return min(max(value, -MOST_VALUE), MOST_VALUE)


@inlined
def _onward(node: Node, value: int) -> int:
    return round(node.params.discount * value)


@inlined
def configure(node: Node) -> None:
    message, params = message_of(node), node.params
    message.rate, message.explore, message.replay = params.rate, params.explore * params.learn, params.replay
    for context in range(node._contexts):
        message.seed = 1 + int(random(node) * 0xFFFF)
        ask(node, context, Op.CONFIGURE.value)


@inlined
def _observe(node: Node, state: forecast.Filter, errors: Errors, sample: int) -> None:
    errors.squares += forecast.observe(state, node.params.forecaster, sample) ** 2
    errors.count += 1


@inlined
def count_attempts(node: Node, other: Neighbour, frame: Frame) -> None:
    for left in range(frame.attempts, 0, -1):
        _observe(node, other.link, node.state.link_errors, forecast.ONE * (frame.acked and left == 1))


@inlined
def count_packet(node: Node) -> None:
    """Feed the traffic forecast, one reading period at a time."""
    state: State = node.state
    periods = int((node.now_s - state.counted_s) / node.period_s)
    for _ in range(min(periods, BUSY_PACKETS)):
        share = min(state.routed, BUSY_PACKETS) * forecast.ONE // BUSY_PACKETS
        _observe(node, state.traffic, state.traffic_errors, share)
        state.routed = 0
    state.counted_s += periods * node.period_s
    state.routed += 1


@inlined
def _gather(node: Node, packet: Frame) -> int:
    """Put the candidates into the message, and count them."""
    state: State = node.state
    message, count = message_of(node), 0
    state.failures = packet.failures
    state.price = batteries.price(node, batteries.level(node), node.params.steepness)
    for slot in range(node.neighbour_count):
        other: Neighbour = node.neighbours[slot]
        if count == MAX_CANDIDATES or not gradient.eligible(node, slot, packet):
            continue
        if other.etx <= node.params.worst_etx or slot == state.parent:
            call(state.parts.features, node, other, state.row)
            for column in range(state.inputs):
                message.features[count, column] = state.row.features[column]
            message.values[count], state.slots[count] = _onward(node, other.value), slot
            count += 1
    return count


@inlined
def decide(node: Node, packet: Frame, act: bool) -> int:
    """The chosen neighbour's slot, or -1 if there is no candidate. Renews the advertised value."""
    state: State = node.state
    message = message_of(node)
    message.count, message.act = _gather(node, packet), act
    if message.count == 0 or not ask(node, ACTING, Op.DECIDE.value):
        return -1
    best, chosen, value = message.best + 0, message.chosen + 0, message.value + 0
    if act:
        state.hop.etx = node.neighbours[state.slots[chosen]].etx
        state.chosen_value, state.decided_s = message.values[chosen], node.now_s
        for column in range(state.inputs):
            state.chosen.features[column] = message.features[chosen, column]
    if node.params.double:
        for column in range(state.inputs):
            message.features[0, column] = message.features[best, column]
        value = score_one(node, TARGET, message.values[best], False)
    elif node.params.target_steps:
        message.act = False
        ask(node, TARGET, Op.DECIDE.value)
        value = message.value
    if packet.failures == 0:
        state.value, state.onward_price = value, node.neighbours[state.slots[best]].price
    return state.slots[chosen] + 0


@inlined
def appraise(node: Node) -> None:
    """Renew the advertised value, leaving alone what the packet on its way will be learned from."""
    failures = node.state.failures + 0
    decide(node, node.state.reading, False)
    node.state.failures = failures


@inlined
def _target(node: Node, other: Neighbour, criterion: int) -> int:
    """After a failed hop the packet is still here, so it is this node's own value that lies ahead."""
    hop = node.state.hop
    hop.criterion = criterion
    ahead = _onward(node, other.value if hop.acked else node.state.value)
    return _saturated(ahead - call(node.state.parts.reward, node, other, hop))


@inlined
def _learn_by_criteria(node: Node, other: Neighbour) -> None:
    state: State = node.state
    message = message_of(node)
    for context in CRITERIA:
        for column in range(state.inputs):
            message.features[0, column] = state.chosen.features[column]
        score_one(node, context, state.chosen_value, True)
        learn_from(node, context, _target(node, other, context))
    if state.steps % node.params.fuse_steps == 0:
        ask(node, ACTING, Op.CLEAR.value)
        for context in CRITERIA:
            ask(node, context, Op.READ.value)
            message.shift, message.relative = 0, False
            ask(node, ACTING, Op.ACCUMULATE.value)
        ask(node, ACTING, Op.AVERAGE.value)
        ask(node, ACTING, Op.READ.value)
        for context in CRITERIA:
            apply_masters(node, context)


@inlined
def learn(node: Node, other: Neighbour, frame: Frame, ack: Frame) -> None:
    state: State = node.state
    params, hop, decided = node.params, state.hop, state.pending == frame.receiver
    state.pending = NOBODY
    if not (decided and params.learn):
        return
    hop.attempts, hop.acked, hop.overflow = frame.attempts, frame.acked, other.queue >= node.queue_limit
    hop.seconds, hop.ack_bytes = node.now_s - state.decided_s, ack.length
    state.steps += 1
    if params.central_share:
        if random(node) < params.central_share:
            federation.report(node, _saturated(_target(node, other, 0) - state.chosen_value))
    elif params.fuse_steps:
        _learn_by_criteria(node, other)
    else:
        learn_from(node, ACTING, _target(node, other, 0))
    if params.target_steps and state.steps % params.target_steps == 0:
        ask(node, ACTING, Op.READ.value)
        apply_masters(node, TARGET)
