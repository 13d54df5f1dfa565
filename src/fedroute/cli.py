"""The `fedroute` command."""

import atexit
import gc
import importlib
import keyword
import sys
from typing import Annotated

import typer

from . import commands
from .model.errors import FedrouteError

GROUPS = {
    "Start here": "demo doctor",
    "Networks and routers": "compare inspect train tune study forecast rerun validate",
    "The accelerator": "verify signoff build bench explore import",
    "Boards and products": "flash selftest export firmware",
}
"""Each command is the function ``command`` in its module of `commands`."""


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("fedroute", version("fedroute"))
        raise typer.Exit


def make_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def _(
        version: Annotated[
            bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
        ] = False,
    ) -> None:
        """Simulate, verify, build and benchmark an accelerator for federated deep-Q routing."""

    for group, names in GROUPS.items():
        for name in names.split():
            module = importlib.import_module(f"{commands.__name__}.{name}{'_' * keyword.iskeyword(name)}")
            app.command(name, rich_help_panel=group)(module.command)
    return app


def main() -> None:
    # Importing and compiling make millions of lasting objects, which the collector would visit over and over.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        make_app()(prog_name="fedroute")
    except FedrouteError as error:
        sys.exit(f"fedroute: {error}")
    except OSError as error:
        sys.exit(
            f"fedroute: {error.filename}: {error.strerror}." if error.filename else f"fedroute: {error}."
        )
