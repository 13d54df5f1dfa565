"""The regression's cases. Each drives only the pins, so it serves the RTL and any netlist alike."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING

from fedroute.model.errors import FedrouteError

if TYPE_CHECKING:
    from ..bench import Bench
    from ..design import Design

_MODULES = ("protocol", "counting", "deciding", "learning", "federation", "links", "misuse", "network")
_CASES: dict[str, "Case"] = {}


@dataclass(frozen=True)
class Case:
    run: Callable[["Bench"], None]
    learns: bool
    resets: bool

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def summary(self) -> str:
        return (self.run.__doc__ or "").partition("\n")[0]

    def suits(self, design: "Design") -> bool:
        return self.learns <= design.config.learning and self.resets <= design.resettable


def case(learns: bool = False, resets: bool = False) -> Callable[[Callable[["Bench"], None]], Case]:
    """Register a case, saying whether it needs a design that learns, and one with a reset pin."""
    return lambda run: _CASES.setdefault(run.__name__, Case(run, learns, resets))


def all_cases() -> list[Case]:
    modules = [importlib.import_module(f"{__name__}.{name}").__name__ for name in _MODULES]
    return sorted(_CASES.values(), key=lambda each: modules.index(each.run.__module__))


def names_for(design: "Design", among: Iterable[str] | None = None) -> tuple[str, ...]:
    """The cases that ``design`` can run."""
    cases = all_cases() if among is None else map(find_case, among)
    return tuple(each.name for each in cases if each.suits(design))


def pin_cases(design: "Design") -> tuple[str, ...]:
    """All but those that need the network simulator."""
    return names_for(
        design, (each.name for each in all_cases() if not each.run.__module__.endswith("network"))
    )


def find_case(name: str) -> Case:
    all_cases()
    if name not in _CASES:
        guess = "".join(f"did you mean {match}? Otherwise " for match in get_close_matches(name, _CASES, 1))
        raise FedrouteError(f"There is no test named {name!r}; {guess}see `fedroute verify --list`.")
    return _CASES[name]
