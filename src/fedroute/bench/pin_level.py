"""Drives a board's design through its SPI pins, checks its answers and notes what each operation took."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..fpga.board import Board
from ..fpga.engine import ChipEngine
from ..fpga.power.netlist import GateNetlist
from ..fpga.synthesis import synthesise
from ..model.agent import Agent
from ..tb.design import emitted
from ..tb.gate_harness import GateHarness
from ..tb.harness import CompiledHarness, Harness, Order
from ..tb.pins import Pins, SpiPins
from .workload import HOPS, Workload, check


class Measurement(NamedTuple):
    """The mean over an operation's repeats."""

    work_cycles: float
    """In which the datapath worked, by the chip's own counter."""
    answer_us: float
    """From the first SPI edge to the answer's last."""
    idle_us: float
    """From the first SPI edge until the chip has nothing left to do."""
    spi_us: float
    transactions: float
    activity: list[float]
    """By the chip's meter."""


class _Host(SpiPins):
    """Polls for an answer or, if it ``sleeps``, waits for ``irq`` and reads it in another transaction."""

    sleeps, transactions, asleep_us = False, 0, 0.0

    def send(self, data: bytes, bits: int | None = None) -> None:
        self.transactions += 1
        super().send(data, bits)

    def skip_padding(self) -> None:
        if self.sleeps and not any(self._arrived):
            start = self.pins.time_us
            self.pins.pause(8)
            self.pins.harness.order(Order.AWAIT_IRQ, patience=self.pins.patience)
            self.transactions, self.asleep_us = (
                self.transactions + 1,
                self.asleep_us + self.pins.time_us - start,
            )
        super().skip_padding()


class Chip(NamedTuple):
    """A design just powered up."""

    name: str
    harness: Harness
    clock_mhz: float
    wake_us: float
    meter: Callable[[], Sequence[float]] = tuple
    """Reads running totals of activity."""

    @classmethod
    def on(cls, board: Board) -> "Chip":
        """A UP5K runs as its synthesised netlist, which gives toggles too; an ECP5 as RTL."""
        if board.device != "up5k":
            return cls(board.name, CompiledHarness(emitted(board.config)), board.clock_mhz, board.wake_us)
        netlist = GateNetlist(synthesise(board).json)
        return cls(board.name, GateHarness(netlist), board.clock_mhz, board.wake_us, netlist.activity)


class Rig:
    def __init__(self, chip: Chip, workload: Workload, sck_mhz: float) -> None:
        self.chip, self.workload = chip, workload
        self.pins = Pins(chip.harness, chip.clock_mhz)
        self.pins.reset()
        self._host = _Host(self.pins, sck_mhz)
        engine = ChipEngine(self._host)
        self.agent, self.driver = Agent(workload.model, engine), engine.driver
        self._samples: dict[str, list[list[float]]] = defaultdict(list)

    def timed(self, operation: str, action: Callable[[], Any], waking: bool = False) -> Any:
        """With ``waking`` the clock has stopped beforehand, and the host sleeps until the answer is ready."""
        pins, host = self.pins, self._host
        work = self.driver.counters().cycles
        pins.settle()
        pins.set_clock(self.chip.clock_mhz, waking * self.chip.wake_us)
        pins.pause(64)
        host.sleeps, host.transactions, host.asleep_us = waking, 0, 0
        start_us, before = pins.time_us, self.chip.meter()

        result = action()
        answer_us = pins.time_us - start_us
        pins.settle()
        idle_us = pins.time_us - start_us
        pins.pause(32 * waking)  # The clock runs on for a while.
        sample = [answer_us, idle_us, answer_us - host.asleep_us, host.transactions]
        activity = np.subtract(self.chip.meter(), before)

        self._samples[operation].append([self.driver.counters().cycles - work, *sample, *activity])
        pins.set_clock(self.chip.clock_mhz)  # Only now that it runs: a stopped clock cannot wake in no time.
        host.sleeps = False
        return result

    def measurements(self) -> dict[str, Measurement]:
        means = {name: np.mean(samples, axis=0).tolist() for name, samples in self._samples.items()}
        scalars = len(Measurement._fields) - 1
        return {name: Measurement(*mean[:scalars], activity=mean[scalars:]) for name, mean in means.items()}

    def decide(self, repeats: int = HOPS) -> None:
        """The driver sends only rows that have changed, so a repeated decision is the core's work alone."""
        workload, name = self.workload, self.chip.name
        for index in range(repeats):
            decide = partial(self.driver.decide, workload.features[index], workload.values[index])
            for operation in ("decide-spi", "decide", "decide-waking"):
                if operation != "decide":
                    self._spoil_table(index)
                decision = self.timed(operation, decide, operation == "decide-waking")
                check(name, "a decision", decision[:2], workload.answers[index])

    def revise(self) -> None:
        first, *hops = self.workload.script.hops
        twin = Agent(self.workload.model)
        self.driver.decide(first.features, first.values)
        for hop in hops:
            decision = self.timed("revise-spi", partial(self.driver.decide, hop.features, hop.values))
            check(self.chip.name, "a decision", decision, twin.decide(hop.features, hop.values))

    def learn(self, operation: str) -> None:
        """``operation`` is ``learn``, ``hop``, or ``hop-all``, which sends every candidate."""
        (first, *hops), learned = self.workload.script
        driver, name = self.driver, self.chip.name
        driver.load(self.workload.model)
        driver.decide(first.features, first.values, act=True)
        for index, hop in enumerate(hops):
            if operation == "hop-all":
                driver.decide(self.workload.features[index], ~hop.values)
            if operation == "learn":
                self.timed(operation, partial(driver.learn, hop.target))
                decision = driver.decide(hop.features, hop.values, act=True)
            else:
                decision = self.timed(
                    operation, partial(driver.hop, hop.target, hop.features, hop.values), True
                )
            check(name, "a hop", decision, hop.decision)
        check(name, "the learned weights", driver.read()[0].masters, learned)

    def federate(self, relaying: bool = False) -> None:
        self.workload.check_federation(self.chip.name, self.agent, partial(self.timed, waking=True), relaying)

    def _spoil_table(self, index: int) -> None:
        """Leave other rows in the table, so that the next decision has to send all of its own."""
        self.driver.decide(self.workload.features[index + 1], ~self.workload.values[index])
