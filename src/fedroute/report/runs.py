"""The sections that `compare` and `demo` share: routers on one network."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..metrics import LATER_ENDS, measure
from ..sim.loop.state import FATES
from ..sim.result import DROPS, Result
from .comparison import add_comparison
from .network_map import add_network_map
from .page import Report

MOST_HEADLINES = 4
SHOWN = "lifetime_h", "bound_share", "delivery", "latency_ms", "power_uw", "overhead_percent"


def add_routers(
    report: Report, rows: Mapping[str, Sequence[Mapping[str, Any]]], examples: Sequence[Result]
) -> None:
    """``rows`` holds each label's summaries, one a seed. ``examples`` are the routers' runs on one seed."""
    report.section("Lifetime and delivery")
    runs = [(name, row) for name, own in rows.items() for row in own]
    frame = pd.DataFrame({"label": name, "seed": row["seed"]} | measure(row) for name, row in runs)
    _add_headlines(report, frame)
    goes_on = any(example.scenario.run.until != "first-death" for example in examples)
    reached = [metric for metric in LATER_ENDS if goes_on and np.isfinite(frame[metric]).any()]
    add_comparison(report, "routers", frame, [*SHOWN, *reached])
    _add_losses(report, rows)
    report.data("runs", pd.DataFrame({"label": name, **row} for name, row in runs))
    if examples:
        named = dict(zip(rows, examples, strict=True))
        add_network_map(report, named)
        _add_learning_curves(report, named)


def _add_headlines(report: Report, frame: pd.DataFrame) -> None:
    own: Any = frame.groupby("label", sort=False)[["lifetime_h", "aa_days", "delivery"]]
    leading = own.agg(lambda values: values.mean(skipna=False)).dropna().head(MOST_HEADLINES)
    headlines = {}
    for name, hours, days, delivery in leading.itertuples():
        delivered = math.floor(100 * delivery) / 100  # so that 100% means every packet
        label = f"{name}: lifetime at {delivered:g}% delivery, or {days:,.0f} days on two AA cells"
        headlines[label] = f"{hours:,.1f} h" if hours >= 1 else f"{60 * hours:.3g} min"
    report.headlines(headlines)


def _add_losses(report: Report, rows: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    keys = ["generated", "delivered", "queued", *(f"dropped_{fate}" for fate in FATES[DROPS])]
    headings = [key.removeprefix("dropped_").replace("_", " ").capitalize() for key in keys]
    totals = [[name, *(sum(row[key] for row in own) for key in keys)] for name, own in rows.items()]
    caption = "Simulated. What became of the packets, summed over the seeds."
    report.table("packets", pd.DataFrame(totals, columns=["Router", *headings]), caption, folded=True)


def _add_learning_curves(report: Report, results: Mapping[str, Result]) -> None:
    report.section("Learning curves", "How each router did as it learned, and as the batteries ran down.")
    seed = next(iter(results.values())).seed
    caption = f"Simulated, on seed {seed}. Each point covers the time since the one before."
    with report.plot("learning-curves", caption, 2, height=3) as (delivery, latency):
        for name, result in results.items():
            steps: Any = result.timeline.diff().replace({"delivered": {0: np.nan}})
            hours = result.timeline["time_s"] / 3600
            style = {"label": name, "color": report.looks(name)["color"]}
            delivered = steps["delivered"].fillna(0)
            delivery.plot(hours, 100 * delivered / (delivered + steps["lost"]), **style)
            latency.plot(hours, 1e3 * steps["latency_sum_s"] / steps["delivered"], **style)
        delivery.set(title="Delivery (%)", xlabel="Time (h)", xlim=(0, None))
        low = min(delivery.dataLim.ymin, 99)
        delivery.set_ylim(low - (100 - low) / 20, 100 + (100 - low) / 20)
        latency.set(title="Latency (ms)", xlabel="Time (h)", xlim=(0, None))
        if latency.dataLim.ymax > 100 * latency.dataLim.ymin > 0:  # a spike would flatten all else
            latency.set_yscale("log")
        else:
            latency.set_ylim(0, None)
