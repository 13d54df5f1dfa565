"""The figures that studies compare, in the units in which they are shown."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .model.errors import FedrouteError


class Metric(NamedTuple):
    heading: str
    more_is_better: bool
    of: Callable[[Mapping[str, Any]], float]
    """From a run's summary."""


METRICS = {
    "lifetime_h": Metric("Lifetime (h)", True, lambda run: run["lifetime_s"] / 3600),
    "bound_share": Metric(
        "Share of the bound", True, lambda run: run["lifetime_s"] / run["lifetime_bound_s"]
    ),
    "half_dead_h": Metric("Half dead (h)", True, lambda run: run["half_dead_s"] / 3600),
    "partition_h": Metric("Partition (h)", True, lambda run: run["partition_s"] / 3600),
    "last_death_h": Metric("Last death (h)", True, lambda run: run["last_death_s"] / 3600),
    "aa_days": Metric("On two AA cells (days)", True, lambda run: run["lifetime_aa_days"]),
    "delivery": Metric("Delivery (%)", True, lambda run: 100 * run["pdr"]),
    "delivered": Metric("Packets delivered", True, lambda run: run["delivered"]),
    "lost": Metric("Packets lost", False, lambda run: run["generated"] - run["delivered"]),
    "qos": Metric("QoS probability", True, lambda run: run["qos"]),
    "latency_ms": Metric("Latency (ms)", False, lambda run: run["latency_ms"]),
    "latency_p99_ms": Metric("99th percentile (ms)", False, lambda run: run["latency_p99_ms"]),
    "throughput_bps": Metric("Throughput (bit/s)", True, lambda run: run["throughput_bps"]),
    "power_uw": Metric(
        "Power a node (µW)", False, lambda run: 1e6 * run["energy_per_node_j"] / run["duration_s"]
    ),
    "energy_per_bit_nj": Metric("Energy a bit (nJ)", False, lambda run: run["energy_per_bit_nj"]),
    "overhead_percent": Metric("Routing bytes (%)", False, lambda run: 100 * run["overhead"]),
}
USUAL = "lifetime_h", "delivery", "latency_ms"
LATER_ENDS = "half_dead_h", "partition_h", "last_death_h"
"""Reached only by runs that go on after the first death."""


def check_metrics(names: Sequence[str]) -> Sequence[str]:
    for name in names:
        if name not in METRICS:
            raise FedrouteError(f"There is no metric '{name}'; choose from {', '.join(METRICS)}.")
    return names


def measure(summary: Mapping[str, Any]) -> dict[str, float]:
    """Every metric, with NaN for those that the run did not reach."""
    known = defaultdict(lambda: math.nan, {key: value for key, value in summary.items() if value is not None})
    return {name: metric.of(known) for name, metric in METRICS.items()}
