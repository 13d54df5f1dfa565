"""The `cpu` engine: the reference's requests compiled with numba."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import carray

from . import kernels
from .config import GENERATOR_SHIFTS, MAX_SAMPLES, MAX_TOTAL, REPLAY_DEPTH, VALUE_BITS
from .context import Header, Memory, header_at, image_of, memory_at, network_at
from .engine import Binding, Decision, Engine, refusal
from .jit import cached_callback, cached_jit, inlined
from .message import MESSAGE, Message, Op, Status, well_formed, within
from .pointers import pointer, stack
from .weights import Model

SOURCES = [
    Path(__file__).with_name(f"{name}.py")
    for name in ("config", "context", "cpu", "kernels", "lanes", "message", "pointers", "records")
]
jit = cached_jit(SOURCES, error_model="numpy")
inlined(within)
inlined(well_formed)


@inlined
def _draw(header: Header, choices: int) -> tuple[int, int]:
    first, second, third = GENERATOR_SHIFTS
    state = header.generator
    state ^= (state << first) & 0xFFFF
    state ^= state >> second
    state ^= (state << third) & 0xFFFF
    header.generator = state
    return state & 0xFF, ((state >> 8) * choices) >> 8


@jit
def _decide(
    address: int, features: np.ndarray, values: np.ndarray, count: int, act: bool
) -> tuple[int, int, int]:
    header: Header = header_at(address)[0]
    layers, masters = network_at(address, header)
    answers = carray(stack(4), (1, 2), np.int16)
    kernels.choose(layers, masters, features, values[:count], answers)
    chosen = best = answers[0, 0]
    if act:
        chance, pick = _draw(header, count)
        if chance < header.explore:
            chosen = pick
        header.remembers, header.remembered_value = True, values[chosen]
        for column in range(layers[0, kernels.INPUTS]):
            header.remembered_features[column] = features[chosen, column]
    return best, answers[0, 1], chosen


@jit
def _decide_all(address: int, features: np.ndarray, values: np.ndarray, answers: np.ndarray) -> None:
    header: Header = header_at(address)[0]
    layers, masters = network_at(address, header)
    kernels.choose(layers, masters, features, values, answers)


@jit
def _learn(address: int, fresh: bool, target: int) -> int:
    """From the remembered decision if ``fresh``, or else only from the replay memory."""
    header: Header = header_at(address)[0]
    layers, masters = network_at(address, header)
    memory = memory_at(address, header)
    slot = header.stored % REPLAY_DEPTH
    if fresh:
        if not header.remembers:
            return Status.NOTHING_TO_LEARN.value
        for column in range(memory.features.shape[1]):
            memory.features[slot, column] = header.remembered_features[column]
        memory.offsets[slot] = kernels.saturate(header.remembered_value - target, VALUE_BITS)
        header.remembers, header.stored = False, header.stored + 1
        header.samples = min(header.samples + 1, MAX_SAMPLES)
    elif header.stored == 0:
        return Status.NOTHING_TO_LEARN.value
    if header.replay or not fresh:
        _, slot = _draw(header, min(header.stored, REPLAY_DEPTH))
    kernels.learning_step(layers, masters, memory.features, slot, memory.offsets[slot], header.rate)
    return Status.OK.value


@inlined
def _origin(memory: Memory, message: Message, index: int) -> int:
    return memory.global_masters[index] if message.relative else 1 << message.shift >> 1


@jit
def _accumulate(address: int, message: Message) -> int:
    header: Header = header_at(address)[0]
    _, masters = network_at(address, header)
    memory, op = memory_at(address, header), message.op
    samples = message.total if op == Op.MERGE.value else message.samples
    samples = header.samples if op == Op.CONTRIBUTE.value else samples
    if header.total + samples > MAX_TOTAL:
        return Status.FULL.value
    header.total += samples
    for index in range(header.parameters):
        if op == Op.MERGE.value:
            memory.sums[index] += message.sums[index]
        elif op == Op.CONTRIBUTE.value:
            memory.sums[index] += samples * masters[index]
        else:
            origin = _origin(memory, message, index)
            memory.sums[index] += samples * kernels.expand(message.codes[index], origin, message.shift)
    return Status.OK.value


@jit
def _conclude(address: int, message: Message) -> int:
    """Emit the mean, or adopt it or a received model."""
    header: Header = header_at(address)[0]
    _, masters = network_at(address, header)
    memory, op = memory_at(address, header), message.op
    if op != Op.APPLY.value and header.total == 0:
        return Status.NO_SAMPLES.value
    for index in range(header.parameters):
        if op == Op.APPLY.value:
            master = kernels.expand(message.codes[index], _origin(memory, message, index), message.shift)
        else:
            master = kernels.mean(memory.sums[index], header.total)
        if op == Op.EMIT.value:
            origin = _origin(memory, message, index)
            message.codes[index] = kernels.compress(master, origin, message.shift, message.bits)
        else:
            masters[index] = memory.global_masters[index] = master
    if op == Op.EMIT.value:
        message.total = header.total
    else:
        header.samples = 0
    return Status.OK.value


@jit
def _serve(address: int, message: Message) -> int:
    header: Header = header_at(address)[0]
    _, masters = network_at(address, header)
    op = message.op
    if not well_formed(message, header.parameters):
        return Status.BAD_ARGUMENT.value
    if op == Op.DECIDE.value:
        if message.count == 0:
            return Status.NO_CANDIDATES.value
        answer = _decide(address, message.features, message.values, message.count, message.act)
        message.best, message.value, message.chosen = answer
    elif op in (Op.LEARN.value, Op.REHEARSE.value):
        return _learn(address, op == Op.LEARN.value, int(np.int64(message.target)))
    elif op in (Op.CONTRIBUTE.value, Op.ACCUMULATE.value, Op.MERGE.value):
        return _accumulate(address, message)
    elif op in (Op.EMIT.value, Op.APPLY.value, Op.AVERAGE.value):
        return _conclude(address, message)
    elif op == Op.CONFIGURE.value:
        header.rate, header.explore = message.rate, message.explore
        header.replay, header.generator = message.replay, message.seed
    elif op == Op.READ.value:
        message.samples = header.samples
        for index in range(header.parameters):
            message.codes[index] = masters[index]
    elif op == Op.READ_SUMS.value:
        message.total = header.total
        for index, value in enumerate(memory_at(address, header).sums):
            message.sums[index] = value
    else:
        header.total = 0
        memory_at(address, header).sums.fill(0)
    return Status.OK.value


def _serve_pointer(address: int, message: int) -> int:
    return _serve(address, carray(pointer(message), 1, MESSAGE)[0])


@cache
def _entry() -> Any:
    """`_serve` with the C calling convention."""
    return cached_callback(SOURCES, "int64(int64, int64)", _serve_pointer)


class CpuEngine(Engine):
    def __init__(self) -> None:
        self._blocks: dict[int, np.ndarray] = {}
        self._addresses: dict[int, int] = {}

    def load(self, context: int, model: Model) -> None:
        self._blocks[context] = image_of(model)
        self._addresses[context] = self._blocks[context].ctypes.data

    def start(self, model: Model, contexts: int) -> Binding:
        image = image_of(model)
        blocks = np.zeros((contexts, -(-len(image) // 64) * 64), np.uint8)
        blocks[:, : len(image)] = image
        handles = blocks.ctypes.data + blocks.strides[0] * np.arange(contexts)
        self._blocks.update(enumerate(blocks))
        self._addresses.update(enumerate(handles.tolist()))
        return Binding(_entry().address, handles)

    def serve(self, context: int, message: Message) -> Status:
        return Status(_serve(self._addresses[context], message))

    def decide(self, context: int, features: np.ndarray, values: np.ndarray, act: bool) -> Decision:
        return tuple.__new__(Decision, _decide(self._addresses[context], features, values, len(values), act))

    def learn(self, context: int, target: int) -> None:
        if status := _learn(self._addresses[context], True, target):
            raise refusal(Op.LEARN, status)

    def rehearse(self, context: int) -> None:
        if status := _learn(self._addresses[context], False, 0):
            raise refusal(Op.REHEARSE, status)

    def decide_all(self, context: int, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        answers = np.empty((len(values), 2), np.int16)
        _decide_all(self._addresses[context], features.reshape(values.size, -1), values.ravel(), answers)
        return answers
