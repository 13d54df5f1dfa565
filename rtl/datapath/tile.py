"""Multiplies a tile of weights by a word of inputs, and accumulates each row."""

from typing import Any

from amaranth import Module, Mux, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from fedroute.model.config import ACTIVATION_BITS, BIAS_INPUT, MASTER_BITS, WEIGHT_BITS

from ..primitives import Multipliers, register
from .steps import Kind, Pipeline

_MULTIPLYING = (Kind.HIDDEN, Kind.SCORE, Kind.BACKWARD, Kind.UPDATE)


class Tile(wiring.Component):
    """A step's ``sums`` are ready in its shift stage. Those of a step that does not multiply are zero."""

    steps: Any
    weights: Any
    inputs: Any
    masters: Any
    sums: Any

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, config = pipeline, pipeline.config
        super().__init__(
            {
                "steps": In(pipeline.steps),
                "weights": In(data.ArrayLayout(config.tile_inputs * WEIGHT_BITS, config.tile_outputs)),
                "inputs": In(data.ArrayLayout(ACTIVATION_BITS, config.tile_inputs)),
                "masters": In(data.ArrayLayout(MASTER_BITS, config.tile_outputs)),
                "sums": Out(data.ArrayLayout(signed(config.accumulator_bits), config.tile_outputs)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline = self.pipeline
        products = self._multiply(m)

        step = self.steps[pipeline.accumulate - 1]
        keep = register(m, ~step.first, "keep")
        biased = step.first & pipeline.among(step.kind, Kind.HIDDEN, Kind.SCORE)
        idle = register(m, ~pipeline.among(step.kind, *_MULTIPLYING), "idle")
        for row, total in enumerate(self.sums):
            bias = register(m, Mux(biased, self.masters[row][-WEIGHT_BITS:], 0), f"bias_{row}")
            so_far = Mux(keep, total, bias.as_signed() * BIAS_INPUT)
            terms = self._add_up(m, list(products[row]), f"row_{row}")
            with m.If(self.steps[pipeline.accumulate].valid):
                m.d.sync += total.eq(Mux(idle, 0, so_far + terms))
        return m

    def _multiply(self, m: Module) -> Any:
        pipeline, config = self.pipeline, self.pipeline.config
        m.submodules.multipliers = multipliers = Multipliers(config.tile_outputs, config.tile_inputs)
        issued, loading = self.steps[pipeline.issue], self.steps[pipeline.operands]
        active = pipeline.does(issued, *_MULTIPLYING) | pipeline.does(loading, *_MULTIPLYING)
        transposed = register(m, pipeline.among(issued.kind, Kind.BACKWARD), "transposed")
        m.d.comb += [
            multipliers.enable.eq(register(m, active, "active")),
            multipliers.inputs.eq(self.inputs.as_value()),
        ]
        for row in range(config.tile_outputs):
            for column in range(config.tile_inputs):
                weight = self.weights[row].word_select(column, WEIGHT_BITS)
                if config.learning and row != column:
                    weight = Mux(transposed, self.weights[column].word_select(row, WEIGHT_BITS), weight)
                m.d.comb += multipliers.weights[row][column].eq(weight)
        return multipliers.products

    def _add_up(self, m: Module, terms: list[Value], name: str) -> Value:
        for level in range(exact_log2(len(terms))):
            pairs = enumerate(zip(terms[::2], terms[1::2], strict=True))
            if level in self.pipeline.registered_levels:
                terms = [register(m, a + b, f"{name}_sum_{level}_{n}") for n, (a, b) in pairs]
            else:
                # The spare low bit stops Yosys from merging this with the next level into a larger circuit.
                terms = [(a.shift_left(1) + b.shift_left(1)).shift_right(1) for _, (a, b) in pairs]
        return terms[0]
