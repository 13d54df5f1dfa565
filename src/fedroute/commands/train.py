"""`fedroute train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..network_options import ChannelOption, NetworkArgument, SetOption, SinkOption, scenario_from
from ..outputs import check_file, check_folder
from ..terminal import JsonFlag, note, print_json, print_table, progress

if TYPE_CHECKING:
    from ..training import Training

COLUMNS = {
    "method": ("Method", "{}"),
    "pass": ("Pass", "{}"),
    "fitting_s": ("Fitting (CPU s)", "{:.1f}"),
    "loss": ("Held-out loss", "{:.4f}"),
    "lifetime_s": ("Lifetime (s)", "{:,.0f}"),
    "pdr": ("Delivery", "{:.3%}"),
    "saved": ("Saved", "{}"),
}


def command(
    network: NetworkArgument,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The safetensors file to write.")],
    router: Annotated[str, typer.Option(help="Whose features and reward: a name or FILE.py.")] = "fdrl",
    shape: Annotated[
        str | None, typer.Option(help="Layer widths. By default one hidden layer of 16.")
    ] = None,
    method: Annotated[
        str, typer.Option(metavar="LIST", help="backprop, rprop or genetic. Of several, the best is saved.")
    ] = "backprop",
    passes: Annotated[int, typer.Option(min=1, max=100, help="Rounds of simulating and then fitting.")] = 4,
    epochs: Annotated[int, typer.Option(min=1, max=10_000, help="Of fitting, in each pass.")] = 20,
    vary: Annotated[
        bool, typer.Option("--vary", help="Also train with fading, bursts, failures and movement.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, max=1 << 20)] = 0,
    sink: SinkOption = None,
    channel: ChannelOption = None,
    assignments: SetOption = None,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the learning curves.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Learn a quantised routing model in the simulator.

    Example: fedroute train field-100 --out mine.safetensors

    Example: fedroute train field-50 --method backprop,rprop,genetic --out best.safetensors --report curves
    """
    import torch

    from ..model.architecture import Architecture
    from ..training import Schedule, check_method, train, trainable

    methods = list(dict.fromkeys(name.strip().lower() for name in method.split(",")))
    for name in methods:
        check_method(name)
    scenario, learner = scenario_from(network, sink, channel, assignments), trainable(router)
    check_file(out, Path(network), scenario.deployment.file, learner.file)
    check_folder(report)
    architecture = Architecture.parse(shape) if shape else None
    torch.set_num_threads(1)  # on matrices this small, more only wait for each other
    with progress("Training", len(methods) * passes * epochs) as advance:
        trainings = [
            train(scenario, learner, architecture, Schedule(name, passes, epochs, seed, vary), advance)
            for name in methods
        ]
    best = max((training.best for training in trainings), key=lambda each: each.score)
    best.model.save(out)
    rows = [
        dict(zip(COLUMNS, (training.schedule.method, number, *_figures(each), each is best), strict=True))
        for training in trainings
        for number, each in enumerate(training.passes, 1)
    ]
    if as_json:
        print_json(rows)
    else:
        print_table(
            "Time is measured; routing is simulated, on networks held out of the training",
            [heading for heading, _ in COLUMNS.values()],
            [_cells(row) for row in rows],
        )
    note(f"Wrote {out}")
    if report:
        note(f"Wrote {_write_report(report, scenario.name, trainings, rows)}")


def _figures(each: Any) -> tuple[float, ...]:
    return each.fitting_s, each.losses[-1], each.lifetime_s, each.pdr


def _cells(row: dict[str, Any]) -> list[str]:
    shown = row | {"saved": "yes" * row["saved"]}
    return [form.format(shown[key]) for key, (_, form) in COLUMNS.items()]


def _write_report(
    folder: Path, network: str, trainings: "list[Training]", rows: list[dict[str, Any]]
) -> Path:
    import pandas as pd

    from ..report import Report

    page = Report(f"Training on {network}", "Time is measured. Routing is simulated, on held-out networks.")
    caption = "Each pass adds newly recorded hops, so the loss steps between passes."
    with page.plot("learning-curves", caption, panels=2) as (by_epoch, by_time):
        for training in trainings:
            name, passes = training.schedule.method, training.passes
            losses = [loss for each in passes for loss in each.losses]
            (line,) = by_epoch.plot(range(1, len(losses) + 1), losses, label=name)
            hours = [each.lifetime_s / 3600 for each in passes]
            by_time.plot([each.fitting_s for each in passes], hours, "o-", color=line.get_color(), label=name)
        by_epoch.set(xlabel="Epoch", ylabel="Held-out loss", yscale="log")
        by_time.set(xlabel="Fitting (CPU s)", ylabel="Lifetime (h)")
    table = pd.DataFrame(rows).rename(columns={key: heading for key, (heading, _) in COLUMNS.items()})
    page.table("quality-against-time", table)
    return page.write(folder)
