"""A data frame as text and CSV. A column ``X ±`` holds the half-width of the interval around ``X``."""

import re
from typing import Any

import pandas as pd
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype

from ..intervals import MISSING, figure

MARGIN = " ±"


def holds_figures(column: Any) -> bool:
    return is_numeric_dtype(column) and not is_bool_dtype(column)


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Rounded for reading, with each interval in its mean's cell."""
    margins = {f"{name}{MARGIN}" for name in frame.columns}
    shown = (name for name in frame.columns if name not in margins)
    return pd.DataFrame({name: _cells(frame[name], frame.get(f"{name}{MARGIN}")) for name in shown})


def _cells(values: Any, margins: Any) -> list[str]:
    if not holds_figures(values):
        return [MISSING if pd.isna(value) else str(value) for value in values]
    if margins is None:
        whole = is_integer_dtype(values) or (values.dropna() % 1 == 0).all()
        return [
            f"{value:,.0f}" if whole and pd.notna(value) else figure(value) if pd.notna(value) else MISSING
            for value in values
        ]
    return [figure(value, margin) for value, margin in zip(values, margins, strict=True)]


def as_csv(frame: pd.DataFrame) -> bytes:
    """At full precision. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell

    texts = {name: frame[name].map(inert) for name in frame.columns if not holds_figures(frame[name])}
    safe = frame.assign(**texts).rename(columns=inert)
    # Without the byte-order mark Excel misreads ± and µ.
    return safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")
