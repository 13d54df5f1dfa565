"""How the `cpu` engine lays one node's context out in a block of memory."""

from dataclasses import astuple
from typing import Annotated, NamedTuple

import numpy as np
from numba import carray

from . import kernels
from .config import MAX_INPUTS, MAX_LAYERS, REPLAY_DEPTH
from .engine import DEFAULT_LEARNING
from .jit import inlined
from .lanes import LANES
from .pointers import pointer
from .records import I32, I64, Bool, record_dtype
from .weights import Model


class Header:
    depth: I32
    parameters: I32
    layers: Annotated[np.ndarray, np.int32, (MAX_LAYERS, 5)]
    rate: I32
    explore: I32
    replay: Bool
    remembers: Bool
    generator: I32
    remembered_value: I32
    remembered_features: Annotated[np.ndarray, np.int8, (MAX_INPUTS,)]
    samples: I32
    stored: I64
    total: I64


_HEADER = record_dtype(Header)
_HEADER_BYTES = _HEADER.itemsize


class Memory(NamedTuple):
    """The rest of a context, in the order in which it follows the masters."""

    sums: np.ndarray
    global_masters: np.ndarray
    offsets: np.ndarray
    features: np.ndarray


@inlined
def _places(parameters: int, inputs: int) -> tuple[int, int, int, int, int]:
    """The byte offset of each `Memory` array, then the size of the block."""
    sums = _HEADER_BYTES + 8 * ((parameters + LANES) // 4 + 1)
    global_masters = sums + 8 * parameters
    offsets = global_masters + 2 * parameters
    features = offsets + 2 * REPLAY_DEPTH
    return sums, global_masters, offsets, features, features + REPLAY_DEPTH * inputs


@inlined
def header_at(address: int) -> np.ndarray:
    """An array of one, since numba would return a copy of a bare record."""
    return carray(pointer(address), 1, _HEADER)


@inlined
def network_at(address: int, header: Header) -> tuple[np.ndarray, np.ndarray]:
    masters = carray(pointer(address + _HEADER_BYTES), header.parameters, np.int16)
    return header.layers[: header.depth], masters


@inlined
def memory_at(address: int, header: Header) -> Memory:
    inputs = header.layers[0, kernels.INPUTS]
    sums, global_masters, offsets, features, _ = _places(header.parameters, inputs)
    return Memory(
        carray(pointer(address + sums), header.parameters, np.int64),
        carray(pointer(address + global_masters), header.parameters, np.int16),
        carray(pointer(address + offsets), REPLAY_DEPTH, np.int16),
        carray(pointer(address + features), (REPLAY_DEPTH, inputs), np.int8),
    )


@inlined
def newest_transition(address: int) -> tuple[np.ndarray, int]:
    header: Header = header_at(address)[0]
    memory, slot = memory_at(address, header), (header.stored - 1) % REPLAY_DEPTH
    return memory.features[slot], memory.offsets[slot]


def image_of(model: Model) -> np.ndarray:
    architecture = model.architecture
    _, global_masters, _, _, size = _places(architecture.parameters, architecture.inputs)
    image = np.zeros(size, np.uint8)
    header: Header = image[:_HEADER_BYTES].view(_HEADER).view(np.recarray)[0]
    header.depth, header.parameters = len(architecture.layers), architecture.parameters
    header.layers[: header.depth] = [astuple(layer) for layer in architecture.layers]
    header.rate, header.explore, header.replay, header.generator = DEFAULT_LEARNING
    for start in (_HEADER_BYTES, global_masters):
        image[start : start + model.masters.nbytes].view(np.int16)[:] = model.masters
    return image
