"""The datapath: scores candidates, learns, and holds the model."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.utils import exact_log2

from fedroute.model.config import ACTIVATION_BITS, BACKWARD_SHIFT, MAX_SHIFT, Config

from ..primitives import register
from . import error, ports
from .activations import Activations
from .argmin import Argmin
from .experience import Experience
from .ports import Task
from .requantiser import Requantisers
from .sequencer import Program, Sequencer
from .steps import Kind, Pipeline
from .table import Table
from .tile import Tile
from .weights import Weights


class Datapath(wiring.Component):
    """Connects the parts along the pipeline. The ports are described in `ports.signature`."""

    job: Any
    table: Any
    layer: Any
    masters_in: Any
    masters_out: Any
    rate: Signal
    explore: Signal
    replay: Signal
    count: Signal
    best: Signal
    value: Signal
    chosen: Signal
    remembered: Signal
    experienced: Signal
    seed: Signal
    saturated: Signal
    trace: Any
    scores: Any

    def __init__(self, config: Config) -> None:
        self.config = config
        super().__init__(ports.signature(config))
        self._pipeline = Pipeline(config)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline = self._pipeline
        m.submodules.sequencer = self._sequencer = sequencer = Sequencer(pipeline)
        m.submodules.neighbours = self._table = table = Table(self.config)
        m.submodules.activations = self._activations = activations = Activations(pipeline)
        m.submodules.weights = weights = Weights(pipeline)
        m.submodules.tile = tile = Tile(pipeline)
        m.submodules.requantisers = self._requantisers = requantisers = Requantisers(pipeline)
        wiring.connect(m, wiring.flipped(self.table), table.write)
        wiring.connect(m, wiring.flipped(self.layer), sequencer.layer)

        self._steps = steps = [sequencer.step]
        for stage in range(1, pipeline.store + 1):
            steps.append(Signal(pipeline.step, name=f"step_{stage}"))
            m.d.sync += steps[-1].eq(steps[-2])
        m.d.comb += [part.steps.eq(Cat(steps)) for part in (activations, weights, tile, requantisers)]

        at, valued = sequencer.position, steps[pipeline.accumulate - 1]
        m.d.comb += [
            table.read_features.eq(activations.read_features),
            table.features_row.eq(at.candidate),
            table.word.eq(at.word),
            table.read_value.eq(pipeline.yields(valued, Kind.SCORE)),
            table.value_row.eq(valued.index),
            activations.position.eq(at),
            activations.learning.eq(sequencer.learning),
            activations.features.eq(table.features),
            activations.results.eq(Cat(result[:ACTIVATION_BITS] for result in requantisers.results)),
            weights.position.eq(at),
            weights.results.eq(requantisers.results),
            tile.weights.eq(weights.tile),
            tile.inputs.eq(activations.inputs),
            tile.masters.eq(weights.masters),
            requantisers.sums.eq(tile.sums),
            requantisers.masters.eq(weights.masters),
            requantisers.scalar.eq(table.value),
            requantisers.alive.eq(activations.alive),
            self.saturated.eq(requantisers.clipped),
        ]

        self._score(m)
        busy = self._move_masters(m) | self.job.valid | sequencer.busy
        if self.config.learning:
            busy |= self._learn(m)
        else:
            self._shift(m, Const(0))
        busy |= Cat(step.valid for step in steps[pipeline.operands : pipeline.store]).any()
        m.d.sync += self.job.ready.eq(~busy)
        return m

    def _score(self, m: Module) -> None:
        pipeline, sequencer, job = self._pipeline, self._sequencer, self.job.p
        m.submodules.argmin = argmin = Argmin()
        scoring = job.task == Task.SCORE

        stored, results = self._steps[pipeline.store], self._requantisers.results
        scored = pipeline.yields(self._steps[pipeline.saturate], Kind.SCORE) & ~sequencer.learning
        place = pipeline.place_of(stored)
        m.d.comb += [
            sequencer.start.eq(
                self.job.valid & job.task.as_value().matches(Task.SCORE, Task.READ, Task.WRITE)
            ),
            sequencer.program.eq(job.task.as_value()),
            sequencer.first.eq(job.first),
            sequencer.last.eq(job.last),
            sequencer.release.eq(register(m, self._releasing(), "releasing")),
            self.scores.valid.eq(register(m, scored, "scored")),
            self.scores.p.candidate.eq(stored.index),
            self.scores.p.score.eq(results[0]),
            argmin.restart.eq(register(m, self.job.valid & scoring & job.fresh, "fresh")),
            argmin.scores.valid.eq(self.scores.valid),
            argmin.scores.p.eq(self.scores.p),
            self.best.eq(argmin.best),
            self.value.eq(argmin.value),
            self.chosen.eq(argmin.best),
            self.trace.valid.eq(pipeline.yields(stored, Kind.HIDDEN) & ~sequencer.learning),
            self.trace.p.layer.eq(place.layer + 1),
            self.trace.p.candidate.eq(stored.index),
            self.trace.p.group.eq(place.group),
            self.trace.p.activations.eq(self._activations.results.as_value()),
        ]

    def _releasing(self) -> Value:
        """Two cycles before a step that waits for another's result may be issued."""
        pipeline = self._pipeline
        stored = self._steps[pipeline.store - 1]
        # The error's step needs the mantissa only by its accumulate stage.
        scored = self._steps[pipeline.store + error.LATENCY - pipeline.accumulate - 2]
        return (stored.releases & (stored.kind != Kind.SCORE)) | (
            scored.releases & (scored.kind == Kind.SCORE) & self._sequencer.learning
        )

    def _move_masters(self, m: Module) -> Value:
        """READ and WRITE, with one master in the pipeline at a time; whether one is."""
        pipeline, sequencer, source, sink = self._pipeline, self._sequencer, self.masters_in, self.masters_out
        moving = Signal()
        kind = sequencer.step.kind
        wanted = (kind == Kind.READ) | ((kind == Kind.WRITE) & source.valid)
        pace = wanted & sequencer.running & ~moving
        m.d.comb += sequencer.pace.eq(pace)
        m.d.sync += [
            moving.eq(pace | (moving & ~source.ready & ~(sink.valid & sink.ready))),
            source.ready.eq(pipeline.does(self._steps[pipeline.accumulate - 1], Kind.WRITE)),
        ]
        with m.If(source.ready):
            m.d.comb += self._requantisers.scalar.eq(source.p)

        stored = self._steps[pipeline.store]
        with m.If(pipeline.does(stored, Kind.READ)):
            row = stored.index[: exact_log2(self.config.tile_outputs)]
            m.d.sync += [sink.valid.eq(1), sink.p.eq(self._requantisers.results[row])]
        with m.Elif(sink.ready):
            m.d.sync += sink.valid.eq(0)
        return moving

    def _learn(self, m: Module) -> Value:
        """Add what learning needs; whether that is busy."""
        pipeline, sequencer, table = self._pipeline, self._sequencer, self._table
        m.submodules.experience = experience = Experience(pipeline)
        m.submodules.normaliser = normaliser = error.Normaliser()
        wiring.connect(m, experience.transition, self._activations.transition)
        with m.If(self.layer.valid & (self.layer.p.index == 0)):
            m.d.sync += experience.last_pair.eq(self.layer.p.descriptor.last_input[1:])
        m.d.comb += [
            experience.job.valid.eq(self.job.valid),
            experience.job.p.eq(self.job.p),
            experience.explore.eq(self.explore),
            experience.replay.eq(self.replay),
            experience.count.eq(self.count),
            experience.best.eq(self.best),
            experience.features.eq(table.features),
            experience.value.eq(table.value),
            self.chosen.eq(experience.chosen),
            self.remembered.eq(experience.remembered),
            self.experienced.eq(experience.experienced),
            self.seed.eq(experience.seed),
            normaliser.load.eq(pipeline.yields(self._steps[pipeline.store], Kind.SCORE) & sequencer.learning),
            normaliser.score.eq(self._requantisers.results[0]),
        ]
        with m.If(experience.copying):
            m.d.comb += [
                table.read_features.eq(1),
                table.features_row.eq(self.chosen),
                table.word.eq(experience.word),
                table.read_value.eq(1),
                table.value_row.eq(self.chosen),
            ]
        with m.If(experience.learn):
            m.d.comb += [sequencer.start.eq(1), sequencer.program.eq(Program.LEARN)]
        with m.If(sequencer.learning):
            erring = self._steps[pipeline.accumulate].kind == Kind.ERROR
            m.d.comb += self._requantisers.scalar.eq(Mux(erring, normaliser.mantissa, experience.offset))
        self._shift(m, register(m, self.rate + normaliser.exponent, "slowing"))
        return experience.busy

    def _shift(self, m: Module, slowing: Value) -> None:
        """Work out each step's shift while it is being multiplied."""
        pipeline, descriptor, steps = self._pipeline, self._sequencer.descriptor, self._steps
        backward, update = (pipeline.among(steps[0].kind, kind) for kind in (Kind.BACKWARD, Kind.UPDATE))
        fixed = Mux(update, descriptor.update_shift, Mux(backward, BACKWARD_SHIFT, descriptor.shift))
        total = register(m, fixed, "fixed") + Mux(pipeline.among(steps[1].kind, Kind.UPDATE), slowing, 0)
        total = register(m, total, "total_shift")
        bits = ports.SHIFT.width
        clamped = Mux(total[-1], 0, Mux(total[bits:].any(), MAX_SHIFT, total[:bits]))
        m.d.comb += self._requantisers.shift.eq(register(m, clamped, "shift", pipeline.shift - 2))
