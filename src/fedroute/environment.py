"""A PettingZoo environment whose agents are the sensor nodes, and whose actions are their next hops."""

import weakref
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from .api import Network
from .model.config import MAX_CANDIDATES
from .model.errors import FedrouteError
from .sim.episode import Episode, Question
from .sim.registry import RouterChoice
from .sim.result import Result
from .sim.scenario import Sink, load_scenario
from .sim.simulation import configured
from .trial import check_router_tables

Observation = dict[str, np.ndarray]


class RoutingEnv(AECEnv[str, Observation, int | None]):
    """Nodes act in the order in which their packets need a next hop. An episode is one simulated run.

    ``observation`` has a row for each candidate neighbour: ``router``'s features, and last the cost to a sink
    that the neighbour advertises. ``action_mask`` marks the rows in use, and an action is the number of one.
    When a hop ends, its node is rewarded with minus the hop's cost and the neighbour's remaining cost.
    """

    metadata = {  # noqa: RUF012
        "name": "fedroute_v0",
        "render_modes": [],
        "is_parallelizable": False,
    }  # pyright: ignore[reportIncompatibleVariableOverride]

    def __init__(
        self,
        network: Network = "field-30",
        router: RouterChoice = "fdrl-local",
        *,
        settings: Mapping[str, Any] | None = None,
        sink: Sink = None,
    ) -> None:
        super().__init__()
        self.scenario = load_scenario(network, settings, sink)
        self._router = configured(router, self.scenario)
        check_router_tables(self.scenario, [self._router])
        if not self._router.contexts:
            raise FedrouteError(f"{self._router.name} takes no decisions on an engine: name one that does.")
        self._episode, self._seed = Episode(self.scenario, self._router, 0), -1
        self._close = weakref.finalize(self, self._episode.close)
        simulation = self._episode.simulation
        assert simulation.model
        self.architecture = simulation.model.architecture
        """Its scales turn an observation back into the integers that the accelerator takes."""
        feature_step, *_, self._value_step = (2.0**-scale for scale in self.architecture.activation_scales)
        self._inputs = self.architecture.inputs
        self._steps = np.array([feature_step] * self._inputs + [self._value_step], np.float32)
        self._names = [f"node_{name}" for name in simulation.network.ids]
        self.possible_agents = list(self._names)
        highest = self._steps * ([2**7] * self._inputs + [2**15])
        highest = np.tile(highest.astype(np.float32), (MAX_CANDIDATES, 1))
        rows, mask = spaces.Box(-highest, highest), spaces.Box(0, 1, (MAX_CANDIDATES,), np.int8)
        observations = dict.fromkeys(self._names, spaces.Dict(observation=rows, action_mask=mask))
        actions = dict.fromkeys(self._names, spaces.Discrete(MAX_CANDIDATES))
        self.observation_spaces, self.action_spaces = cast(Any, observations), cast(Any, actions)
        self.agents = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """The seed chooses the network, traffic and channel. By default it is one more than the last."""
        self.close()
        self._seed = self._seed + 1 if seed is None else seed
        self._episode = Episode(self.scenario, self._router, self._seed)
        self._close = weakref.finalize(self, self._episode.close)
        sink = self._episode.simulation.network.sink
        self.agents = [name for name, is_sink in zip(self._names, sink, strict=True) if not is_sink]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}
        addresses = self._episode.simulation.nodes["address"].repeat(self._router.contexts)
        self._agent_of = [self._names[address] for address in addresses.tolist()]
        """By context."""
        self._asked: dict[str, Question] = {}
        self._rewarded: list[str] = []
        self._advance(None)

    def observe(self, agent: str) -> Observation:
        """The candidates of the agent's latest decision."""
        rows = np.zeros((MAX_CANDIDATES, self._inputs + 1), np.float32)
        mask = np.zeros(MAX_CANDIDATES, np.int8)
        if question := self._asked.get(agent):
            used = rows[: len(question.values)]
            used[:, :-1], used[:, -1] = question.features[:, : self._inputs], question.values
            used *= self._steps
            mask[: len(used)] = 1
        return {"observation": rows, "action_mask": mask}

    def candidates(self, agent: str) -> tuple[np.ndarray, np.ndarray]:
        """The same as int8 features and int16 values, for `fedroute.model.agent.Agent.decide`."""
        question = self._asked[agent]
        return question.features[:, : self._inputs].copy(), question.values.copy()

    def step(self, action: int | None) -> None:
        if not self.agents:
            raise FedrouteError("No episode is running: call reset().")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        count = len(self._asked[agent].values)
        if action is None or action not in range(count):
            raise FedrouteError(
                f"{agent} has {count} candidates, so {action} is no action: obey action_mask."
            )
        self._cumulative_rewards[agent] = 0.0
        self._advance(int(action))

    def _advance(self, action: int | None) -> None:
        question, outcomes = self._episode.resume(action), self._episode.outcomes
        # Only the few agents concerned are touched, so that a step takes no longer in a large network.
        self.rewards.update(dict.fromkeys(self._rewarded, 0.0))
        self._rewarded = [self._agent_of[context] for context, _ in outcomes]
        for agent, (_, target) in zip(self._rewarded, outcomes, strict=True):
            self.rewards[agent] -= target * self._value_step
            self._cumulative_rewards[agent] -= target * self._value_step
        outcomes.clear()
        if question:
            self.agent_selection = self._agent_of[question.context]
            self._asked[self.agent_selection] = question
        else:
            timed_out = self._episode.simulation.now_s >= (self.scenario.run.duration_s or np.inf)
            (self.truncations if timed_out else self.terminations).update(dict.fromkeys(self.agents, True))
            self.agent_selection = self.agents[0]

    def result(self) -> Result:
        """Delivery, energy and lifetime so far, as `fedroute.simulate` gives them."""
        return self._episode.simulation.result()

    def render(self) -> None:
        """There is nothing to render: `result` has the tables."""

    def close(self) -> None:
        self.agents = []
        self._close()
