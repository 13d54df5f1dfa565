"""Puts a bitstream on a board with openFPGALoader."""

import subprocess
import sys
from pathlib import Path

from fedroute.model.errors import FedrouteError

from .board import Board
from .programs import installed

PROGRAM = "openFPGALoader"
_HEADER_BYTES = 1024


def flash(board: Board, bitstream: Path, persist: bool = False) -> bool:
    """Load ``bitstream``; whether it went to flash memory, which is the only way into an iCE40 board."""
    if not board.programmer:
        raise FedrouteError(
            f'{board.name} names no programmer: add a line such as programmer = ["--cable", "ft2232"].'
        )
    with bitstream.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if board.family.signature(board.device) not in header:
        raise FedrouteError(
            f"{bitstream} is not a bitstream for the {board.device.upper()}: check --board and --device."
        )
    program = installed(PROGRAM, "install it (Debian's package is openfpgaloader)")
    persist |= board.family.name == "ice40"
    # openFPGALoader goes by the name's ending unless it is told the type.
    arguments = [*board.programmer, "--file-type", board.family.suffix.lstrip(".")]
    arguments += ["--write-flash", "--verify"] if persist else []
    command = [program, *arguments, str(bitstream.absolute())]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.__stderr__)
    if done.returncode:
        raise FedrouteError(
            f"{PROGRAM} failed with status {done.returncode} for the reason above: "
            "check the cable, and that you may open the USB device."
        )
    return persist
