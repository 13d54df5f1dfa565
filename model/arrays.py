"""Callers' numbers as the integer arrays that engines take."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from .errors import FedrouteError


def exactly(given: Any, dtype: np.dtype, what: str) -> np.ndarray:
    """Raises, with ``what`` as the subject, if converting would change any number."""
    if type(given) is np.ndarray and given.dtype is dtype:
        return given
    given = np.asarray(given)
    with nullcontext() if given.dtype.kind in "iu" else np.errstate(invalid="ignore"):
        array = given.astype(dtype)
    if np.count_nonzero(array != given):
        limits = np.iinfo(dtype)
        raise FedrouteError(f"{what} must be whole numbers from {limits.min} to {limits.max}.")
    return array
