"""From a scenario and a seed to the network that the event loop runs on."""

import difflib

import numpy as np

from fedroute.model.errors import FedrouteError

from .layouts import lay_out
from .network import Links, Network, abbreviate
from .scenario import Scenario
from .survey import Survey

_replayed: dict[tuple[Survey, str], tuple[Links, list[str]]] = {}
"""The latest measured links, which are the same for every seed."""


def resolve(scenario: Scenario, seed: int) -> Network:
    """The same scenario and seed always give the same network."""
    if seed < 0:
        raise FedrouteError(f"The seed must be 0 or more, not {seed}.")
    plan = scenario.deployment
    # Separate streams, so that changing one setting leaves the other draws alone.
    for_places, for_mains, for_batteries = np.random.default_rng([seed, 0xDE9107]).spawn(3)
    survey = survey_of(scenario, for_places)
    nodes = len(survey.ids)

    sink = named(survey, plan.sinks, "sink") if plan.sinks else survey.sink
    if sink is None or not sink.any():
        sink = np.arange(nodes) == 0
    if sink.all():
        raise FedrouteError(f"Every node of {scenario.name} is a sink: at least one must be a sensor.")
    mains = sink | named(survey, plan.mains, "mains-powered node")
    if survey.mains is not None:
        mains |= survey.mains
    sensors = for_mains.permutation(np.flatnonzero(~sink))
    mains[sensors[: round(plan.mains_share * len(sensors))]] = True

    battery_scale = 1 + plan.battery_spread * for_batteries.uniform(-1, 1, nodes)
    battery_scale *= or_default(survey.battery_scale, 1.0, nodes)
    battery_scale *= (
        or_default(survey.battery_j, scenario.energy.battery_j, nodes) / scenario.energy.battery_j
    )
    noise_dbm = or_default(survey.noise_dbm, scenario.propagation.noise_dbm, nodes)
    links, notes = links_of(survey, scenario, seed, noise_dbm)
    network = Network(
        name=scenario.name,
        ids=survey.ids,
        positions=survey.positions,
        sink=sink,
        mains=mains,
        battery_scale=battery_scale,
        cluster=np.zeros(nodes, np.int32),
        noise_dbm=noise_dbm,
        links=links,
        frame_bytes=scenario.preamble_bytes + scenario.frame_bytes,
        ack_bytes=scenario.preamble_bytes + scenario.ack_bytes,
        assumptions=(*survey.notes, *notes),
    )
    check_sinks(network, seed if survey.samples is None else None)
    if survey.cluster is not None:
        network.cluster[:] = survey.cluster
    elif plan.clusters:
        from .clusters import divide

        network.cluster[:] = divide(network, plan.clusters)
    return network


def survey_of(scenario: Scenario, rng: np.random.Generator) -> Survey:
    plan = scenario.deployment
    if plan.file is not None:
        from .readers.files import read_survey

        return read_survey(plan.file)
    if plan.layout == "graph":
        from .readers.graphs import read_graph

        return read_graph(scenario.graph, scenario.name)
    positions, sink, cluster = lay_out(plan, rng)
    return Survey(tuple(map(str, range(plan.nodes))), positions, sink, cluster=cluster)


def links_of(survey: Survey, scenario: Scenario, seed: int, noise_dbm: np.ndarray) -> tuple[Links, list[str]]:
    if survey.samples is not None:
        from .replay import replay

        key = survey, scenario.model_dump_json()
        if not (found := _replayed.get(key)):
            _replayed.clear()
            found = _replayed[key] = replay(survey, survey.samples, scenario, noise_dbm)
        return found
    if scenario.deployment.channel is not None:
        raise FedrouteError(f"{scenario.name} has no measured links, so a channel cannot be chosen.")
    assert survey.positions is not None
    return scenario.propagation.links(survey.positions, seed, scenario.mobility.margin_m), []


def or_default(values: np.ndarray | None, default: float, nodes: int) -> np.ndarray:
    return np.full(nodes, default) if values is None else np.where(np.isnan(values), default, values)


def named(survey: Survey, names: tuple[str, ...], role: str) -> np.ndarray:
    """A mask of the nodes with these ids."""
    chosen = np.zeros(len(survey.ids), bool)
    index = {name: node for node, name in enumerate(survey.ids)} if names else {}
    for name in names:
        if name not in index:
            likely = [known for known in index if known.lower() == name.lower()]
            likely = likely or difflib.get_close_matches(name, survey.ids[:5000], 1, 0.85)
            hint = f"did you mean '{likely[0]}'?" if likely else f"the ids are {abbreviate(list(index))}."
            raise FedrouteError(f"The {role} '{name}' is not a node of the network; {hint}")
        chosen[index[name]] = True
    return chosen


def check_sinks(network: Network, seed: int | None) -> None:
    """``seed`` is None if the links do not depend on it."""
    links = network.links
    unheard = network.sink.copy()
    unheard[links.receiver[network.usable]] = False
    if not (network.hops > 0).any():
        unheard = network.sink
    if unheard.any():
        fix = "" if seed is None else f" with seed {seed}"
        fix += ": choose another with --sink" + (
            "" if seed is None else ", or raise propagation.tx_power_dbm"
        )
        raise FedrouteError(f"No node of {network.name} can reach sink {network.list_ids(unheard)}{fix}.")
