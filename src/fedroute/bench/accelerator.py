"""The accelerator's rows: simulated latency, and the energy that the model gives for it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..fpga.board import Board
from ..fpga.power.constants import TYPICAL, Constants, Range
from ..fpga.power.energy import Usage, chip_parts, link_parts, waiting_mw
from ..fpga.power.netlist import Activity
from ..remembering import remembered
from ..rtl.spi import MAX_SCK_MHZ
from .pin_level import Chip, Measurement, Rig
from .rows import Row
from .workload import Workload

SLOW_SCK_MHZ = 8
"""The most that an nRF52840 gives on any SPI but SPIM3."""
DRIVERS = {"bare-metal": "bare_metal_us", "zephyr": "zephyr_us"}
"""With the constant for a transfer's overhead."""

STEPS: dict[str, Callable[[Rig], None]] = {
    "decide": Rig.decide,
    "decide-briefly": lambda rig: rig.decide(repeats=2),
    "revise": Rig.revise,
    "learn": lambda rig: rig.learn("learn"),
    "hop": lambda rig: rig.learn("hop"),
    "hop-all": lambda rig: rig.learn("hop-all"),
    "federate": Rig.federate,
    "relay": lambda rig: rig.federate(relaying=True),
}
"""In the order in which they can share a rig."""
_LEARNING = {"learn", "hop", "hop-all"}
_CORE = {"decide", "learn"}
_FINISHING_LATE = {"fedavg", "average"}


def measure(
    power_up: Callable[[], Chip], identity: str, workload: Workload, sck_mhz: float, steps: list[str]
) -> dict[str, Measurement]:
    """Remembered by ``identity``."""

    def find() -> dict[str, Measurement]:
        rig = Rig(power_up(), workload, sck_mhz)
        for step in steps:
            STEPS[step](rig)
        return rig.measurements()

    found = remembered((identity, workload.digest, sck_mhz, steps), find)
    return {name: Measurement(*fields) for name, fields in found.items()}


def measure_board(board: Board, workload: Workload, sck_mhz: float, *steps: str) -> dict[str, Measurement]:
    possible = [step for step in steps if board.config.learning or step not in _LEARNING]
    return measure(lambda: Chip.on(board), repr(board), workload, min(sck_mhz, board.max_sck_mhz), possible)


def usage(measurement: Measurement) -> Usage:
    activity = Activity(*measurement.activity[: len(Activity._fields)])
    return Usage(activity, measurement.idle_us, measurement.spi_us)


def energy_parts(measurement: Measurement, constants: Constants) -> dict[str, Range]:
    """On a UP5K, with the link."""
    return chip_parts(usage(measurement), constants) | link_parts(usage(measurement), constants)


def total(parts: dict[str, Range]) -> Range:
    return np.sum(list(parts.values()), axis=0)


def pin_row(
    board: Board, workload: Workload, name: str, found: Measurement, sck_mhz: float, k: Constants
) -> Row:
    if name in _CORE:
        latency_us, where = found.work_cycles / board.clock_mhz, "in the core"
    else:
        latency_us = found.idle_us if name in _FINISHING_LATE else found.answer_us
        where = f"at the pins with {min(sck_mhz, board.max_sck_mhz):g} MHz SPI"
    if not found.activity:
        design, energy, source = "RTL", latency_us * k.ecp5_static_mw, "static power alone, a lower bound"
    elif name in _CORE:
        design, energy, source = (
            "netlist",
            total(chip_parts(usage(found), k)),
            "toggles, with the shortest request",
        )
    else:
        design, energy, source = "netlist", total(energy_parts(found, k)), "toggles, with the link"
    basis = f"simulated {design} at {board.clock_mhz:g} MHz, {where}; energy modelled from {source}"
    cycles = latency_us * board.clock_mhz if name in _CORE or name.endswith("-spi") else None
    return Row(board.name, name, workload.shape, workload.candidates, cycles, latency_us, energy, basis)


def through_driver(row: Row, found: Measurement, driver: str, waiting: Range, k: Constants) -> Row:
    """From the call to its return. The chip draws ``waiting`` milliwatts between transactions."""
    overhead_us = getattr(k, DRIVERS[driver])
    energy = overhead_us * (found.transactions * k.mcu_mw + (found.transactions - 1) * waiting)
    return replace(
        row,
        latency_us=row.latency_us + found.transactions * overhead_us[TYPICAL],
        energy_nj=row.energy_nj + energy,
        basis=f"{row.basis}; plus the published {driver} overhead for {found.transactions:.2g} transfers",
    )


def board_waiting_mw(board: Board, k: Constants) -> Range:
    return waiting_mw(board.clock_mhz, k) if board.device == "up5k" else k.ecp5_static_mw


def board_rows(board: Board, workload: Workload, k: Constants, *steps: str) -> list[Row]:
    found = measure_board(board, workload, MAX_SCK_MHZ, *steps)
    return [pin_row(board, workload, name, each, MAX_SCK_MHZ, k) for name, each in found.items()]


def driver_rows(board: Board, workload: Workload, k: Constants, *steps: str) -> list[Row]:
    """The slower link, and whole driver calls at both speeds. ``steps`` are as for `board_rows`."""
    slow = measure_board(board, workload, SLOW_SCK_MHZ, "decide", "hop")
    at_pins = pin_row(board, workload, "decide-spi", slow["decide-spi"], SLOW_SCK_MHZ, k)
    rows = [replace(at_pins, operation=f"decide-spi-{SLOW_SCK_MHZ}mhz")]
    for mhz, found in (
        (MAX_SCK_MHZ, measure_board(board, workload, MAX_SCK_MHZ, *steps)),
        (SLOW_SCK_MHZ, slow),
    ):
        for name in (name for name in ("decide-waking", "hop") if name in found):
            row = pin_row(board, workload, name, found[name], mhz, k)
            for driver in DRIVERS:
                called = through_driver(row, found[name], driver, board_waiting_mw(board, k), k)
                rows.append(replace(called, operation=f"{name.partition('-')[0]}-{driver}-{mhz}mhz"))
    return rows
