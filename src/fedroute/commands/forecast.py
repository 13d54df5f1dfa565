"""`fedroute forecast`."""

import math
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from ..metrics import METRICS, measure
from ..network_options import ChannelOption, NetworkArgument, SetOption, SinkOption, scenario_from
from ..sweep_options import WorkersOption
from ..terminal import JsonFlag, print_json, print_table, progress

if TYPE_CHECKING:
    from ..trial import Trial

ROUTING = "lifetime_h", "delivery"
HEADINGS = {
    "link_error": "Link error",
    "traffic_error": "Traffic error (packets)",
    **{key: METRICS[key].heading for key in ROUTING},
}


def command(
    network: NetworkArgument,
    seeds: Annotated[int, typer.Option(min=1, max=10_000)] = 10,
    sink: SinkOption = None,
    channel: ChannelOption = None,
    assignments: SetOption = None,
    workers: WorkersOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare fdrl's forecasters: their errors on links and traffic, and their effect on routing.

    Example: fedroute forecast field-50 --set radio.fading_db=4 --seeds 3
    """
    import numpy as np

    from ..intervals import figure, mean_interval
    from ..sim.forecast import Forecaster
    from ..sim.routers.fdrl import FDRL
    from ..sweep import Workers, sweep
    from ..trial import Trial, check_router_tables

    scenario = scenario_from(network, sink, channel, assignments)
    check_router_tables(scenario)
    firsts = [Trial.of(scenario, FDRL.with_values({"forecaster": kind.value})) for kind in Forecaster]
    jobs = [_Run(first.on_seed(seed)) for seed in range(seeds) for first in firsts]
    with Workers(workers) as pool, progress("Simulating", len(jobs)) as advance:
        done = sweep(jobs, pool, advance=advance)
    runs = {
        kind: [
            {"forecaster": kind.name, "seed": seed, **row}
            for seed, row in enumerate(done[index :: len(firsts)])
        ]
        for index, kind in enumerate(Forecaster)
    }
    if as_json:
        print_json([row for rows in runs.values() for row in rows])
        return
    print_table(
        f"{scenario.name}: simulated, with 95% intervals. Errors are RMS, an attempt or a period ahead",
        ["Forecaster", *HEADINGS.values()],
        (
            [
                kind.name,
                *(figure(*mean_interval(np.array([row[key] for row in rows], float))) for key in HEADINGS),
            ]
            for kind, rows in runs.items()
        ),
    )


class _Run(NamedTuple):
    trial: "Trial"

    @property
    def key(self) -> str:
        return self.trial.key

    def run(self) -> dict[str, Any]:
        from ..sim.dqn.learner import BUSY_PACKETS
        from ..sim.forecast import ONE

        result = self.trial.simulate()

        def error(name: str) -> float:
            errors = result.routers["state"][name]
            return float(errors["squares"].sum() / max(errors["count"].sum(), 1)) ** 0.5 / ONE

        measured = measure(result.summary)
        return {
            "link_error": error("link_errors"),
            "traffic_error": BUSY_PACKETS * error("traffic_errors"),
            **{key: None if math.isnan(measured[key]) else measured[key] for key in ROUTING},
        }
