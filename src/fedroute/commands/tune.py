"""`fedroute tune`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..network_options import SetOption, SinkOption, scenario_from
from ..outputs import check_folder
from ..sweep_options import SchedulerOption, WorkersOption, complete_routers
from ..terminal import JsonFlag, note, print_json, print_table, progress

if TYPE_CHECKING:
    from ..tuning import Tuned


def command(
    networks: Annotated[
        list[str],
        typer.Argument(
            metavar="NETWORK...",
            help="Presets, scenarios or deployment files; or robustness, the study's five kinds of network.",
        ),
    ],
    routers: Annotated[
        str, typer.Option(help="Names or Python files, between commas.", autocompletion=complete_routers)
    ],
    trials: Annotated[int, typer.Option(min=2, max=10_000, help="Settings to try for each router.")] = 24,
    seeds: Annotated[int, typer.Option(min=1, max=1_000, help="For each setting, from seed 1000.")] = 2,
    check_seeds: Annotated[
        int, typer.Option(min=1, max=1_000, help="Further seeds, on which the best meets the defaults.")
    ] = 5,
    delivery_weight: Annotated[
        float, typer.Option(min=0, max=1_000, help="A run scores delivered × pdr to this power.")
    ] = 4.0,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Keeps finished runs, to resume.")] = Path(
        "out/tune"
    ),
    sink: SinkOption = None,
    assignments: SetOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find each router's best parameters, with the same budget for all.

    Example: fedroute tune field-50 --routers energy-aware,q-routing

    Example: fedroute tune robustness --routers my_router.py --trials 60
    """
    from ..intervals import figure
    from ..sim.registry import find_routers
    from ..sim.scenario import load_scenario, parse_overrides
    from ..study.catalogue import robustness_scenarios
    from ..sweep import Workers
    from ..trial import check_router_tables
    from ..tuning import Budget, searched, tune

    check_folder(out)
    scenarios = []
    for network in networks:
        if network == "robustness":
            changes = parse_overrides(assignments or ())
            scenarios += [load_scenario(scenario, changes, sink) for scenario in robustness_scenarios()]
        else:
            scenarios.append(scenario_from(network, sink, None, assignments))
    contenders, budget = find_routers(routers), Budget(trials, seeds, check_seeds, delivery_weight)
    for scenario in scenarios:
        check_router_tables(scenario, contenders)
    for contender in contenders:
        searched(contender)  # refuses before any time is spent on the others
    results = []
    with Workers(workers, scheduler) as pool:
        for contender in contenders:
            with progress(f"Tuning {contender.name}", budget.runs * len(scenarios)) as advance:
                results.append(tune(contender, scenarios, budget, pool, out / "runs", advance))

    if as_json:
        print_json([_as_json(tuned) for tuned in results])
        return
    print_table(
        f"The best of {trials} settings, against the defaults on {check_seeds} further seeds (simulated)",
        ["Router with its best setting", "Verdict", "Gain in score (%)"],
        [[tuned.text, tuned.verdict, figure(*tuned.gain)] for tuned in results],
        labels=2,
    )
    note("Give a router with its setting to --routers, as it is written above.")


def _as_json(tuned: "Tuned") -> dict[str, Any]:
    return {
        "router": tuned.router.name,
        "tuned": tuned.text,
        "parameters": tuned.best,
        "verdict": tuned.verdict,
        "gain_percent": tuned.gain.mean,
        "gain_margin": None if math.isnan(tuned.gain.margin) else tuned.gain.margin,
        "scores": tuned.scores,
    }
