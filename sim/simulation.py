"""One router on one network with one seed."""

import ctypes
import math
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fedroute.model.engine import Engine
from fedroute.model.errors import FedrouteError
from fedroute.model.message import Op
from fedroute.model.weights import Model

from .assembly import Assembly
from .compilation import compile_hooks, event_loop, loop_compiling
from .deployment import resolve
from .lifetimes import lifetimes
from .loop import state
from .network import Network
from .rates import rates_of
from .registry import RouterChoice, find_router
from .result import History, Result
from .router import Router, Setup
from .scenario import Scenario
from .settings import MOST_SECONDS

EVENTS_AT_ONCE = 1_000_000
"""Between returns to Python, where Ctrl-C takes effect."""
_RUN = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_double, ctypes.c_int64)


class Cost(NamedTuple):
    """Of one engine request. Only a decision has candidates."""

    joules: float = 0.0
    seconds: float = 0.0
    joules_per_candidate: float = 0.0
    seconds_per_candidate: float = 0.0


class Simulation:
    """A run that can be advanced in steps.

    ``network`` saves resolving the scenario again, and ``packets`` logs every reading. ``engine`` (by default
    the CPU's), ``model`` and ``costs`` matter to routers that have engine contexts. Context ``c`` of
    ``nodes[i]`` is the engine's context ``i * router.contexts + c``.
    """

    def __init__(
        self,
        scenario: Scenario,
        router: RouterChoice,
        seed: int,
        network: Network | None = None,
        engine: Engine | None = None,
        model: Model | None = None,
        costs: Mapping[Op, Cost] | None = None,
        packets: bool = False,
    ) -> None:
        self.scenario, self.seed = scenario, seed
        self.router = router = configured(router, scenario)
        self.network = network = network or resolve(scenario, seed)
        check_ends(scenario, network)
        self.memory = Assembly(scenario, network, router, seed, packets)
        self.world = self.memory.world
        self.nodes = self.memory.nodes
        """What the routers hold, as a record array of `Node`. It may be changed between steps."""
        self.engine, self.model = engine, model
        with loop_compiling():
            self._hooks = compile_hooks(router)
            if router.contexts:
                self._start_engine(costs or {})
        self._run = _RUN(event_loop().address)
        for name, hook in self._hooks.items():
            setattr(self.world.hooks, name, hook.address)
        if router.prepare:
            router.prepare(Setup(self.nodes, scenario, network, self.model, seed))
        self.history = History(self.memory)
        self.paused: int | None = None
        """The index in ``nodes`` whose ``route`` has just returned `PAUSE`."""
        self.finished = False
        self.cpu_s = 0.0
        self._error: BaseException | None = None

    def _start_engine(self, costs: Mapping[Op, Cost]) -> None:
        from fedroute.model.cpu import CpuEngine

        router, nodes = self.router, self.nodes
        self.engine = self.engine or CpuEngine()
        self.model = self.model or (router.model(self.seed) if router.model else Model.load())
        binding = self.engine.start(self.model, len(nodes) * router.contexts)
        self._handles = np.ascontiguousarray(binding.handles, np.int64)
        self.world.desk.engine, nodes["_contexts"] = binding.function, router.contexts
        nodes["_handles"] = self._handles[:: router.contexts].ctypes.data + 8 * router.contexts * np.arange(
            len(nodes)
        )
        for op, cost in costs.items():
            self.memory["desk.tariffs"][op] = (*cost, 0)

    @property
    def now_s(self) -> float:
        return float(self.world.now_s)

    def advance(self, until_s: float = math.inf) -> None:
        """Run until that time, until a router pauses, or to the end."""
        world, end_s = self.world, self.scenario.run.duration_s or MOST_SECONDS
        self.paused, started_s = None, time.thread_time()
        with self._catching():
            while not self.finished and self.paused is None and world.now_s < until_s:
                world.stop = state.RUNNING
                self._run(self.memory.address, min(until_s, end_s, self.history.next_s), EVENTS_AT_ONCE)
                self._attend(int(world.stop), end_s)
        self.cpu_s += time.thread_time() - started_s

    def _attend(self, stop: int, end_s: float) -> None:
        if stop >= state.FAILED or self._error:
            self.finished = True
            self._fail(stop)
        if stop == state.REACHED:
            if self.world.now_s >= self.history.next_s:
                self.history.sample()
            self.finished = bool(self.world.now_s >= end_s)
        elif stop != state.RUNNING:
            self.memory.make_room()
        if stop == state.PAUSED:
            self.paused = int(self.world.culprit)
        elif stop == state.DIED:
            until = self.scenario.run.until
            self.finished = lifetimes(self.memory, [until])[until] is not None

    def _fail(self, stop: int) -> None:
        who, error = f"The router {self.router.name}", self._error
        when = f"at {self.now_s:.3f} s with seed {self.seed}"
        if self.engine:
            self.engine.raise_failure()
        if error:
            raise FedrouteError(f"{who} raised {type(error).__name__} {when}: {error}.") from error
        if stop == state.OVERFILLED:
            raise FedrouteError(
                f"{who} put more bytes into a frame than fit, {when}: "
                "keep within frame.room, or lower traffic.packet_bytes."
            )
        if stop == state.MISROUTED:
            raise FedrouteError(
                f"{who} sent a frame to {self.world.culprit} {when}, which is no node's address."
            )
        raise FedrouteError(f"The engine failed {when}.")

    @contextmanager
    def _catching(self) -> Iterator[None]:
        """A compiled hook cannot raise through the loop: numba reports its exception as unraisable."""

        def catch(unraisable: Any) -> None:
            if isinstance(unraisable.object, str):  # numba names the function; Python gives an object
                self._error, self.world.stop = self._error or unraisable.exc_value, state.FAILED
            else:
                usual(unraisable)

        usual, sys.unraisablehook = sys.unraisablehook, catch
        try:
            yield
        finally:
            sys.unraisablehook = usual

    def result(self) -> Result:
        """The outcome so far."""
        return Result(self.memory, self.history, self.router, self.seed, self.cpu_s)


def configured(router: RouterChoice, scenario: Scenario) -> Router:
    """The router with the scenario's parameters, except those that it was given itself."""
    router = find_router(router)
    values = {**scenario.routers.get(router.name, {}), **router.given}
    return replace(router.with_values(values), given=router.given)


def check_ends(scenario: Scenario, network: Network) -> None:
    traffic = scenario.traffic
    drains = rates_of(scenario).baseline_w or scenario.packets_per_s or traffic.bursts or traffic.hot_spot
    if scenario.run.duration_s is None and (network.mains.all() or not drains):
        raise FedrouteError(f"No battery of {network.name} would ever run down: end the run with --duration.")


def simulate(
    scenario: Scenario, router: RouterChoice, seed: int, network: Network | None = None, **options: Any
) -> Result:
    """Run a `Simulation` with these arguments to its end."""
    simulation = Simulation(scenario, router, seed, network, **options)
    simulation.advance()
    if simulation.paused is not None:
        raise FedrouteError(
            f"The router {simulation.router.name} pauses for Python: step it with Simulation."
        )
    return simulation.result()
