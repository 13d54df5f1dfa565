"""The one seam between a node's router and whatever does its arithmetic."""

import ctypes
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from .config import DEFAULT_RATE, DEFAULT_SEED
from .errors import FedrouteError
from .message import MESSAGE, REFUSALS, Message, Op, Status, new_message
from .weights import Model

CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)
"""The C signature of a `Binding`'s function."""


class Binding(NamedTuple):
    """An engine as compiled code sees it: ``pointers.request(function, handles[context], message)``."""

    function: int
    handles: np.ndarray


class Decision(NamedTuple):
    best: int
    value: int
    """The best candidate's score."""
    chosen: int
    """The best candidate, unless the node is exploring."""


def refusal(op: int, status: int) -> FedrouteError:
    return FedrouteError(f"The engine refused to {Op(op).name.lower()}: {REFUSALS[Status(status)]}.")


class Engine(ABC):
    """Holds numbered contexts, one a node, and serves messages on them. All engines give identical bits.

    A context is a model, the last global model, learning settings, a generator, the remembered
    decision, a replay memory, a sample count and the FedAvg sums.
    """

    _failure: BaseException | None = None
    _callback: Any = None

    @abstractmethod
    def load(self, context: int, model: Model) -> None:
        """Start ``context`` afresh with ``model``, at `DEFAULT_LEARNING`."""

    @abstractmethod
    def serve(self, context: int, message: Message) -> Status:
        """Carry out the request, writing its results into ``message``."""

    def demand(self, context: int, message: Message) -> Message:
        """Serve ``message``, raising if it is refused."""
        if status := self.serve(context, message):
            raise refusal(message.op, status)
        return message

    def decide(self, context: int, features: np.ndarray, values: np.ndarray, act: bool) -> Decision:
        """`Op.DECIDE` on arrays that `Agent` has checked."""
        message = new_message()
        message.op, message.count, message.act = Op.DECIDE, len(values), act
        message.features[: len(values), : features.shape[1]], message.values[: len(values)] = features, values
        self.demand(context, message)
        return Decision(int(message.best), int(message.value), int(message.chosen))

    def learn(self, context: int, target: int) -> None:
        """`Op.LEARN`, with a target that `Agent` has checked."""
        message = new_message()
        message.op, message.target = Op.LEARN, target
        self.demand(context, message)

    def rehearse(self, context: int) -> None:
        message = new_message()
        message.op = Op.REHEARSE
        self.demand(context, message)

    def decide_all(self, context: int, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The best candidate and its score, a row a decision."""
        decisions = [self.decide(context, *each, act=False) for each in zip(features, values, strict=True)]
        return np.array(decisions, np.int16)[:, :2]

    def start(self, model: Model, contexts: int) -> Binding:
        """Load ``contexts`` contexts for use from compiled code, which must stop at `Status.FAILED`."""
        for context in range(contexts):
            self.load(context, model)
        return self._bind(contexts)

    def raise_failure(self) -> None:
        """Raise whatever made a request from compiled code fail."""
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def close(self) -> None:  # noqa: B027
        """Release whatever the engine holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _bind(self, contexts: int) -> Binding:
        views: dict[int, Message] = {}

        def call(context: int, address: int) -> int:
            # An exception cannot cross the compiled caller, so it waits for `raise_failure`.
            try:
                if address not in views:
                    memory = (ctypes.c_char * MESSAGE.itemsize).from_address(address)
                    views[address] = np.frombuffer(memory, MESSAGE).view(np.recarray)[0]
                return self.serve(context, views[address])
            except BaseException as error:
                self._failure = self._failure or error
                return Status.FAILED

        self._callback = CALLBACK(call)
        return Binding(ctypes.cast(self._callback, ctypes.c_void_p).value or 0, np.arange(contexts))


class Learning(NamedTuple):
    """The fields of `Op.CONFIGURE`."""

    rate: int = DEFAULT_RATE
    explore: int = 0
    replay: bool = False
    seed: int = DEFAULT_SEED


DEFAULT_LEARNING = Learning()
