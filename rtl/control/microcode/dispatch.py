"""From a request's first word to its command, the ways in which commands end, and the registers."""

from fedroute.model.config import Config

from ... import protocol
from ...layout import WORD_BITS
from ...protocol import ANSWER_HEAD, COMMANDS, IDENTITY, SUM_OFFSET, VERSION, Command, Reply
from ..assembler import Assembler, Variable
from ..instructions import Branch, Sink, Source, table_index

MARK = ANSWER_HEAD.mask("mark")
BYTE = 0xFF


def begin(p: Assembler, command: Command) -> None:
    """The accumulator holds the request's head."""
    p.label(command.name)
    forbid(p, command.request.reserved)


def forbid(p: Assembler, reserved: int) -> None:
    if bits := reserved % (1 << WORD_BITS):
        p.and_(bits)
        p.jump(Reply.BAD_ARGUMENT.name, Branch.NONZERO)


def check_crc(p: Assembler) -> None:
    """Leaves zero in the accumulator."""
    p.load(Source.VERDICT)
    p.jump("answer", Branch.NONZERO)


def finish_job(p: Assembler) -> None:
    p.wait_for(Source.DECISION)


def send(p: Assembler, *words: int) -> None:
    for word in words:
        p.load(word, to=Sink.SEND)


def write(p: Assembler, config: Config) -> None:
    # An opcode is the address of the jump to its command. Only a frame cut short has the opcode 0.
    p.jump(Reply.UNKNOWN_COMMAND.name)
    for command in COMMANDS.values():
        p.jump(command.name if config.learning or not command.learning else Reply.UNKNOWN_COMMAND.name)

    p.label("reset")
    p.load(0)
    p.store(Variable.PARAMETERS, Variable.DECISIONS_LOW, Variable.DECISIONS_HIGH)
    p.load(protocol.LOAD.opcode + 1, to=Variable.OPCODES)
    p.load(SUM_OFFSET, to=Variable.SIGN)
    p.load(1 << table_index(config)["copy"].offset, to=Variable.COPY)

    p.label("next")
    p.load(Source.RECEIVED, to=Variable.HEAD)
    p.and_(BYTE, to=Sink.LINK)
    p.compare(Variable.OPCODES)
    p.jump("no command", Branch.CARRY)
    p.load(Variable.HEAD, to=Sink.HEAD)
    p.return_()

    _endings(p)
    _registers(p, config)


def _endings(p: Assembler) -> None:
    p.label("no command")
    p.compare(len(COMMANDS) + 1)
    p.jump(Reply.UNKNOWN_COMMAND.name, Branch.CARRY)
    for reply in (Reply.NO_MODEL, Reply.UNKNOWN_COMMAND, Reply.BAD_ARGUMENT, Reply.DOES_NOT_FIT):
        p.label(reply.name)
        p.load(int(reply), to=Variable.STATUS)
        p.jump("abandon")
    p.label("abandon")
    finish_job(p)
    p.load(Source.ABANDON)
    p.jump("answer", Branch.NONZERO)
    p.label("status")
    p.load(Variable.STATUS)
    p.jump("answer")

    for reply in (Reply.NO_CANDIDATES, Reply.NOTHING_TO_LEARN, Reply.NO_SAMPLES, Reply.FULL, Reply.OK):
        p.label(reply.name)
        p.load(int(reply))
        p.jump("answer")
    p.label("answer")
    p.xor(MARK, to=Sink.SEND)
    p.label("seal")
    p.store(Sink.SEAL)
    p.jump("next")


def _registers(p: Assembler, config: Config) -> None:
    begin(p, protocol.IDENTIFY)
    check_crc(p)
    send(p, MARK)
    constants = {**vars(config), "identity": IDENTITY, "version": VERSION, "parameters": Variable.PARAMETERS}
    for field in protocol.IDENTIFY.answer.fields[len(ANSWER_HEAD.fields) :]:
        if field.name == "token":
            p.high_byte(Variable.HEAD, to=Sink.SEND)
        else:
            send(p, constants[field.name])
    p.jump("seal")

    begin(p, protocol.COUNTERS)
    check_crc(p)
    finish_job(p)
    send(p, MARK, Source.CYCLES_LOW, Source.CYCLES_HIGH, Variable.DECISIONS_LOW, Variable.DECISIONS_HIGH)
    send(p, Source.SATURATIONS_LOW, Source.SATURATIONS_HIGH)
    p.jump("seal")
