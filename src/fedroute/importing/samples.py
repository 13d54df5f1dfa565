"""Reading calibration data: features like those that the model will meet."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..model.config import MAX_CANDIDATES
from ..model.errors import FedrouteError
from ..sim.readers.column import Column
from ..sim.readers.table import SEPARATORS, TITLE_LINES, split

FEWEST_ROWS = 64
_LARGEST = 1e12
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
"""But not a spreadsheet's #DIV/0! and its like."""
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d[.,]?([eE][-+]?\d+)?")


def read_samples(path: Path, inputs: int) -> np.ndarray:
    """A row a candidate, or by decision, candidate and input."""
    if path.suffix.lower() in (".pt", ".pth"):
        from .from_torch import load_safely

        tensor = load_safely(path)
        samples = tensor.detach().double().numpy() if hasattr(tensor, "detach") else np.array(None)
    elif path.suffix.lower() in (".npy", ".npz"):
        samples = _read_array(path)
    else:
        samples = _read_text(path, inputs)
    if samples.dtype.kind not in "fiub" or samples.ndim not in (2, 3) or samples.shape[-1] != inputs:
        raise FedrouteError(
            f"{path} holds {samples.dtype} of shape {samples.shape}; the model needs numbers of shape "
            f"(rows, {inputs}) or (decisions, candidates, {inputs})."
        )
    if samples.ndim == 3 and not (2 <= samples.shape[1] <= MAX_CANDIDATES and len(samples) >= 4):
        raise FedrouteError(
            f"{path} has shape {samples.shape}; give 4 or more decisions of 2 to {MAX_CANDIDATES} candidates."
        )
    if samples.size < FEWEST_ROWS * inputs:
        raise FedrouteError(f"{path} has {samples.size // inputs} rows; give at least {FEWEST_ROWS}.")
    if not np.isfinite(samples).all():
        raise FedrouteError(
            f"{path} holds NaN or infinity at {np.argwhere(~np.isfinite(samples))[0]}; remove it."
        )
    return samples.astype(float)


def _read_array(path: Path) -> np.ndarray:
    try:
        loaded = np.load(path, allow_pickle=False)
        (array,) = [loaded] if isinstance(loaded, np.ndarray) else loaded.values()
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise FedrouteError(
            f"{path} is cut short or not one array of numbers; save it with numpy.save."
        ) from None
    return array


def _read_text(path: Path, inputs: int) -> np.ndarray:
    lines = path.read_text("utf-8-sig", "replace").replace("\0", "\ufffd").splitlines()

    def cells(line: str, separator: str) -> list[str]:
        return [cell.strip() for cell in split(line.rstrip(f"{separator} "), separator)]

    def numeric(row: list[str]) -> bool:
        """Mostly numbers: a first row with a bad cell must not pass for a heading."""
        return len(row) == inputs and 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in row) > inputs

    top = lines[:TITLE_LINES]
    separator = max(SEPARATORS, key=lambda each: sum(numeric(cells(line, each)) for line in top))

    def rows() -> Iterator[tuple[int, list[str]]]:
        for number, line in enumerate(lines, 1):
            if any(row := cells(line, separator)) and not _COMMENT.match(line):
                yield number, row

    # pandas heads unnamed columns with their numbers.
    heading = list(map(str, range(inputs)))
    first = next((number for number, row in rows() if numeric(row) and row != heading), None)
    if first is None:
        raise FedrouteError(
            f"{path} has no line of {inputs} numbers; give UTF-8 text with one column for each input."
        )
    with suppress(ValueError):  # Plain numbers, as programs write them, need none of the care below.
        plain = np.loadtxt(lines[first - 1 :], delimiter=separator.strip(" ") or None, comments=None, ndmin=2)
        if plain.shape[1] == inputs and (np.abs(plain) <= _LARGEST).all():
            return plain
    numbers, texts = [], []
    for number, row in rows():
        if number >= first:
            if len(row) != inputs:
                raise FedrouteError(
                    f"{path}, line {number}, has {len(row)} values; the model takes {inputs}."
                )
            numbers.append(number)
            texts += row

    def place(index: int) -> str:
        return f"{path}, line {numbers[index // inputs]}"

    column = Column("a feature", "feature", "", texts, np.arange(len(texts)), place, separator == ";")
    return column.numbers(-_LARGEST, _LARGEST, required=True).reshape(-1, inputs)
