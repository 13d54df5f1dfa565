"""The `cpu` engine, keeping a log of what its nodes learn from."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from numba import carray

from .config import MAX_INPUTS
from .context import newest_transition
from .cpu import SOURCES, CpuEngine
from .engine import Binding
from .jit import cached_callback
from .message import MESSAGE, Op, Status
from .pointers import pointer, request
from .records import I32, I64, record_dtype
from .weights import Model

CAPACITY = 1 << 21
"""Transitions past this many replace the oldest."""


class Transitions(NamedTuple):
    features: np.ndarray
    costs: np.ndarray
    """What the network should have answered: the target, less the neighbour's value at the decision."""


class Tap:
    """A context of the engine beneath, and the addresses of the log."""

    function: I64
    handle: I64
    entries: I64
    count: I64


class Entry:
    cost: I32
    features: Annotated[np.ndarray, np.int8, (MAX_INPUTS,)]


_TAP, _ENTRY = record_dtype(Tap), record_dtype(Entry)


def _serve(address: int, message_address: int) -> int:
    tap: Tap = carray(pointer(address), 1, _TAP)[0]
    message = carray(pointer(message_address), 1, MESSAGE)[0]
    status = request(tap.function, tap.handle, message)
    if message.op == Op.LEARN.value and status == Status.OK.value:
        count = carray(pointer(tap.count), 1, np.int64)
        entry: Any = carray(pointer(tap.entries), CAPACITY, _ENTRY)[count[0] % CAPACITY]
        features, offset = newest_transition(tap.handle)
        for column, feature in enumerate(features):
            entry.features[column] = feature
        entry.cost = -offset
        count[0] += 1
    return status


@cache
def _entry() -> Any:
    return cached_callback([*SOURCES, Path(__file__)], "int64(int64, int64)", _serve)


class RecordingEngine(CpuEngine):
    """Logs the transitions of one run from compiled code."""

    def start(self, model: Model, contexts: int) -> Binding:
        self._inputs = model.architecture.inputs
        self._entries, self._count = np.zeros(CAPACITY, _ENTRY), np.zeros(1, np.int64)
        self._taps = np.zeros(contexts, _TAP)
        self._taps["function"], self._taps["handle"] = super().start(model, contexts)
        self._taps["entries"], self._taps["count"] = self._entries.ctypes.data, self._count.ctypes.data
        return Binding(_entry().address, self._taps.ctypes.data + _TAP.itemsize * np.arange(contexts))

    def transitions(self) -> Transitions:
        entries = self._entries[: self._count[0]]
        return Transitions(entries["features"][:, : self._inputs].copy(), entries["cost"].copy())
