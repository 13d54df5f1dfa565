"""Programs on the user's PATH: where they are, and which version."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from fedroute.model.errors import FedrouteError

ANSWERING_S = 20
VERSION_FLAGS = {
    "c++": "--version",
    "iverilog": "-V",
    "nextpnr-ecp5": "--version",
    "nextpnr-ice40": "--version",
    "openFPGALoader": "-V",
    "sta": "-version",
    "verilator": "--version",
    "yosys": "-V",
}
"""IceStorm's programs have none."""
OLDEST = {"yosys": "0.23", "nextpnr-ice40": "0.4", "nextpnr-ecp5": "0.4", "verilator": "5.036"}
"""Debian 12's Yosys and nextpnr, and the oldest Verilator that cocotb 2 supports."""


def status(program: str) -> str:
    """``ok``, ``missing``, ``broken`` or ``too old``."""
    if not shutil.which(program):
        return "missing"
    if banner(program) is None:
        return "broken"
    return "too old" if older_than(program, OLDEST.get(program, "0")) else "ok"


def installed(program: str, remedy: str, oldest: str | None = None) -> str:
    """The path of ``program``. Raises if it is missing, or older than ``oldest`` or else `OLDEST`."""
    if not (path := shutil.which(program)):
        raise FedrouteError(f"{program} is not on PATH; {remedy}.")
    if (oldest := oldest or OLDEST.get(program)) and older_than(program, oldest):
        raise FedrouteError(f"{path} is version {version(program)}, but {oldest} is needed; {remedy}.")
    return str(Path(path).absolute())


def identity(program: str) -> tuple[str | None, int, int]:
    """For cache keys. Two builds can claim one version, and one wrapper script can start either."""
    file = Path(shutil.which(program) or program).stat()
    return banner(program), file.st_size, file.st_mtime_ns


def banner(program: str) -> str | None:
    """The first line that ``program`` gives for its version, or None if asking fails."""
    flag = VERSION_FLAGS.get(program)
    return _ask(shutil.which(program) or program, flag) if flag else ""


def version(program: str) -> str | None:
    found = re.search(r"(?:\b|(?<=v))\d+(\.\d+)+", banner(program) or "")
    return found[0] if found else None


def older_than(program: str, wanted: str) -> bool:
    """A build that names only its commit is taken to be recent."""
    ours, theirs = (list(map(int, text.split("."))) for text in (version(program) or wanted, wanted))
    return ours < theirs


@cache
def _ask(path: str, flag: str) -> str | None:
    try:
        printed = subprocess.check_output(
            [path, flag], stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, timeout=ANSWERING_S
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return printed.decode(errors="replace").strip().partition("\n")[0]
