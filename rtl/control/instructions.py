"""The sequencer's instruction set.

An instruction combines a source with the accumulator, may store the result, and may branch on what the
instruction before it left. It waits until its source and its destination are ready.
"""

from enum import IntEnum, auto

from amaranth.lib import data

from fedroute.model.config import MAX_CANDIDATES, Config

from ..datapath.ports import Task
from ..layout import WORD_BITS

PROGRAM_WORDS = 512
NUMBER_BITS = 5
PROMPT = 24
"""The next instruction cannot see the effect of sinks from this one up, and so does not wait for it."""


class Operation(IntEnum):
    """Bit 3 selects the adder. There, bit 0 subtracts and bit 1 takes the carry in."""

    KEEP = 0
    LOAD = 4
    AND = 5
    XOR = 6
    HIGH_BYTE = 7
    COMPARE = 9
    """Sets the carry if the accumulator is at least the source, unsigned."""
    COMPARE_CARRY = 11
    ADD = 12
    SUBTRACT = 13
    ADD_CARRY = 14
    SUBTRACT_CARRY = 15


class Branch(IntEnum):
    NEVER = 0
    ALWAYS = auto()
    CALL = auto()
    """One level deep."""
    RETURN = auto()
    LOOP = auto()
    """Steps the index, and branches unless it was at its last value."""
    ZERO = auto()
    NONZERO = auto()
    """This and `ZERO` cannot test what came from the adder, which would be too slow."""
    CARRY = auto()
    NO_CARRY = auto()
    BUSY = auto()
    """The datapath has a job."""


class Space(IntEnum):
    NONE = 0
    """Reads as zero."""
    PORT = 1
    VARIABLE = 2
    REGION = 3
    """An array, at the index."""


class Region(IntEnum):
    """Variables lie below these."""

    STAGE = 1
    """Masters or codes that are not yet checked, or not yet sent."""
    GLOBAL = auto()
    TABLE = auto()
    """Two copies of each row of the neighbour table. Storing here also writes the datapath's row."""
    ROWS = auto()
    """The index in `TABLE` of each row's trusted copy."""
    SIZES = auto()
    SHIFTS = auto()


class Source(IntEnum):
    """The first eight can keep an instruction waiting."""

    RECEIVED = 0
    MASTER = auto()
    MASTER_TAKEN = auto()
    """Zero, once the datapath has what was stored in `Sink.MASTER`. Keep the accumulator until then."""
    DECISION = auto()
    """The answer's head, once the datapath has no job."""
    SUM = auto()
    """Reads a word of the sums, and starts on the next."""
    QUOTIENT = auto()
    SCALED = auto()
    VERDICT = auto()
    """The status of a frame whose CRC is the word waiting. Ends the frame."""
    EXPERIENCE = auto()
    """`REMEMBERED` and `EXPERIENCED`, which stand only while the datapath has no job."""
    ABANDON = auto()
    """Rejects the frame. `Reply.TRUNCATED` if it was cut short, otherwise zero."""
    VALUE = auto()
    SEED = auto()
    QUOTIENT_ROUNDING = auto()
    SCALED_ROUNDING = auto()
    CYCLES_LOW = auto()
    CYCLES_HIGH = auto()
    SATURATIONS_LOW = auto()
    SATURATIONS_HIGH = auto()


REMEMBERED, EXPERIENCED = 1, 2


class Sink(IntEnum):
    """The first eight start the datapath's jobs. The first sixteen can keep an instruction waiting."""

    SCORE = Task.SCORE.value
    """Scores from `FIRST` up to the row before this one, which becomes `FIRST`."""
    READ = Task.READ.value
    WRITE = Task.WRITE.value
    ACT = Task.ACT.value
    LEARN = Task.LEARN.value
    REHEARSE = Task.REHEARSE.value
    SEED = Task.SEED.value
    FORGET = Task.FORGET.value
    SETTINGS = 8
    """The word of CONFIGURE that holds them."""
    SHIFTS = auto()
    """A layer's second word. With `SIZES`, describes the layer at the index."""
    SEND = auto()
    SEAL = auto()
    CODE = auto()
    ADDEND = auto()
    MODE = auto()
    """A request's scale, with `WEIGHING` or `DIVIDING` in place of its opcode. Rewinds the sums."""
    COMMIT = auto()
    CLEAR = auto()
    INDEX = auto()
    LAST = auto()
    MASTER = auto()
    SIZES = auto()
    """A layer's first word, with both sizes less one, and `FINAL`."""
    DIVIDEND_HIGH = auto()
    DIVIDEND_MIDDLE = PROMPT
    DIVIDEND_LOW = auto()
    WEIGHT_LOW = auto()
    WEIGHT_HIGH = auto()
    ORIGIN = auto()
    LINK = auto()
    """Where `Branch.RETURN` goes, from the instruction after next."""
    HEAD = auto()
    """A request's first word, which for a decision holds its count. Begins one at row 0."""
    FIRST = auto()


WEIGHING, DIVIDING = 1, 2
FINAL = 1 << (WORD_BITS - 1)

PLACE = data.StructLayout({"number": NUMBER_BITS, "space": 2})
OPERANDS = data.StructLayout({"source": PLACE, "target": range(PROGRAM_WORDS)})
INSTRUCTION = data.StructLayout(
    {
        "operands": OPERANDS,
        "literal": 1,  # the operands are the source's value, so there is no target
        "sink": PLACE,
        "operation": 4,
        "branch": 4,
    }
)


def table_index(config: Config) -> data.StructLayout:
    """Slot 0 of a row is its value, and pairs of features follow."""
    return data.StructLayout({"slot": range(config.max_inputs), "row": range(MAX_CANDIDATES), "copy": 1})


def index_bits(config: Config) -> int:
    return max(table_index(config).size, (config.max_parameters - 1).bit_length())
