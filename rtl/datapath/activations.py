"""The multipliers' other operand: features, activations and gradients."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from fedroute.model.config import ACTIVATION_BITS, BIAS_INPUT

from ..primitives import Ram, register
from . import ports
from .steps import BATCH, GRADIENTS, Kind, Pipeline, position


def feature_pair(pipeline: Pipeline) -> data.StructLayout:
    return data.StructLayout({"pair": range(pipeline.config.max_inputs // 2), "word": 2 * ACTIVATION_BITS})


class Activations(wiring.Component):
    """Keeps each layer's outputs for a batch, and gives a step its ``inputs`` with unused lanes at zero.

    The layer before the first is the last, which has no hidden outputs: its place holds the features of
    the ``transition`` being learned. ``alive`` tells a backward step which of its neurons had fired.
    """

    steps: Any
    position: Any
    learning: Signal
    read_features: Signal
    features: Signal
    transition: Any
    results: Any
    inputs: Any
    alive: Signal

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, config = pipeline, pipeline.config
        super().__init__(
            {
                "steps": In(pipeline.steps),
                "position": In(position(pipeline)),
                "learning": In(1),
                "read_features": Out(1),
                "features": In(config.tile_inputs * ACTIVATION_BITS),
                "transition": In(ports.strobe(feature_pair(pipeline))),
                "results": In(data.ArrayLayout(ACTIVATION_BITS, config.tile_outputs)),
                "inputs": Out(data.ArrayLayout(ACTIVATION_BITS, config.tile_inputs)),
                "alive": Out(config.tile_outputs),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline, config = self.pipeline, self.pipeline.config
        depth = config.max_layers * BATCH * pipeline.words
        m.submodules.ram = ram = Ram(len(self.features), depth, parts=config.tile_inputs // 2)
        self._read(m, ram)
        self._write(m, ram)
        if config.learning:
            self._remember_firing(m)
        return m

    def _address(self, layer: Any, candidate: Any, word: Any) -> Any:
        fields = {
            "word": range(self.pipeline.words),
            "candidate": range(BATCH),
            "layer": range(self.pipeline.config.max_layers),
        }
        widths = [field.width for _, field in data.StructLayout(fields)]
        return Cat(
            (Const(0, width) | value)[:width]
            for value, width in zip((word, candidate, layer), widths, strict=True)
        )

    def _read(self, m: Module, ram: Ram) -> None:
        pipeline, step, at = self.pipeline, self.steps[self.pipeline.issue], self.position
        m.d.comb += [
            self.read_features.eq(step.valid & at.tabled),
            ram.read.eq(step.valid & at.stored),
            ram.read_address.eq(
                Mux(
                    at.backward,
                    self._address(at.layer, GRADIENTS, at.group),
                    self._address(at.layer - 1, at.candidate, at.word),
                )
            ),
        ]
        from_table = register(m, Mux(step.valid & at.tabled, at.lanes, 0), "from_table")
        from_ram = register(m, Mux(step.valid & at.stored, at.lanes, 0), "from_ram")
        bias = register(m, at.bias & pipeline.config.learning, "bias")
        for lane, operand in enumerate(self.inputs):
            feature = Mux(from_table[lane], self.features.word_select(lane, ACTIVATION_BITS), 0)
            stored = Mux(from_ram[lane], ram.read_data.word_select(lane, ACTIVATION_BITS), 0)
            m.d.comb += operand.eq(feature | stored | Mux(bias & (lane == 0), BIAS_INPUT, 0))

    def _write(self, m: Module, ram: Ram) -> None:
        pipeline, config = self.pipeline, self.pipeline.config
        step, pairs = self.steps[pipeline.store], config.tile_inputs // 2
        groups = config.tile_inputs // config.tile_outputs  # in a word
        place = pipeline.place_of(step)
        stored = pipeline.yields(self.steps[pipeline.saturate], Kind.HIDDEN, Kind.ERROR, Kind.BACKWARD)
        stored = register(m, stored, "stored")
        within = place.group[: exact_log2(groups)]
        m.d.comb += [
            ram.write.eq(Cat(stored & (within == pair * groups // pairs) for pair in range(pairs))),
            ram.write_address.eq(self._address(place.layer, step.index, place.group[len(within) :])),
            ram.write_data.eq(self.results.as_value().replicate(groups)),
        ]
        with m.If(self.transition.valid):
            pair = self.transition.p.pair
            m.d.comb += [
                ram.write.eq(1 << pair[: exact_log2(pairs)]),
                ram.write_address.eq(self._address(-1, 0, pair[exact_log2(pairs) :])),
                ram.write_data.eq(self.transition.p.word.replicate(pairs)),
            ]

    def _remember_firing(self, m: Module) -> None:
        pipeline = self.pipeline
        m.submodules.fired = fired = Ram(len(self.alive), 1 << pipeline.place.size)
        storing, adding = self.steps[pipeline.store], self.steps[pipeline.add]
        m.d.comb += [
            fired.write.eq(pipeline.yields(storing, Kind.HIDDEN) & self.learning),
            fired.write_address.eq(pipeline.place_of(storing)),
            fired.write_data.eq(Cat(result[:-1].any() for result in self.results)),
            fired.read.eq(pipeline.yields(adding, Kind.BACKWARD)),
            fired.read_address.eq(pipeline.place_of(adding)),
            self.alive.eq(fired.read_data),
        ]
