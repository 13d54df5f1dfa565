"""Models in and out. Masters wait in `Region.STAGE` until their CRC passes, so a swap is atomic."""

from fedroute.model.config import DEFAULT_RATE, DEFAULT_SEED, MAX_CANDIDATES, MAX_SHIFT, Config

from ... import protocol
from ...layout import WORD_BITS
from ...protocol import COMMANDS, LAYER, Reply
from ..assembler import Assembler, Variable
from ..instructions import FINAL, Branch, Region, Sink, Source, table_index
from .dispatch import BYTE, MARK, begin, check_crc, finish_job, forbid, send

BOTH_BYTES = 0x0101


def each_parameter(p: Assembler, label: str) -> None:
    """Begins a loop."""
    p.call("index parameters")
    p.label(label)


def write(p: Assembler, config: Config) -> None:
    p.label("index parameters")
    p.load(Variable.LAST_PARAMETER, to=Sink.LAST)
    p.load(0, to=Sink.INDEX)
    p.return_()

    _read(p)
    begin(p, protocol.LOAD)
    _receive_shape(p, config)
    p.jump("stage masters", Branch.CALL)
    _start_afresh(p, config)

    p.label("adopt")
    p.load(0, to=Variable.SAMPLES)
    each_parameter(p, "adopt master")
    p.load(Region.STAGE, to=Region.GLOBAL)
    p.loop("adopt master")
    p.label("activate")
    p.store(Sink.WRITE)
    each_parameter(p, "activate master")
    p.load(Region.STAGE, to=Sink.MASTER)
    p.wait_for(Source.MASTER_TAKEN)
    p.loop("activate master")
    p.jump(Reply.OK.name)

    begin(p, protocol.RESTORE)
    p.load(Source.RECEIVED, to=Variable.WORD)
    p.call("index parameters")
    p.call("stage masters")
    p.load(Variable.WORD, to=Variable.SAMPLES)
    p.jump("activate")

    p.label("stage masters")
    p.load(Source.RECEIVED, to=Region.STAGE)
    p.loop("stage masters")
    check_crc(p)
    p.return_()


def _read(p: Assembler) -> None:
    begin(p, protocol.READ)
    check_crc(p)
    p.call("index parameters")
    p.load(Variable.HEAD)
    p.and_(protocol.READ.request.mask("shared"))
    p.jump("read global", Branch.NONZERO)
    p.store(Sink.READ)
    p.label("read active")
    p.load(Source.MASTER, to=Region.STAGE)
    p.loop("read active")
    p.jump("send model")
    p.label("read global")
    p.load(Region.GLOBAL, to=Region.STAGE)
    p.loop("read global")
    p.label("send model")
    finish_job(p)
    send(p, MARK, Variable.SAMPLES, Source.SEED)
    p.label("send stage")
    each_parameter(p, "send staged")
    send(p, Region.STAGE)
    p.loop("send staged")
    p.jump("seal")


def _at_most(p: Assembler, limit: int) -> None:
    p.compare(limit + 1)
    p.jump(Reply.DOES_NOT_FIT.name, Branch.CARRY)


def _multiply_into(p: Assembler, total: Variable, step: int) -> None:
    """Adds the accumulator to ``total`` for every ``step`` outputs of the layer."""
    p.store(Variable.WORD)
    p.load(Variable.LAST_OUTPUT, to=Variable.LEFT)
    p.label(f"count {total.name}")
    p.load(total)
    p.add(Variable.WORD, to=total)
    p.load(Variable.LEFT)
    p.subtract(step, to=Variable.LEFT)
    p.jump(f"count {total.name}", Branch.CARRY)


def _receive_shape(p: Assembler, config: Config) -> None:
    """Leaves the number of parameters in `Variable.COUNT`, and the index ready for them."""
    p.high_byte(Variable.HEAD)
    p.subtract(1, to=Sink.LAST)
    p.store(Variable.LAST_LAYER)
    _at_most(p, config.max_layers - 1)
    p.load(0)
    p.store(Sink.INDEX, Variable.COUNT, Variable.PADDED)

    p.label("layer")
    p.load(Source.RECEIVED)
    p.subtract(BOTH_BYTES, to=Region.SIZES)
    p.and_(~((config.max_width - 1) * BOTH_BYTES))
    p.jump(Reply.DOES_NOT_FIT.name, Branch.NONZERO)
    p.load(Region.SIZES)
    p.and_(BYTE, to=Variable.LAST_INPUT)
    p.load(Variable.COUNT)
    p.jump("layers join", Branch.ZERO)
    p.load(Variable.LAST_INPUT)
    p.xor(Variable.LAST_OUTPUT)
    p.jump(Reply.BAD_ARGUMENT.name, Branch.NONZERO)
    p.label("layers join")
    p.high_byte(Region.SIZES, to=Variable.LAST_OUTPUT)
    p.load(Source.RECEIVED, to=Region.SHIFTS)
    forbid(p, LAYER.reserved >> WORD_BITS)
    too_large = (MAX_SHIFT + 1) << LAYER.span("update_shift").start
    p.load(Region.SHIFTS)
    p.and_(3 * too_large)
    p.xor(too_large)
    p.jump(Reply.BAD_ARGUMENT.name, Branch.ZERO)
    p.load(Variable.LAST_INPUT)
    p.add(2)
    _multiply_into(p, Variable.COUNT, 1)
    p.load(Variable.LAST_INPUT)
    p.and_(-config.tile_inputs)
    p.add(config.tile_inputs)
    _multiply_into(p, Variable.PADDED, config.tile_outputs)
    p.loop("layer")

    p.load(Variable.LAST_OUTPUT, to=Sink.INDEX)
    p.jump(Reply.BAD_ARGUMENT.name, Branch.NONZERO)
    p.load(Region.SIZES)
    p.and_(BYTE, to=Variable.LEFT)
    _at_most(p, config.max_inputs - 1)
    p.load(Variable.PADDED)
    _at_most(p, config.max_weights // config.tile_outputs)
    p.load(Variable.COUNT)
    p.subtract(1, to=Sink.LAST)


def _start_afresh(p: Assembler, config: Config) -> None:
    p.store(Variable.TOTAL_LOW, Variable.TOTAL_HIGH, Sink.CLEAR, Variable.PAIRS)
    p.load(len(COMMANDS) + 1, to=Variable.OPCODES)
    p.load(Variable.COUNT, to=Variable.PARAMETERS)
    p.subtract(1, to=Variable.LAST_PARAMETER)
    p.label("count pairs")
    p.load(Variable.PAIRS)
    p.add(1, to=Variable.PAIRS)
    p.load(Variable.LEFT)
    p.subtract(2, to=Variable.LEFT)
    p.jump("count pairs", Branch.CARRY)

    p.load(Variable.LAST_LAYER, to=Sink.INDEX)
    p.store(Sink.LAST)
    p.load(Region.SIZES)
    p.xor(FINAL, to=Region.SIZES)
    p.load(0, to=Sink.INDEX)
    p.label("describe layer")
    p.load(Region.SIZES, to=Sink.SIZES)
    p.load(Region.SHIFTS, to=Sink.SHIFTS)
    p.loop("describe layer")
    if config.learning:
        p.load(DEFAULT_RATE << protocol.CONFIGURE.request.span("rate").start, to=Sink.SETTINGS)
        p.load(DEFAULT_SEED, to=Sink.SEED)
        p.store(Sink.FORGET)

    row_words = 1 << table_index(config)["row"].offset
    p.load(MAX_CANDIDATES * row_words - 1, to=Sink.LAST)
    p.load(0, to=Sink.INDEX)
    p.label("clear table")
    p.store(Region.TABLE)
    p.loop("clear table")
    p.load(MAX_CANDIDATES - 1, to=Sink.LAST)
    p.load(0, to=Sink.INDEX)
    p.label("place row")
    p.store(Region.ROWS)
    p.add(row_words)
    p.loop("place row")
