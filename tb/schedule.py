"""The cycles that the datapath's jobs should take, worked out from the rules in the manual."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from math import ceil

from fedroute.model.config import Config
from fedroute.rtl.datapath.steps import BATCH, Pipeline

_ERROR_WAIT = 6
"""From a score's last step to the step that stores its error."""
_DRAW = 10
"""To pick a transition from the replay memory."""


class _Clock:
    """A pass takes a cycle of set-up and then one a step. A step may have to wait for an earlier result."""

    def __init__(self, config: Config, widths: Sequence[int], start: int = 0) -> None:
        self.now, self.depth = start + 1, Pipeline(config).store
        self.layers = [
            (ceil(inputs / config.tile_inputs), ceil(outputs / config.tile_outputs))
            for inputs, outputs in pairwise(widths)
        ]

    def run(self, steps: int, earliest: Sequence[int]) -> list[int]:
        """One pass, with a start for each candidate; when each one's result is stored."""
        self.now += 1
        stored = []
        for start in earliest:
            self.now = max(self.now, start) + steps
            stored.append(self.now + self.depth)
        return stored

    def forward(self, candidates: int) -> None:
        stored = [0] * candidates
        for words, groups in self.layers:
            stored = self.run(words * groups, stored)

    @property
    def end(self) -> int:
        return self.now + self.depth - 1


def scoring(config: Config, widths: Sequence[int], rows: range) -> int:
    clock = _Clock(config, widths)
    for _, batch in groupby(rows, lambda row: row // BATCH):
        clock.forward(len(list(batch)))
    return clock.end if rows else 0


def acting(widths: Sequence[int]) -> int:
    """The chosen row is copied, two features a cycle."""
    return 1 + ceil(widths[0] / 2)


def learning(config: Config, widths: Sequence[int], stores: bool, draws: bool) -> int:
    clock = _Clock(config, widths, acting(widths) + stores + draws * _DRAW)
    clock.forward(1)
    gradient = clock.run(1, [clock.now + _ERROR_WAIT])
    for layer, (words, groups) in reversed(list(enumerate(clock.layers))):
        if layer:
            gradient = clock.run(words * groups, gradient)
        clock.run(groups * (words * config.tile_inputs + 1), [0] if layer else gradient)
    return clock.end
