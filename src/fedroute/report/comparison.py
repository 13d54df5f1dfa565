"""Routers side by side. The frames have a row a run: ``label``, ``seed``, metrics, and what was varied."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from ..intervals import Interval, mean_interval, paired
from ..metrics import METRICS
from .page import Report
from .tables import MARGIN

MOST_PANEL_ROWS = 12


def groups(frame: pd.DataFrame, keys: Sequence[str]) -> Iterator[tuple[dict[str, Any], Any]]:
    if not keys:
        yield {}, frame
        return
    values: Any
    for values, group in frame.groupby(list(keys), sort=False):
        yield dict(zip(keys, values, strict=True)), group


def _row(place: dict[str, Any], intervals: dict[str, Interval]) -> dict[str, Any]:
    row = {{"label": "Router", "case": "Case"}.get(key, key): value for key, value in place.items()}
    for metric, interval in intervals.items():
        row |= {METRICS[metric].heading: interval.mean, METRICS[metric].heading + MARGIN: interval.margin}
    return row


def means(frame: pd.DataFrame, metrics: Sequence[str], by: Sequence[str] = ()) -> pd.DataFrame:
    return pd.DataFrame(
        _row(place, {metric: mean_interval(runs[metric]) for metric in metrics})
        for place, runs in groups(frame, [*by, "label"])
    )


def differences(frame: pd.DataFrame, metrics: Sequence[str], by: Sequence[str] = ()) -> pd.DataFrame:
    """The first router less each other, seed by seed."""
    rows = []
    for place, runs in groups(frame, by):
        first, *others = runs["label"].unique()
        rows += [
            _row(
                place | {"label": first, "Less": other},
                {metric: paired(runs, metric, first, other) for metric in metrics},
            )
            for other in others
        ]
    return pd.DataFrame(rows)


def add_comparison(
    report: Report,
    name: str,
    frame: pd.DataFrame,
    metrics: Sequence[str],
    by: Sequence[str] = (),
    along: str | None = None,
) -> None:
    """Each combination of the columns ``by`` gets a row of panels. ``along``, one of them, is the x axis."""
    seeds = len(set(frame["seed"]))
    basis = (
        f"Simulated; means over {seeds} seeds with 95% intervals." if seeds > 1 else "Simulated; one seed."
    )
    known = [metric for metric in metrics if not np.isnan(frame[metric].to_numpy(float)).all()]
    rows = list(groups(frame, [key for key in by if key != along]))
    if known and len(rows) <= MOST_PANEL_ROWS:
        columns = len(known) if len(known) <= 4 else 3
        height = 2.9 if along else 0.85 + 0.23 * len(set(frame["label"]))
        per_row = -(-len(known) // columns) * columns
        with report.plot(name, basis, per_row * len(rows), columns, height) as panels:
            for row, (place, runs) in enumerate(rows):
                own = panels[row * per_row : (row + 1) * per_row]
                for index, (axes, metric) in enumerate(zip(own, known, strict=False)):
                    if along:
                        _draw_curves(report, axes, runs, metric, along)
                    else:
                        _draw_points(report, axes, runs, metric, named=index % columns == 0)
                own[0].set_title(", ".join(v if k == "case" else f"{k} = {v}" for k, v in place.items()))
                for unused in own[len(known) :]:
                    unused.set_visible(False)
    report.table(name, means(frame, metrics, by), basis)
    if len(gaps := differences(frame, metrics, by)):
        caption = "Paired differences. " + (
            "An interval that excludes 0 is a difference beyond chance."
            if seeds > 1
            else "One seed cannot tell them from chance."
        )
        report.table(f"{name}-differences", gaps, caption, folded=bool(by))


def _draw_points(report: Report, axes: Axes, runs: pd.DataFrame, metric: str, named: bool) -> None:
    labels = list(runs["label"].unique())
    for level, label in enumerate(labels):
        samples, looks = runs.loc[runs["label"] == label, metric], report.looks(label)
        mean, margin = mean_interval(samples)
        axes.plot(samples, [level] * len(samples), "|", color=looks["color"], alpha=0.3, markersize=7)
        axes.errorbar(mean, level, xerr=np.nan_to_num(margin), linewidth=2, markersize=6, **looks)
    axes.set_yticks(range(len(labels)), labels if named else [""] * len(labels))
    axes.set(xlabel=METRICS[metric].heading, ylim=(len(labels) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=4)
    axes.tick_params(axis="y", length=0)


def _draw_curves(report: Report, axes: Axes, runs: pd.DataFrame, metric: str, along: str) -> None:
    tried = list(runs[along].unique())
    numeric = is_numeric_dtype(runs[along]) and not is_bool_dtype(runs[along])
    places = dict(zip(tried, tried if numeric else range(len(tried)), strict=True))
    for place, own in groups(runs, ["label"]):
        points = sorted(
            (places[at[along]], *mean_interval(seeds[metric])) for at, seeds in groups(own, [along])
        )
        x, mean, margin = np.array(points).T
        style = {"label": place["label"], "linewidth": 1.3, "capsize": 2} | report.looks(place["label"])
        axes.errorbar(x, mean, np.nan_to_num(margin), **style)
    if numeric and min(tried) > 0 and max(tried) >= 10 * min(tried):
        axes.set_xscale("log")
    if len(tried) <= 8:
        axes.set_xticks(list(places.values()), map(str, tried))
    axes.set(xlabel=along, ylabel=METRICS[metric].heading)
