"""``results.json``: each run's outcome, with all that is needed to run it again."""

import json
import platform
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from .model.errors import FedrouteError
from .sim.scenario import Scenario, explain, load_scenario
from .sweep import Row
from .trial import Trial, label, locate

RESULTS = "results.json"
FORMAT = "fedroute-results"
FORMAT_VERSION = 1
UNREPEATABLE = "cpu_s"


class Run(BaseModel):
    scenario: int
    """An index into the file's scenarios."""
    label: str
    router: str
    file: Path | None
    parameters: dict[str, bool | int | float]
    seed: int
    engine: str
    model: Path | None
    costs: dict[str, tuple[float, ...]]
    digests: dict[str, str]
    result: Row

    def differences(self, fresh: Row) -> list[str]:
        return [key for key, value in self.result.items() if key != UNREPEATABLE and fresh.get(key) != value]


class Results(BaseModel):
    format: Literal["fedroute-results"] = FORMAT
    format_version: int = FORMAT_VERSION
    versions: dict[str, str]
    scenarios: list[Scenario]
    graphs: dict[int, dict[str, Any]]
    """Of the scenarios that were given as networkx graphs."""
    runs: list[Run]


def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("fedroute", "numba", "numpy")}
    return packages | {"python": platform.python_version(), "platform": platform.platform()}


def encode_results(runs: Iterable[tuple[Trial, Row]]) -> bytes:
    record = Results(versions=versions(), scenarios=[], graphs={}, runs=[])
    numbers: dict[str, int] = {}
    for trial, row in {trial.key: (trial, row) for trial, row in runs}.values():
        number = numbers.setdefault(trial.scenario_key, len(numbers))
        if number == len(record.scenarios):
            record.scenarios.append(trial.scenario)
            if graph := trial.graph():
                record.graphs[number] = graph
        given = {
            name: getattr(trial, name) for name in Run.model_fields.keys() - {"scenario", "label", "result"}
        }
        record.runs.append(
            Run(
                scenario=number,
                label=label(trial.definition) if trial.definition else trial.router,
                result=row,
                **given,
            )
        )
    return record.model_dump_json(indent=1).encode()


def read_results(path: Path) -> Results:
    """``path`` is the file, or its folder."""
    path = path / RESULTS if path.is_dir() else path
    try:
        values = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise FedrouteError(
            f"{path} is cut short or is not JSON: name a {RESULTS} that fedroute wrote."
        ) from None
    if not isinstance(values, dict) or values.get("format") != FORMAT:
        raise FedrouteError(
            f"{path} holds no record of runs: name the {RESULTS} in a command's --out folder."
        )
    if values.get("format_version") != FORMAT_VERSION:
        raise FedrouteError(
            f"{path} has format version {values.get('format_version')}, "
            f"and this fedroute reads version {FORMAT_VERSION}: upgrade fedroute."
        )
    try:
        record = Results.model_validate(values)
    except ValidationError as error:
        raise FedrouteError(f"{path} is damaged: {explain(error)}") from None
    if not all(0 <= run.scenario < len(record.scenarios) for run in record.runs):
        raise FedrouteError(f"{path} is damaged: a run names a scenario that it does not hold.")
    return record


def trials_of(record: Results, runs: Sequence[Run], folder: Path) -> list[Trial]:
    """A file that has moved is looked for in ``folder``."""
    scenarios = {number: _scenario(record, number, folder) for number in {run.scenario for run in runs}}
    return [_trial(run, scenarios[run.scenario], folder) for run in runs]


def _found(file: Path, folder: Path) -> Path:
    for place in file, folder / file.name:
        if place.is_file():
            return place.absolute()
    raise FedrouteError(f"The runs read {file}, which is not there: put a copy in {folder}.")


def _scenario(record: Results, number: int, folder: Path) -> Scenario:
    scenario = record.scenarios[number]
    if number in record.graphs:
        import networkx as nx

        return load_scenario(nx.node_link_graph(record.graphs[number], edges="edges"), scenario.model_dump())
    file = scenario.deployment.file
    return load_scenario(scenario, {"deployment.file": _found(file, folder)}) if file else scenario


def _trial(run: Run, scenario: Scenario, folder: Path) -> Trial:
    file, model = run.file and _found(run.file, folder), run.model and _found(run.model, folder)
    trial = Trial.of(
        scenario, locate(run.router, file).with_values(run.parameters), run.seed, run.engine, model
    )
    files = {"deployment": scenario.deployment.file, "router": file, "model": model}
    for role, path in files.items():
        if path and trial.digests.get(role) != run.digests.get(role):
            raise FedrouteError(
                f"{path} has changed since the runs were recorded: restore the {role} that they used."
            )
    return replace(trial, costs=run.costs)
