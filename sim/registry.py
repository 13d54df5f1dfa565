"""Routers by name, or from a user's file."""

import difflib
import hashlib
import importlib
import os
import pkgutil
import re
import sys
import traceback
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, TypeAlias

from fedroute.model.errors import FedrouteError

from . import routers
from .router import Router
from .scenario import parse_overrides

RouterChoice: TypeAlias = str | os.PathLike[str] | Router
"""Text as ``--routers`` takes it, a router's file, or the router itself."""

_FILE_END = re.compile(r"\.py(?=\s*(?:[,:]|$))", re.IGNORECASE)


@cache
def built_in() -> dict[str, Router]:
    modules = (
        importlib.import_module(f"{routers.__name__}.{m.name}")
        for m in pkgutil.iter_modules(routers.__path__)
    )
    return {router.name: router for module in modules for router in getattr(module, "ROUTERS", ())}


def from_file(path: Path) -> list[Router]:
    if not _exists(path):
        raise FedrouteError(f"There is no router file at {path}.")
    # The name changes with the contents, so that an edited file is loaded and compiled afresh.
    name = "router_" + hashlib.sha256(bytes(path.resolve()) + path.read_bytes()).hexdigest()[:16]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__, module.__package__ = str(path.resolve()), ""
        try:
            exec(compile(path.read_bytes(), path.resolve(), "exec"), module.__dict__)
        except Exception as error:
            del sys.modules[name]
            lines = [
                f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == module.__file__
            ]
            place = f"{path}, line {lines[-1]}" if lines else path
            raise FedrouteError(f"{place}: {type(error).__name__}: {error}.") from error
    offered = getattr(sys.modules[name], "ROUTERS", None)
    if (
        not offered
        or not isinstance(offered, list | tuple)
        or not all(isinstance(r, Router) for r in offered)
    ):
        raise FedrouteError(f"{path} offers no router: end it with ROUTERS = [Router(...)].")
    return [replace(router, checked=True, file=path.resolve()) for router in offered]


class _Entry(NamedTuple):
    source: str | Path
    """A built-in router's name, or a file."""
    assignments: list[str]


def split_routers(text: str, folder: Path | None = None) -> list[str]:
    """``a:x=1,y=2,b.py`` as ``a:x=1,y=2`` and ``folder/b.py``."""
    return [
        f"{source}:{','.join(assignments)}" if assignments else str(source)
        for source, assignments in _entries(text, folder or Path())
    ]


def _entries(text: str, folder: Path) -> list[_Entry]:
    entries: list[_Entry] = []
    while text := text.lstrip(", \t\n"):
        if file := _leading_file(text, folder):
            source, rest = folder / file, text[len(file) :]
            piece, _, text = rest.partition(",")
        else:
            piece, _, text = text.partition(",")
            if entries and entries[-1].assignments and "=" in piece and ":" not in piece:
                entries[-1].assignments.append(piece.strip())
                continue
            source = piece.partition(":")[0].strip()
        assignment = piece.partition(":")[2].strip()
        entries.append(_Entry(source, [assignment] if assignment else []))
    return entries


def _leading_file(text: str, folder: Path) -> str | None:
    """A path may hold commas and colons, so the longest start of ``text`` that names a file is taken."""
    paths = [text[: end.end()] for end in _FILE_END.finditer(text)]
    if found := [path for path in paths if _exists(folder / path)]:
        return found[-1]
    meant_as_file = paths and ("," not in paths[0] or os.sep in paths[0].partition(",")[0])
    return paths[0] if meant_as_file else None


def _exists(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113, as Path.is_file raises if the name is too long


def find_routers(choice: RouterChoice) -> list[Router]:
    """Text lists ``NAME`` or ``FILE.py`` between commas, each with ``:KEY=VALUE,...`` if wanted."""
    if isinstance(choice, Router):
        return [choice]
    if not isinstance(choice, str):
        return from_file(Path(choice))
    return [
        router.with_values(parse_overrides(assignments))
        for source, assignments in _entries(choice, Path())
        for router in (from_file(source) if isinstance(source, Path) else [_named(source)])
    ]


def find_router(choice: RouterChoice) -> Router:
    found = find_routers(choice)
    if len(found) != 1:
        raise FedrouteError(f"'{choice}' names {len(found)} routers where one is needed.")
    return found[0]


def _named(name: str) -> Router:
    known = built_in()
    if (key := name.lower().replace("_", "-")) in known:
        return known[key]
    close = difflib.get_close_matches(key, known, 1)
    hint = f"did you mean '{close[0]}'? Choose" if close else "choose"
    raise FedrouteError(
        f"There is no router named '{name}'; {hint} from {', '.join(sorted(known))}, or name a .py file."
    )
