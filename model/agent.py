"""One node's network on any engine, for use from Python."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .arrays import exactly
from .config import MASTER_BITS, MAX_CANDIDATES
from .cpu import CpuEngine
from .engine import DEFAULT_LEARNING, Decision, Engine, Learning
from .errors import FedrouteError
from .message import LIMITS, Message, Op, new_message
from .weights import Model

_INT8, _INT16 = np.dtype(np.int8), np.dtype(np.int16)


class Update(NamedTuple):
    """A model as it travels: each code stands for ``origin + (code << shift)``."""

    codes: np.ndarray
    samples: int
    shift: int = 0
    relative: bool = False
    """Whether the origin is the last global model. Otherwise it is half a step."""


class PartialSums(NamedTuple):
    sums: np.ndarray
    total: int


class Agent:
    """Decides, learns and federates in one context of an engine, the `cpu` engine by default."""

    def __init__(
        self,
        model: Model,
        engine: Engine | None = None,
        learning: Learning = DEFAULT_LEARNING,
        context: int = 0,
    ) -> None:
        self.architecture, self.engine, self.context = model.architecture, engine or CpuEngine(), context
        self._inputs, self._parameters = model.architecture.inputs, model.architecture.parameters
        self._message = new_message()
        self.engine.load(context, model)
        self.configure(learning)

    def configure(self, learning: Learning) -> None:
        self._ask(Op.CONFIGURE, **learning._asdict())

    def decide(self, features: ArrayLike, values: ArrayLike, act: bool = False) -> Decision:
        """Score a row of int8 ``features`` for each candidate, plus its int16 value; the lowest wins.

        With ``act`` the agent may explore, and remembers its choice for `learn`.
        """
        features, values = exactly(features, _INT8, "The features"), exactly(values, _INT16, "The values")
        self._check_candidates(features, values, 1)
        return self.engine.decide(self.context, features, values, act)

    def decide_all(self, features: ArrayLike, values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """`decide` along a leading axis: each decision's best candidate, and its score."""
        features, values = exactly(features, _INT8, "The features"), exactly(values, _INT16, "The values")
        self._check_candidates(features, values, 2)
        answers = (
            self.engine.decide_all(self.context, features, values)
            if len(values)
            else np.empty((0, 2), _INT16)
        )
        return answers[:, 0], answers[:, 1]

    def learn(self, target: int) -> None:
        """Learn that the remembered choice should have scored ``target``."""
        self.engine.learn(self.context, _checked("target", target))

    def rehearse(self) -> None:
        """Take one more step, on a transition from the replay memory."""
        self.engine.rehearse(self.context)

    def model(self) -> Model:
        return Model(self.architecture, self._ask(Op.READ).codes[: self._parameters].copy())

    def clear(self) -> None:
        """Empty the FedAvg sums."""
        self._ask(Op.CLEAR)

    def contribute(self) -> None:
        """Add this agent's own model to the sums, weighted by the samples that it has learned from."""
        self._ask(Op.CONTRIBUTE)

    def accumulate(self, update: Update) -> None:
        self._fill(self._message.codes, update.codes, "codes")
        self._ask(Op.ACCUMULATE, samples=update.samples, shift=update.shift, relative=update.relative)

    def partial_sums(self) -> PartialSums:
        answer = self._ask(Op.READ_SUMS)
        return PartialSums(answer.sums[: self._parameters].copy(), int(answer.total))

    def merge(self, partial: PartialSums) -> None:
        self._fill(self._message.sums, partial.sums, "sums")
        self._ask(Op.MERGE, total=partial.total)

    def emit(self, bits: int = MASTER_BITS, shift: int = 0, relative: bool = False) -> Update:
        """The mean of the sums as codes of ``bits`` bits."""
        answer = self._ask(Op.EMIT, bits=bits, shift=shift, relative=relative)
        return Update(answer.codes[: self._parameters].copy(), int(answer.total), shift, relative)

    def apply(self, update: Update) -> None:
        """Adopt a global model."""
        self._fill(self._message.codes, update.codes, "codes")
        self._ask(Op.APPLY, shift=update.shift, relative=update.relative)

    def average(self) -> None:
        """Adopt the mean of the sums as the global model."""
        self._ask(Op.AVERAGE)

    def _check_candidates(self, features: np.ndarray, values: np.ndarray, axes: int) -> None:
        shape = values.shape
        if len(shape) != axes or features.shape != (*shape, self._inputs):
            raise FedrouteError(
                f"Each candidate needs one value and {self._inputs} features, "
                f"but the values have shape {shape} and the features {features.shape}."
            )
        if not 0 < shape[-1] <= MAX_CANDIDATES:
            raise FedrouteError(f"A decision has 1 to {MAX_CANDIDATES} candidates, not {shape[-1]}.")

    def _fill(self, field: np.ndarray, given: ArrayLike, name: str) -> None:
        array = exactly(given, field.dtype, f"The {name}")
        if array.shape != (self._parameters,):
            raise FedrouteError(
                f"The shape {self.architecture} needs {self._parameters} {name}, not {array.size}."
            )
        field[: self._parameters] = array

    def _ask(self, op: Op, **fields: Any) -> Message:
        self._message.op = op
        for name, value in fields.items():
            setattr(self._message, name, _checked(name, value))
        return self.engine.demand(self.context, self._message)


def _checked(name: str, value: Any) -> int:
    low, high = getattr(LIMITS, name, (0, 1))
    if not low <= value <= high or value % 1:
        raise FedrouteError(f"The {name} must be a whole number from {low} to {high}, not {value}.")
    return int(value)
