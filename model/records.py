"""NumPy record types derived from annotated classes, so that pyright checks field names in numba code."""

from functools import cache
from typing import Annotated, Any, get_args, get_type_hints

import numpy as np

Bool = Annotated[bool, np.bool_]
I8 = Annotated[int, np.int8]
I16 = Annotated[int, np.int16]
I32 = Annotated[int, np.int32]
I64 = Annotated[int, np.int64]
U8 = Annotated[int, np.uint8]
U16 = Annotated[int, np.uint16]
U32 = Annotated[int, np.uint32]
F32 = Annotated[float, np.float32]
F64 = Annotated[float, np.float64]


@cache
def record_dtype(fields: type) -> np.dtype:
    """The aligned dtype of a class whose fields are ``Annotated[type, dtype]``.

    An array field adds its shape: ``Annotated[np.ndarray, np.int8, (4, 2)]``.
    """
    hints = get_type_hints(fields, include_extras=True)
    return np.dtype([(name, *get_args(hint)[1:]) for name, hint in hints.items()], align=True)


def new_record(dtype: np.dtype) -> Any:
    """One zeroed record, with its fields as attributes."""
    return np.zeros(1, dtype).view(np.recarray)[0]
