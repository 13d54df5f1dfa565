"""Several routers on one scenario, over the same seeds."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal

from .engines import DEVICE, check_engine
from .model.errors import FedrouteError
from .model.message import Op
from .model.weights import Model
from .sim.assumptions import assumptions
from .sim.registry import RouterChoice, find_routers
from .sim.result import Result
from .sim.router import Router
from .sim.scenario import Scenario
from .sweep import Row, Workers, sweep
from .trial import Trial, check_router_tables, label, spelling

if TYPE_CHECKING:
    from .report import Report

TableFormat = Literal["csv", "parquet"]


class Tables:
    """Each run's nodes, packets and links. They wait on disk, since many seeds' would fill the memory."""

    def __init__(self, kind: TableFormat) -> None:
        self._kind, self._scratch = kind, TemporaryDirectory(prefix="fedroute-")
        self.files: dict[str, Path] = {}
        """By the name that each will have beside the report."""

    def add(self, name: str, result: Result) -> None:
        from .report.tables import as_csv

        stem = re.sub(r"[^\w-]+", "-", name)
        for folder, frame in ("nodes", result.nodes), ("packets", result.packets), ("links", result.links):
            file = self.files[f"{folder}/{stem}.{self._kind}"] = Path(self._scratch.name, f"{folder}-{stem}")
            file.write_bytes(as_csv(frame) if self._kind == "csv" else frame.to_parquet(index=False))


@dataclass(frozen=True)
class Comparison:
    scenario: Scenario
    runs: dict[str, list[tuple[Trial, Row]]]
    """By label, one a seed."""
    examples: list[Result]
    """Each router's run on the first seed."""
    tables: Tables | None

    @property
    def by_label(self) -> dict[str, list[Row]]:
        return {name: [row for _, row in own] for name, own in self.runs.items()}

    @property
    def rows(self) -> list[Row]:
        """One for each router and seed. ``label`` tells apart one router's variants."""
        return [{**row, "label": name} for name, own in self.by_label.items() for row in own]

    @property
    def assumptions(self) -> list[str]:
        first = self.examples[0]
        return [*assumptions(self.scenario, first.network), *first.network.notes]

    @property
    def files(self) -> dict[str, bytes | Path]:
        """The tables, and the record from which the runs can be repeated."""
        from .results import RESULTS, encode_results

        record = encode_results(run for own in self.runs.values() for run in own)
        return {RESULTS: record, **(self.tables.files if self.tables else {})}

    def write(self, folder: Path) -> Path:
        return self.report().write(folder, self.files)

    def report(self) -> "Report":
        from .report import Report
        from .report.runs import add_routers

        report = Report(
            f"Routers on {self.scenario.name}", "Every router met the same networks, traffic and channel."
        )
        add_routers(report, self.by_label, self.examples)
        report.section("Assumptions")
        report.notes(self.assumptions)
        return report


def distinct_routers(routers: RouterChoice | Sequence[RouterChoice]) -> list[Router]:
    named = [routers] if isinstance(routers, str | PathLike | Router) else routers
    found = [each for choice in named for each in find_routers(choice)]
    if not found:
        raise FedrouteError("No router is named: give some, such as --routers fdrl,rpl.")
    for names in [label(router) for router in found], [spelling(router) for router in found]:
        if twice := [name for name in names if names.count(name) > 1]:
            raise FedrouteError(
                f"The router {twice[0]} is named twice: remove one, or change its parameters."
            )
    return found


def compare(
    scenario: Scenario,
    routers: RouterChoice | Sequence[RouterChoice],
    seeds: Sequence[int],
    engine: str = "cpu",
    model: Path | None = None,
    platforms: Sequence[str] = (),
    workers: int | None = None,
    tables: TableFormat | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> Comparison:
    """``advance`` is told of each finished run. By default workers start only if the work is long enough.

    A router that learns runs once on each of ``platforms`` and pays for its arithmetic, which is else free.
    """
    chosen = distinct_routers(routers)
    check_router_tables(scenario, chosen)
    if not seeds:
        raise FedrouteError("There must be at least one seed.")
    check_engine(engine)
    if model:
        Model.load(model)
    if (model or engine != "cpu" or platforms) and not any(router.contexts for router in chosen):
        raise FedrouteError(
            "An engine, a model or a platform matters only to routers that learn: add one, such as fdrl."
        )
    entrants = {
        label(placed): Trial.of(powered, placed, seeds[0], engine, model, costs)
        for router in chosen
        for placed, powered, costs in _placements(scenario, router, model, platforms)
    }
    firsts = list(entrants.values())
    trials = [first.on_seed(seed) for seed in seeds for first in firsts]

    # The first seed runs here, which also compiles each router once for all workers.
    examples, rows, kept = [], [], tables and Tables(tables)
    pool = Workers(1 if workers is None and engine == DEVICE else workers)
    for index, trial in enumerate(trials if tables else firsts):
        with pool.working_here():
            result = trial.simulate(packets=bool(tables))
        rows.append(result.summary)
        if index < len(firsts):
            examples.append(result)
        if kept:
            kept.add(f"{index % len(firsts) + 1}-{trial.router}-seed-{trial.seed}", result)
        advance(1)
    with pool:
        rows += sweep(trials[len(rows) :], pool, advance=advance)

    pairs = list(zip(trials, rows, strict=True))
    runs = {name: pairs[index :: len(firsts)] for index, name in enumerate(entrants)}
    return Comparison(scenario, runs, examples, kept)


def _placements(
    scenario: Scenario, router: Router, model: Path | None, platforms: Sequence[str]
) -> list[tuple[Router, Scenario, Mapping[Op, Sequence[float]] | None]]:
    """Each labelled with its platform. A router with no network needs no accelerator, and pays for none."""
    if not (platforms and router.contexts):
        return [(router, scenario, None)]
    from .bench.platforms import on_platform

    weights = Model.load(model) if model else router.model(0) if router.model else Model.load()
    return [
        (
            replace(router, label=f"{router.label or router.name} on {name}"),
            *on_platform(name, scenario, weights),
        )
        for name in platforms
    ]
