"""FedAvg. Codes and sums are added as they arrive, to a bank that counts only once the CRC has passed."""

from fedroute.model.config import MASTER_BITS, MAX_TOTAL, Config

from ... import protocol
from ...layout import WORD_BITS
from ...protocol import SUM_OFFSET, Command, Reply
from ..assembler import Assembler, Variable
from ..instructions import DIVIDING, WEIGHING, Branch, Region, Sink, Source
from .dispatch import MARK, begin, check_crc, send
from .loading import each_parameter

TOO_MANY = (MAX_TOTAL + 1) >> WORD_BITS
"""The high word of a total that does not fit."""


def write(p: Assembler, _: Config) -> None:
    begin(p, protocol.CLEAR)
    check_crc(p)
    p.store(Variable.TOTAL_LOW, Variable.TOTAL_HIGH, Sink.CLEAR)
    p.jump("answer")

    _add_models(p)
    _move_sums(p)
    _apply(p)
    _mean(p)


def _begin_scaled(p: Assembler, command: Command, mode: int) -> None:
    begin(p, command)
    p.load(Variable.HEAD)
    p.xor(command.opcode ^ mode, to=Sink.MODE)


def _add_models(p: Assembler) -> None:
    _begin_scaled(p, protocol.CONTRIBUTE, WEIGHING)
    check_crc(p)
    p.store(Sink.READ)
    p.load(Variable.SAMPLES)
    p.call("weigh")
    each_parameter(p, "contribute master")
    p.load(Source.MASTER, to=Sink.CODE)
    p.store(Sink.ORIGIN)
    p.loop("contribute master")
    p.jump("admit")

    p.label("weigh")
    p.store(Variable.ADDED_LOW, Sink.WEIGHT_LOW)
    p.load(0)
    p.store(Variable.ADDED_HIGH, Sink.WEIGHT_HIGH)
    p.return_()

    _begin_scaled(p, protocol.ACCUMULATE, WEIGHING)
    p.load(Source.RECEIVED)
    p.call("weigh")
    each_parameter(p, "accumulate code")
    p.load(Source.RECEIVED, to=Sink.CODE)
    p.load(Region.GLOBAL, to=Sink.ORIGIN)
    p.loop("accumulate code")
    p.label("check and admit")
    check_crc(p)

    p.label("admit")
    p.load(Variable.TOTAL_LOW)
    p.add(Variable.ADDED_LOW, to=Variable.ADDED_LOW)
    p.load(Variable.TOTAL_HIGH)
    p.add_carry(Variable.ADDED_HIGH)
    p.compare(TOO_MANY)
    p.jump(Reply.FULL.name, Branch.CARRY)
    p.store(Variable.TOTAL_HIGH)
    p.load(Variable.ADDED_LOW)
    p.store(Variable.TOTAL_LOW, Sink.COMMIT)
    p.jump(Reply.OK.name)


def _move_sums(p: Assembler) -> None:
    begin(p, protocol.MERGE)
    p.store(Sink.MODE)
    p.load(Source.RECEIVED, to=Variable.ADDED_LOW)
    p.load(Source.RECEIVED, to=Variable.ADDED_HIGH)
    p.compare(TOO_MANY)
    p.jump(Reply.BAD_ARGUMENT.name, Branch.CARRY)
    # The least sum that no models could give: (total << 16) + 1 - total.
    p.load(1)
    p.subtract(Variable.ADDED_LOW, to=Variable.LIMIT_LOW)
    p.load(Variable.ADDED_LOW)
    p.subtract_carry(Variable.ADDED_HIGH, to=Variable.LIMIT_MIDDLE)
    p.load(Variable.ADDED_HIGH)
    p.subtract_carry(0, to=Variable.LIMIT_HIGH)
    each_parameter(p, "merge sum")
    p.load(Source.RECEIVED, to=Sink.ADDEND)
    p.compare(Variable.LIMIT_LOW)
    for limit in (Variable.LIMIT_MIDDLE, Variable.LIMIT_HIGH):
        p.load(Source.RECEIVED, to=Sink.ADDEND)
        p.compare_carry(limit)
    p.jump(Reply.BAD_ARGUMENT.name, Branch.CARRY)
    p.loop("merge sum")
    p.jump("check and admit")

    begin(p, protocol.READ_SUMS)
    check_crc(p)
    p.store(Sink.MODE, Sink.ADDEND)
    send(p, MARK, Variable.TOTAL_LOW, Variable.TOTAL_HIGH)
    each_parameter(p, "send sum")
    send(p, Source.SUM, Source.SUM, Source.SUM)
    p.loop("send sum")
    p.jump("seal")


def _apply(p: Assembler) -> None:
    _begin_scaled(p, protocol.APPLY, 0)
    each_parameter(p, "apply code")
    p.load(Source.RECEIVED, to=Sink.CODE)
    p.load(Region.GLOBAL, to=Sink.ORIGIN)
    p.load(Source.SCALED)
    p.xor(Variable.SIGN, to=Region.STAGE)
    p.loop("apply code")
    check_crc(p)
    p.jump("adopt")


def _mean(p: Assembler) -> None:
    p.label("divisor")
    check_crc(p)
    p.compare(Variable.TOTAL_LOW)
    p.compare_carry(Variable.TOTAL_HIGH)
    p.jump(Reply.NO_SAMPLES.name, Branch.CARRY)
    p.store(Sink.ADDEND)
    p.subtract(Variable.TOTAL_LOW, to=Sink.WEIGHT_LOW)
    p.load(0)
    p.subtract_carry(Variable.TOTAL_HIGH, to=Sink.WEIGHT_HIGH)
    p.return_()

    p.label("mean")
    for word in (Sink.DIVIDEND_LOW, Sink.DIVIDEND_MIDDLE, Sink.DIVIDEND_HIGH):
        p.load(Source.SUM, to=word)
    p.load(Source.QUOTIENT)
    p.add(Source.QUOTIENT_ROUNDING)
    p.xor(Variable.SIGN)
    p.return_()

    _begin_scaled(p, protocol.AVERAGE, DIVIDING)
    p.call("divisor")
    each_parameter(p, "average master")
    p.call("mean")
    p.store(Region.STAGE)
    p.loop("average master")
    p.jump("adopt")

    _emit(p)


def _emit(p: Assembler) -> None:
    _begin_scaled(p, protocol.EMIT, DIVIDING)
    p.load(Source.RECEIVED)
    p.subtract(1, to=Variable.LEFT)
    p.compare(MASTER_BITS)
    p.jump(Reply.BAD_ARGUMENT.name, Branch.CARRY)
    p.call("divisor")

    # The limits of a code, offset like the scaler's result so that they compare unsigned.
    p.load(-1, to=Variable.WORD)
    p.label("widen")
    p.load(Variable.LEFT)
    p.subtract(1, to=Variable.LEFT)
    p.load(Variable.WORD)
    p.jump("limits", Branch.NO_CARRY)
    p.add(Variable.WORD, to=Variable.WORD)
    p.jump("widen")
    p.label("limits")
    p.xor(SUM_OFFSET, to=Variable.LIMIT_LOW)
    p.xor(-1, to=Variable.LIMIT_HIGH)

    each_parameter(p, "emit code")
    p.call("mean")
    p.store(Sink.CODE)
    p.load(Region.GLOBAL)
    p.xor(-1, to=Sink.ORIGIN)
    p.load(Source.SCALED)
    p.add(Source.SCALED_ROUNDING)
    p.jump("code too high", Branch.CARRY)
    p.compare(Variable.LIMIT_HIGH)
    p.jump("code too high", Branch.CARRY)
    p.compare(Variable.LIMIT_LOW)
    p.jump("code fits", Branch.CARRY)
    p.load(Variable.LIMIT_LOW)
    p.jump("code fits")
    p.label("code too high")
    p.load(Variable.LIMIT_HIGH)
    p.label("code fits")
    p.xor(Variable.SIGN, to=Region.STAGE)
    p.loop("emit code")
    send(p, MARK, Variable.TOTAL_LOW, Variable.TOTAL_HIGH)
    p.jump("send stage")
