"""The framed command protocol. The decoder, the host codec, the C header and the reference derive from it.

A frame is fields, then arrays, then a CRC, and is a whole number of 16-bit words. Fields fill it
from bit 0 of its first byte, so everything but the CRC is little-endian.
"""

from dataclasses import dataclass
from enum import IntEnum

from fedroute.model.config import (
    MASTER_BITS,
    MAX_CANDIDATES,
    MAX_LAYERS,
    MAX_SHIFT,
    MAX_TOTAL,
    SAMPLE_BITS,
    VALUE_BITS,
)

from .layout import Array, Field, Layout

VERSION = 1
IDENTITY = 0x1FED

CRC_BYTES = 2
CRC_POLYNOMIAL = 0x1021
CRC_INITIAL = 0xFFFF
CRC_FINAL_XOR = 0xFFFF
"""CRC-16/GENIBUS, high byte first. Without the inversion, a short frame and zero padding would pass."""
CRC_RESIDUE = 0x1D0F
"""What the CRC register holds after a whole, sound frame."""

SUM_OFFSET = 1 << (MASTER_BITS - 1)
"""A partial sum travels with this added for each sample, which makes it unsigned."""


class Reply(IntEnum):
    """An answer's status. Any but `OK` changed nothing, and its answer is only `ANSWER_HEAD` and a CRC."""

    OK = 0
    BAD_ARGUMENT = 1
    NO_CANDIDATES = 2
    NOTHING_TO_LEARN = 3
    NO_SAMPLES = 4
    FULL = 5
    UNKNOWN_COMMAND = 8
    BAD_CRC = 9
    TRUNCATED = 10
    NO_MODEL = 11
    DOES_NOT_FIT = 12


MEANINGS = {
    Reply.OK: "The command was carried out.",
    Reply.BAD_ARGUMENT: "A field is out of range, or a reserved bit is set.",
    Reply.NO_CANDIDATES: "The decision has no candidates.",
    Reply.NOTHING_TO_LEARN: "There is no remembered decision, or the replay memory is empty.",
    Reply.NO_SAMPLES: "The FedAvg sums hold no samples.",
    Reply.FULL: f"The FedAvg sums would hold more than {MAX_TOTAL:,} samples.",
    Reply.UNKNOWN_COMMAND: "This build has no such opcode.",
    Reply.BAD_CRC: "The frame's CRC is wrong.",
    Reply.TRUNCATED: "A new transaction began before the frame was complete.",
    Reply.NO_MODEL: "No model has been loaded since reset.",
    Reply.DOES_NOT_FIT: "The shape has an empty layer, or is larger than this build holds.",
}
MALFORMED = frozenset(Reply) - {
    Reply.OK,
    Reply.NO_CANDIDATES,
    Reply.NOTHING_TO_LEARN,
    Reply.NO_SAMPLES,
    Reply.FULL,
}
"""After these the frame's end is in doubt, so the rest of the transaction is ignored."""


@dataclass(frozen=True, eq=False)
class Command:
    name: str
    opcode: int
    summary: str
    request: Layout
    """Begins with `OPCODE`."""
    answer: Layout
    """When the status is `Reply.OK`. Begins with `ANSWER_HEAD`."""
    refusals: tuple[Reply, ...]
    """The statuses that a well-formed request can get."""
    learning: bool
    """Only builds that learn have it."""


OPCODE = Field("opcode", 8, "Never zero: zeros between frames are padding.")
ANSWER_HEAD = Layout(
    (
        Field("status", 4, "See the statuses."),
        Field("", 1),
        Field("mark", 1, "Always 1, so that an answer's first byte differs from padding."),
        Field("best", 5, "After a decision, the row with the lowest score; the first wins a tie."),
        Field("chosen", 5, "After a decision, `best`, unless the node is exploring."),
    )
)
LAYER = Layout(
    (
        Field("inputs", 8, "The previous layer's outputs, or the number of features."),
        Field("outputs", 8, "1 in the last layer."),
        Field("shift", 4, "Takes a sum to the scale of the layer's output."),
        Field("", 4),
        Field("update_shift", 6, f"-32 to {MAX_SHIFT}: takes a gradient to the scale of a master.", True),
        Field("", 2),
    )
)

COMMANDS: dict[int, Command] = {}
"""By opcode, which counts from 1 in the order below: add new commands at the end."""


def _command(
    name: str,
    summary: str,
    request: tuple[Field | Array, ...] = (Field("", 8),),
    answer: tuple[Field | Array, ...] = (),
    refusals: tuple[Reply, ...] = (),
    learning: bool = False,
) -> Command:
    def layout(*parts: Field | Array) -> Layout:
        fields = tuple(part for part in parts if isinstance(part, Field))
        return Layout(fields, tuple(part for part in parts if isinstance(part, Array)))

    layouts = layout(OPCODE, *request), layout(*ANSWER_HEAD.fields, *answer)
    opcode = len(COMMANDS) + 1
    COMMANDS[opcode] = Command(name, opcode, summary, *layouts, refusals, learning)
    return COMMANDS[opcode]


def _per_parameter(name: str, bits: int, meaning: str, signed: bool = True) -> Array:
    return Array(name, "parameters", (Field(name, bits, signed=signed),), meaning)


def _rows(length: str) -> Array:
    value = Field("value", VALUE_BITS, "What the neighbour advertises.", True)
    return Array("rows", length, (value,), "A neighbour's advertised value, then its features.", True)


_MASTERS = _per_parameter("masters", MASTER_BITS, "Layer by layer, each neuron's weights and then its bias.")
_CODES = _per_parameter("codes", MASTER_BITS, "Each stands for `origin + (code << shift)`, saturated.")
_SUMS = _per_parameter("sums", 48, f"The sum of samples times (master + {SUM_OFFSET}).", signed=False)
_TOTAL = Field("total", 32, f"The samples in the sums, at most {MAX_TOTAL:,}.")
_SAMPLES = Field("samples", SAMPLE_BITS, "Transitions learned since the last global model.")
_SCALE = (
    Field("shift", 4, "A code's step is `2 ** shift` masters."),
    Field("relative", 1, "The origin is the global model. Otherwise it is half a step."),
    Field("", 3),
)
_DECISION = (
    Field("count", 6, f"The candidates are rows 0 to `count - 1`; at most {MAX_CANDIDATES}."),
    Field("act", 1, "May explore, and remembers the choice for LEARN."),
    Field("", 1),
)
_RUN = (
    Field("first", 8, "The first row sent."),
    Field("changed", 8, f"How many are sent. They end within `count`, or within {MAX_CANDIDATES} rows."),
    _rows("changed"),
)
_QUIET = (
    Field("quiet", 1, "No answer unless the frame is malformed: for use before a decision."),
    Field("", 7),
)
_VALUE = (Field("value", VALUE_BITS, "The best candidate's score.", True),)

IDENTIFY = _command(
    "IDENTIFY",
    "Reads the identity and capability registers.",
    (Field("token", 8, "Any number, to tell this answer from earlier ones."),),
    (
        Field("identity", 16, f"0x{IDENTITY:04X}."),
        Field("version", 16, f"Of the protocol: {VERSION}."),
        Field("token", 16, "As sent."),
        Field("tile_inputs", 16, "A layer's inputs are padded to a multiple of this."),
        Field("tile_outputs", 16, "A layer's outputs are padded to a multiple of this."),
        Field("max_inputs", 16, "The most features."),
        Field("max_width", 16, "The most neurons in a layer."),
        Field("max_layers", 16, "The most layers."),
        Field("max_parameters", 16, "Room for padded weights and `max_layers * max_width` biases."),
        Field("learning", 16, "1 if the build explores and learns."),
        Field("parameters", 16, "The size of the loaded model, or 0."),
    ),
)
COUNTERS = _command(
    "COUNTERS",
    "Reads the counters, which start at reset and wrap round.",
    answer=(
        Field("cycles", 32, "Clock cycles in which the datapath worked."),
        Field("decisions", 32, "Decisions answered."),
        Field("saturations", 32, "Cycles in which the datapath clipped a result."),
    ),
)
LOAD = _command(
    "LOAD",
    "Starts afresh with a model, which is also the global one: default settings, a table of zeros, "
    "nothing remembered and empty sums.",
    (
        Field("layers", 8, f"From 1 to `max_layers`, which is at most {MAX_LAYERS}."),
        Array("shape", "layers", LAYER.fields, "The layers, from the features to the score."),
        _MASTERS,
    ),
)
CONFIGURE = _command(
    "CONFIGURE",
    "Sets how the node explores and learns.",
    (
        Field("", 8),
        Field("explore", 8, "Acting decisions in 256 that choose at random."),
        Field("rate", 4, "The learning rate is `2 ** -rate`."),
        Field("replay", 1, "LEARN steps on a transition drawn from the replay memory, not the newest."),
        Field("", 3),
        Field("seed", 16, "The generator's state; not 0."),
    ),
)
READ = _command(
    "READ",
    "Reads the model, with what RESTORE and CONFIGURE need to resume from here.",
    (Field("shared", 1, "Read the last global model instead of the active one."), Field("", 7)),
    (_SAMPLES, Field("seed", 16, "The generator's state."), _MASTERS),
)
RESTORE = _command(
    "RESTORE",
    "Replaces the active model's masters and sample count, and leaves the global model.",
    (Field("", 8), _SAMPLES, _MASTERS),
)
DECIDE = _command(
    "DECIDE",
    "Writes every candidate to the neighbour table and scores them as they arrive.",
    (*_DECISION, _rows("count")),
    _VALUE,
    (Reply.NO_CANDIDATES,),
)
REVISE = _command(
    "REVISE",
    "Decides again with one run of rows changed, or none. The others are scored while it arrives.",
    (*_DECISION, *_RUN),
    _VALUE,
    (Reply.NO_CANDIDATES,),
)
UPDATE = _command("UPDATE", "Writes a run of rows without deciding.", (*_QUIET, *_RUN))
LEARN = _command(
    "LEARN",
    "Stores the remembered choice with its outcome and counts a sample. The step runs after the answer.",
    (*_QUIET, Field("target", VALUE_BITS, "The hop's cost plus the neighbour's new value.", True)),
    refusals=(Reply.NOTHING_TO_LEARN,),
    learning=True,
)
REHEARSE = _command(
    "REHEARSE",
    "Takes one more step, on a transition drawn from the replay memory.",
    refusals=(Reply.NOTHING_TO_LEARN,),
    learning=True,
)
CLEAR = _command("CLEAR", "Empties the FedAvg sums.")
CONTRIBUTE = _command(
    "CONTRIBUTE", "Adds the active model to the sums, weighted by its samples.", refusals=(Reply.FULL,)
)
ACCUMULATE = _command(
    "ACCUMULATE",
    "Adds a client's model to the sums.",
    (*_SCALE, Field("samples", SAMPLE_BITS, "The client's weight."), _CODES),
    refusals=(Reply.FULL,),
)
READ_SUMS = _command("READ_SUMS", "Reads the partial sums.", answer=(_TOTAL, _SUMS))
MERGE = _command(
    "MERGE",
    "Adds another node's partial sums, none of which may exceed `65535 * total`.",
    (Field("", 8), _TOTAL, _SUMS),
    refusals=(Reply.FULL,),
)
EMIT = _command(
    "EMIT",
    "Reads the mean of the sums, compressed.",
    (*_SCALE, Field("bits", 16, f"Codes saturate at this signed width, from 1 to {MASTER_BITS}.")),
    (_TOTAL, _CODES),
    (Reply.NO_SAMPLES,),
)
APPLY = _command("APPLY", "Makes a received model the active and the global one.", (*_SCALE, _CODES))
AVERAGE = _command(
    "AVERAGE",
    "Makes the mean of the sums the active and the global model.",
    refusals=(Reply.NO_SAMPLES,),
)
