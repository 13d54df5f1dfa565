"""The masters, and the copy of their top bytes that feeds the multipliers."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from fedroute.model.config import MASTER_BITS, WEIGHT_BITS

from ..primitives import Ram, register
from .steps import Kind, Pipeline, position


class Weights(wiring.Component):
    """Holds ``masters`` a column of a tile to a word, and weights a whole ``tile`` to a word.

    Writing a master also fills the rows below it with zero, and the weights to its right with itself, so
    that a model written in order leaves nothing unknown in the padding. A group's gradients are stored as
    a tile too, in every column, which lets an update multiply them by an input without a multiplexer.

    ``tile`` is for the operands stage. ``masters`` holds a sum's biases just before the accumulate stage, and
    the column being updated or read in the shift stage.
    """

    steps: Any
    position: Any
    results: Any
    tile: Any
    masters: Any

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, config = pipeline, pipeline.config
        column = data.ArrayLayout(MASTER_BITS, config.tile_outputs)
        super().__init__(
            {
                "steps": In(pipeline.steps),
                "position": In(position(pipeline)),
                "results": In(column),
                "tile": Out(data.ArrayLayout(config.tile_inputs * WEIGHT_BITS, config.tile_outputs)),
                "masters": Out(column),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline = self.pipeline
        step = self.steps[pipeline.saturate]
        row = step.index[: exact_log2(pipeline.config.tile_outputs)]
        written, updated = pipeline.yields(step, Kind.WRITE), pipeline.yields(step, Kind.UPDATE)
        rows = Cat(updated | (written & (row <= each)) for each in range(pipeline.config.tile_outputs))
        self._masters(m, rows)
        self._tiles(m, rows)
        return m

    def _masters(self, m: Module, rows: Value) -> None:
        pipeline = self.pipeline
        m.submodules.master_ram = ram = Ram(self.masters.shape().size, pipeline.columns, parts=len(rows))
        delay = pipeline.config.fast_fabric
        stage = pipeline.accumulate - delay
        early, late = self.steps[stage - 3], self.steps[stage - 1]
        biases = pipeline.does(early, Kind.HIDDEN, Kind.SCORE) & early.first
        column = pipeline.yields(late, Kind.UPDATE, Kind.READ)
        readers = self.steps[stage], self.steps[stage - 2]
        m.d.comb += [
            ram.read.eq(register(m, biases | column, "read_masters")),
            ram.read_address.eq(Mux(register(m, column, "read_column"), *(step.column for step in readers))),
            self.masters.eq(register(m, ram.read_data, "read_column_data", delay)),
            ram.write.eq(register(m, rows, "master_rows")),
            ram.write_address.eq(self.steps[pipeline.store].column),
            ram.write_data.eq(self.results),
        ]

    def _tiles(self, m: Module, master_rows: Value) -> None:
        pipeline, config, at = self.pipeline, self.pipeline.config, self.position
        issued, step = self.steps[pipeline.issue], self.steps[pipeline.saturate]
        lane_bits = exact_log2(config.tile_inputs)
        lane = step.column[:lane_bits]

        # Gradients lie above the weights. A bias's top byte lands past the last tile, and is never read.
        weight_tiles = max(pipeline.tiles, 1 << pipeline.place.size) if config.learning else pipeline.tiles
        depth = weight_tiles * (2 if config.learning else 1)
        above = Const(weight_tiles)
        gradient, writing = pipeline.among(step.kind, Kind.ERROR, Kind.BACKWARD), step.kind == Kind.WRITE
        lanes = Cat(
            gradient | (lane == each) | (writing & (lane < each)) for each in range(config.tile_inputs)
        )
        lanes = register(m, lanes, "lanes")
        rows = register(m, Mux(gradient & step.last, Const(-1, len(master_rows)), master_rows), "rows")
        target = Mux(gradient, above | pipeline.place_of(step).as_value(), step.column[lane_bits:])
        target, low_byte = register(m, target, "target"), register(m, gradient, "low_byte")
        source = Mux(at.update, above | Cat(at.group, at.layer), at.tile)
        wanted = issued.valid & (at.tabled | at.stored)

        for row, result in enumerate(self.results):
            ram = m.submodules[f"row_{row}"] = Ram(len(self.tile[row]), depth, parts=config.tile_inputs)
            byte = Mux(low_byte, result[:WEIGHT_BITS], result[-WEIGHT_BITS:])
            m.d.comb += [
                ram.read.eq(wanted),
                ram.read_address.eq(source),
                self.tile[row].eq(ram.read_data),
                ram.write.eq(Mux(rows[row], lanes, 0)),
                ram.write_address.eq(target),
                ram.write_data.eq(byte.replicate(config.tile_inputs)),
            ]
