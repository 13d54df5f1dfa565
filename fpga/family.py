"""What the build needs to know of an FPGA family."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from amaranth import Module, Signal, Value
from amaranth.hdl import IOPort
from amaranth.lib import io

from .programs import OLDEST

if TYPE_CHECKING:
    from .board import Board

RESTING_HIGH = ("cs_n", "rx")
"""Pulled up, so that either link may be left unconnected."""


@dataclass(frozen=True)
class Pll:
    mhz: float
    parameters: Mapping[str, int]


class Family(ABC):
    name: ClassVar[str]
    devices: ClassVar[tuple[str, ...]]
    clocks_mhz: ClassVar[Mapping[str, float]]
    """The default clock of each preset that fits; the first is the default preset."""
    lock_us: ClassVar[float | None]
    """The longest that the PLL takes to lock, or None if that is too long to stop it when idle."""
    resources: ClassVar[Mapping[str, str]]
    """nextpnr's name for each of ours."""
    synthesis: ClassVar[str]
    oldest_yosys: ClassVar[str] = OLDEST["yosys"]
    suffix: ClassVar[str]
    """Of a bitstream."""
    file_arguments: ClassVar[tuple[str, ...]]
    """Make nextpnr read ``pins`` and write ``routed.asc``."""
    pack_command: ClassVar[tuple[str, ...]]
    """Turns ``routed.asc`` into ``bitstream``."""

    @property
    def placer(self) -> str:
        return f"nextpnr-{self.name}"

    @property
    def programs(self) -> tuple[str, ...]:
        """What a build runs after Yosys."""
        return self.placer, self.pack_command[0]

    @abstractmethod
    def primitives(self, device: str) -> object:
        """The Amaranth platform that supplies memories and multipliers."""

    @abstractmethod
    def plls(self, oscillator_mhz: float) -> Iterable[Pll]:
        """Every setting within the data sheet's limits, the preferred first."""

    @abstractmethod
    def add_pll(self, m: Module, board: "Board", oscillator: IOPort, sleep: Value) -> tuple[Signal, Signal]:
        """The PLL's clock and its lock."""

    @abstractmethod
    def add_gate(self, m: Module, clock: Value, gate: Value) -> Signal:
        """``clock`` without runts while ``gate``, which changes on its rising edges."""

    def gate_fmax_mhz(self, delays: str) -> float:
        """The fastest clock that the gate passes cleanly, from the routed design's SDF."""
        return math.inf

    def add_input(self, m: Module, board: "Board", name: str, port: IOPort) -> Value:
        m.submodules[f"{name}_pad"] = pad = io.Buffer(io.Direction.Input, io.SingleEndedPort(port))
        return pad.i

    @abstractmethod
    def constraints(self, board: "Board") -> str:
        """The pins, for the file ``pins``."""

    @abstractmethod
    def part_arguments(self, board: "Board") -> list[str]:
        """How nextpnr is told the device and package."""

    @abstractmethod
    def signature(self, device: str) -> bytes:
        """What a bitstream for ``device`` has near its start."""
