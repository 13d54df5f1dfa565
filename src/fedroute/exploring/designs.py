"""Measures an accelerator of some size running a network of some shape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isqrt
from statistics import fmean

from ..bench import accelerator
from ..bench.pin_level import Chip
from ..bench.traffic import recorded_traffic
from ..bench.workload import Workload
from ..fpga.board import load_board
from ..fpga.power.constants import DEFAULT_CONSTANTS, TYPICAL
from ..fpga.power.netlist import GateNetlist
from ..fpga.synthesis import accelerator as top
from ..fpga.synthesis import map_design
from ..model.architecture import Architecture
from ..model.config import Config
from ..model.errors import FedrouteError
from ..model.weights import Model
from ..sim.scenario import Scenario
from ..sim.simulation import simulate
from ..tb.gate_harness import GateHarness
from ..training import Schedule, train, trainable

BOARD, ROUTER, CANDIDATES = "icebreaker", "fdrl", 8
LANES = (4, 16, 64)
"""Learning needs a square tile."""
WIDTHS = (16, 32, 64)
PARAMETERS_PER_WIDTH = 32
UP5K = {"SB_LUT4": 5280, "SB_MAC16": 8, "SB_RAM40_4K": 30}
BASIS = (
    "Cells are counted after iCE40 synthesis. Latency and routing are simulated, at the iCEBreaker's clock; "
    "energy is modelled from the netlist's toggles."
)


@dataclass(frozen=True)
class Design:
    lanes: int
    width: int
    shape: str
    luts: int
    dsps: int
    block_rams: int
    area: float
    """The mean share of a UP5K's LUTs, DSP blocks and block RAMs."""
    fits_up5k: bool
    cycles: float
    latency_us: float
    """Of a decision over `CANDIDATES`, in the core."""
    energy_nj: float
    """Of a hop, with the link and waking."""
    delivered: float
    """Packets, up to the first death. Like ``pdr``, a mean over seeds."""
    pdr: float


def config_for(lanes: int, width: int) -> Config:
    for what, value, allowed in (("lanes", lanes, LANES), ("width", width, WIDTHS)):
        if value not in allowed:
            raise FedrouteError(f"The {what} must be one of {', '.join(map(str, allowed))}, not {value}.")
    return Config(isqrt(lanes), isqrt(lanes), max_width=width, max_parameters=PARAMETERS_PER_WIDTH * width)


def plan(
    lanes: Sequence[int], widths: Sequence[int], shapes: Sequence[str]
) -> dict[Architecture, list[Config]]:
    """The accelerators that hold each shape. Raises before any work if a shape has none."""
    configs = list(dict.fromkeys(config_for(each, width) for each in lanes for width in widths))
    inputs, holders = trainable(ROUTER).architecture.inputs, {}
    for shape in map(Architecture.parse, shapes):
        if shape.inputs != inputs:
            raise FedrouteError(
                f"{ROUTER} has {inputs} features, so a shape starts with {inputs}, unlike {shape}."
            )
        holders[shape] = [config for config in configs if config.fits(shape.widths)]
        if not holders[shape]:
            reason = max(configs, key=lambda config: config.max_width).misfit(shape.widths)
            raise FedrouteError(f"The shape {shape} fits no design: {reason}; drop it or add a larger width.")
    return holders


def measure(config: Config, model: Model, delivered: float, pdr: float) -> Design:
    """Synthesises the whole accelerator, and checks its answers while timing it."""
    board = load_board(BOARD)
    mapped = map_design(top(config, board.divisor), board.device)

    def power_up() -> Chip:
        netlist = GateNetlist(mapped.json)
        name = f"The design with {config.lanes} lanes"
        return Chip(name, GateHarness(netlist), board.clock_mhz, board.wake_us, netlist.activity)

    workload = Workload.of(model, recorded_traffic(), CANDIDATES)
    found = accelerator.measure(
        power_up, repr((board, config)), workload, board.max_sck_mhz, ["decide", "hop"]
    )
    cells, cycles = mapped.cells, found["decide"].work_cycles
    shares = [cells[kind] / room for kind, room in UP5K.items()]
    return Design(
        config.lanes,
        config.max_width,
        str(model.architecture),
        luts=cells["SB_LUT4"],
        dsps=cells["SB_MAC16"],
        block_rams=cells["SB_RAM40_4K"],
        area=fmean(shares),
        fits_up5k=max(shares) <= 1,
        cycles=cycles,
        latency_us=cycles / board.clock_mhz,
        energy_nj=float(
            accelerator.total(accelerator.energy_parts(found["hop"], DEFAULT_CONSTANTS))[TYPICAL]
        ),
        delivered=delivered,
        pdr=pdr,
    )


def steps(holders: dict[Architecture, list[Config]]) -> int:
    return sum(1 + len(configs) for configs in holders.values())


def explore(
    scenario: Scenario,
    holders: dict[Architecture, list[Config]],
    seeds: int,
    passes: int,
    advance: Callable[[float], None] = lambda _: None,
) -> list[Design]:
    """Every design gives the same bits, so each shape is trained and routed with once."""
    designs = []
    for shape, configs in holders.items():
        model = train(scenario, ROUTER, shape, Schedule(passes=passes)).best.model
        runs = [simulate(scenario, ROUTER, seed, model=model).summary for seed in range(seeds)]
        delivered, pdr = (fmean(run[key] for run in runs) for key in ("delivered", "pdr"))
        advance(1)
        for config in configs:
            designs.append(measure(config, model, delivered, pdr))
            advance(1)
    return designs
