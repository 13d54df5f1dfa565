"""The remembered decision and the replay memory."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from fedroute.model.config import ACTIVATION_BITS, REPLAY_DEPTH, VALUE_BITS

from ..primitives import SinglePortRam, register
from . import ports
from .activations import feature_pair
from .generator import Generator
from .ports import Task
from .requantiser import saturate
from .steps import Pipeline


class Experience(wiring.Component):
    """Carries out the jobs that explore, remember and replay, up to the learning step itself.

    The memory has two slots for each of its places, used on alternate laps, so a decision is remembered
    in the slot where it will stay while the oldest transition can still be drawn. A slot holds pairs of
    features and then the offset.

    For a step it sends the ``transition``'s features, pulses ``learn``, and holds ``offset``.
    """

    job: Any
    explore: Signal
    replay: Signal
    count: Signal
    last_pair: Signal
    best: Signal
    chosen: Signal
    seed: Signal
    copying: Signal
    word: Signal
    features: Signal
    value: Signal
    transition: Any
    offset: Signal
    learn: Signal
    remembered: Signal
    experienced: Signal
    busy: Signal

    def __init__(self, pipeline: Pipeline) -> None:
        self.config = config = pipeline.config
        outer = ports.signature(config).members
        super().__init__(
            {
                **{name: outer[name] for name in ("explore", "replay", "count", "chosen", "seed")},
                "job": In(ports.strobe(ports.JOB)),
                "last_pair": In(range(config.max_inputs // 2)),
                "best": In(ports.CANDIDATE),
                "copying": Out(1),  # reads `word` of the chosen row of the table
                "word": Out(exact_log2(config.max_inputs // config.tile_inputs)),
                "features": In(config.tile_inputs * ACTIVATION_BITS),
                "value": In(signed(VALUE_BITS)),
                "transition": Out(ports.strobe(feature_pair(pipeline))),
                "offset": Out(signed(VALUE_BITS)),
                "learn": Out(1),
                "remembered": Out(1),
                "experienced": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.generator = generator = Generator()
        pair = Signal.like(self.last_pair)
        m.submodules.ram = ram = SinglePortRam(VALUE_BITS, 2 * REPLAY_DEPTH << (len(pair) + 1))
        head = Signal(range(2 * REPLAY_DEPTH))
        slot = Signal(range(2 * REPLAY_DEPTH))
        full = Signal()
        # The complement of value less target, so that the target is added and needs no inverters.
        complement = Signal(signed(VALUE_BITS + 1))
        drawing = Signal()
        storing = Signal()
        fetching = Signal()
        at_offset = Signal()

        def asked(task: Task) -> Any:
            return self.job.valid & (self.job.p.task == task)

        with m.FSM() as fsm:
            with m.State("IDLE"):
                m.d.sync += [pair.eq(self.last_pair), slot.eq(head)]
                for task, state in ((Task.ACT, "COPY"), (Task.LEARN, "STORE"), (Task.REHEARSE, "DRAW")):
                    with m.If(asked(task)):
                        m.next = state
            with m.State("COPY"):
                m.d.comb += self.copying.eq(1)
                m.d.sync += [pair.eq(pair - 1), self.remembered.eq(1)]
                with m.If(pair == 0):
                    m.next = "IDLE"
            with m.State("STORE"):
                m.d.comb += [storing.eq(1), at_offset.eq(1)]
                m.d.sync += [head.eq(head + 1), self.remembered.eq(0), self.experienced.eq(1)]
                m.d.sync += full.eq(full | head[:-1].all())
                with m.If(self.replay):
                    m.next = "DRAW"
                with m.Else():
                    m.next = "FETCH"
            with m.State("DRAW"):
                m.d.comb += drawing.eq(1)
                m.next = "PICK"
            with m.State("PICK"):
                m.d.sync += slot.eq(Cat(generator.pick, head[-1] ^ (generator.pick >= head[:-1])))
                with m.If(~generator.busy):
                    m.next = "FETCH"
            with m.State("FETCH"):
                m.d.comb += fetching.eq(1)
                m.d.sync += pair.eq(pair - 1)
                with m.If(pair == 0):
                    m.next = "OFFSET"
            with m.State("OFFSET"):
                m.d.comb += at_offset.eq(1)
                m.next = "IDLE"
        with m.If(register(m, asked(Task.FORGET), "forget")):
            m.d.sync += [head.eq(0), full.eq(0), self.remembered.eq(0), self.experienced.eq(0)]

        m.d.sync += self.learn.eq(fetching & (pair == 0))

        # A pair is written the cycle after the table is read.
        copied, moved = register(m, self.copying, "copied"), register(m, pair, "moved")
        part_bits = exact_log2(self.config.tile_inputs // 2)
        with m.If(copied | asked(Task.LEARN)):
            m.d.sync += complement.eq(Mux(copied, ~self.value, complement + self.job.p.operand.as_signed()))
        m.d.comb += [
            self.busy.eq(~fsm.ongoing("IDLE")),
            self.word.eq(pair[part_bits:]),
            ram.enable.eq(copied | fetching | at_offset),
            ram.write.eq(copied | storing),
            ram.address.eq(Cat(Mux(at_offset, 0, Mux(copied, moved, pair))[: len(pair)], at_offset, slot)),
            ram.write_data.eq(
                Mux(
                    copied,
                    self.features.word_select(moved[:part_bits], VALUE_BITS),
                    saturate(~complement, VALUE_BITS),
                )
            ),
            self.transition.valid.eq(register(m, fetching, "fetched")),
            self.transition.p.pair.eq(moved),
            self.transition.p.word.eq(ram.read_data),
            self.offset.eq(ram.read_data),
        ]

        scoring = register(m, asked(Task.SCORE), "scoring")
        exploring = Signal()
        chance = register(m, generator.chance, "chance")
        with m.If(scoring):
            m.d.sync += exploring.eq(chance < self.explore)
        m.d.comb += [
            generator.reseed.eq(asked(Task.SEED)),
            generator.seed.eq(self.job.p.operand),
            self.seed.eq(generator.state),
            generator.step.eq(drawing | register(m, asked(Task.ACT), "acting")),
            generator.draw.eq(drawing | scoring),
            generator.choices.eq(Mux(drawing, Mux(full, REPLAY_DEPTH, head[:-1]), self.count)),
            self.chosen.eq(Mux(exploring, generator.pick, self.best)),
        ]
        return m
