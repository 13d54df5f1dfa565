"""Finds a placement that meets timing, and describes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fedroute.model.errors import FedrouteError

from .board import Board
from .placement import Placement, place
from .synthesis import Netlist
from .tools import Tools

ATTEMPTS = 4
"""Seeds tried, unless more are asked for, before timing counts as not met."""
HOPELESS = 0.85
"""A first placement below this share of the clock is further off than seeds differ."""


@dataclass(frozen=True)
class Attempt:
    placement: Placement
    icetime_mhz: float | None

    @property
    def worst_mhz(self) -> float:
        return min(self.placement.fmax_mhz, self.icetime_mhz or self.placement.fmax_mhz)

    @property
    def shortfall(self) -> str | None:
        """How timing fails, or None if it is met."""
        board = self.placement.board
        for what, reached, needed in (
            ("the clock", self.worst_mhz, board.clock_mhz),
            ("SCK", self.placement.sck_fmax_mhz, board.max_sck_mhz),
        ):
            if reached < needed:
                return f"{what} reaches {reached:.2f} MHz of the {needed:g} needed"
        return None

    def figures(self) -> dict[str, float]:
        figures = {"fmax_mhz": self.placement.fmax_mhz, "sck_fmax_mhz": self.placement.sck_fmax_mhz}
        if self.icetime_mhz is not None:
            figures["icetime_mhz"] = self.icetime_mhz
        return {name: round(mhz, 2) for name, mhz in figures.items()}


def close_timing(
    board: Board, netlist: Netlist, seeds: int = 1, icetime: bool = False, tools: Tools = Tools.BUNDLED
) -> list[Attempt]:
    """Place with seeds from 1: ``seeds`` of them, and more if none meets timing. Raises if none does."""
    attempts: list[Attempt] = []
    for seed in range(1, max(seeds, ATTEMPTS) + 1):
        placement = place(board, netlist, seed, tools)
        attempts.append(Attempt(placement, placement.icetime_mhz() if icetime else None))
        leader = best(attempts)
        if seed >= seeds and not leader.shortfall:
            return attempts
        if seed >= seeds and leader.worst_mhz < HOPELESS * board.clock_mhz:
            break
    leader = best(attempts)
    raise FedrouteError(
        f"Timing is not met on {board.name}: {leader.shortfall}; ask for a slower --clock, or more --seeds "
        f"than {len(attempts)} (the critical path is in {leader.placement.log})."
    )


def best(attempts: Sequence[Attempt]) -> Attempt:
    return max(attempts, key=lambda attempt: (not attempt.shortfall, attempt.worst_mhz))


def describe(attempts: Sequence[Attempt], tools: Tools) -> dict[str, Any]:
    """The best attempt's resources and timing, and every seed's timing."""
    chosen = best(attempts)
    placement, board = chosen.placement, chosen.placement.board
    return {
        "board": board.name,
        "device": board.device,
        "config": board.preset,
        **placement.resources(),
        "clock_mhz": round(board.clock_mhz, 4),
        **chosen.figures(),
        "wake_us": round(board.wake_us, 2),
        "seed": placement.seed,
        "available": placement.resources("available"),
        "seeds": [{"seed": attempt.placement.seed, **attempt.figures()} for attempt in attempts],
        "tools": {tool: tools.version(tool) for tool in ("yosys", board.family.placer)},
    }
