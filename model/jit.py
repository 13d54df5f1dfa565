"""numba compilation with a cache that cannot go stale.

numba notices edits only in a function's own file, so the cache folder is keyed by ``sources``:
the files of all its callees and constants.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numba
from filelock import FileLock
from numba.core import config
from numba.extending import register_jitable

from .storage import cache_folder

F = TypeVar("F", bound=Callable[..., Any])


@contextmanager
def _caching_in(folder: Path) -> Iterator[None]:
    settings: Any = config
    previous, settings.CACHE_DIR = settings.CACHE_DIR, str(folder)
    try:
        yield
    finally:
        settings.CACHE_DIR = previous


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """numba does not lock its index, so two processes could file different signatures under one name."""
    with FileLock(folder / "lock", is_singleton=True):
        yield


def is_cached(sources: Iterable[Path]) -> bool:
    """Whether anything was ever compiled from this version of ``sources``."""
    return any(cache_folder("numba", sources).rglob("*.nbi"))


def cached_jit(sources: Iterable[Path], **options: Any) -> Callable[[F], F]:
    """A ``numba.njit`` decorator."""
    folder = cache_folder("numba", sources)

    def decorate(function: F) -> F:
        with _caching_in(folder):
            dispatcher: Any = numba.njit(cache=True, **options)(function)
        dispatcher.compile = _locked(folder)(dispatcher.compile)
        return dispatcher

    return decorate


def cached_callback(
    sources: Iterable[Path], signature: Any, function: Callable[..., Any], **options: Any
) -> Any:
    """``function`` as a ``numba.cfunc``, whose ``address`` is valid while the result lives."""
    folder = cache_folder("numba", sources)
    with _locked(folder), _caching_in(folder):
        return numba.cfunc(signature, cache=True, **options)(function)


def inlined(function: F) -> F:
    """Make ``function`` callable from compiled code, which absorbs it. It stays plain Python elsewhere."""
    return register_jitable(forceinline=True, error_model="numpy")(function)
