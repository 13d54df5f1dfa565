"""Rounds a sum to its scale, adds to it and saturates: the one way that any result is made."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from fedroute.model.config import ACTIVATION_BITS, MASTER_BITS

from ..primitives import register
from . import ports
from .steps import Kind, Pipeline


def fits(value: Value, bits: int) -> Value:
    """Whether the signed ``value`` needs no more than ``bits`` bits."""
    spare = value[bits - 1 :]
    return spare.all() | ~spare.any()


def limit(negative: Value, bits: int) -> Value:
    return Cat((~negative).replicate(bits - 1), negative).as_signed()


def saturate(value: Value, bits: int) -> Value:
    return Mux(fits(value, bits), value[:bits].as_signed(), limit(value[-1], bits))


class Requantiser(wiring.Component):
    """``saturate(addend + round(sum / 2 ** shift))``, in three stages, each with its own controls.

    With ``subtract`` the addend must come complemented, and the result is ``addend - round(...)``.
    With ``narrow`` the addend must be zero and the result is the low byte. Only then may ``rectify`` zero
    a negative result, or ``dead`` any.
    """

    load: Signal
    sum: Signal
    shift: Signal
    addend: Signal
    finish: Signal
    subtract: Signal
    narrow: Signal
    rectify: Signal
    dead: Signal
    result: Signal
    clipped: Signal

    def __init__(self, sum_bits: int) -> None:
        super().__init__(
            {
                "load": In(1),
                "sum": In(signed(sum_bits)),
                "shift": In(ports.SHIFT),
                "addend": In(signed(MASTER_BITS)),
                "finish": In(1),
                "subtract": In(1),
                "narrow": In(1),
                "rectify": In(1),
                "dead": In(1),
                "result": Out(MASTER_BITS),
                "clipped": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # The last bit shifted out is the carry that rounds halves up.
        halves = Signal(signed(max(len(self.sum), MASTER_BITS + 2) + 1), reset_less=True)
        addend = Signal.like(self.addend, reset_less=True)
        with m.If(self.load):
            m.d.sync += [halves.eq(Cat(0, self.sum).as_signed() >> self.shift), addend.eq(self.addend)]

        # Two bits above a master's are enough to saturate whatever the addend.
        bounded = Cat(halves[: MASTER_BITS + 1], saturate(halves.shift_right(MASTER_BITS + 1), 2)).as_signed()
        total = register(m, (bounded + Cat(1, addend).as_signed())[1:].as_signed(), "total")
        large = register(m, ~fits(halves, ACTIVATION_BITS + 1), "large")

        negative = total[-1]
        zero = self.dead | (self.rectify & negative)
        rounded_over = total[ACTIVATION_BITS] != total[ACTIVATION_BITS - 1]
        clipped = ~fits(total, MASTER_BITS) | (self.narrow & (large | rounded_over))
        sign, fill = (negative ^ self.subtract) & ~zero, ~(negative ^ self.subtract) & ~zero
        middle = Mux(self.narrow, sign, fill)
        forced = Cat(
            fill.replicate(ACTIVATION_BITS - 1),
            middle,
            fill.replicate(MASTER_BITS - ACTIVATION_BITS - 1),
            sign,
        )
        m.d.sync += self.clipped.eq(self.finish & clipped & ~zero)
        with m.If(self.finish):
            m.d.sync += self.result.eq(
                Mux(clipped | zero, forced, total ^ self.subtract.replicate(MASTER_BITS))
            )
        return m


class Requantisers(wiring.Component):
    """A requantiser for each row of the tile, and what each kind of step asks of them.

    ``scalar`` is a value, an error or a new master. It is taken in the accumulate stage, and added to one
    row. ``shift`` is taken in the shift stage, ``alive`` in the saturate stage.
    """

    steps: Any
    sums: Any
    shift: Signal
    masters: Any
    scalar: Signal
    alive: Signal
    results: Any
    clipped: Signal

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, rows = pipeline, pipeline.config.tile_outputs
        super().__init__(
            {
                "steps": In(pipeline.steps),
                "sums": In(data.ArrayLayout(signed(pipeline.config.accumulator_bits), rows)),
                "shift": In(ports.SHIFT),
                "masters": In(data.ArrayLayout(MASTER_BITS, rows)),
                "scalar": In(MASTER_BITS),
                "alive": In(rows),
                "results": Out(data.ArrayLayout(MASTER_BITS, rows)),
                "clipped": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline, config = self.pipeline, self.pipeline.config
        loading, finishing = self.steps[pipeline.accumulate], self.steps[pipeline.add]

        def flag(step: Any, name: str, *kinds: Kind) -> Value:
            return register(m, pipeline.among(step.kind, *kinds), name)

        scalar = register(m, self.scalar, "scalar_addend")
        from_master = flag(loading, "from_master", Kind.UPDATE, Kind.READ)
        subtract = flag(finishing, "subtract", Kind.UPDATE, Kind.READ)
        narrow = flag(finishing, "narrow", Kind.HIDDEN, Kind.BACKWARD)
        rectify, masked = flag(finishing, "rectify", Kind.HIDDEN), flag(finishing, "masked", Kind.BACKWARD)
        written_row = loading.index[: exact_log2(config.tile_outputs)]

        clipped = Const(0)
        for row in range(config.tile_outputs):
            lane = m.submodules[f"row_{row}"] = Requantiser(config.accumulator_bits)
            from_scalar = (loading.kind == Kind.WRITE) & (written_row == row)
            if row == 0:
                from_scalar |= pipeline.among(loading.kind, Kind.SCORE, Kind.ERROR)
            from_scalar = register(m, from_scalar, f"from_scalar_{row}")
            m.d.comb += [
                lane.load.eq(self.steps[pipeline.shift].last),
                lane.sum.eq(self.sums[row]),
                lane.shift.eq(self.shift),
                lane.addend.eq(Mux(from_master, ~self.masters[row], 0) | Mux(from_scalar, scalar, 0)),
                lane.finish.eq(self.steps[pipeline.saturate].last),
                lane.subtract.eq(subtract),
                lane.narrow.eq(narrow),
                lane.rectify.eq(rectify),
                lane.dead.eq(masked & ~self.alive[row]),
                self.results[row].eq(lane.result),
            ]
            clipped |= lane.clipped
        m.d.sync += self.clipped.eq(clipped)
        return m
