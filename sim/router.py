"""How a router is declared: its hooks, its memory and its parameters."""

import difflib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fedroute.model.errors import FedrouteError
from fedroute.model.records import U8, record_dtype

from .frame import Frame
from .node import Node

if TYPE_CHECKING:
    from fedroute.model.weights import Model

    from .network import Network
    from .scenario import Scenario


class Parameter(NamedTuple):
    default: float
    tune: tuple[float, float] | None = None
    """The range that the tuner searches; None leaves the parameter alone."""
    log: bool = False
    limits: tuple[float, float] = (0, math.inf)
    """What a user may set. A logarithmic parameter must also be above 0."""


def parameter(
    default: float,
    tune: tuple[float, float] | None = None,
    log: bool = False,
    limits: tuple[float, float] = (0, math.inf),
) -> Any:
    """The value of a field in a router's ``params`` class. A plain default declares one that is not tuned."""
    return Parameter(default, tune, log, limits)


class Nothing:
    unused: U8


class Setup(NamedTuple):
    """What a router's ``prepare`` may write into the nodes before they are deployed."""

    nodes: Any
    """A record array of `Node`. With flows between clusters it has a row for each node and destination."""
    scenario: "Scenario"
    network: "Network"
    model: "Model | None"
    seed: int


@dataclass(frozen=True, eq=False)
class Router:
    """Hooks are plain functions that numba can compile. The functions that they call are ``@inlined``.

    ``state``, ``neighbour``, ``row`` and ``params`` are classes with `fedroute.model.records`' types.
    """

    name: str
    route: Callable[[Node, Frame], int]
    """The next hop's address, `HOLD`, `DROP` or `PAUSE`. Bytes put into the packet travel this one hop."""
    start: Callable[[Node], None] | None = None
    timer: Callable[[Node, int], None] | None = None
    receive: Callable[[Node, Frame], None] | None = None
    """A control frame or a data frame has arrived for the first time."""
    acknowledge: Callable[[Node, Frame, Frame], None] | None = None
    """Fill the ACK of a frame. A data packet is already in the queue."""
    sent: Callable[[Node, Frame, Frame], None] | None = None
    """A frame's last attempt is over. The ACK is empty unless ``frame.acked``."""

    label: str = ""
    """For tables and legends; by default the name."""
    state: type = Nothing
    neighbour: type = Nothing
    most_neighbours: int = 32
    row: type = Nothing
    rows: Callable[["Network"], int] | None = None
    """The length of each node's `table`, for memory that grows with the network."""
    params: type | None = None
    values: Mapping[str, float] = field(default_factory=dict)
    """Replace the defaults of ``params``."""
    contexts: int = 0
    """Engine contexts for each node, sinks too. Each starts with the model."""
    model: Callable[[int], "Model"] | None = None
    """The model for a seed if the user names none; by default the shipped one."""
    prepare: Callable[[Setup], None] | None = None
    """Plain Python, run once before the start."""
    checked: bool = False
    """Whether array indices are checked, as they always are in a user's file."""
    given: Mapping[str, float] = field(default_factory=dict)
    """The values that `with_values` set. They prevail over a scenario's."""
    file: Path | None = None
    """The user's file that offered it."""

    @property
    def parameters(self) -> dict[str, Parameter]:
        """With this router's ``values`` as the defaults, each a bool, an int or a float as declared."""
        if self.params is None:
            return {}
        found, dtype = {}, record_dtype(self.params)
        for name in dtype.names or ():
            if not hasattr(self.params, name):
                raise FedrouteError(f"The parameter {name} of {self.name} has no default: give it one.")
            declared = getattr(self.params, name)
            declared = declared if isinstance(declared, Parameter) else Parameter(declared)
            value = dtype[name].type(self.values.get(name, declared.default)).item()
            found[name] = declared._replace(default=value)
        return found

    def with_values(self, values: Mapping[str, Any]) -> "Router":
        known = self.parameters
        for name, value in values.items():
            if self.params is None or name not in known:
                close = difflib.get_close_matches(name, known, 1)
                hint = f"did you mean '{close[0]}'?" if close else f"it has {', '.join(known) or 'none'}."
                raise FedrouteError(f"The router {self.name} has no parameter '{name}'; {hint}")
            if demand := _demand(known[name], record_dtype(self.params)[name], value):
                raise FedrouteError(f"{self.name}'s {name} must be {demand}, not {value!r}.")
        return replace(self, values={**self.values, **values}, given={**self.given, **values})

    @cached_property
    def node_dtype(self) -> np.dtype:
        common = record_dtype(Node)
        own = [
            ("params", record_dtype(self.params or Nothing)),
            ("state", record_dtype(self.state)),
            ("addresses", np.int32, (self.most_neighbours,)),
            ("neighbours", record_dtype(self.neighbour), (self.most_neighbours,)),
            ("_table", record_dtype(self.row)),
        ]
        return np.dtype([*((name, common[name]) for name in common.names or ()), *own], align=True)


def _demand(declared: Parameter, dtype: np.dtype, value: Any) -> str | None:
    """What the value should be, or None if it is."""
    if not isinstance(value, int | float | np.number | np.bool_) or not abs(value) < 1e300:
        return "true or false" if dtype.kind == "b" else "a finite number"
    if dtype.kind == "b":
        return None if value in (0, 1) else "true or false"
    low, high = declared.limits
    if dtype.kind in "iu":
        low, high = max(low, np.iinfo(dtype).min), min(high, np.iinfo(dtype).max)
        if float(value) % 1:
            return "a whole number"
    if not low <= value <= high:
        return f"at least {low:g}" if value < low else f"at most {high:g}"
    return "above 0" if declared.log and value <= 0 else None
