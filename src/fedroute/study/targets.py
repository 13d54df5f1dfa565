"""Whether `fdrl` meets the targets that it was designed for. Each is judged by its mean over the seeds."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..intervals import Interval, by_seed, figure, mean_interval, paired

OURS, LOCAL = "fdrl", "fdrl-local"
LEAST_DELIVERY = 99.5
LIFETIME_GOALS = {"field-100": (0.93, 1.7), "field-100, no idle listening": (0.85, 2.5)}
"""The share of the bound, and the ratio over `rpl`."""
GRENOBLE_SHARE = 0.85
MOST_FEDERATION_COST = 1.0
CONTROLS = {
    "interference": "no change",
    "moving hot spot": "no change",
    "failures": "no change",
    "new nodes": "new nodes stay away",
}
"""Each change, and the case that is the same run up to the moment of the change."""


class Verdict(NamedTuple):
    claim: str
    router: str
    verdict: str
    evidence: str


def _target(claim: str, surplus: float, evidence: str) -> Verdict:
    return Verdict(
        claim, OURS, "undecided" if math.isnan(surplus) else "met" if surplus >= 0 else "missed", evidence
    )


def _of(runs: Any, metric: str, router: str) -> Any:
    return by_seed(runs, metric, router, "router")


def _beside_rival(runs: Any, metric: str, per: Any = 1) -> tuple[float, str]:
    """Our mean, and a text that also shows the strongest rival's."""
    ours, rival = (mean_interval(_of(runs, metric, router) / per) for router in (OURS, "energy-aware"))
    return ours.mean, f"{figure(*ours)} (energy-aware {figure(*rival)})"


def lifetime(frame: Any) -> Iterator[Verdict]:
    for case, (share, ratio) in LIFETIME_GOALS.items():
        runs = frame[frame["case"] == case]
        goals = (
            (f"delivery of {LEAST_DELIVERY}%", LEAST_DELIVERY, _beside_rival(runs, "delivery")),
            (f"{share} of the lifetime bound", share, _beside_rival(runs, "bound_share")),
            (
                f"{ratio} times rpl's lifetime",
                ratio,
                _beside_rival(runs, "lifetime_h", _of(runs, "lifetime_h", "rpl")),
            ),
        )
        for claim, goal, (mean, evidence) in goals:
            yield _target(f"{case}: {claim}", mean - goal, evidence)


def grenoble(runs: Any) -> Iterator[Verdict]:
    share, evidence = _beside_rival(runs, "bound_share")
    _, ratio = _beside_rival(runs, "lifetime_h", _of(runs, "lifetime_h", "rpl"))
    claim = f"Grenoble, no idle listening: {GRENOBLE_SHARE} of the lifetime bound"
    yield _target(claim, share - GRENOBLE_SHARE, f"{evidence}; times rpl's lifetime {ratio}")
    gain = paired(runs, "delivery", OURS, "rpl", "router")
    yield _target(
        "Grenoble, no idle listening: no lower delivery than rpl", gain.mean, f"{figure(*gain)} points more"
    )


def federation(runs: Any) -> Iterator[Verdict]:
    cost = mean_interval(100 * (1 - _of(runs, "lifetime_h", OURS) / _of(runs, "lifetime_h", LOCAL)))
    claim = f"Federation costs at most {MOST_FEDERATION_COST:g}% of a static network's lifetime"
    yield _target(claim, MOST_FEDERATION_COST - cost.mean, f"{figure(*cost)}%")


def _drained_share(frame: Any) -> float:
    runs = frame[(frame["router"] == LOCAL) & frame["case"].isin(CONTROLS)]
    return runs["lost"][runs["lifetime_h"].notna()].sum() / max(runs["lost"].sum(), 1)


def recovery(frame: Any) -> Iterator[Verdict]:
    def excess(router: str, changes: list[str]) -> Interval:
        lost = {case: _of(runs, "lost", router) for case, runs in frame.groupby("case")}
        return mean_interval(sum(lost[change] - lost[CONTROLS[change]] for change in changes))

    for name, changes in ({change: [change] for change in CONTROLS} | {"all four": [*CONTROLS]}).items():
        ours, local = excess(OURS, changes), excess(LOCAL, changes)
        evidence = f"{figure(*ours)} packets against {figure(*local)}"
        if math.isnan(local.margin):
            surplus = math.nan
        elif not local.above(0):
            surplus, evidence = -1, f"{evidence}: no loss beyond chance to halve"
        else:
            surplus = local.mean / 2 - ours.mean
        if len(changes) > 1:
            evidence += f". Runs in which a battery ran out hold {_drained_share(frame):.0%} of its loss"
        yield _target(f"Federation halves local learning's excess loss: {name}", surplus, evidence)


def robustness(frame: Any) -> Iterator[Verdict]:
    baselines = [router for router in frame["router"].unique() if router != OURS]
    if not 0 < len(baselines) < frame["router"].nunique():
        return
    for case, runs in frame.groupby("case", sort=False):
        ahead = {
            metric: [router for router in baselines if paired(runs, metric, router, OURS, "router").above(0)]
            for metric in ("lifetime_h", "delivery")
        }
        both = set(ahead["lifetime_h"]) & set(ahead["delivery"])
        longer, surer = (", ".join(routers) or "none" for routers in ahead.values())
        yield _target(
            f"No baseline is better in both lifetime and delivery: {case}",
            -len(both) if runs["seed"].nunique() > 1 else math.nan,
            f"Of {len(baselines)}, these live longer: {longer}. These deliver a larger share: {surer}.",
        )
    pooled = frame.groupby(["router", "seed"], as_index=False)["delivered"].mean()
    best = max(baselines, key=lambda router: _of(pooled, "delivered", router).mean())
    ours, theirs = _of(pooled, "delivered", OURS), _of(pooled, "delivered", best)
    lead = mean_interval(100 * (ours - theirs) / theirs.mean())
    leaders = (
        f"{case}: {runs.groupby('router')['delivered'].mean().idxmax()}"
        for case, runs in frame.groupby("case", sort=False)
    )
    yield _target(
        "The most packets delivered before the first death, on average",
        lead.mean,
        f"{figure(*lead)}% relative to {best}. The most by network: {'; '.join(leaders)}.",
    )
