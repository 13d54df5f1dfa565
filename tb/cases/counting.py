"""The counters, and the cycles that each job takes."""

from typing import Any

import numpy as np

from fedroute.model.architecture import BENCHMARK_SHAPE, Architecture
from fedroute.model.config import MAX_CANDIDATES
from fedroute.model.message import Message, Op
from fedroute.model.weights import Model
from fedroute.rtl.protocol import CONFIGURE, COUNTERS, LEARN, REHEARSE, REVISE, Command

from .. import schedule
from ..bench import Bench
from ..stimulus import request
from . import case
from .deciding import HIGHEST, LOWEST, shaped


def _moved(bench: Bench, *requests: Message) -> tuple[int, ...]:
    """How far ``requests`` move the counts of cycles, decisions and saturations."""
    before = bench.ask(COUNTERS).fields
    bench.serve(*requests)
    after = bench.ask(COUNTERS).fields
    return tuple(after[name] - before[name] for name in ("cycles", "decisions", "saturations"))


@case()
def counters(bench: Bench) -> None:
    """Decisions are counted, cycles only while working, and saturations only when something clips."""
    width = bench.config.tile_outputs
    for neuron in range(min(width, bench.effort)):
        # One neuron doubles the feature.
        model = Model(shaped(1, width, 1, shift=0), np.zeros(3 * width + 1, np.int16))
        model.masters[2 * neuron] = 2 << 8
        model.masters[-1] = (-1) ** neuron << 8
        bench.load(model)
        bench.expect("What moved at rest", _moved(bench), (0, 0, 0))
        clipping = LOWEST if neuron % 2 else HIGHEST
        for feature, value, clips in (
            (63, 0, 0),
            (64, 0, 1),
            (-128, 0, 0),
            (0, clipping, 1),
            (127, clipping, 2),
        ):
            cycles, *counts = _moved(bench, request(Op.DECIDE, features=[[feature]], values=[value]))
            bench.expect(f"[decisions, saturations] for the feature {feature}", counts, [1, clips])
            bench.expect("Whether a decision took some tens of cycles", 5 < cycles < 99, True)


@case()
def cycle_counts(bench: Bench) -> None:
    """A decision and a step take at most 256 cycles, and the count is exact past its lower word."""
    benchmark = Architecture.parse(BENCHMARK_SHAPE)
    architecture = benchmark if bench.config.fits(benchmark.widths) else shaped(4, 4, 1)
    bench.load(Model.random(architecture, bench.seed))
    bench.chip.audit_every = 9
    bench.serve(decision := bench.stimulus.decision(architecture, 8))
    scoring = bench.stimulus.decision(architecture, 8, act=False)
    scoring.features, scoring.values = decision.features, decision.values
    once, *_ = _moved(bench, scoring)
    step, *_ = _moved(bench, request(Op.LEARN, target=1000))
    bench.expect(f"Whether {once} and {step} cycles are within the budget", max(once, step) <= 256, True)
    repeats = (1 << 16) // once + 1 if bench.effort > 3 else 3
    bench.expect("(cycles, decisions)", _moved(bench, *[scoring] * repeats)[:2], (repeats * once, repeats))


@case()
def exact_cycles(bench: Bench) -> None:
    """Each job takes just the cycles of its schedule, at every depth and over any run of rows."""
    config = bench.config

    def expect(wanted: int, command: Command, **fields: Any) -> None:
        before = bench.ask(COUNTERS).fields["cycles"]
        bench.ask(command, **fields)
        found = bench.ask(COUNTERS).fields["cycles"] - before
        bench.expect(
            f"The count of cycles for {command.name} {fields} on {bench.model.architecture}", found, wanted
        )

    shapes = [shaped(*[1] * depth, 1) for depth in range(config.max_layers, 0, -1)]
    shapes += [bench.architecture() for _ in range(bench.effort)]
    for architecture in shapes[: 2 * bench.effort - 1]:
        widths = bench.load(architecture).widths
        for replay in False, True:
            count = bench.random.randint(1, MAX_CANDIDATES)
            first = bench.random.randrange(count)
            cycles = sum(schedule.scoring(config, widths, run) for run in (range(first), range(first, count)))
            expect(
                cycles + config.learning * schedule.acting(widths), REVISE, count=count, first=first, act=1
            )
            if config.learning:
                bench.ask(CONFIGURE, replay=replay, seed=1)
                expect(schedule.learning(config, widths, stores=True, draws=replay), LEARN)
        if config.learning:
            expect(schedule.learning(config, widths, stores=False, draws=True), REHEARSE)
