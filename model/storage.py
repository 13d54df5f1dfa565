"""Settings files, files written whole or not at all, and cache folders keyed by what they were built from."""

import hashlib
import os
import tomllib
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from .errors import FedrouteError

MOST_TOML_BYTES = 16 << 20


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside ``path`` that replaces it only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_texts(folder: Path, texts: Mapping[str, str]) -> list[Path]:
    """Write each under its name, whole or not at all, and return the paths."""
    for name, text in texts.items():
        with replacing(folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8")
    return [folder / name for name in texts]


def made_once(path: Path, make: Callable[[Path], object]) -> Path:
    """``path``, in a `cache_folder`. If it is not there, one process has ``make`` write a scratch file."""
    with FileLock(path.with_name("lock")):
        if not path.exists():
            with replacing(path) as scratch:
                make(scratch)
    return path


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MOST_TOML_BYTES:
        raise FedrouteError(f"{path} is larger than 16 MB, the limit for a TOML file.")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise FedrouteError(f"{path} is not valid TOML in UTF-8: {error}.") from None


def source_files(folder: Path) -> list[Path]:
    """Every file under ``folder`` but Python's bytecode."""
    return sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)


def cache_folder(kind: str, sources: Iterable[Path] = (), settings: str = "") -> Path:
    """A folder whose name changes with the contents of ``sources`` and with ``settings``."""
    digest = hashlib.sha256(settings.encode())
    for source in sources:
        digest.update(hashlib.sha256(source.read_bytes()).digest())
    root = Path(os.environ.get("FEDROUTE_CACHE") or user_cache_path("fedroute"))
    folder = root.absolute() / kind / digest.hexdigest()[:20]
    folder.mkdir(parents=True, exist_ok=True)
    return folder
