"""`fedroute compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..model.errors import FedrouteError
from ..network_options import ChannelOption, NetworkArgument, SetOption, SinkOption, scenario_from
from ..outputs import check_folder
from ..sweep_options import WorkersOption, complete_routers
from ..terminal import JsonFlag, note, print_json, print_table, progress, say

if TYPE_CHECKING:
    from ..comparison import Comparison

SHOWN = "lifetime_h", "bound_share", "aa_days", "delivery", "latency_ms", "power_uw", "overhead_percent"
MOST_SEEDS = 100_000


def command(
    network: NetworkArgument,
    routers: Annotated[
        str,
        typer.Option(
            metavar="LIST",
            help="Between commas: NAME or FILE.py, with :KEY=VALUE,... if wanted.",
            autocompletion=complete_routers,
        ),
    ] = "fdrl,energy-aware,rpl",
    seeds: Annotated[int, typer.Option(min=1, max=MOST_SEEDS, help="Runs of each router.")] = 10,
    first_seed: Annotated[int, typer.Option(min=0)] = 0,
    sink: SinkOption = None,
    channel: ChannelOption = None,
    idle_duty: Annotated[
        float | None, typer.Option(metavar="FRACTION", help="Share of the time spent listening idle; 0.001.")
    ] = None,
    duration: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="End a run then, if no node has died.")
    ] = None,
    assignments: SetOption = None,
    engine: Annotated[str, typer.Option(help="What does the learning routers' arithmetic.")] = "cpu",
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="Instead of the shipped model.")] = None,
    platform: Annotated[
        str,
        typer.Option(
            metavar="LIST",
            help="Charge for the learning routers' arithmetic on cortex-m4, icebreaker or asic.",
        ),
    ] = "",
    workers: WorkersOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a report, with a record of the runs.")
    ] = None,
    tables: Annotated[
        Literal["csv", "parquet"] | None,
        typer.Option(help="With --out, also each run's nodes, packets and links."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Simulate routers side by side, on the same networks, traffic and channel.

    Example: fedroute compare field-100 --routers fdrl,rpl --seeds 3

    Example: fedroute compare field-50 --routers energy-aware:steepness=60,min-hop --set radio.fading_db=4
    """
    from ..comparison import compare, distinct_routers

    if tables and not out:
        raise FedrouteError("--tables needs a folder to write to: add --out DIR.")
    check_folder(out)
    shortcuts = {"energy.idle_duty": idle_duty, "run.duration_s": duration}
    scenario = scenario_from(network, sink, channel, assignments, **shortcuts)
    chosen = distinct_routers(routers)
    platforms = list(dict.fromkeys(platform.lower().replace(",", " ").split()))
    entrants = sum(len(platforms) if platforms and router.contexts else 1 for router in chosen)
    with progress("Simulating", seeds * entrants) as advance:
        each = range(first_seed, first_seed + seeds)
        comparison = compare(scenario, chosen, each, engine, model, platforms, workers, tables, advance)
    if as_json:
        print_json(comparison.rows)
    else:
        show(comparison)
    for sentence in comparison.assumptions:
        (note if as_json else say)(sentence)
    if out:
        with progress("Writing the report"):
            page = comparison.write(out)
        note(f"Wrote {page}")


def show(comparison: "Comparison") -> None:
    """Print the means, and the first router's paired differences from the others."""
    import numpy as np

    from ..intervals import figure, mean_interval
    from ..metrics import LATER_ENDS, METRICS, USUAL, measure

    measured = {name: [measure(row) for row in rows] for name, rows in comparison.by_label.items()}
    values = {
        name: {metric: np.array([run[metric] for run in runs]) for metric in METRICS}
        for name, runs in measured.items()
    }
    first, *others = values
    seeds = len(measured[first])
    wanted = SHOWN + LATER_ENDS * (comparison.scenario.run.until != "first-death")
    shown = [metric for metric in wanted if any(np.isfinite(own[metric]).all() for own in values.values())]
    basis = f"means of {seeds} seeds with 95% intervals" if seeds > 1 else "one seed"
    print_table(
        f"{comparison.scenario.name}: simulated, {basis}",
        ["", *values],
        (
            [METRICS[metric].heading, *(figure(*mean_interval(own[metric])) for own in values.values())]
            for metric in shown
        ),
    )
    if others and seeds > 1:
        paired, rows = [metric for metric in USUAL if metric in shown], []
        for other in others:
            gaps = {metric: mean_interval(values[first][metric] - values[other][metric]) for metric in paired}
            cells = (
                f"{figure(*gap)} ({gap.outcome(METRICS[metric].more_is_better)})"
                for metric, gap in gaps.items()
            )
            rows.append([other, *cells])
        headings = ["", *(METRICS[metric].heading for metric in paired)]
        print_table(f"{first} less each other router, seed by seed", headings, rows)
    if "lifetime_h" not in shown:
        say("Some runs ended before any battery did, so there is no lifetime.")
