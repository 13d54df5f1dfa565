"""The Python interface. Its tables are pandas data frames with a row a run."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from . import comparison
from .metrics import USUAL, check_metrics, measure
from .model.errors import FedrouteError
from .outputs import check_folder
from .results import read_results
from .sim.registry import RouterChoice, find_router
from .sim.result import Result
from .sim.scenario import Scenario, Sink, load_scenario
from .sweep import Row, Workers
from .trial import Trial, check_router_tables

if TYPE_CHECKING:
    import networkx as nx

File: TypeAlias = str | PathLike[str]
Network: TypeAlias = "File | nx.Graph | Scenario"
Names: TypeAlias = str | Sequence[str]
Settings: TypeAlias = Mapping[str, Any] | None


def simulate(
    network: Network,
    router: RouterChoice = "fdrl",
    seed: int = 0,
    *,
    settings: Settings = None,
    sink: Sink = None,
    engine: str = "cpu",
    model: File | None = None,
    packets: bool = False,
) -> Result:
    """One run, with its ``summary`` and the tables ``nodes``, ``links``, ``timeline`` and ``packets``.

    ``network`` is a preset, a file or a networkx graph. ``settings`` maps scenario keys such as
    ``"mac.queue"`` to values. ``packets`` keeps a row for every reading.
    """
    scenario, found = load_scenario(network, settings, sink), find_router(router)
    check_router_tables(scenario, [found])
    return Trial.of(scenario, found, seed, engine, _path(model)).simulate(packets)


def compare(
    network: Network,
    routers: RouterChoice | Sequence[RouterChoice] = ("fdrl", "energy-aware", "rpl"),
    seeds: int | Iterable[int] = 10,
    *,
    settings: Settings = None,
    sink: Sink = None,
    engine: str = "cpu",
    model: File | None = None,
    workers: int = 1,
    out: File | None = None,
) -> pd.DataFrame:
    """Each router on each seed. ``seeds`` is their number, or the seeds themselves.

    With ``out`` it also writes the report and the record to that folder.
    """
    check_folder(_path(out))
    scenario = load_scenario(network, settings, sink)
    chosen = list(dict.fromkeys(map(int, seeds) if isinstance(seeds, Iterable) else range(seeds)))
    found = comparison.compare(scenario, routers, chosen, engine, _path(model), workers=workers)
    if out:
        found.write(Path(out))
    return pd.DataFrame(map(_measured, found.rows))


def summarise(runs: pd.DataFrame, metrics: Names = USUAL, by: Names = ()) -> pd.DataFrame:
    """Each router's means, with the half-widths of their 95% intervals in the columns that end in ±."""
    from .report import comparison as tables

    return tables.means(*_checked(runs, metrics, by))


def differences(runs: pd.DataFrame, metrics: Names = USUAL, by: Names = ()) -> pd.DataFrame:
    """The first router less each other, paired by seed, in the form of `summarise`."""
    from .report import comparison as tables

    return tables.differences(*_checked(runs, metrics, by))


def run_study(
    part: File,
    *,
    seeds: int | None = None,
    out: File | None = None,
    traces: File | None = None,
    workers: int | None = 1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """A plan file, or a part of the built-in study. With ``out`` it resumes, and writes the report."""
    from .study.catalogue import find_parts
    from .study.findings import run_parts, write_study

    parts = list(find_parts([str(part)], {} if seeds is None else {"seeds": seeds}, _path(traces)))
    with Workers(None if scheduler else workers, scheduler) as pool:
        findings = run_parts(parts, pool, _path(out))
    if out:
        write_study(findings, Path(out))
    return pd.concat([found.frame.assign(part=found.part.name) for found in findings], ignore_index=True)


def tune(
    network: Network,
    router: RouterChoice,
    trials: int = 24,
    seeds: int = 2,
    *,
    settings: Settings = None,
    sink: Sink = None,
    workers: int = 1,
) -> pd.DataFrame:
    """Each setting that was tried, the best first, with its ``score`` relative to the defaults'."""
    from . import tuning

    scenario, budget = load_scenario(network, settings, sink), tuning.Budget(trials, seeds, check_seeds=0)
    check_router_tables(scenario, [found := find_router(router)])
    with Workers(workers) as pool:
        tuned = tuning.tune(found, [scenario], budget, pool)
    return (
        pd.DataFrame(tuned.tried)
        .assign(score=tuned.scores)
        .sort_values("score", ascending=False, kind="stable")
    )


def load_results(path: File) -> pd.DataFrame:
    """The runs in a ``results.json``, or in the folder that holds one."""
    record = read_results(Path(path))
    return pd.DataFrame(
        {"label": run.label, "scenario": run.scenario, "network": record.scenarios[run.scenario].name}
        | _measured(run.result)
        for run in record.runs
    )


def _measured(summary: Row) -> Row:
    return summary | measure(summary)


def _checked(
    runs: pd.DataFrame, metrics: Names, by: Names
) -> tuple[pd.DataFrame, Sequence[str], Sequence[str]]:
    metrics, by = ([names] if isinstance(names, str) else names for names in (metrics, by))
    if absent := [name for name in (*by, "label", "seed", *check_metrics(metrics)) if name not in runs]:
        raise FedrouteError(f"The runs have no column '{absent[0]}'; they have {', '.join(map(str, runs))}.")
    if runs.duplicated([*by, "label", "seed"]).any():
        raise FedrouteError(
            "A router has several runs on one seed: give `by` the columns that tell them apart."
        )
    return runs, metrics, by


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)
