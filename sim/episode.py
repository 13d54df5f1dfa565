"""A simulation that stops at each routing decision, and lets its caller take it."""

import threading
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from fedroute.model.cpu import CpuEngine
from fedroute.model.engine import CALLBACK, Binding, Engine
from fedroute.model.message import MESSAGE, Message, Op, Status
from fedroute.model.weights import Model

from .router import Router
from .scenario import Scenario
from .simulation import Simulation


class Question(NamedTuple):
    context: int
    features: np.ndarray
    values: np.ndarray


class Episode(Engine):
    """Runs a simulation in a thread, as its engine, and hands out each decision instead of taking it.

    The thread and its caller never run at once. All other requests go to the CPU's engine.
    """

    def __init__(self, scenario: Scenario, router: Router, seed: int) -> None:
        self._critic = CpuEngine()
        self._questions: SimpleQueue[Question | BaseException | None] = SimpleQueue()
        self._answers: SimpleQueue[int | None] = SimpleQueue()
        self.outcomes: list[tuple[int, int]] = []
        """The context and the target of each hop that has ended."""
        self.simulation = Simulation(scenario, router, seed, engine=self)
        # A NumPy record takes thirty times as long to give or take a field.
        message = self.simulation.memory["desk.message"]
        self._message: Any = np.ctypeslib.as_ctypes_type(MESSAGE).from_buffer(message)
        self._features, self._values = message["features"][0], message["values"][0]
        self._address: int = message.ctypes.data
        self._thread = threading.Thread(target=self._run, daemon=True)

    def _run(self) -> None:
        try:
            self.simulation.advance()
        except BaseException as error:
            self._questions.put(error)
        self._questions.put(None)

    def load(self, context: int, model: Model) -> None:
        self._critic.load(context, model)

    def start(self, model: Model, contexts: int) -> Binding:
        function, handles = self._critic.start(model, contexts)
        self._ask_critic, self._handles = CALLBACK(function), handles.tolist()
        return self._bind(contexts)

    def serve(self, context: int, message: Message) -> Status:
        """``message`` is always the simulation's one message."""
        message = self._message
        if message.op == Op.LEARN:
            self.outcomes.append((context, message.target))
        if message.op != Op.DECIDE or not message.act or not (count := message.count):
            return self._ask_critic(self._handles[context], self._address)
        features, values = self._features, self._values
        question = Question(context, features[:count].copy(), values[:count].copy())
        self._questions.put(question)
        if (action := self._answers.get()) is None:
            return Status.FAILED
        # The critic scores the agent's choice alone: that is the value which the node then advertises.
        features[0], values[0], message.count = features[action], values[action], 1
        status = self._ask_critic(self._handles[context], self._address)
        features[0], values[0] = question.features[0], question.values[0]
        message.count, message.best, message.chosen = count, action, action
        return status

    def resume(self, action: int | None) -> Question | None:
        """Run to the next decision, or else to the end. The first call takes no action."""
        if action is None:
            self._thread.start()
        else:
            self._answers.put(action)
        question = self._questions.get()
        if isinstance(question, BaseException):
            raise question
        return question

    def close(self) -> None:
        self._answers.put(None)
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join()
