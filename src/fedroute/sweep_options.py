"""The options of commands that run many simulations."""

from pathlib import Path
from typing import Annotated

import typer

WorkersOption = Annotated[
    int | None,
    typer.Option("--workers", min=1, help="Local processes. By default one a core, if the work is long."),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at tcp://HOST:PORT instead."
    ),
]
TracesOption = Annotated[
    Path | None,
    typer.Option("--traces", metavar="DIR", envvar="FEDROUTE_TRACES", help="The folder of published traces."),
]


def complete_routers(incomplete: str) -> list[str]:
    """For the shell: the built-in routers that could end a list."""
    from .sim.registry import built_in

    before, comma, _ = incomplete.rpartition(",")
    return [before + comma + name for name in sorted(built_in())]
