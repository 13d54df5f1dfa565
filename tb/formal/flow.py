"""The microcode's control flow, with a ranking function and the facts that it rests on.

Nothing here is trusted: these are hints, which the `idle` proof checks against the hardware.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import networkx as nx

from fedroute.model.errors import FedrouteError
from fedroute.rtl.control.assembler import Assembler, Variable
from fedroute.rtl.control.instructions import INSTRUCTION, Branch, Operation, Region, Sink, Source, Space
from fedroute.rtl.protocol import COMMANDS

INDEX, LINK = "INDEX", "LINK"
COUNTERS = (INDEX, Variable.LEFT.name, Variable.ROW.name, Variable.FIRST_ROW.name)
"""What a loop can count in. `LEFT` counts down."""
WATCHED = (*COUNTERS[1:], Variable.END_ROW.name, Variable.OPCODES.name)
"""The only variables that returning to idle depends on."""


class Point(NamedTuple):
    address: int
    link: int | None = None
    """Where the subroutine returns to, inside one."""


class Is(Enum):
    HELD = auto()
    """The accumulator holds the subject."""
    COMPARED = auto()
    """The subject is below the limit, unless the carry is set."""
    BELOW = auto()
    LOWERED = auto()
    """The carry is that of the subtraction which gave the subject."""
    LIMITED = auto()
    """The subject has been given a value no greater than the first unknown opcode."""
    OPEN = auto()
    """A frame has begun, and not ended."""


class Fact(NamedTuple):
    kind: Is
    subject: str = ""
    limit: str = ""


@dataclass(frozen=True)
class Word:
    """A decoded instruction. Ports and variables are numbered alike, so compare them with ``is``."""

    bits: int
    operation: Operation
    source: Source | Variable | Region | None
    sink: Sink | Variable | Region | None
    branch: Branch
    target: int

    @classmethod
    def decode(cls, bits: int) -> "Word":
        word, memories = INSTRUCTION.from_bits(bits), {Space.VARIABLE: Variable, Space.REGION: Region}
        source, sink = (
            (memories | {Space.PORT: ports})[place.space](place.number) if used and place.space else None
            for place, ports, used in (
                (word.operands.source, Source, not word.literal),
                (word.sink, Sink, True),
            )
        )
        return cls(bits, Operation(word.operation), source, sink, Branch(word.branch), word.operands.target)  # type: ignore[arg-type]

    @property
    def changes(self) -> str | None:
        """The counter or watched variable that it changes."""
        if self.branch == Branch.LOOP or self.sink is Sink.INDEX or self.sink is Sink.LAST:
            return INDEX
        return LINK if self.sink is Sink.LINK else _watched(self.sink)


def _watched(place: object) -> str | None:
    return place.name if isinstance(place, Variable) and place.name in WATCHED else None


class Flow:
    """``graph`` joins each point to those that can follow it."""

    def __init__(self, program: Assembler) -> None:
        self.words = [Word.decode(bits) for bits in program.assemble()]
        self.reset, self.idle = Point(program.labels["reset"]), Point(program.labels["next"])
        self.graph = nx.DiGraph()
        self.facts: dict[Point, frozenset[Fact]] = {self.reset: frozenset()}
        """What holds on every way to each point."""
        pending = [self.reset]
        while pending:
            point = pending.pop()
            for following, taken in self._successors(point):
                self.graph.add_edge(point, following)
                facts = _after(self.words[point.address], self.facts[point], taken)
                facts &= self.facts.get(following, facts)
                if facts != self.facts.get(following):
                    self.facts[following] = facts
                    pending.append(following)

    def _successors(self, point: Point) -> Iterator[tuple[Point, bool]]:
        address, link = point
        word = self.words[address]
        if word.branch == Branch.RETURN:
            # Outside a subroutine, this is the jump to an opcode.
            yield from ((Point(each), True) for each in ([link] if link else range(len(COMMANDS) + 1)))
        elif word.branch == Branch.CALL:
            yield Point(word.target, address + 1), True
        else:
            if word.branch != Branch.NEVER:
                # A subroutine jumps only to give up.
                yield Point(word.target, link if word.branch == Branch.LOOP else None), True
            if word.branch != Branch.ALWAYS:
                yield Point(address + 1, link), False

    def ranks(self) -> dict[Point, tuple[int | str, ...]]:
        """Tuples that every instruction but the idle one lowers: numbers, and counters in between."""
        return self._rank(nx.restricted_view(self.graph, [], list(self.graph.out_edges(self.idle))))

    def _rank(self, graph: nx.DiGraph) -> dict[Point, tuple[int | str, ...]]:
        """Order the loops and single points. A loop falls in its counter, or else in the rank within it."""
        parts, ranks = nx.condensation(nx.DiGraph(graph)), {}
        for height, generation in enumerate(nx.topological_generations(parts.reverse())):
            for part in generation:
                loop = graph.subgraph(parts.nodes[part]["members"])
                if not loop.number_of_edges():
                    ranks |= dict.fromkeys(loop, (height,))
                    continue
                counter, step = self._counter(loop)
                within = self._rank(nx.restricted_view(loop, [], list(loop.out_edges(step))))
                ranks |= {point: (height, counter, *rank) for point, rank in within.items()}
        return ranks

    def _counter(self, loop: nx.DiGraph) -> tuple[str, Point]:
        for counter in COUNTERS:
            steps = [point for point in loop if self.words[point.address].changes == counter]
            if len(steps) == 1:
                return counter, steps[0]
        raise FedrouteError(
            f"The microcode's loop at {min(point.address for point in loop)} may never end: "
            f"it must step one of {', '.join(COUNTERS)} in just one place."
        )


def _after(word: Word, before: frozenset[Fact], taken: bool) -> frozenset[Fact]:
    facts, source, stored = set(before), _watched(word.source), word.changes

    def forget(*kinds: Is) -> None:
        facts.difference_update([fact for fact in facts if fact.kind in kinds])

    if word.branch == (Branch.NO_CARRY if taken else Branch.CARRY):
        facts |= {fact._replace(kind=Is.BELOW) for fact in before if fact.kind is Is.COMPARED}
    if word.operation >= Operation.COMPARE or word.branch in (Branch.CARRY, Branch.NO_CARRY):
        forget(Is.COMPARED, Is.LOWERED)
    if word.operation not in (Operation.KEEP, Operation.COMPARE, Operation.COMPARE_CARRY):
        forget(Is.HELD)
    if word.operation == Operation.LOAD and source:
        facts.add(Fact(Is.HELD, source))
    if word.branch == Branch.CALL:
        facts = {fact for fact in facts if fact.subject != LINK}
    if stored and stored != INDEX:
        facts = {fact for fact in facts if stored not in fact} | {Fact(Is.HELD, stored)}
        facts |= {Fact(Is.LOWERED, stored)} if word.operation == Operation.SUBTRACT else set()
        facts |= {Fact(Is.LIMITED, stored)} if word.sink is Variable.OPCODES else set()
    if word.operation == Operation.COMPARE and source:
        facts |= {Fact(Is.COMPARED, fact.subject, source) for fact in facts if fact.kind is Is.HELD}
    if word.source is Source.RECEIVED:
        facts.add(Fact(Is.OPEN))
    if word.source is Source.VERDICT or word.source is Source.ABANDON:
        forget(Is.OPEN)
    return frozenset(facts)
