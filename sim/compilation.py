"""Compiling the event loop and routers' hooks, once for each version of their sources."""

import ast
import logging
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba import from_dtype, types
from numba.core import config
from numba.core.errors import NumbaError

from fedroute.model.errors import FedrouteError
from fedroute.model.jit import cached_callback, is_cached
from fedroute.model.records import record_dtype

from .frame import FRAME
from .loop import events
from .loop.state import World
from .router import Router

HOOKS = "start", "timer", "route", "receive", "acknowledge", "sent"
PLAIN_PYTHON = {f"{__package__}.{name}" for name in ("router", "scenario", "network", "settings")}
"""Modules from which compiled code takes nothing."""


@cache
def _imports(name: str) -> set[str]:
    """What a module imports at its top level, with each name that could be a submodule."""
    module, found = sys.modules[name], set()
    for statement in ast.parse(_file(name).read_bytes()).body:
        if isinstance(statement, ast.Import):
            found |= {alias.name for alias in statement.names}
        elif isinstance(statement, ast.ImportFrom):
            parent = resolve_name("." * statement.level + (statement.module or ""), module.__package__)
            found |= {parent, *(f"{parent}.{alias.name}" for alias in statement.names)}
    return found


def _file(name: str) -> Path:
    return Path(getattr(sys.modules.get(name), "__file__", None) or "")


def sources(modules: Iterable[str]) -> list[Path]:
    """The files of these modules and of all that they import, in turn, from fedroute or from beside them."""
    return _sources(tuple(modules))


@cache
def _sources(modules: tuple[str, ...]) -> list[Path]:
    found = [name for name in dict.fromkeys(modules) if _file(name).is_file()]
    folders = {_file(name).parent for name in found}
    for name in found:
        found += [
            other
            for other in sorted(_imports(name) - PLAIN_PYTHON - set(found))
            if other in sys.modules
            and _file(other).suffix == ".py"
            and (other.startswith("fedroute.") or _file(other).parent in folders)
        ]
    return [_file(name) for name in sorted(found)]


@cache
def event_loop() -> Any:
    signature = types.void(from_dtype(record_dtype(World)), types.float64, types.int64)
    return cached_callback(sources([events.__name__]), signature, events.run, error_model="numpy", _nrt=False)


@contextmanager
def loop_compiling() -> Iterator[None]:
    """At the first use, has another process compile the event loop while the block compiles a router."""
    if event_loop.cache_info().currsize or is_cached(sources([events.__name__])):
        yield
        return
    logging.getLogger("fedroute").warning("Compiling the simulator. This takes up to a minute, once.")
    # Should it fail, `event_loop` compiles here and says why.
    command = [sys.executable, "-P", "-c", f"from {__name__} import event_loop; event_loop()"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as helper:
        try:
            yield
        except BaseException:
            helper.kill()
            raise


def compile_hooks(router: Router) -> dict[str, Any]:
    """Each hook that the router has, as a C function."""
    dtype, compiled = router.node_dtype, {}
    for name in HOOKS:
        if function := getattr(router, name):
            with blaming(f"The {name} hook of {router.name}"):
                compiled[name] = _hook(name, function, dtype, router.checked)
    return compiled


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    try:
        yield
    except (NumbaError, KeyError, TypeError) as error:
        raise FedrouteError(f"{culprit} does not compile: {_gist(error)}") from error


@cache
def _hook(name: str, function: Callable[..., Any], dtype: np.dtype, checked: bool) -> Any:
    node, frame = from_dtype(dtype), from_dtype(FRAME)
    signature = {
        "start": types.void(node),
        "timer": types.void(node, types.int64),
        "route": types.int64(node, frame),
        "receive": types.void(node, frame),
        "acknowledge": types.void(node, frame, frame),
        "sent": types.void(node, frame, frame),
    }[name]
    return compile_function(function, signature, checked)


def compile_function(function: Callable[..., Any], signature: Any, checked: bool) -> Any:
    """``checked`` has array indices checked, unless the function is wholly fedroute's own.

    Only those are cached: numba freezes a function's globals, and a user's may differ from run to run.
    """
    modules, settings = _modules(function), cast(Any, config)
    if all(module.startswith("fedroute.") for module in modules):
        return cached_callback(sources(modules), signature, function, error_model="numpy")
    # Unlike the option of that name, this setting reaches the functions that it calls.
    usual, settings.BOUNDSCHECK = settings.BOUNDSCHECK, int(checked)
    try:
        return numba.cfunc(signature, error_model="numpy")(function)
    finally:
        settings.BOUNDSCHECK = usual


def _modules(function: Any) -> list[str]:
    """The modules of a function and of those that it closes over."""
    enclosed = (cell.cell_contents for cell in function.__closure__ or ())
    return [
        function.__module__,
        *(name for each in enclosed if hasattr(each, "__code__") for name in _modules(each)),
    ]


def _gist(error: Exception) -> str:
    """numba's complaint without its pipeline's trace."""
    if isinstance(error, KeyError):
        return f"there is no field {error}."
    # A fault inside a called function comes last, after the signatures that numba tried.
    innermost = str(error).rpartition("raised a specific error:")[2]
    lines = [line.strip() for line in innermost.splitlines() if line.strip()]
    lines = [line for line in lines if "Failed in" not in line and not line.startswith("During:")]
    places = (line for line in lines if line.startswith("File ") and "dqn/parts.py" not in line)
    place = next(places, "").rstrip(":")
    hint = " (mark the functions that hooks call with @inlined)" * ("<class 'function'>" in lines[0])
    return f"{lines[0]:.300}{hint}. {place}".strip()
