"""Rounds of FedAvg, carried in frames that cost energy and can be lost.

In each round the nodes take turns, furthest from the sink first. Each sends its parent the mean of its own
change and its children's. The sink publishes the result, and a node that hears of a newer version in a
good neighbour's beacon asks that neighbour for it.
"""

from fedroute.model.config import MASTER_BITS, MAX_SAMPLES, VALUE_BITS, WEIGHT_BITS
from fedroute.model.jit import inlined
from fedroute.model.message import Op

from ..frame import BROADCAST, Frame, get, put
from ..loop.memory import call, copy
from ..node import Node, compose, message_of, random, set_timer, unicast
from . import parcels, updates
from .memory import Federation, Neighbour
from .requests import ACTING, apply_masters, ask, learn_from, score_one

UPDATE, MODEL, REQUEST, EXPERIENCE = 2, 3, 4, 5
ROUND_TIMER, TURN_TIMER = 1, 2
TURNS = 48
"""One for each unit of rank. Nodes further away share the first."""
LONGEST_TURN_S = 2.0
GOOD_ETX = 1.5
DEARER, PIONEERS = 0.25, 8
"""One node in so many fetches a model even from a neighbour whose energy is this much dearer than its own."""


@inlined
def begin(node: Node) -> None:
    """Rounds start at multiples of ``round_s``, so clocks must agree to within a turn."""
    if node.params.federate:
        round_s = node.params.round_s
        set_timer(node, ROUND_TIMER, (round(node.now_s / round_s) + 1) * round_s - node.now_s)


@inlined
def open_round(node: Node) -> None:
    state: Federation = node.state.federation
    state.uploading = True
    state.aggregating = node.is_sink or random(node) < node.params.aggregators
    turn = TURNS + 2 if node.is_sink else TURNS - min(node.state.rank, TURNS) + 0.8 * random(node)
    set_timer(node, TURN_TIMER, turn * min(LONGEST_TURN_S, node.params.round_s / (2 * TURNS)))
    begin(node)


@inlined
def take_turn(node: Node) -> None:
    state: Federation = node.state.federation
    if node.is_sink:
        ask(node, ACTING, Op.CONTRIBUTE.value)
        _publish(node)
    elif node.params.central_share == 0 and node.state.parent >= 0:
        if random(node) < node.params.participation:
            ask(node, ACTING, Op.CONTRIBUTE.value)
        _upload(node)
    ask(node, ACTING, Op.CLEAR.value)
    state.uploading = state.merged = False


@inlined
def _emit(node: Node, bits: int, shift: int, relative: bool) -> bool:
    message = message_of(node)
    message.bits, message.shift, message.relative = bits, shift, relative
    return ask(node, ACTING, Op.EMIT.value)


@inlined
def _upload(node: Node) -> None:
    """Send the mean change in the finest steps that hold it, unless it is too small to be worth a frame."""
    state: Federation = node.state.federation
    message, bits, shared = message_of(node), node.params.update_bits, state.update
    if not _emit(node, MASTER_BITS, 0, True):
        return
    largest, shift = updates.largest(message, shared.first, shared.stop), 0
    if not state.merged and largest < node.params.drift * (1 << (MASTER_BITS - WEIGHT_BITS)):
        return
    while largest >> shift >= 1 << (bits - 1) and shift + bits < MASTER_BITS:
        shift += 1
    _emit(node, bits, shift, True)
    updates.pack_update(state.outbox, message, state.base, shared.first, shared.stop, state.keep)
    state.uploads += parcels.send(node, state.outbox, UPDATE, node.addresses[node.state.parent])


@inlined
def _merge(node: Node) -> None:
    state: Federation = node.state.federation
    message, update = message_of(node), state.update
    if not updates.unpack_update(state.inbox, update, state.base, node.params.update_bits, state.keep):
        state.refused += 1
        return
    weight = min(call(node.state.parts.aggregation, node, update, 0), 1 << updates.SAMPLE_BITS)
    for index in range(node.state.parameters):
        message.codes[index] = update.codes[index]
    message.shift, message.relative = update.shift, True
    for counted in range(0, weight, MAX_SAMPLES):
        message.samples = min(weight - counted, MAX_SAMPLES)
        state.merged |= ask(node, ACTING, Op.ACCUMULATE.value)
    state.accepted += 1


@inlined
def _publish(node: Node) -> None:
    state: Federation = node.state.federation
    if _emit(node, node.params.model_bits, MASTER_BITS - node.params.model_bits, False):
        shared = state.update
        updates.pack_model(state.outbox, message_of(node), state.version + 1, shared.first, shared.stop)
        _adopt(node, state.outbox)
        parcels.send(node, state.model, MODEL, BROADCAST)


@inlined
def _adopt(node: Node, parcel: parcels.Parcel) -> None:
    """Take the shared layers of a newer global model, and adapt it on the replay memory."""
    state: Federation = node.state.federation
    shared = state.update
    if shared.stop - shared.first < node.state.parameters:
        ask(node, ACTING, Op.READ.value)
    version = updates.unpack_model(
        parcel, message_of(node), node.params.model_bits, shared.first, shared.stop
    )
    if version <= state.version:
        return
    apply_masters(node, ACTING)
    ask(node, ACTING, Op.CLEAR.value)
    copy(state.model, parcel)
    state.version, state.base, state.merged = version, parcels.fingerprint(parcel), False
    state.adopted += 1
    for _ in range(node.params.rehearsals):
        ask(node, ACTING, Op.REHEARSE.value)


@inlined
def announce(node: Node, beacon: Frame) -> None:
    """A node that has the model that it was deployed with says nothing."""
    if node.state.federation.version:
        put(beacon, node.state.federation.version, 1)


@inlined
def overhear(node: Node, other: Neighbour, beacon: Frame) -> None:
    """Ask for a newer model. A node with no good link waits for its parent's beacon."""
    state: Federation = node.state.federation
    if beacon.cursor == beacon.length or node.now_s < state.asked_s + LONGEST_TURN_S:
        return
    version = get(beacon, 1)
    ahead = (version - state.version) & 0xFF
    if ahead == 1 and other.price > node.state.price + DEARER and (node.address + version) % PIONEERS:
        return
    parent = node.state.parent >= 0 and node.addresses[node.state.parent] == beacon.sender
    if (0 < ahead < 0x80 or state.version == 0) and (parent or other.etx < GOOD_ETX):
        state.asked_s = node.now_s
        unicast(node, compose(node, REQUEST), beacon.sender)


@inlined
def report(node: Node, offset: int) -> None:
    """For central learning: batch the last transition for the sink, a frame at a time."""
    outbox, inputs = node.state.federation.outbox, node.state.inputs
    for column in range(inputs):
        parcels.append(outbox, node.state.chosen.features[column], 8)
    parcels.append(outbox, offset, VALUE_BITS)
    if outbox.bits + 8 * inputs + VALUE_BITS + parcels.CRC_BITS > 8 * parcels.FRAGMENT_BYTES:
        parcels.seal(outbox)
        if node.state.parent >= 0:
            node.state.federation.uploads += parcels.send(
                node, outbox, EXPERIENCE, node.addresses[node.state.parent]
            )


@inlined
def _study(node: Node) -> None:
    inbox, message = node.state.federation.inbox, message_of(node)
    while inbox.bits + parcels.CRC_BITS < 8 * inbox.length:
        for column in range(node.state.inputs):
            message.features[0, column] = parcels.take_signed(inbox, 8)
        score_one(node, ACTING, 0, True)
        learn_from(node, ACTING, parcels.take_signed(inbox, VALUE_BITS))


@inlined
def receive(node: Node, frame: Frame) -> None:
    """A straggler's update is passed on unread, to a node whose turn is yet to come."""
    state: Federation = node.state.federation
    kind = frame.kind
    if kind == REQUEST:
        parcels.send(node, state.model, MODEL, frame.sender)
    elif kind == MODEL or (kind == UPDATE and state.uploading and state.aggregating) or node.is_sink:
        if not parcels.collect(state.inbox, frame):
            return
        if kind == MODEL:
            _adopt(node, state.inbox)
        elif kind == EXPERIENCE:
            _study(node)
        elif state.uploading:
            _merge(node)
        else:
            state.late += 1
    elif node.state.parent >= 0:
        parcels.forward(node, frame, node.addresses[node.state.parent])
