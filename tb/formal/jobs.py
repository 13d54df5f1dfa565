"""The datapath finishes every job, on any shape, and its masters' streams lose and repeat nothing."""

from functools import partial
from types import SimpleNamespace
from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value

from fedroute.model.config import COMPACT, PRESETS, Config
from fedroute.rtl.datapath import error, ports
from fedroute.rtl.datapath.datapath import Datapath
from fedroute.rtl.datapath.experience import Experience
from fedroute.rtl.datapath.requantiser import Requantisers
from fedroute.rtl.datapath.sequencer import Sequencer
from fedroute.rtl.datapath.steps import BATCH, Kind, Pipeline
from fedroute.rtl.primitives import Ram, SinglePortRam

from .bench import Bench
from .prover import Fault, Proof

_OFFSET = 6
"""The last state of `Experience`."""
_FETCHING_CYCLES = COMPACT.max_inputs // 2 + 12


class _Memories:
    """Keeps the layers' descriptors. Every other memory gives any word in any cycle."""

    def __init__(self, bench: Bench, config: Config) -> None:
        self._bench = bench
        self.layers = [Signal(ports.descriptor(config)) for _ in range(config.max_layers)]

    def get_single_port_ram(self, ram: Ram | SinglePortRam) -> Module:
        m = Module()
        m.d.comb += ram.read_data.eq(self._bench.free(ram.width, f"anything_{len(self._bench.inputs)}"))
        return m

    def get_ram(self, ram: Ram) -> Module:
        words = Array(layer.as_value() for layer in self.layers)
        if (ram.depth, ram.width) != (len(words), len(words[0])):
            return self.get_single_port_ram(ram)
        m = Module()
        with m.If(ram.read):
            m.d.sync += ram.read_data.eq(words[ram.read_address])
        with m.If(ram.write):
            m.d.sync += words[ram.write_address].eq(ram.write_data)
        return m


def _jobs(config: Config, bench: Bench) -> None:
    bench.platform = memories = _Memories(bench, config)
    pipeline, dut = Pipeline(config), bench.examine(Datapath(config), hollow=[Requantisers])
    bench.as_gates = True
    sequencer, steps, source, sink = dut._sequencer, dut._steps, dut.masters_in, dut.masters_out
    inner, moving = bench.registers("sequencer"), bench.registers().moving
    inner.kind = Kind(inner.kind)

    # What `ports.signature` demands of the decoder.
    finals = Cat(layer.final for layer in memories.layers)
    bench.assume(~dut.job.valid | (dut.job.ready & finals.any()))
    bench.assume(~dut.layer.valid | (dut.job.ready & ~dut.job.valid))
    bench.assume(source.valid | ~bench.past(source.valid & ~source.ready))
    bench.claim(dut.job.ready, when=bench.past(dut.job.ready & ~dut.job.valid))

    reading = sum(pipeline.does(step, Kind.READ) for step in steps) + sink.valid
    writing = sum(pipeline.does(step, Kind.WRITE) for step in steps[: pipeline.accumulate + 1])
    bench.claim(reading + writing == moving)
    bench.claim(source.ready == pipeline.does(steps[pipeline.accumulate], Kind.WRITE))
    bench.claim(source.valid, when=writing)
    bench.claim(sink.valid & (sink.p == bench.past(sink.p)), when=bench.past(sink.valid & ~sink.ready))

    fetching = Const(0)
    if config.learning:
        experience = bench.registers("experience")
        fetching = experience.fsm_state != 0
        bench.claim(
            (experience.fsm_state <= _OFFSET) & (experience.learn == (experience.fsm_state == _OFFSET))
        )
    in_flight = Cat(step.valid for step in steps[: pipeline.store]).any()
    bench.claim(~sequencer.busy & ~in_flight & ~moving, when=dut.job.ready | fetching)
    bench.claim(~fetching & finals.any(), when=~dut.job.ready & sequencer.busy)
    bench.claim(~dut.job.ready & finals.any(), when=fetching)
    bench.claim(~moving, when=sequencer.busy & ~pipeline.among(inner.kind, Kind.READ, Kind.WRITE))
    for step in steps:
        bench.claim(step.valid, when=step.releases)

    passes, rows = _passes(bench, sequencer, inner, memories.layers), _rows(bench, sequencer, inner)
    _credits(bench, sequencer, inner, steps, rows)
    within = Mux(sequencer.running, _loops(bench, sequencer, inner), 0)
    working = Cat(within, rows.left, inner.setup, passes, rows.beyond)
    rank = Cat(Mux(sequencer.busy, working, 0), sequencer.busy, fetching)
    bench.claim(rank <= bench.past(rank), when=bench.past(~dut.job.valid))
    stands = ~dut.job.ready & ~fetching & (rank == bench.past(rank))
    bench.claim_brief(stands & source.valid & sink.ready, pipeline.store + 3)
    bench.guide(sink.ready & source.valid)
    bench.cover(dut.job.ready & bench.past(sink.valid, 2))
    bench.cover(inner.taken)


def _passes(bench: Bench, sequencer: Sequencer, inner: Any, layers: list[Any]) -> Value:
    """A number that falls from each of a batch's passes to the next."""
    pipeline, layer, final = sequencer.pipeline, inner.layer, sequencer.descriptor.final
    kind, learning = partial(pipeline.among, inner.kind), sequencer.learning
    described = Array(each.as_value() for each in layers)[Mux(sequencer.busy, layer, 0)]
    bench.claim(sequencer.descriptor.as_value() == described, when=~inner.described)
    bench.claim(~sequencer.busy, when=inner.described)
    bench.claim(inner.next_layer == 0, when=~sequencer.busy)
    bench.claim((sequencer.busy == (sequencer.running | inner.setup)) & ~(sequencer.running & inner.setup))
    bench.claim(sequencer.running, when=inner.fire | inner.stalled)
    for before, each in enumerate(layers):
        bench.claim(~each.final, when=sequencer.busy & (layer > before))
    paced, descending = kind(Kind.READ, Kind.WRITE), kind(Kind.ERROR, Kind.BACKWARD, Kind.UPDATE)
    bench.claim(kind(Kind.HIDDEN) | Mux(learning, descending, paced), when=sequencer.busy)
    bench.claim(layer != 0, when=sequencer.busy & kind(Kind.BACKWARD))
    bench.claim(pipeline.config.learning | ~learning)
    bench.claim(inner.fire != inner.stalled, when=sequencer.running & ~paced)

    below = Mux(kind(Kind.UPDATE) & (layer != 0), layer - 1, layer)
    next_layer = Mux(descending | (final & learning), below, Mux(final, 0, layer + 1))
    back = Mux(kind(Kind.BACKWARD) | (below == 0), Kind.UPDATE, Kind.BACKWARD)
    next_kind = Mux(descending, back, Mux(final & learning, Kind.ERROR, inner.kind))
    closing = Mux(learning, kind(Kind.UPDATE) & (layer == 0), final)
    planned = (inner.next_layer == next_layer) & (inner.next_kind == next_kind)
    bench.claim(planned & (inner.closing == closing), when=sequencer.running)
    top = 2 * len(layers)
    return Mux(descending, Mux(kind(Kind.ERROR), top, Cat(kind(Kind.BACKWARD), layer)), top + 1 + ~layer)


def _rows(bench: Bench, sequencer: Sequencer, inner: Any) -> SimpleNamespace:
    """The rows ``done`` in this pass, ``left`` after the current one, and ``beyond`` the batch."""
    bits = ports.CANDIDATE.width

    def counts(row: Value) -> tuple[Value, Value]:
        to_last, to_edge = (inner.last - row)[:bits], ~row & (BATCH - 1)
        left = Mux(to_last < to_edge, to_last, to_edge)
        return left, (to_last - left)[:bits]

    row = Mux(inner.setup, inner.first, inner.candidate)
    (left, beyond), done = counts(row), (row - inner.first)[:bits]
    ends = (inner.job_ends == (row == inner.last)) & (inner.batch_ends == (left == 0))
    bench.claim(ends, when=sequencer.running)
    bench.claim(done <= counts(inner.first)[0], when=sequencer.running & ~sequencer.descriptor.final)
    scoring = (inner.kind == Kind.HIDDEN) & ~sequencer.learning
    bench.claim((inner.first == 0) & (inner.last == 0) & (row == 0), when=sequencer.busy & ~scoring)
    return SimpleNamespace(done=done, left=left, beyond=beyond)


def _credits(bench: Bench, sequencer: Sequencer, inner: Any, steps: list[Any], rows: Any) -> None:
    """There is just one credit, held or on its way, for each candidate that will wait for one."""
    pipeline, kind = sequencer.pipeline, partial(sequencer.pipeline.among, inner.kind)
    scored = pipeline.store + error.LATENCY - pipeline.accumulate - 2
    coming = sum(
        steps[stage].releases & ((steps[stage].kind != Kind.SCORE) | (sequencer.learning & (stage <= scored)))
        for stage in range(1, pipeline.store)
    )
    credits = sum(inner.credits) + sequencer.release - inner.taken + coming
    waits = kind(Kind.ERROR, Kind.BACKWARD) | Mux(inner.layer == 0, kind(Kind.UPDATE), kind(Kind.HIDDEN))
    for_this_pass = Mux(waits, rows.left + 1 - inner.fire, kind(Kind.UPDATE))
    for_the_next = Mux(kind(Kind.HIDDEN) & ~sequencer.descriptor.final, rows.done, 0)
    bench.claim(credits == Mux(sequencer.busy, for_this_pass + for_the_next, 0))
    bench.claim(inner.credits & (inner.credits + 1) == 0)
    bench.claim(waits, when=inner.stalled)


def _loops(bench: Bench, sequencer: Sequencer, inner: Any) -> Value:
    """A number that falls with each step for one candidate."""
    pipeline, config, layer = sequencer.pipeline, sequencer.pipeline.config, sequencer.descriptor
    loops = (
        (inner.word, inner.last_word, layer.last_input // config.tile_inputs),
        (inner.group, inner.last_group, layer.last_output // config.tile_outputs),
    )
    for index, last, limit in loops:
        bench.claim((index <= limit) & (last == (index == limit)), when=sequencer.running)
    by_column = pipeline.among(inner.kind, Kind.UPDATE, Kind.READ, Kind.WRITE)
    bench.claim((inner.lane == 0) & ~inner.bias, when=~(sequencer.running & by_column))
    bench.claim(inner.lane == 0, when=inner.bias)
    forward = ~Cat(inner.lane, inner.word, inner.bias, inner.row, inner.group)
    return Mux(inner.kind == Kind.BACKWARD, ~Cat(inner.group, inner.word), forward)


def _experience(bench: Bench) -> None:
    dut, bench.as_gates = bench.examine(Experience(Pipeline(COMPACT)), hollow=[SinglePortRam]), True
    bench.assume(~(dut.job.valid & dut.busy))
    bench.claim(bench.registers().fsm_state <= _OFFSET)
    bench.claim_brief(dut.busy, _FETCHING_CYCLES)
    bench.cover(Cat(bench.past(dut.busy, cycles) for cycles in range(_FETCHING_CYCLES)).all())


PROOFS = [
    *(
        Proof(
            f"jobs-{name}",
            "The datapath finishes every job on any shape, and moves each master once, under any stalls.",
            partial(_jobs, config),
            Fault(Datapath._move_masters, "sequencer.running & ~moving", "sequencer.running"),
            induction=Pipeline(config).store + 5,
            reach=36,
        )
        for name, config in PRESETS.items()
    ),
    Proof(
        "experience",
        f"Remembering a decision, or fetching a transition, takes at most {_FETCHING_CYCLES} cycles.",
        _experience,
        Fault(Experience.elaborate, "generator.draw.eq(drawing | scoring)", "generator.draw.eq(self.busy)"),
        induction=_FETCHING_CYCLES + 2,
        reach=_FETCHING_CYCLES + 4,
    ),
]
