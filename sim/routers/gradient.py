"""What several routers share: beacons, a table of neighbours, ranks by ETX, and the lowest battery heard of.

A router extends `Params`, `State` and `Neighbour`. Its five hooks call `begin`, `beacon`, `hear`,
`needs_news` and `account`. Beacons and some ACKs carry an advert, after which it may add bytes of its own.
Packets go only to `eligible` neighbours, of lower rank. Where a stale rank still makes a loop, the
next ACK corrects it. Timer 0 and frame kind 1 are taken.
"""

import math

from fedroute.model.jit import inlined
from fedroute.model.records import F32, F64, I16, I32, U8, Bool

from ..frame import DATA, Frame, get, get_signed, put
from ..node import HOLD, Node, assign, compose, find, random, remember, set_timer, spend, time_left
from ..router import parameter
from .batteries import gossip, level, level_code, read_level
from .link_quality import LinkQuality, is_surprising, note_outcome, note_silence, note_strength

BEACON, BEACON_TIMER = 1, 0
NEIGHBOURS = 48
"""A router's ``most_neighbours``."""
RANK_STEP = 1 / 128
FAR = 0xFFFF * RANK_STEP
"""The rank of a node with no route."""
RANK_SLACK = 1 / 16
"""Smaller changes leave the rank alone."""
FIRST_BEACON_S = 1.0
LONG_WAY = 12
"""A packet that has made so many hops may be circling, and takes only steps that are clearly downhill."""
QUEUE_MEMORY_S = 1.0
"""A queue that was advertised longer ago has drained."""
REPEATING = 0.1
MOST_MISSES = 48
"""A neighbour that leaves so many attempts in a row unanswered has no route until it is heard again."""
RANK_HEADROOM, PATIENCE_S = 16.0, 90.0
"""A rank this far above twice the node's best is counting to infinity, and is refused. While the node has
no route its best rises with the square of the time, so that loops die out before long detours are taken."""
SHUN_S = 2.0
"""A packet whose hop has failed avoids the neighbours that failed this recently."""


class Params:
    beacon_s: F64 = parameter(1000.0, tune=(120, 3600), log=True, limits=(0.1, 1e9))
    sink_beacon_s: F64 = parameter(120.0, tune=(30, 1200), log=True, limits=(0.1, 1e9))
    """A sink on mains power beacons this often: a link to it that has just come up spares a busy relay."""
    rank_gain: F64 = parameter(0.25, tune=(0.1, 1))
    """A fall in rank brings the beacon forward at this share of the rise that would."""
    news_s: F64 = parameter(200.0, tune=(10, 1000))
    """An ACK carries an advert if that neighbour has had none for so long."""
    news_drain: F64 = parameter(0.001, tune=(3e-4, 0.03), log=True)
    """Or if this share of a battery has been spent on traffic since."""
    memory: F64 = parameter(40.0, tune=(8, 200), log=True, limits=(2, 1e6))
    """Attempts that a link's estimate remembers."""
    linger_s: F64 = parameter(0.02, tune=(0, 0.05))
    """A relay waits so long before forwarding for a neighbour that often misses its ACKs and sends again."""


class State:
    value: I32
    """The router's own figure for adverts: 16 bits, signed."""
    parent: I32
    """The slot that gives the rank, or -1."""
    rank: F64
    lowest: F64
    """The lowest `level` heard of."""
    lowest_s: F64
    """When its node reported it."""
    best_rank: F64
    stranded_s: F64
    """When it last lost its route."""
    beaconed_rank: F64
    beaconed_s: F64
    interval_s: F64
    usable_etx: F64
    """If above 0, ranks count hops over links no worse than this."""


class Neighbour(LinkQuality):
    rank: F32
    level: F32
    """As advertised; infinite on mains power."""
    told_rank: F32
    told_level: F32
    repeats: F32
    """The share of its data frames that had arrived before."""
    value: I16
    queue: U8
    mains: Bool
    misses: I32
    advert_s: F64
    """When it last advertised."""
    heard_s: F64
    told_s: F64
    failed_s: F64


@inlined
def fresh_queue(node: Node, other: Neighbour) -> int:
    return other.queue if node.now_s - other.advert_s < QUEUE_MEMORY_S else 0


@inlined
def begin(node: Node) -> None:
    state = node.state
    state.rank = state.best_rank = state.beaconed_rank = 0.0 if node.is_sink else FAR
    state.parent, state.interval_s, state.lowest = -1, FIRST_BEACON_S, level(node)
    set_timer(node, BEACON_TIMER, FIRST_BEACON_S * (random(node) + (0 if node.is_sink else 4)))


@inlined
def advertise(node: Node, frame: Frame) -> None:
    put(frame, math.ceil(node.state.rank / RANK_STEP), 2)
    put(frame, node.state.value, 2)
    put(frame, level_code(node, level(node)), 2)
    put(frame, min(node.queue, 0xFF), 1)


@inlined
def _read_advert(node: Node, slot: int, frame: Frame) -> None:
    other = node.neighbours[slot]
    other.rank, other.value = get(frame, 2) * RANK_STEP, get_signed(frame, 2)
    other.level, other.queue, other.advert_s = read_level(node, frame), get(frame, 1), node.now_s
    other.mains = other.level == math.inf
    gossip(node, other.level, node.now_s)


@inlined
def beacon(node: Node) -> Frame:
    """When `BEACON_TIMER` rings: the next beacon, for the router to broadcast."""
    state, params = node.state, node.params
    if state.interval_s >= params.beacon_s:
        for slot in range(node.neighbour_count):
            if node.now_s - node.neighbours[slot].heard_s > 1.5 * params.beacon_s:
                note_silence(node.neighbours[slot], params.memory)
        _rerank(node)
    gossip(node, level(node), node.now_s)
    frame = compose(node, BEACON)
    advertise(node, frame)
    put(frame, level_code(node, state.lowest), 2)
    put(frame, min(math.ceil((node.now_s - state.lowest_s) / params.beacon_s * 16), 0xFF), 1)
    state.beaconed_rank, state.beaconed_s = state.rank, node.now_s
    state.interval_s = min(4 * state.interval_s, params.beacon_s)
    wait_s = min(state.interval_s, params.sink_beacon_s) if node.is_sink and node.mains else state.interval_s
    set_timer(node, BEACON_TIMER, wait_s * (0.75 + 0.5 * random(node)))
    return frame


@inlined
def hurry(node: Node) -> None:
    """Beacon soon, though not at once if it has just done so."""
    pause_s = min(node.params.beacon_s / 32, node.state.interval_s)
    wait_s = max(node.state.beaconed_s + pause_s - node.now_s, 0.0)
    if time_left(node, BEACON_TIMER) > wait_s + FIRST_BEACON_S:
        set_timer(node, BEACON_TIMER, wait_s + FIRST_BEACON_S * random(node))


@inlined
def rank_through(node: Node, slot: int) -> float:
    other, usable_etx = node.neighbours[slot], node.state.usable_etx
    if usable_etx > 0:  # ETX only breaks ties, and a worse link is a last resort
        return other.rank + 1 + other.etx * (2 * RANK_STEP if other.etx <= usable_etx else 1)
    return other.rank + other.etx


@inlined
def _rerank(node: Node) -> None:
    state = node.state
    if node.is_sink:
        return
    rank, parent = FAR, -1
    for slot in range(node.neighbour_count):
        if rank_through(node, slot) < rank:
            rank, parent = rank_through(node, slot), slot
    needed = (rank - RANK_HEADROOM) / 2
    allowed = state.best_rank + (state.parent < 0) * ((node.now_s - state.stranded_s) / PATIENCE_S) ** 2
    if needed > allowed:
        rank, parent = FAR, -1
    elif parent >= 0 and needed > state.best_rank:
        state.best_rank = allowed
    if parent < 0:  # whatever it has heard may lead back through itself
        for slot in range(node.neighbour_count):
            node.neighbours[slot].rank = FAR
    if parent < 0 <= state.parent:
        state.interval_s, state.stranded_s = FIRST_BEACON_S, node.now_s
    state.rank, state.parent, state.best_rank = rank, parent, min(state.best_rank, rank)
    notable = 1 + 0.3 * min(rank, state.beaconed_rank)
    if not -notable * node.params.rank_gain <= rank - state.beaconed_rank <= notable:
        hurry(node)


@inlined
def _reconsider(node: Node, slot: int) -> None:
    """After one neighbour's rank or link has changed."""
    through = rank_through(node, slot)
    gain = node.state.rank - through
    if gain > RANK_SLACK or (slot == node.state.parent and -gain > RANK_SLACK):
        _rerank(node)


@inlined
def admit(node: Node, frame: Frame) -> int:
    """The sender's slot. In a full table it displaces the neighbour furthest from a sink, if it is nearer."""
    slot = remember(node, frame.sender)
    if slot < 0:
        worst = get(frame, 2) * RANK_STEP + 2
        frame.cursor = 0
        for other in range(node.neighbour_count):
            if rank_through(node, other) > worst and other != node.state.parent:
                slot, worst = other, rank_through(node, other)
        if slot >= 0:
            assign(node, slot, frame.sender)
    return slot


@inlined
def hear(node: Node, frame: Frame) -> int:
    """From ``receive``. For a beacon, the sender's slot, with the cursor after the advert; otherwise -1."""
    state = node.state
    if frame.kind == DATA and not node.ack_payloads:
        slot = find(node, frame.sender)
        if slot >= 0 and node.neighbours[slot].rank <= state.rank and state.rank > state.beaconed_rank:
            hurry(node)
    slot = admit(node, frame) if frame.kind == BEACON else -1
    if slot < 0:
        return slot
    other = node.neighbours[slot]
    other.heard_s = node.now_s
    note_strength(other, frame.rssi_dbm - node.noise_dbm, 0.5, node.params.memory)
    _read_advert(node, slot, frame)
    lowest = read_level(node, frame)
    gossip(node, lowest, node.now_s - get(frame, 1) * node.params.beacon_s / 16)
    _reconsider(node, slot)
    if other.rank >= FAR > state.rank:  # it is looking for a route
        hurry(node)
    return slot


@inlined
def needs_news(node: Node, frame: Frame) -> bool:
    """From ``acknowledge``: whether to `advertise` in this frame's ACK. A sink's advert never changes."""
    if node.is_sink or frame.kind != DATA:
        return False
    state, slot = node.state, find(node, frame.sender)
    if slot >= 0:
        child = node.neighbours[slot]
        child.repeats += (frame.duplicate - child.repeats) / 32
        if child.repeats > REPEATING:
            spend(node, 0.0, node.params.linger_s)
        due = node.now_s - child.told_s >= node.params.news_s or 2 * node.queue > node.queue_limit
        due |= child.told_level - level(node) > node.params.news_drain
        if not (due or frame.duplicate or state.rank > child.told_rank + 0.5 or frame.hops > 2 * LONG_WAY):
            return False
        child.told_s, child.told_rank, child.told_level = node.now_s, state.rank, level(node)
    return True


@inlined
def account(node: Node, frame: Frame, ack: Frame) -> int:
    """From ``sent``: the receiver's slot, or -1. Reads the advert in a data frame's ACK, if it has one."""
    slot = find(node, frame.receiver)
    if slot < 0 or frame.attempts == 0:
        return slot
    other = node.neighbours[slot]
    # On a link known to be lossy the packet has probably arrived, and another way would duplicate it.
    if not frame.acked and (is_surprising(other, frame.attempts) or (frame.kind == DATA and frame.failures)):
        other.failed_s = node.now_s
    note_outcome(other, frame.attempts, frame.acked, node.params.memory)
    other.misses = 0 if frame.acked else other.misses + frame.attempts
    if other.misses >= MOST_MISSES:
        other.rank, other.misses = FAR, 0
    if frame.acked:
        other.heard_s, other.queue = node.now_s, 0
        note_strength(other, ack.rssi_dbm - node.noise_dbm, 0.0, node.params.memory)
        if ack.length and frame.kind == DATA:
            _read_advert(node, slot, ack)
    _reconsider(node, slot)
    return slot


@inlined
def is_downhill(node: Node, slot: int) -> bool:
    """With plain ACKs the neighbours know only the rank that this node last beaconed."""
    state = node.state
    return node.neighbours[slot].rank < (
        state.rank if node.ack_payloads else min(state.rank, state.beaconed_rank)
    )


@inlined
def _is_shunned(node: Node, slot: int, packet: Frame) -> bool:
    return packet.failures > 0 and node.now_s - node.neighbours[slot].failed_s <= SHUN_S


@inlined
def eligible(node: Node, slot: int, packet: Frame) -> bool:
    """Whether the packet may go to this neighbour. If it may go to none, use `last_resort`."""
    if packet.hops >= LONG_WAY and node.neighbours[slot].rank > node.state.rank - 0.5:
        return False
    return (
        is_downhill(node, slot)
        and node.addresses[slot] != packet.previous
        and not _is_shunned(node, slot, packet)
    )


@inlined
def last_resort(node: Node, packet: Frame) -> int:
    """The address with the best rank, by a way that has not just failed if there is one; or `HOLD`."""
    best, address = FAR, HOLD
    for slot in range(node.neighbour_count):
        through = rank_through(node, slot)
        if through < FAR:
            through += 4 * _is_shunned(node, slot, packet) + 2 * (node.addresses[slot] == packet.previous)
            if through < best or address == HOLD:
                best, address = through, node.addresses[slot] + 0
    return address


@inlined
def towards_sink(node: Node, packet: Frame) -> int:
    """The parent's address if the packet may go there, or else `last_resort`."""
    parent = node.state.parent
    if parent >= 0 and eligible(node, parent, packet):
        return node.addresses[parent] + 0
    return last_resort(node, packet)
