"""A plan: which routers to run, in which cases, over which values and seeds."""

import difflib
import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, ValidationError

from ..comparison import distinct_routers
from ..metrics import USUAL, check_metrics
from ..model.errors import FedrouteError
from ..model.storage import read_toml
from ..sim.registry import split_routers
from ..sim.router import Router
from ..sim.scenario import explain, load_scenario
from ..sim.settings import Section
from ..trial import Trial, check_router_tables

FORMAT = 1
MOST_RUNS = 100_000


def dotted(table: Any) -> Any:
    """``mac.queue = 4`` and ``"mac.queue" = 4`` mean the same."""
    if not isinstance(table, dict):
        return table
    flat = {}
    for key, value in table.items():
        inner = dotted(value) if isinstance(value, dict) else None
        flat |= {f"{key}.{rest}": leaf for rest, leaf in inner.items()} if inner else {key: value}
    return flat


Changes = Annotated[dict[str, Any], BeforeValidator(dotted)]
Routers = Annotated[tuple[str, ...], Field(min_length=1)]


class Case(Section):
    """A named situation. What it leaves out comes from the plan."""

    network: str | None = None
    routers: Routers | None = None
    set: Changes = Field(default_factory=dict)


class Point(NamedTuple):
    """One run, and where it stands in the plan."""

    case: str
    varied: dict[str, Any]
    router: Router
    trial: Trial


class Plan(Section):
    format: int = Field(FORMAT, ge=1, le=FORMAT)
    title: str
    text: str = ""
    network: str = "field-100"
    routers: Routers = ("fdrl", "energy-aware", "rpl")
    seeds: int = Field(10, ge=1, le=MOST_RUNS)
    first_seed: int = Field(0, ge=0, le=2**31)
    model: str | None = None
    metrics: Annotated[tuple[str, ...], Field(min_length=1)] = USUAL
    set: Changes = Field(default_factory=dict)
    vary: Annotated[dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]], BeforeValidator(dotted)] = (
        Field(default_factory=dict)
    )
    cases: dict[str, Case] = Field(default_factory=dict)

    def points(self, folder: Path | None) -> list[Point]:
        """Every run, checked before any starts. Files are looked for in ``folder``."""
        cases = self.cases or {"": Case()}
        runs = sum(len(case.routers or self.routers) for case in cases.values())
        runs *= self.seeds * math.prod(map(len, self.vary.values()))
        if runs > MOST_RUNS:
            raise FedrouteError(f"{self.title} has {runs:,} runs and the limit is {MOST_RUNS:,}: split it.")
        entrants = {
            name: distinct_routers(
                [each for text in case.routers or self.routers for each in split_routers(text, folder)]
            )
            for name, case in cases.items()
        }
        names = {router.name for routers in entrants.values() for router in routers}
        for key in self.vary:
            section, name, *_ = *key.split("."), ""
            if section == "routers" and name not in names:
                raise FedrouteError(f"{self.title} varies {key} but runs no router named '{name}': add it.")
        return [point for name, case in cases.items() for point in self._points(name, case, entrants, folder)]

    def _points(
        self, name: str, case: Case, entrants: Mapping[str, list[Router]], folder: Path | None
    ) -> Iterator[Point]:
        network = case.network or self.network
        network = folder / network if folder and (folder / network).is_file() else network
        routers = entrants[name]
        model = Path(folder or "", self.model) if self.model else None
        for values in itertools.product(*self.vary.values()):
            varied = dict(zip(self.vary, values, strict=True))
            scenario = load_scenario(network, self.set | case.set | varied)
            check_router_tables(scenario, itertools.chain(*entrants.values()))
            trials = [Trial.of(scenario, router, model=model) for router in routers]
            for seed in range(self.first_seed, self.first_seed + self.seeds):
                for router, trial in zip(routers, trials, strict=True):
                    yield Point(name, varied, router, trial.on_seed(seed))


def read_plan(path: Path, changes: Mapping[str, Any] | None = None) -> Plan:
    """``changes`` replace top-level keys and the cases' own routers, but add to ``set``."""
    values: dict[str, Any] = {"title": path.stem} | read_toml(path)
    if values.keys() == {"title"}:
        raise FedrouteError(f"{path} is empty: a plan names routers, and values to [vary].")
    if isinstance(version := values.get("format"), int) and version > FORMAT:
        raise FedrouteError(
            f"{path} has format {version} and this release reads up to {FORMAT}: upgrade fedroute."
        )
    try:
        plan = Plan.model_validate(values)
    except ValidationError as error:
        raise FedrouteError(f"{path}: {_explain(error)}") from None
    check_metrics(plan.metrics)
    for key, tried in plan.vary.items():
        if len(set(map(repr, tried))) < len(tried):
            raise FedrouteError(
                f"{path}: {key} lists a value twice, which would count its runs twice: remove one."
            )
    return _changed(plan, changes or {})


def _changed(plan: Plan, changes: Mapping[str, Any]) -> Plan:
    values = {**dict(plan), **changes, "set": plan.set | changes.get("set", {})}
    if "routers" in changes:
        values["cases"] = {name: dict(case) | {"routers": None} for name, case in plan.cases.items()}
    try:
        return Plan.model_validate(values)
    except ValidationError as error:
        raise FedrouteError(_explain(error)) from None


def _explain(error: ValidationError) -> str:
    for problem in error.errors():
        if problem["type"] == "extra_forbidden":
            *within, key = map(str, problem["loc"])
            close = difflib.get_close_matches(key, (Case if within else Plan).model_fields, 1)
            hint = f"did you mean '{close[0]}'?" if close else "scenario keys go under set or vary."
            return f"unknown key '{'.'.join([*within, key])}'; {hint}"
    return explain(error)
