"""The accelerator as an ASIC: area, speed and energy in a library's cells, before layout and without RAMs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .bench.traffic import recorded_traffic
from .bench.workload import Workload, check, trained
from .fpga.asic.analysis import Analysis, analyse, opensta
from .fpga.asic.library import Library, load_library
from .fpga.asic.mapping import Mapping, map_cells
from .fpga.driver import Driver
from .fpga.portable import portable
from .fpga.power.gates import apply
from .fpga.power.netlist import GateNetlist, top_module
from .fpga.synthesis import TOP, accelerator
from .fpga.tools import Tools
from .model.agent import Agent
from .model.architecture import BENCHMARK_SHAPE, Architecture
from .model.config import COMPACT, Config
from .rtl.spi import MAX_SCK_MHZ
from .rtl.uart import BAUD
from .tb.gate_harness import GateHarness
from .tb.pins import Pins, SpiPins

CLOCK_MHZ = 48
"""At which energy is simulated. A faster clock would spend its cycles waiting for SPI."""
DIVISOR = CLOCK_MHZ * 1_000_000 // BAUD
CANDIDATES = 8
_WAKE_US = 1 / CLOCK_MHZ


def mapped(library: Library, config: Config = COMPACT, tools: Tools = Tools.BUNDLED) -> Mapping:
    return map_cells(portable(accelerator(config, DIVISOR), TOP), library, tools)


@dataclass(frozen=True)
class Asic:
    config: Config
    mapping: Mapping
    analysis: Analysis

    @classmethod
    def of(
        cls, library: Library | None = None, config: Config = COMPACT, tools: Tools = Tools.BUNDLED
    ) -> "Asic":
        """Map and analyse the design. Cached."""
        library = library or load_library()
        opensta()
        mapping = mapped(library, config, tools)
        return cls(config, mapping, analyse(mapping))

    @cached_property
    def _prices(self) -> tuple[list[int], np.ndarray]:
        """The simulated nets, and the joules for a toggle of each."""
        wires = top_module(self.mapping.twin())["netnames"]
        nets = {name: wires[name]["bits"][0] for name in self.analysis.toggle_j}
        varying = {name: net for name, net in nets.items() if isinstance(net, int)}
        return list(varying.values()), np.array([self.analysis.toggle_j[name] for name in varying])

    def power_up(self) -> GateHarness:
        """The mapped gates after a reset, in the simulator that counts toggles."""
        netlist = GateNetlist(self.mapping.twin())
        harness = GateHarness(netlist)
        pins = Pins(harness, CLOCK_MHZ)
        for level in 1, 0:
            apply(netlist.circuit, netlist.pins["rst"], level)
            pins.pause(8)
        return harness

    def spent_nj(self, harness: GateHarness) -> float:
        """The switching energy since ``harness.netlist.forget()``."""
        nets, joules = self._prices
        return float(harness.netlist.circuit.toggles[nets] @ joules) * 1e9

    def energies_nj(self, workload: Workload) -> dict[str, float]:
        """The mean for a decision with one changed neighbour, and for a learning step, link included."""
        harness = self.power_up()
        pins = Pins(harness)
        pins.set_clock(CLOCK_MHZ, _WAKE_US)
        driver = Driver(SpiPins(pins, MAX_SCK_MHZ))
        spent: dict[str, list[float]] = {}

        def metered(operation: str, call: Callable[..., Any], *arguments: object) -> Any:
            pins.settle()
            harness.netlist.forget()
            result = call(*arguments)
            pins.settle()
            spent.setdefault(operation, []).append(self.spent_nj(harness))
            return result

        first, *hops = workload.script.hops
        learning = self.config.learning
        driver.load(workload.model)
        driver.decide(first.features, first.values, learning)
        for hop in hops:
            if learning:
                metered("learn", driver.learn, hop.target)
            decision = metered("decide", driver.decide, hop.features, hop.values, learning)
            expected = hop.decision if learning else Agent(workload.model).decide(hop.features, hop.values)
            check("The mapped netlist", "a decision", decision, expected)
        return {operation: float(np.mean(energies)) for operation, energies in spent.items()}

    def figures(self) -> dict[str, Any]:
        traffic, rams = recorded_traffic(), self.mapping.rams
        workload = Workload.of(trained(Architecture.parse(BENCHMARK_SHAPE), traffic), traffic, CANDIDATES)
        energies = self.energies_nj(workload)
        return {
            "process": self.mapping.library.process,
            "cells": len(self.mapping.outputs),
            "flip_flops": len(self.mapping.clocks),
            "area_mm2": round(self.mapping.area_um2 / 1e6, 4),
            "fmax_mhz": round(self.analysis.fmax_mhz["clk"], 1),
            "leakage_uw": round(self.analysis.leakage_w * 1e6, 3),
            "shape": workload.shape,
            "candidates": CANDIDATES,
            "clock_mhz": CLOCK_MHZ,
            **{f"{operation}_nj": round(energy, 1) for operation, energy in energies.items()},
            "ram_bits": sum(ram.words * ram.width for ram in rams),
            "rams": [ram._asdict() for ram in rams],
            "basis": "modelled: mapped cells before layout, with no wires, clock tree, pads or RAMs",
        }
