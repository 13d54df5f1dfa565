"""Decisions, the neighbour table and learning.

Rows go straight to the datapath, so that they are scored while the frame is still arriving. Each also goes
to its spare copy in `Region.TABLE`: a sound CRC makes that the trusted copy, and a bad one has the trusted
copy written back.
"""

from fedroute.model.config import MAX_CANDIDATES, Config

from ... import protocol
from ...layout import WORD_BITS
from ...protocol import Command, Reply
from ..assembler import Assembler, Variable
from ..instructions import EXPERIENCED, REMEMBERED, Branch, Region, Sink, Source
from .dispatch import BYTE, begin, check_crc, finish_job, forbid, send


def write(p: Assembler, config: Config) -> None:
    _heads(p)
    _rows(p)
    _answer(p, config)
    _configure(p, config)
    if config.learning:
        _learn(p)


def _count(p: Assembler, command: Command) -> None:
    """The reserved bit counts as too many candidates."""
    p.label(command.name)
    p.high_byte(Variable.HEAD)
    p.and_(BYTE & ~(command.request.mask("act") >> 8), to=Variable.COUNT)
    p.compare(MAX_CANDIDATES + 1, to=Variable.END_SCORING)
    p.jump(Reply.BAD_ARGUMENT.name, Branch.CARRY)


def _run(p: Assembler) -> None:
    p.load(Source.RECEIVED, to=Variable.WORD)
    p.and_(BYTE, to=Variable.FIRST_ROW)
    p.high_byte(Variable.WORD)
    p.add(Variable.FIRST_ROW, to=Variable.END_ROW)


def _heads(p: Assembler) -> None:
    _count(p, protocol.DECIDE)
    p.store(Variable.END_ROW)
    p.load(0, to=Variable.FIRST_ROW)
    p.jump("first row")

    begin(p, protocol.UPDATE)
    p.store(Variable.END_SCORING)
    p.load(MAX_CANDIDATES, to=Variable.COUNT)
    _run(p)
    p.jump("rows")

    # The longer side of the run is scored at once, before the run is checked; the other goes with the run.
    _count(p, protocol.REVISE)
    _run(p)
    p.add(Variable.FIRST_ROW)
    p.compare(Variable.COUNT)
    p.jump("score below", Branch.CARRY)
    p.load(Variable.END_ROW, to=Sink.FIRST)
    p.load(Variable.COUNT, to=Sink.SCORE)
    p.load(Variable.END_ROW, to=Variable.END_SCORING)
    p.load(0, to=Sink.FIRST)
    p.jump("rows")
    p.label("score below")
    p.load(Variable.FIRST_ROW)
    p.jump("rows", Branch.ZERO)
    p.store(Sink.SCORE)
    p.xor(Variable.COUNT)
    p.jump("rows", Branch.NONZERO)
    p.store(Variable.END_SCORING)


def _rows(p: Assembler) -> None:
    p.label("rows")
    p.load(Variable.COUNT)
    p.compare(Variable.END_ROW)
    p.jump(Reply.BAD_ARGUMENT.name, Branch.NO_CARRY)
    p.load(Variable.FIRST_ROW)
    p.label("first row")
    p.compare(Variable.END_ROW, to=Variable.ROW)
    p.jump("score the rest", Branch.CARRY)
    p.label("row")
    p.load(Variable.ROW, to=Sink.INDEX)
    p.load(Region.ROWS)
    p.xor(Variable.COPY, to=Sink.INDEX)
    p.add(Variable.PAIRS, to=Sink.LAST)
    p.label("row word")
    p.load(Source.RECEIVED, to=Region.TABLE)
    p.loop("row word")
    p.load(Variable.ROW)
    p.add(1, to=Variable.ROW)
    p.compare(Variable.END_ROW)
    p.jump("score the rest", Branch.CARRY)
    p.load(Variable.END_SCORING)
    p.jump("row", Branch.BUSY)
    p.jump("row", Branch.ZERO)
    p.load(Variable.ROW, to=Sink.SCORE)
    p.jump("row")

    p.label("score the rest")
    p.load(Variable.END_SCORING)
    p.jump("rows checked", Branch.ZERO)
    p.store(Sink.SCORE)
    p.label("rows checked")
    p.load(Source.VERDICT, to=Variable.STATUS)
    p.jump("roll back", Branch.NONZERO)


def _test_update(p: Assembler) -> None:
    """Leaves zero if the command is UPDATE."""
    p.load(Variable.HEAD)
    p.and_(BYTE)
    p.xor(protocol.UPDATE.opcode)


def _end_if_quiet(p: Assembler) -> None:
    p.load(Variable.HEAD)
    p.and_(protocol.LEARN.request.mask("quiet"))
    p.jump("next", Branch.NONZERO)


def _answer(p: Assembler, config: Config) -> None:
    _test_update(p)
    p.jump("trust rows", Branch.ZERO)
    p.load(Variable.COUNT)
    p.jump(Reply.NO_CANDIDATES.name, Branch.ZERO)
    send(p, Source.DECISION, Source.VALUE)
    p.store(Sink.SEAL)
    p.load(Variable.DECISIONS_LOW)
    p.add(1, to=Variable.DECISIONS_LOW)
    p.load(Variable.DECISIONS_HIGH)
    p.add_carry(0, to=Variable.DECISIONS_HIGH)
    if config.learning:
        p.load(Variable.HEAD)
        p.and_(protocol.DECIDE.request.mask("act"))
        p.jump("trust rows", Branch.ZERO)
        p.store(Sink.ACT)

    p.label("trust rows")
    p.load(Variable.FIRST_ROW, to=Sink.INDEX)
    p.compare(Variable.END_ROW)
    p.jump("rows trusted", Branch.CARRY)
    p.load(Variable.END_ROW)
    p.subtract(1, to=Sink.LAST)
    p.label("trust row")
    p.load(Region.ROWS)
    p.xor(Variable.COPY, to=Region.ROWS)
    p.loop("trust row")
    p.label("rows trusted")
    _test_update(p)
    p.jump("next", Branch.NONZERO)
    p.label("answer unless quiet")
    _end_if_quiet(p)
    p.jump("answer")

    p.label("roll back")
    finish_job(p)
    p.label("roll row back")
    p.load(Variable.FIRST_ROW, to=Sink.INDEX)
    p.compare(Variable.END_ROW)
    p.jump("status", Branch.CARRY)
    p.add(1, to=Variable.FIRST_ROW)
    p.load(Region.ROWS, to=Sink.INDEX)
    p.add(Variable.PAIRS, to=Sink.LAST)
    p.label("roll word back")
    p.load(Region.TABLE, to=Region.TABLE)
    p.loop("roll word back")
    p.jump("roll row back")


def _configure(p: Assembler, config: Config) -> None:
    begin(p, protocol.CONFIGURE)
    p.load(Source.RECEIVED, to=Variable.WORD)
    forbid(p, protocol.CONFIGURE.request.reserved >> WORD_BITS)
    p.load(Source.RECEIVED, to=Variable.LEFT)
    p.jump(Reply.BAD_ARGUMENT.name, Branch.ZERO)
    check_crc(p)
    if config.learning:
        p.load(Variable.WORD, to=Sink.SETTINGS)
        p.load(Variable.LEFT, to=Sink.SEED)
    p.jump(Reply.OK.name)


def _require(p: Assembler, experience: int) -> None:
    check_crc(p)
    finish_job(p)
    p.load(Source.EXPERIENCE)
    p.and_(experience)


def _learn(p: Assembler) -> None:
    begin(p, protocol.LEARN)
    p.load(Source.RECEIVED, to=Variable.WORD)
    _require(p, REMEMBERED)
    p.jump("nothing remembered", Branch.ZERO)
    p.load(Variable.WORD, to=Sink.LEARN)
    p.load(Variable.SAMPLES)
    p.add(1)
    p.jump("answer unless quiet", Branch.CARRY)
    p.store(Variable.SAMPLES)
    p.jump("answer unless quiet")
    p.label("nothing remembered")
    _end_if_quiet(p)
    p.jump(Reply.NOTHING_TO_LEARN.name)

    begin(p, protocol.REHEARSE)
    _require(p, EXPERIENCED)
    p.jump(Reply.NOTHING_TO_LEARN.name, Branch.ZERO)
    p.store(Sink.REHEARSE)
    p.jump(Reply.OK.name)
