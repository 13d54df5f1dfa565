"""What a NETWORK argument describes: a preset, a scenario file, a deployment file or a networkx graph."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import BaseModel, Field, PrivateAttr, ValidationError, model_validator

from fedroute.model.errors import FedrouteError
from fedroute.model.storage import read_toml

from .limits import MOST_NODES, check_limit
from .propagation import Propagation
from .settings import NodeId, Section, Settings

if TYPE_CHECKING:
    import networkx as nx

FORMAT = 1

Sink: TypeAlias = str | int | list[Any] | tuple[Any, ...] | None
"""A node's id, a list of ids, or ids between commas."""

Metres = Annotated[float, Field(ge=0.01, le=1e7)]
Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]


class Deployment(Section):
    """Where the nodes are and what they are. They are generated, unless ``file`` is given."""

    file: Path | None = None
    channel: int | None = Field(default=None, description="Of a trace; by default the mean over its channels")

    layout: Literal["random", "grid", "clustered", "graph"] = "random"
    nodes: int = Field(default=100, ge=2, le=MOST_NODES, description="Sinks included")
    width_m: Metres | None = None
    height_m: Metres | None = None
    spacing_m: Metres | None = None
    cluster_spread_m: Metres | None = None
    sink_count: int | None = Field(default=None, ge=1, le=10_000)
    sink_positions: tuple[tuple[Coordinate, Coordinate], ...] = ()

    sinks: tuple[NodeId, ...] = ()
    mains: tuple[NodeId, ...] = ()
    mains_share: float = Field(default=0.0, ge=0, le=1)
    battery_spread: float = Field(default=0.0, ge=0, lt=1, description="Batteries are uniform in 1 ± this")
    clusters: int | None = Field(default=None, ge=1, le=10_000)

    @model_validator(mode="after")
    def _every_key_has_an_effect(self) -> Self:
        generated = self.file is None and self.layout != "graph"
        self._only_if(self.file is None, "generated nodes", "layout")
        self._only_if(
            generated, "generated nodes", "nodes", "width_m", "height_m", "sink_count", "sink_positions"
        )
        self._only_if(self.file is not None, "a trace file", "channel")
        self._only_if(self.layout == "grid", 'layout = "grid"', "spacing_m")
        self._only_if(self.layout == "clustered", 'layout = "clustered"', "cluster_spread_m")
        if sum(map(bool, [self.sinks, self.sink_count, self.sink_positions])) > 1:
            raise ValueError("sinks, sink_count and sink_positions exclude each other: keep one")
        if max(self.sink_count or 0, len(self.sink_positions)) >= self.nodes:
            raise ValueError(f"all {self.nodes} nodes would be sinks: raise nodes, which includes the sinks")
        return self


class Scenario(Settings):
    """Everything about a run but the router and the seed."""

    format: int = Field(default=FORMAT, ge=1, le=FORMAT)
    name: str = "scenario"
    deployment: Deployment = Deployment()
    propagation: Propagation = Propagation()
    _graph: Any = PrivateAttr(None)

    @property
    def graph(self) -> "nx.Graph":
        """The graph of a scenario whose layout is "graph"."""
        if self._graph is None:
            raise FedrouteError(
                'layout = "graph" needs a networkx graph: save it as GraphML and name the file.'
            )
        return self._graph


def load_scenario(
    network: "str | os.PathLike[str] | nx.Graph | Scenario",
    overrides: Mapping[str, Any] | None = None,
    sink: Sink = None,
) -> Scenario:
    """``overrides`` maps keys such as ``"mac.retries"`` to values; ``sink`` replaces the sinks."""
    graph, source = None, ""
    if isinstance(network, Scenario):
        values, graph = network.model_dump(), network._graph
    elif isinstance(network, str | os.PathLike):
        values = describe(os.fspath(network))
        source = f"{network}: "
    elif hasattr(network, "adj"):
        values, graph = (
            {"name": str(network.name or "graph"), "deployment": {"layout": "graph"}},
            network.copy(),
        )
    else:
        raise FedrouteError(
            f"A network is a preset, a file or a networkx graph, not a {type(network).__name__}."
        )
    changes = dict(overrides or {})
    if sink is not None:
        changes["deployment.sinks"] = _sink_ids(sink, graph)
        changes |= {"deployment.sink_count": None, "deployment.sink_positions": ()}
    for key, value in changes.items():
        _assign(values, key.split("."), value)
    try:
        scenario = Scenario.model_validate(values)
    except ValidationError as error:
        raise FedrouteError(source + explain(error)) from None
    scenario._graph = graph
    return scenario


def _sink_ids(sink: Sink, graph: Any) -> list[str]:
    if graph is not None and sink in graph:  # such as (0, 0) in a grid
        return [str(sink)]
    several = sink if isinstance(sink, list | tuple) else str(sink).split(",")
    return [str(name).strip() for name in several]


def _assign(table: dict[str, Any], path: list[str], value: Any) -> None:
    """A table of values adds to the one in place, as its keys would one by one."""
    for section in path if isinstance(value, Mapping) else path[:-1]:
        if table.get(section) is None:
            table[section] = {}
        table = table[section]
        if not isinstance(table, dict):
            raise FedrouteError(f"Cannot set {'.'.join(path)}, because {section} is not a table of settings.")
    if isinstance(value, Mapping):
        for key, inner in value.items():
            _assign(table, [key], inner)
    else:
        table[path[-1]] = value


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Read ``KEY=VALUE`` options. A value is TOML, or else plain text."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise FedrouteError(
                f"'{assignment}' has no value: write KEY=VALUE, such as deployment.layout=grid."
            )
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key] = text
    return overrides


def describe(network: str) -> dict[str, Any]:
    """The scenario that a preset or a file stands for, not yet validated."""
    if preset := re.fullmatch(r"field-(\d{1,18})", network, re.IGNORECASE):
        check_limit(int(preset[1]), MOST_NODES, "nodes")
        return {"name": network.lower(), "deployment": {"nodes": int(preset[1])}}
    path = Path(network)
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "does not exist"
        raise FedrouteError(
            f"'{network}' {problem}: name a scenario, a deployment file or a preset such as field-100."
        )
    if path.suffix.lower() != ".toml":
        return {"name": path.name, "deployment": {"file": path.absolute()}}
    values = read_toml(path)
    if not values:
        raise FedrouteError(f"{path} is empty: a scenario starts with format = {FORMAT}.")
    if isinstance(version := values.get("format"), int) and version > FORMAT:
        raise FedrouteError(
            f"{path} has format {version} and this release reads up to {FORMAT}: upgrade fedroute."
        )
    deployment = values.get("deployment")
    if isinstance(deployment, dict) and isinstance(deployment.get("file"), str):
        deployment["file"] = path.absolute().parent / deployment["file"]
    return {"name": path.stem} | values


def explain(error: ValidationError) -> str:
    """The first problem, in a sentence. A misspelt key comes first, since it often causes the others."""
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = ".".join(part for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "extra_forbidden":
        return f"unknown key '{key}'; did you mean '{closest_key(key)}'?"
    if problem["type"] == "value_error":
        return f"{f'in [{key}], ' if key else ''}{problem['msg'].removeprefix('Value error, ')}."
    if problem["type"] == "missing":
        return f"{key} lacks a value."
    wanted = {"tuple_type": "should be a list in brackets", "model_type": "should be a table of settings"}
    demand = wanted.get(problem["type"], problem["msg"].removeprefix("Input "))
    return f"{key} {demand}, not {problem['input']!r:.60}."


def closest_key(key: str) -> str:
    """Matches the last part too, to find a key that is in the wrong section."""

    def likeness(known: str) -> float:
        pairs = (key.lower(), known), (key.lower().rpartition(".")[2], known.rpartition(".")[2])
        whole, last = (difflib.SequenceMatcher(None, *pair).ratio() for pair in pairs)
        return whole + 2 * last

    return max(keys_of(Scenario), key=likeness)


def keys_of(model: type[BaseModel]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield name
        for kind in field.annotation, *get_args(field.annotation):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from (f"{name}.{inner}" for inner in keys_of(kind))
