"""Microcode from Python calls."""

from dataclasses import dataclass
from enum import IntEnum, auto
from functools import partialmethod

from ..layout import WORD_BITS
from .instructions import INSTRUCTION, PROGRAM_WORDS, Branch, Operation, Region, Sink, Source, Space


class Variable(IntEnum):
    """Those before `HEAD` last from one command to the next."""

    OPCODES = 0
    """The first opcode that is refused: there are few until a model is loaded."""
    PARAMETERS = auto()
    LAST_PARAMETER = auto()
    PAIRS = auto()
    """Words of features in a row."""
    SAMPLES = auto()
    TOTAL_LOW = auto()
    TOTAL_HIGH = auto()
    DECISIONS_LOW = auto()
    DECISIONS_HIGH = auto()
    SIGN = auto()
    COPY = auto()
    """This and `SIGN` are constants, for instructions that also branch."""
    HEAD = auto()
    """The request's first word."""
    WORD = auto()
    STATUS = auto()
    LEFT = auto()
    COUNT = auto()
    FIRST_ROW = auto()
    END_ROW = auto()
    ROW = auto()
    END_SCORING = auto()
    """The end of the rows still to be scored, or 0."""
    ADDED_LOW = auto()
    ADDED_HIGH = auto()
    LIMIT_LOW = auto()
    LIMIT_MIDDLE = auto()
    LIMIT_HIGH = auto()
    LAST_LAYER = auto()
    LAST_INPUT = auto()
    LAST_OUTPUT = auto()
    PADDED = auto()
    """Weights after padding, in columns of a tile."""


Place = Variable | Region | Sink | None
_SPACES = {Variable: Space.VARIABLE, Region: Space.REGION, Source: Space.PORT, Sink: Space.PORT}
_IGNORE_RESULT = (Branch.ALWAYS, Branch.CALL, Branch.RETURN, Branch.LOOP, Branch.BUSY)


def _place(place: int | None) -> dict[str, int]:
    return {} if place is None else {"space": _SPACES[type(place)], "number": place}


@dataclass
class _Step:
    operation: Operation
    source: int | None
    sink: Place
    branch: Branch = Branch.NEVER
    target: str | None = None

    @property
    def literal(self) -> bool:
        return self.source is not None and type(self.source) not in _SPACES


class Assembler:
    """A source is a `Source`, `Variable` or `Region`, a number, or None for zero; ``to`` stores the result.

    Stores and branches share the instruction before them where that changes nothing.
    """

    def __init__(self) -> None:
        self._steps: list[_Step] = []
        self.labels: dict[str, int] = {}

    def do(self, operation: Operation, source: int | None = None, to: Place = None) -> None:
        self._steps.append(_Step(operation, source or None if type(source) is int else source, to))

    wait_for = partialmethod(do, Operation.KEEP)
    load = partialmethod(do, Operation.LOAD)
    and_ = partialmethod(do, Operation.AND)
    xor = partialmethod(do, Operation.XOR)
    high_byte = partialmethod(do, Operation.HIGH_BYTE)
    add = partialmethod(do, Operation.ADD)
    add_carry = partialmethod(do, Operation.ADD_CARRY)
    subtract = partialmethod(do, Operation.SUBTRACT)
    subtract_carry = partialmethod(do, Operation.SUBTRACT_CARRY)
    compare = partialmethod(do, Operation.COMPARE)
    compare_carry = partialmethod(do, Operation.COMPARE_CARRY)

    def store(self, *sinks: Place) -> None:
        for sink in sinks:
            if (step := self._open_step()) and step.sink is None:
                step.sink = sink
            else:
                self.do(Operation.KEEP, to=sink)

    def label(self, name: str) -> None:
        if name in self.labels:
            raise ValueError(f"the label {name!r} is used twice")
        self.labels[name] = len(self._steps)

    def jump(self, target: str | None, when: Branch = Branch.ALWAYS) -> None:
        step = self._open_step()
        if when in (Branch.ZERO, Branch.NONZERO) and self._steps[-1].operation >= Operation.ADD:
            raise ValueError(f"the jump to {target!r} tests the adder's result for zero")
        # A job that this instruction starts would not show yet.
        late = step and isinstance(step.sink, Sink) and when == Branch.BUSY
        if not step or step.literal or late or when not in _IGNORE_RESULT:
            self.do(Operation.KEEP)
        self._steps[-1].branch, self._steps[-1].target = when, target

    call = partialmethod(jump, when=Branch.CALL)
    loop = partialmethod(jump, when=Branch.LOOP)
    return_ = partialmethod(jump, None, Branch.RETURN)

    def assemble(self) -> list[int]:
        if len(self._steps) > PROGRAM_WORDS:
            raise ValueError(f"the microcode has {len(self._steps)} words, and {PROGRAM_WORDS} fit")
        for address, step in enumerate(self._steps):
            stored = isinstance(step.sink, Variable | Region) and step.branch != Branch.LOOP
            if stored and any(self._steps[each].source is step.sink for each in self._successors(address)):
                raise ValueError(f"{step.sink!r} is read straight after it is stored at {address}")
        return [self._encode(step) for step in self._steps]

    def _open_step(self) -> _Step | None:
        """The last instruction, if control can only go from it to what comes next."""
        joined = len(self._steps) in self.labels.values() or not self._steps
        return None if joined or self._steps[-1].branch else self._steps[-1]

    def _successors(self, address: int) -> list[int]:
        step = self._steps[address]
        if step.branch == Branch.RETURN:
            return [after for after, each in enumerate(self._steps, 1) if each.branch == Branch.CALL]
        onward = [] if step.branch in (Branch.ALWAYS, Branch.CALL) else [address + 1]
        return onward + ([self.labels[step.target]] if step.target else [])

    def _encode(self, step: _Step) -> int:
        fields = {"sink": _place(step.sink), "operation": step.operation, "branch": step.branch}
        if step.literal:
            return INSTRUCTION.const({**fields, "literal": 1}).as_bits() | (step.source or 0) % (
                1 << WORD_BITS
            )
        operands = {"source": _place(step.source), "target": self.labels[step.target] if step.target else 0}
        return INSTRUCTION.const({**fields, "operands": operands}).as_bits()
