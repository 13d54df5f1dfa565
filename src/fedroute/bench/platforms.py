"""What computing costs a node on each platform, in the form that the simulator charges."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..fpga.board import load_board
from ..fpga.power.constants import DEFAULT_CONSTANTS, TYPICAL, Constants
from ..fpga.power.energy import chip_parts, idle_uw, link_parts
from ..model.config import COMPACT
from ..model.errors import FedrouteError
from ..model.message import Op
from ..model.weights import Model
from ..rtl.spi import MAX_SCK_MHZ
from ..sim.scenario import Scenario
from ..sim.simulation import Cost
from . import accelerator
from .microcontroller import TUNED, mcu_rows
from .pin_level import Chip
from .rows import Row
from .traffic import recorded_traffic
from .workload import Workload

PLATFORMS = TUNED, "icebreaker", "asic"
_FEW, _MANY = 2, 8
"""Candidates, between which a decision's cost is a straight line."""
_OPERATIONS = {
    Op.ACCUMULATE: "fedavg",
    **{op: op.name.lower().replace("_", "-") for op in Op if Op.CLEAR <= op != Op.ACCUMULATE},
}


class Platform(NamedTuple):
    costs: dict[Op, Cost]
    idle_uw: float
    """Beyond the sleeping microcontroller, which every node has."""


def _icebreaker(workload: Workload, k: Constants, steps: list[str]) -> list[Row]:
    board, rows = load_board("icebreaker"), []
    for name, found in accelerator.measure_board(board, workload, MAX_SCK_MHZ, *steps).items():
        row = accelerator.pin_row(board, workload, name, found, MAX_SCK_MHZ, k)
        rows.append(
            accelerator.through_driver(row, found, "bare-metal", accelerator.board_waiting_mw(board, k), k)
        )
    return rows


def _asic(workload: Workload, k: Constants, steps: list[str]) -> list[Row]:
    """The library's cells, with memories, link and driver priced as for the UP5K."""
    from ..asic import CLOCK_MHZ, Asic

    asic, rows = Asic.of(), []

    def power_up() -> Chip:
        harness = asic.power_up()
        return Chip(
            "asic",
            harness,
            CLOCK_MHZ,
            1 / CLOCK_MHZ,
            lambda: [*harness.netlist.activity(), asic.spent_nj(harness)],
        )

    measured = accelerator.measure(
        power_up, repr((asic.mapping.twin(), asic.analysis)), workload, MAX_SCK_MHZ, steps
    )
    for name, found in measured.items():
        usage = accelerator.usage(found)
        energy = (
            found.activity[-1] * k.regulator_factor
            + chip_parts(usage, k)["memory"]
            + accelerator.total(link_parts(usage, k))
        )
        row = Row("asic", name, workload.shape, workload.candidates, None, found.answer_us, energy, "")
        rows.append(accelerator.through_driver(row, found, "bare-metal", np.zeros(3), k))
    return rows


def _prices(name: str, workload: Workload, k: Constants, everything: bool) -> dict[str, np.ndarray]:
    """Joules and seconds by operation. `fdrl`'s features all change from hop to hop, so every row is sent."""
    if name == TUNED:
        rows = mcu_rows(name, workload, k, relaying=everything)
    else:
        steps = ["decide", "hop-all", "relay"] if everything else ["decide-briefly"]
        renamed = {"decide-waking": "decide", "decide": "core", "hop-all": "hop"}
        rows = (_asic if name == "asic" else _icebreaker)(workload, k, steps)
        rows = [replace(row, operation=renamed.get(row.operation, row.operation)) for row in rows]
    return {row.operation: np.array([row.typical_nj / 1e9, row.latency_us / 1e6]) for row in rows}


def platform(name: str, model: Model, k: Constants = DEFAULT_CONSTANTS) -> Platform:
    """An accelerator is woken for each request, over 32 MHz SPI and the bare-metal driver."""
    if name not in PLATFORMS:
        raise FedrouteError(f"There is no platform named {name!r}; choose from {', '.join(PLATFORMS)}.")
    if name != TUNED and (misfit := COMPACT.misfit(model.architecture.widths)):
        raise FedrouteError(
            f"The shape {model.architecture} does not fit the {name}: {misfit}; use a smaller one."
        )
    traffic = recorded_traffic()
    few, many = (
        _prices(name, Workload.of(model, traffic, count), k, count == _MANY) for count in (_FEW, _MANY)
    )
    each = (many["decide"] - few["decide"]) / (_MANY - _FEW)
    # A step shares the next decision's transaction, so it costs what it adds to that.
    learning = Cost(*(many["hop"] - many["decide"]).tolist())
    costs = {op: Cost(*many[operation].tolist()) for op, operation in _OPERATIONS.items()}
    costs[Op.DECIDE] = Cost(*(few["decide"] - _FEW * each).tolist(), *each.tolist())
    costs |= {Op.LEARN: learning, Op.REHEARSE: learning, Op.READ: costs[Op.APPLY]}
    if name == "asic":
        from ..asic import Asic

        return Platform(costs, Asic.of().analysis.leakage_w * 1e6 * float(k.regulator_factor[TYPICAL]))
    return Platform(costs, 0.0 if name == TUNED else float(idle_uw(k, oscillator=True)[TYPICAL]))


def with_idle_power(scenario: Scenario, microwatts: float) -> Scenario:
    energy = scenario.energy.model_copy(update={"compute_idle_uw": microwatts})
    return scenario.model_copy(update={"energy": energy})


def on_platform(name: str, scenario: Scenario, model: Model) -> tuple[Scenario, dict[Op, Cost]]:
    """The scenario with the platform's idle power, and the costs to simulate it with."""
    costs, microwatts = platform(name, model)
    return with_idle_power(scenario, microwatts), costs
