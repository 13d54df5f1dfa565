"""The judges, on made-up results whose right verdicts are known."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fedroute.intervals import mean_interval, paired
from fedroute.study import claims, targets


def runs(metrics, **axes):
    """A row for each combination, on five seeds that differ far more than the routers do."""
    rows = []
    for *values, seed in itertools.product(*axes.values(), range(5)):
        place = dict(zip(axes, values, strict=True))
        rows.append(place | {"seed": seed} | metrics(seed=seed, **place))
    return pd.DataFrame(rows)


def test_intervals_are_students_and_pair_by_seed():
    samples = np.random.default_rng(0).normal(size=7)
    mean, margin = mean_interval(samples)
    assert (mean - margin, mean + margin) == pytest.approx(
        stats.ttest_1samp(samples, 0).confidence_interval()
    )
    frame = runs(lambda seed, label: {"x": 100 * seed + (label == "a")}, label="ab").sample(
        frac=1, random_state=0
    )
    assert paired(frame, "x", "a", "b") == (1, 0)
    assert mean_interval([3.0]).outcome() == "tied"
    assert np.isnan(mean_interval([3.0, np.nan]).mean)


def test_lifetime_targets_are_judged_one_by_one():
    def metrics(seed, case, router):
        hours = {"fdrl": 20, "energy-aware": 30, "rpl": 10}[router] * (1 + seed)
        return {"lifetime_h": hours, "bound_share": 0.9, "delivery": 99.5 if case == "field-100" else 99.49}

    frame = runs(metrics, case=targets.LIFETIME_GOALS, router=["fdrl", "energy-aware", "rpl"])
    verdicts = list(targets.lifetime(frame))
    assert [each.verdict for each in verdicts] == ["met", "missed", "met", "missed", "met", "missed"]
    assert verdicts[2].evidence == "2 (energy-aware 3)"
    assert {each.verdict for each in targets.lifetime(frame[frame.router != "fdrl"])} == {"undecided"}


def test_excess_loss_is_counted_from_each_changes_own_control():
    lost = {
        "no change": (100, 50),
        "interference": (110, 70),
        "moving hot spot": (111, 70),
        "failures": (90, 50),
        "new nodes stay away": (10, 10),
        "new nodes": (12, 20),
    }
    frame = runs(
        lambda seed, case, router: {
            "lost": 1000 * seed + lost[case][router != "fdrl"],
            "lifetime_h": 7 if seed == 4 else np.nan,
        },
        case=lost,
        router=[targets.OURS, targets.LOCAL],
    )
    verdicts = list(targets.recovery(frame))
    assert [each.verdict for each in verdicts] == ["met", "missed", "missed", "met", "met"]
    assert (
        verdicts[-1].evidence == "13 packets against 50. Runs in which a battery ran out hold 39% of its loss"
    )
    assert {each.verdict for each in targets.recovery(frame[frame.seed == 0])} == {"undecided"}


def test_only_a_baseline_that_wins_on_both_counts_beats_us():
    def metrics(seed, case, router):
        gains = {"both": (1, 1), "one": (1, -1)}[case] if router == "rpl" else (0, 0)
        return {"lifetime_h": 9 * seed + gains[0], "delivery": seed + gains[1], "delivered": 99 + sum(gains)}

    frame = runs(metrics, case=["both", "one"], router=["fdrl", "rpl", "aodv"])
    assert [each.verdict for each in targets.robustness(frame)] == ["missed", "met", "missed"]


def test_a_claim_holds_only_if_every_comparison_does():
    def metrics(seed, router, nodes):
        ours, noise = router == "fdrl", 0.1 * (-1) ** seed * (router == "fdrl")
        return {
            "power_uw": 100 * seed + nodes - ours,
            "latency_ms": -nodes + (ours if nodes == 500 else -ours),
            "delivery": 90 + noise,
            "lifetime_h": 1000 / nodes + ours - (router == "fdrl-literal"),
        }

    frame = runs(metrics, router=[*claims.JUDGED, *claims.BASELINES], nodes=[50, 500])
    verdicts = list(claims.size(frame.rename(columns={"nodes": claims.NODES})))
    ours = [each.verdict for each in verdicts if each.router == "fdrl"]
    assert ours[:4] == ["held", "did not hold", "undecided", "held"]
    assert ours[4:] == ["did not hold", "held", "undecided", "did not hold"]
    assert verdicts[6][1:3] == ("fdrl-literal", "did not hold")
