"""Turns a job into steps, one a cycle."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import enum, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..primitives import Ram, register
from . import ports
from .steps import BATCH, GRADIENTS, Kind, Pipeline, position


class Program(enum.Enum, shape=2):
    SCORE = 0
    READ = 1
    WRITE = 2
    LEARN = 3


class _Loop:
    """Counts from 0 to ``limit`` and round again. ``last`` is a register, to keep it off the slow paths."""

    def __init__(self, m: Module, name: str, limit: Value, restart: Value) -> None:
        self.index = Signal(len(limit), name=name)
        self.last = Signal(name=f"last_{name}")
        self.advance = Signal(name=f"next_{name}")
        following = (self.index + 1)[: len(limit)]
        with m.If(restart | self.advance):
            with m.If(restart | self.last):
                m.d.sync += [self.index.eq(0), self.last.eq(limit == 0)]
            with m.Else():
                m.d.sync += [self.index.eq(following), self.last.eq(following == limit)]


class Sequencer(wiring.Component):
    """Runs a program as a series of passes, each over one layer and preceded by one cycle of set-up.

    SCORE takes a batch through each layer in turn. LEARN goes forward, stores the error, and then for
    each layer from the last propagates the gradient and updates the masters. A pass that needs an earlier
    one's results takes a credit for each candidate, which ``release`` gives as those results are stored.
    READ and WRITE issue a step in the cycle after each ``pace`` pulse; those come 2 or more cycles apart.
    """

    start: Signal
    program: Any
    first: Signal
    last: Signal
    layer: Any
    release: Signal
    pace: Signal
    busy: Signal
    running: Signal
    learning: Signal
    step: Any
    position: Any
    descriptor: Any

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        super().__init__(
            {
                "start": In(1),
                "program": In(Program),
                "first": In(ports.CANDIDATE),
                "last": In(ports.CANDIDATE),
                "layer": ports.signature(pipeline.config).members["layer"],
                "release": In(1),
                "pace": In(1),
                "busy": Out(1),
                "running": Out(1),
                "learning": Out(1),
                "step": Out(pipeline.step),
                "position": Out(position(pipeline)),
                "descriptor": Out(ports.descriptor(pipeline.config)),
            }
        )
        self._kind = Signal(Kind, name="kind")
        self._layer = Signal.like(self.position.layer, name="layer")
        self._candidate = Signal(ports.CANDIDATE, name="candidate")
        self._setup = Signal(name="setup")
        self._pass_ends = Signal(name="pass_ends")
        self._job_ends = Signal(name="job_ends")

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._passes(m)
        self._steps(m)
        return m

    def _passes(self, m: Module) -> None:
        config, kind, layer = self.pipeline.config, self._kind, self._layer
        m.submodules.descriptors = descriptors = Ram(self.descriptor.shape().size, config.max_layers)
        next_kind = Signal(Kind)
        next_layer = Signal.like(layer)
        closing = Signal()
        m.d.comb += [
            descriptors.write.eq(self.layer.valid),
            descriptors.write_address.eq(self.layer.p.index),
            descriptors.write_data.eq(self.layer.p.descriptor),
            # A job's last pass names layer 0 as the next, which leaves it ready for the next job.
            descriptors.read.eq(register(m, self.layer.valid, "described") | self._pass_ends),
            descriptors.read_address.eq(next_layer),
            self.descriptor.eq(descriptors.read_data),
        ]

        # The sequencer calls every forward pass HIDDEN, and relabels the final layer's steps.
        final = self.descriptor.final
        m.d.sync += self._setup.eq(0)
        with m.If(~self.busy):
            m.d.sync += [self.busy.eq(self.start), self._setup.eq(self.start), layer.eq(0)]
            with m.Switch(self.program):
                for program, opening in ((Program.READ, Kind.READ), (Program.WRITE, Kind.WRITE)):
                    with m.Case(program):
                        m.d.sync += kind.eq(opening)
                with m.Default():
                    m.d.sync += kind.eq(Kind.HIDDEN)
        with m.Elif(self._pass_ends):
            more = ~(closing & self._job_ends)
            m.d.sync += [self.busy.eq(more), self._setup.eq(more), kind.eq(next_kind), layer.eq(next_layer)]
        with m.If(self.start):
            m.d.sync += self.learning.eq((self.program == Program.LEARN) & config.learning)
        m.d.sync += self.running.eq(self._setup | (self.running & ~self._pass_ends))

        def descend(to: Value) -> list:
            # No gradient is needed for the features.
            return [next_layer.eq(to), next_kind.eq(Mux(to == 0, Kind.UPDATE, Kind.BACKWARD))]

        with m.If(self._setup):
            m.d.sync += [next_kind.eq(kind), next_layer.eq(layer), closing.eq(0)]
            with m.If(self._is(Kind.ERROR)):
                m.d.sync += descend(layer)
            with m.Elif(self._is(Kind.BACKWARD)):
                m.d.sync += next_kind.eq(Kind.UPDATE)
            with m.Elif(self._is(Kind.UPDATE)):
                m.d.sync += [*descend(Mux(layer == 0, 0, layer - 1)), closing.eq(layer == 0)]
            with m.Elif(~final):
                m.d.sync += next_layer.eq(layer + 1)
            with m.Elif(self.learning):
                m.d.sync += next_kind.eq(Kind.ERROR)
            with m.Else():
                m.d.sync += [next_layer.eq(0), closing.eq(1)]

    def _is(self, *kinds: Kind) -> Value:
        return self.pipeline.among(self._kind, *kinds)

    def _steps(self, m: Module) -> None:
        pipeline, config, at, step = self.pipeline, self.pipeline.config, self.position, self.step
        lane_bits, row_bits = exact_log2(config.tile_inputs), exact_log2(config.tile_outputs)
        last_input, last_output = self.descriptor.last_input, self.descriptor.last_output
        last_lane, last_row = last_input[:lane_bits], last_output[:row_bits]

        # These settle during set-up.
        forward = register(m, self._is(Kind.HIDDEN), "forward")
        error = register(m, self._is(Kind.ERROR), "error")
        backward = register(m, self._is(Kind.BACKWARD), "backward")
        update = register(m, self._is(Kind.UPDATE), "update")
        paced = register(m, self._is(Kind.READ, Kind.WRITE), "paced")
        by_column = register(m, self._is(Kind.UPDATE, Kind.READ, Kind.WRITE), "by_column")

        word = _Loop(m, "word", last_input[lane_bits:], self._setup)
        group = _Loop(m, "group", last_output[row_bits:], self._setup)
        lane = Signal(lane_bits)
        row = Signal(row_bits)
        bias = Signal()
        # Paced steps leave time for these to follow the counters.
        short_word = register(m, paced & word.last & (lane == last_lane), "short_word")
        group_ends = register(m, ~paced | row.all() | (group.last & (row == last_row)), "group_ends")
        word_ends = (lane.all() | short_word) & ~bias
        last_bias = register(m, group.last & group_ends, "last_bias")
        candidate_ends = error | (bias & last_bias) | (~by_column & group.last & word.last)

        tabled = self._is(Kind.HIDDEN) & (self._layer == 0) & ~self.learning
        stored = self._is(Kind.HIDDEN, Kind.BACKWARD, Kind.UPDATE) & ~tabled
        fire = self._throttle(m, paced, candidate_ends)
        batch_ends = self._candidates(m, fire & candidate_ends & forward)
        m.d.comb += [
            word.advance.eq(fire & (forward | (backward & group.last) | (by_column & word_ends))),
            group.advance.eq(fire & ((forward & word.last) | backward | (bias & group_ends))),
            self._pass_ends.eq(fire & candidate_ends & batch_ends),
        ]
        with m.If(fire & by_column):
            m.d.sync += [lane.eq(Mux(word_ends | bias, 0, lane + 1)), bias.eq(word_ends & word.last)]
            with m.If(bias):
                m.d.sync += row.eq(Mux(group_ends, 0, row + 1))

        real = Cat(~word.last | (last_lane >= each) for each in range(config.tile_inputs))
        chosen = Cat((lane == each) & ~bias for each in range(config.tile_inputs))
        gradient_place = pipeline.bias_column((at.layer - 1)[: len(at.layer)], word.index)
        m.d.comb += [
            at.layer.eq(self._layer),
            at.candidate.eq(self._candidate),
            at.bias.eq(bias),
            at.tabled.eq(register(m, tabled, "tabled")),
            at.stored.eq(register(m, stored, "stored")),
            at.backward.eq(backward),
            at.update.eq(update),
            at.word.eq(word.index),
            at.group.eq(group.index),
            at.tile.eq(self._first_tile(m, group, last_input[lane_bits:]) + word.index),
            at.lanes.eq(Mux(backward, -1, real & Mux(update, chosen, -1))),
            step.valid.eq(fire),
            step.kind.eq(Mux(forward & self.descriptor.final, Kind.SCORE, self._kind)),
            step.first.eq(by_column | Mux(backward, group.index == 0, word.index == 0)),
            step.last.eq(
                fire & Mux(forward, word.last, Mux(backward, group.last, real.bit_select(lane, 1) | bias))
            ),
            step.releases.eq(fire & candidate_ends & ~by_column),
            step.column.eq(
                Mux(
                    by_column & ~bias,
                    Cat(lane, at.tile),
                    Mux(backward, gradient_place, pipeline.bias_column(at.layer, group.index)),
                )
            ),
            step.index.eq(Mux(forward, at.candidate, Mux(paced, row, GRADIENTS))),
        ]

    def _throttle(self, m: Module, paced: Value, candidate_ends: Value) -> Signal:
        """Whether a step is issued in this cycle."""
        fire = Signal()
        opening = Signal()
        stalled = Signal()
        dependent = Signal()
        outermost = self._layer == 0
        depends = self._is(Kind.ERROR, Kind.BACKWARD) | Mux(
            outermost, self._is(Kind.UPDATE), self._is(Kind.HIDDEN)
        )
        m.d.sync += dependent.eq(depends)

        credits = Signal(BATCH)  # in unary
        taken = Signal()
        remaining = Mux(self.release == taken, credits, Mux(taken, credits[1:], Cat(1, credits)))
        m.d.sync += credits.eq(remaining)

        # Whether the next step would be a candidate's first, and whether it must wait for a credit.
        continuing = fire & ~paced & ~candidate_ends
        m.d.comb += opening.eq(fire & ~paced & candidate_ends & ~self._pass_ends)
        waiting = stalled | (self._setup & depends) | (opening & dependent)
        free = (self._setup & ~depends & ~self._is(Kind.READ, Kind.WRITE)) | (opening & ~dependent)
        m.d.sync += [
            taken.eq(waiting & remaining[0]),
            stalled.eq(waiting & ~remaining[0]),
            fire.eq(self.pace | continuing | free | (waiting & remaining[0])),
        ]
        return fire

    def _candidates(self, m: Module, advance: Value) -> Signal:
        """Count through the batch; whether this is its last candidate."""
        candidate = self._candidate
        first = Signal.like(candidate)
        last = Signal.like(candidate)
        batch_ends = Signal()
        following = (candidate + 1)[: len(candidate)]

        def move(to: Value) -> list:
            ends = to == last
            return [
                candidate.eq(to),
                self._job_ends.eq(ends),
                batch_ends.eq(ends | to[: exact_log2(BATCH)].all()),
            ]

        with m.If(self._setup):
            m.d.sync += move(first)
        with m.Elif(advance):
            m.d.sync += move(following)
        with m.If(~self.busy):
            scoring = self.program == Program.SCORE
            m.d.sync += [first.eq(Mux(scoring, self.first, 0)), last.eq(Mux(scoring, self.last, 0))]
        with m.Elif(self.running & self.descriptor.final & ~self._job_ends):
            # The final layer's pass leaves this at the start of the next batch.
            m.d.sync += first.eq(following)
        return batch_ends

    def _first_tile(self, m: Module, group: _Loop, last_word: Value) -> Signal:
        """Of the current group. Layers lie end to end, and each pass notes where the next layer begins."""
        layer, tile = self._layer, Signal.like(self.position.tile, name="first_tile")
        starts = [Signal.like(tile, name=f"start_{n}") for n in range(1, self.pipeline.config.max_layers)]
        following = tile + last_word + 1
        with m.If(self._setup | group.advance):
            m.d.sync += tile.eq(Mux(self._setup | group.last, Array([0, *starts])[layer], following))
        for before, start in enumerate(starts):
            with m.If(self.running & group.last & (layer == before)):
                m.d.sync += start.eq(following)
        return tile
