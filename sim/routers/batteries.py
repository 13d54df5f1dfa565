"""Battery levels as they travel in adverts, the lowest heard of, and the price of energy that follows."""

import math

from fedroute.model.jit import inlined

from ..frame import Frame, get
from ..node import Node

LEVEL_STEP = 2.0**-15
ON_MAINS = 0xFFFF
GOSSIP_BEACONS = 8
"""News of a low battery is forgotten after so many beacon intervals, so a dead node sets no prices."""
LAST_CHARGE, SHARPENING = 0.1, 6.0
"""Steep prices level the batteries but waste energy on detours, so they come only as the lowest runs out."""


@inlined
def _drift(node: Node) -> float:
    return node.baseline_w * node.now_s / node.usual_capacity_j


@inlined
def level(node: Node) -> float:
    """The battery as a share of a usual one, but for the idle drain that all share: old news stays true."""
    if node.mains or node.is_sink:
        return math.inf
    return min(node.energy_j / node.usual_capacity_j, (ON_MAINS - 1) * LEVEL_STEP) + _drift(node)


@inlined
def price(node: Node, of_level: float, steepness: float) -> float:
    """Of a joule from a battery at that level: 1 at the lowest heard of, and 0 on mains power."""
    if of_level == math.inf:
        return 0.0
    ending = min(max(1 - (node.state.lowest - _drift(node)) / LAST_CHARGE, 0.0), 1.0)
    return math.exp(-steepness * (1 + SHARPENING * ending) * max(of_level - node.state.lowest, 0.0))


@inlined
def gossip(node: Node, heard: float, reported_s: float) -> None:
    state = node.state
    if heard <= state.lowest or node.now_s - state.lowest_s > GOSSIP_BEACONS * node.params.beacon_s:
        state.lowest, state.lowest_s = heard, reported_s


@inlined
def level_code(node: Node, of_level: float) -> int:
    return ON_MAINS if of_level == math.inf else max(round((of_level - _drift(node)) / LEVEL_STEP), 0)


@inlined
def read_level(node: Node, frame: Frame) -> float:
    code = get(frame, 2)
    return math.inf if code == ON_MAINS else code * LEVEL_STEP + _drift(node)
