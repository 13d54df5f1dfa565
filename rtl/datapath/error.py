"""The temporal-difference error, as a mantissa and an exponent."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fedroute.model.config import ACTIVATION_BITS, ERROR_BITS, VALUE_BITS

from ..primitives import register
from .requantiser import fits, saturate

LATENCY = 3


def _shift_out(error: Value, step: int) -> tuple[Value, Value]:
    """Shift by the most steps, up to three, that drop only copies of the sign; and how many those are."""
    shifted, count = error[:ERROR_BITS], Const(0, 2)
    for steps in range(1, 4):
        if steps * step < ERROR_BITS:
            spare = fits(error, ERROR_BITS - steps * step)
            shifted = Mux(spare, error.shift_left(steps * step)[:ERROR_BITS], shifted)
            count = Mux(spare, steps, count)
    return shifted, count


class Normaliser(wiring.Component):
    """Clips ``score`` and shifts out its spare sign bits. Results follow ``load`` by `LATENCY`, and hold.
    Loads must be at least as far apart.

    An error of zero gets a larger exponent than the model gives it, which a zero mantissa makes harmless.
    """

    load: Signal
    score: Signal
    mantissa: Signal
    exponent: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "load": In(1),
                "score": In(signed(VALUE_BITS)),
                "mantissa": Out(signed(ACTIVATION_BITS)),
                "exponent": Out(ERROR_BITS.bit_length()),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clipped = Signal(signed(ERROR_BITS), reset_less=True)
        with m.If(self.load):
            m.d.sync += clipped.eq(saturate(self.score, ERROR_BITS))
        coarse, high = _shift_out(clipped, 4)
        fine, low = _shift_out(register(m, coarse, "coarse"), 1)
        m.d.sync += [self.mantissa.eq(fine[-ACTIVATION_BITS:]), self.exponent.eq(Cat(low, high))]
        return m
