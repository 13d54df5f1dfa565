"""The step: one cycle's work, whose description travels down the pipeline beside its data."""

from typing import Any

from amaranth import Cat, Const, Value
from amaranth.lib import data, enum
from amaranth.utils import exact_log2

from fedroute.model.config import Config

from .ports import CANDIDATE

BATCH = 8
"""Candidates that go through one layer before any goes through the next."""
GRADIENTS = 1
"""Learning has one candidate, 0, and keeps its gradients in this one's place."""


class Kind(enum.Enum, shape=3):
    HIDDEN = 0
    """A tile of weights times a word of inputs, towards a group of activations."""
    SCORE = 1
    """The same in the final layer, adding the candidate's value."""
    ERROR = 2
    """Stores the error's mantissa as the final layer's gradient."""
    BACKWARD = 3
    """A transposed tile times a word of gradients, towards the gradients of the layer before."""
    UPDATE = 4
    """A group of gradients times one input, taken from a column of masters."""
    READ = 6
    WRITE = 7


class Pipeline:
    """The sizes that follow from a configuration, and the stage in which each thing happens.

    A stage is numbered by the cycles since its step was issued.
    """

    issue = 0
    operands = 1
    multiply = 2

    def __init__(self, config: Config) -> None:
        self.config = config
        levels = range(exact_log2(config.tile_inputs))
        self.registered_levels = levels[::2] if config.fast_fabric else levels
        """Of the adder tree."""
        self.accumulate = self.multiply + 1 + len(self.registered_levels)
        self.shift, self.add, self.saturate, self.store = range(self.accumulate + 1, self.accumulate + 5)

        self.words = config.max_width // config.tile_inputs
        """Of inputs, in the widest layer."""
        self.groups = config.max_width // config.tile_outputs
        """Of neurons, likewise."""
        self.tiles = config.max_parameters // config.lanes
        self.columns = self.tiles * config.tile_inputs
        self.place = data.StructLayout({"group": range(self.groups), "layer": range(config.max_layers)})
        self.step = data.StructLayout(
            {
                "valid": 1,
                "kind": Kind,
                "first": 1,  # of a sum
                "last": 1,  # has a result
                "releases": 1,  # completes what a later pass waits for
                # The masters that it uses. A group's biases come last in memory, so the low bits of their
                # address are also the `place` of the group's results.
                "column": range(self.columns),
                "index": CANDIDATE,  # the candidate, or the row of a master that is read or written
            }
        )
        self.steps = data.ArrayLayout(self.step, self.store + 1)

    def bias_column(self, layer: Value, group: Value) -> Value:
        return Cat(group, layer, Const(-1, exact_log2(self.columns) - self.place.size))

    def place_of(self, step: Any) -> Any:
        return self.place(step.column[: self.place.size])

    def among(self, kind: Any, *kinds: Kind) -> Value:
        """Constantly false for the kinds that this configuration never issues, so that their logic goes."""
        unused = () if self.config.learning else (Kind.ERROR, Kind.BACKWARD, Kind.UPDATE)
        return Cat(kind == each for each in kinds if each not in unused).any()

    def does(self, step: Any, *kinds: Kind) -> Value:
        return step.valid & self.among(step.kind, *kinds)

    def yields(self, step: Any, *kinds: Kind) -> Value:
        return step.last & self.among(step.kind, *kinds)


def position(pipeline: Pipeline) -> data.StructLayout:
    """Where the step being issued finds its operands."""
    config = pipeline.config
    return data.StructLayout(
        {
            "layer": range(config.max_layers),
            "candidate": CANDIDATE,
            "group": range(pipeline.groups),
            "word": range(pipeline.words),
            "tile": range(pipeline.tiles),
            "lanes": config.tile_inputs,  # those of the word that count
            "bias": 1,
            # Constant through a pass, and decoded beforehand to keep that out of the memories' timing.
            "tabled": 1,  # the inputs are a candidate's features
            "stored": 1,  # the inputs are activations or gradients
            "backward": 1,
            "update": 1,
        }
    )
