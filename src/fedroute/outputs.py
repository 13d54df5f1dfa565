"""Where commands write: checked before the work, and written whole after it."""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from .model.errors import FedrouteError
from .model.storage import cache_folder, replacing


def check_folder(folder: Path | None) -> None:
    """Raise unless ``folder`` could be written, without making it."""
    if folder is None:
        return
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise FedrouteError(f"{nearest} is a file, and the results need a folder: name another.")
    if not os.access(nearest, os.W_OK):
        raise FedrouteError(f"{nearest} is read-only: name another place for the results.")


def check_file(file: Path, *inputs: Path | None) -> None:
    """Raise unless ``file`` could be written without replacing one of ``inputs``."""
    if file.is_dir():
        raise FedrouteError(f"{file} is a folder: give --out a file's name.")
    if file.exists() and any(each and each.exists() and file.samefile(each) for each in inputs):
        raise FedrouteError(f"{file} is a file being read: give --out another name.")
    check_folder(file.parent)


def write_together(folder: Path, files: Mapping[str, bytes | Path]) -> None:
    """Replace ``files`` only once all are on the disk. Two commands that write one folder take turns.

    A path stands for the contents of that file.
    """
    from filelock import FileLock

    lock = cache_folder("outputs", settings=str(folder.resolve())) / "lock"
    with FileLock(lock), ExitStack() as pending:
        for name, content in files.items():
            scratch = pending.enter_context(replacing(folder / name))
            if isinstance(content, Path):
                shutil.copyfile(content, scratch)
            else:
                scratch.write_bytes(content)
