"""Student's 95% intervals over seeds. A seed fixes topology, traffic and channel, so it pairs runs."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

MISSING = "–"
MOST_DECIMALS = 6


class Interval(NamedTuple):
    mean: float
    margin: float
    """Half the interval's width. NaN for a single seed, which then lies neither above nor below anything."""

    def above(self, value: float) -> bool:
        return self.mean - self.margin > value

    def below(self, value: float) -> bool:
        return self.mean + self.margin < value

    def outcome(self, more_is_better: bool = True) -> str:
        """What a difference shows: better, worse or tied."""
        if not self.above(0) and not self.below(0):
            return "tied"
        return "better" if self.above(0) == more_is_better else "worse"


def mean_interval(samples: Any) -> Interval:
    """NaN if any sample is missing: a mean of only the runs that ended in a death would be too low."""
    values = np.asarray(samples, float)
    if len(values) < 2:
        return Interval(float(values[0]) if len(values) else math.nan, math.nan)
    error = values.std(ddof=1) / math.sqrt(len(values))
    return Interval(float(values.mean()), float(stdtrit(len(values) - 1, 0.975) * error))


def by_seed(runs: Any, metric: str, name: str, column: str = "label") -> Any:
    """From a data frame with one row for each name and seed, a series that arithmetic pairs by seed."""
    return runs.loc[runs[column] == name].set_index("seed")[metric].astype(float)


def paired(runs: Any, metric: str, first: str, second: str, column: str = "label") -> Interval:
    """Of ``first`` less ``second``."""
    return mean_interval(by_seed(runs, metric, first, column) - by_seed(runs, metric, second, column))


def figure(value: float | None, margin: float | None = None) -> str:
    """Four significant digits, or as many as show two of the margin."""
    if value is None or not math.isfinite(value):
        return MISSING
    if margin is None or math.isnan(margin) or not margin:
        text = f"{value:z,.{_decimals(value, 4)}f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    decimals = _decimals(margin, 2)
    return f"{value:z,.{decimals}f} ± {margin:,.{decimals}f}"


def _decimals(value: float, digits: int) -> int:
    return min(max(digits - 1 - math.floor(math.log10(abs(value))), 0), MOST_DECIMALS) if value else 0
