"""Training a router's network in the simulator, by fitted Q-iteration.

Each pass routes with the latest model while exploring, fits the int8 network to all the hops recorded so
far, and judges it on networks that it has not met. The best pass wins.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .merit import FIRST_SEED, score
from .model import fitting
from .model.architecture import Architecture
from .model.errors import FedrouteError
from .model.recorder import RecordingEngine, Transitions
from .model.weights import Model
from .sim.deployment import resolve
from .sim.dqn.router import DqnRouter
from .sim.network import Network
from .sim.registry import find_router
from .sim.router import Router
from .sim.scenario import Scenario, load_scenario
from .sim.simulation import simulate
from .trial import check_router_tables

HOPS_A_RUN = 60_000
EXPLORING = {"learn": True, "explore": 4, "federate": False, "central_share": 0, "fuse_steps": 0}
FROM_SCRATCH = {"rate": 5}
DISTURBANCES: tuple[dict[str, Any], ...] = (
    {"radio.fading_db": 4},
    {"traffic.bursts": {}},
    {"changes": [{"kind": "fail", "at_s": 1800, "over_s": 14400, "share": 0.15}]},
)
MOVING = {"mobility.share": 0.2}


class Schedule(NamedTuple):
    method: str = "backprop"
    passes: int = 4
    epochs: int = 20
    """Of fitting, in each pass."""
    seed: int = 0
    vary: bool = False
    """Also train with fading, bursts, failures and, if the nodes have positions, movement."""


class Pass(NamedTuple):
    model: Model
    losses: list[float]
    """After each epoch, on hops that were held out of the fit."""
    fitting_s: float
    """Processor time spent fitting, in this pass and those before."""
    lifetime_s: float
    pdr: float
    score: float
    """The packets delivered, discounted for those lost. Like the two above, a mean over held-out runs."""


@dataclass(frozen=True)
class Training:
    schedule: Schedule
    passes: list[Pass]

    @property
    def best(self) -> Pass:
        return max(self.passes, key=lambda each: each.score)


def train(
    scenario: Scenario,
    router: str | Router = "fdrl",
    architecture: Architecture | None = None,
    schedule: Schedule = Schedule(),  # noqa: B008
    advance: Callable[[float], None] = lambda _: None,
) -> Training:
    """``advance`` is told of each epoch, of which there are ``passes * epochs``."""
    learner = trainable(router)
    check_router_tables(scenario, [learner])
    check_method(schedule.method)
    model = Model.random(architecture or learner.architecture, schedule.seed)
    scenarios, generator = _situations(scenario, schedule.vary), np.random.default_rng(schedule.seed)
    judging_seed = FIRST_SEED + schedule.seed * (schedule.passes + 1)
    provenance = {"router": learner.name, "network": scenario.name} | {
        name: str(value) for name, value in schedule._asdict().items()
    }
    judged_on = [(each, resolve(each, judging_seed)) for each in scenarios]
    recorded: list[Transitions] = []
    passes, fitting_s = [], 0.0
    for number in range(schedule.passes):
        explorer = learner.with_values(EXPLORING | (FROM_SCRATCH if number == 0 else {}))
        recorded += [
            _record(each, explorer, model, judging_seed + 1 + number, generator) for each in scenarios
        ]
        held_out, fitted = _split(recorded)
        losses, started_s = [], time.process_time()
        for model in fitting.fit(model, fitted, schedule.method, schedule.epochs, schedule.seed + number):  # noqa: B020
            losses.append(fitting.loss(model, held_out))
            advance(1)
        fitting_s += time.process_time() - started_s
        model = replace(model, provenance=provenance)
        passes.append(Pass(model, losses, fitting_s, *_judge(judged_on, learner, model, judging_seed)))
    return Training(schedule, passes)


def check_method(name: str) -> None:
    if name not in fitting.METHODS:
        raise FedrouteError(f"There is no method '{name}'; choose from {', '.join(fitting.METHODS)}.")


def trainable(router: str | Router) -> DqnRouter:
    found = find_router(router)
    if not isinstance(found, DqnRouter):
        raise FedrouteError(
            f"The router {found.name} has no network to train; name one that does, such as fdrl."
        )
    return found


def _situations(scenario: Scenario, vary: bool) -> list[Scenario]:
    if not vary:
        return [scenario]
    can_move = scenario.deployment.file is None and resolve(scenario, FIRST_SEED).positions is not None
    return [load_scenario(scenario, changes) for changes in ({}, *DISTURBANCES, *[MOVING] * can_move)]


def _record(
    scenario: Scenario, router: Router, model: Model, seed: int, generator: np.random.Generator
) -> Transitions:
    engine = RecordingEngine()
    simulate(scenario, router, seed, engine=engine, model=model)
    features, costs = engine.transitions()
    if len(costs) < 100:
        raise FedrouteError(
            f"A run on {scenario.name} gave {len(costs)} hops, too few to learn from: lengthen it."
        )
    rows = generator.permutation(len(costs))[:HOPS_A_RUN]
    return Transitions(features[rows], costs[rows])


def _split(recorded: list[Transitions]) -> tuple[Transitions, Transitions]:
    """A tenth of the hops, and the rest."""
    features, costs = map(np.concatenate, zip(*recorded, strict=True))
    held = np.arange(len(costs)) % 10 == 0
    return Transitions(features[held], costs[held]), Transitions(features[~held], costs[~held])


def _judge(
    places: list[tuple[Scenario, Network]], router: Router, model: Model, seed: int
) -> tuple[float, float, float]:
    rows = [simulate(scenario, router, seed, network, model=model).summary for scenario, network in places]
    outcomes = [(row["lifetime_s"] or row["duration_s"], row["pdr"], score(row)) for row in rows]
    return tuple(np.mean(outcomes, axis=0).tolist())
