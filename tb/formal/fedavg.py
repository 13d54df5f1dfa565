"""What holds of FedAvg's arithmetic for all models and sample counts."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed

from fedroute.model.config import MASTER_BITS, MAX_TOTAL, SAMPLE_BITS, SUM_BITS, TOTAL_BITS
from fedroute.rtl.datapath.requantiser import fits
from fedroute.rtl.fedavg.scaler import Scaler
from fedroute.rtl.fedavg.serial import SerialUnit
from fedroute.rtl.fedavg.sums import WORDS, Sums
from fedroute.rtl.primitives import SinglePortRam
from fedroute.rtl.protocol import SUM_OFFSET

from .bench import Bench
from .datapath import clamp
from .prover import Fault, Proof

_STEPS = range(MASTER_BITS + 1)
_LARGEST = (1 << MASTER_BITS) - 1
"""Masters are summed with an offset that makes them unsigned."""


class _OneSum:
    """A memory in which every parameter's sum is ``held``."""

    def __init__(self, held: Value) -> None:
        self.held, self.word = held, Signal(MASTER_BITS)

    def get_single_port_ram(self, ram: SinglePortRam) -> Module:
        m = Module()
        m.d.comb += ram.read_data.eq(self.word)
        with m.If(ram.enable):
            m.d.sync += self.word.eq(self.held.word_select(ram.address[:2], MASTER_BITS))
        return m


def _sums(bench: Bench) -> None:
    held, added = (bench.constant(WORDS * MASTER_BITS, name) for name in ("held", "added"))
    bench.platform = platform = _OneSum(held)
    m, dut = bench.m, bench.examine(Sums(parameters=4))
    # Each sample adds at most `_LARGEST`: see `_multiplier`. The decoder refuses larger totals and sums.
    bench.assume(held + added <= _LARGEST * MAX_TOTAL)
    bench.assume(dut.i.payload == added.word_select(dut.word, MASTER_BITS))
    bench.assume(~(dut.rewind | dut.commit | dut.clear) | (dut.i.ready & ~dut.i.valid))
    rewound = Signal()
    m.d.sync += rewound.eq((rewound | dut.rewind) & ~dut.commit & ~dut.clear)

    empty, writing = bench.probe("empty"), bench.probe("writing")
    carry = Mux(writing, bench.probe("spilled"), bench.probe("carry"))
    old = Mux(empty, 0, held)
    new = old + added
    stored = dut.result
    bench.claim(stored == new.word_select(dut.word, MASTER_BITS), when=writing & rewound)
    top = writing & rewound & (dut.word == WORDS - 1)
    bench.claim(Cat(stored, carry & ~empty) >> (SUM_BITS % MASTER_BITS) == 0, when=top)

    bench.claim(dut.word < WORDS)
    adding, fetching = bench.probe("adding"), bench.probe("fetching")
    bench.claim(dut.i.ready + adding + writing <= 1)
    bench.claim(platform.word == held.word_select(dut.word, MASTER_BITS), when=rewound & ~fetching & ~writing)
    carries = Cat((new ^ old ^ added)[n * MASTER_BITS] for n in range(WORDS + 1))
    bench.claim(carry == carries.bit_select(dut.word + writing, 1), when=rewound & ~empty)
    bench.cover(top & new[SUM_BITS - 1] & carries[WORDS - 1])


def _multiplier(bench: Bench) -> None:
    m, dut = bench.m, bench.examine(SerialUnit())
    samples, steps = bench.constant(SAMPLE_BITS, "samples"), bench.probe("steps", _STEPS)
    bench.assume((dut.weight == samples) & ~dut.dividing & (dut.take == 0) & ~(dut.multiply & dut.running))
    unused, done = Signal(MASTER_BITS), Signal(_STEPS)
    with m.If(dut.multiply):
        m.d.sync += [unused.eq(dut.factor), done.eq(0)]
    with m.Elif(dut.running):
        m.d.sync += [unused.eq(unused << 1), done.eq(done + 1)]

    # Horner's rule, with nothing lost off the top. The upper word takes each step a cycle late.
    lower, upper, stepped = dut.high[:MASTER_BITS], dut.high[MASTER_BITS:], bench.probe("stepped")
    product = Cat(lower, Mux(stepped, 2 * upper + bench.probe("passed_up") + bench.probe("carry"), upper))
    step = 2 * product + Mux(unused[-1], samples, 0)
    bench.claim(product == bench.past(Mux(dut.multiply, 0, Mux(dut.running, step, product))))
    bench.claim(done == MASTER_BITS, when=bench.past(dut.running) & ~dut.running)
    bench.claim((done <= MASTER_BITS) & (product + samples <= samples << done))

    bench.claim(~bench.probe("incoming") & (~dut.running | (stepped == (done != 0))))
    bench.claim(bench.probe("stepping") == dut.running)
    bench.claim(steps == Mux(dut.running, done, 0))
    agreeing = ((dut.low ^ unused) >> done == 0) & (dut.rounding == unused[-1])
    bench.claim(agreeing & (done < MASTER_BITS), when=dut.running)
    bench.cover(~dut.running & (samples == 3) & (product == 3 * _LARGEST))


def _divider(bench: Bench) -> None:
    dut, total = bench.examine(SerialUnit()), bench.constant(TOTAL_BITS, "total")
    steps, stepping = bench.probe("steps", _STEPS), bench.probe("stepping")
    bench.assume((total > 0) & (dut.weight == -total) & dut.dividing & ~dut.multiply)
    # A sum is at most `_LARGEST * total`, so what lies above its low word is less than the total.
    bench.assume(~dut.running | (dut.take == 0))
    bench.assume(~dut.take[2] | ((dut.take == 0b100) & (Cat(dut.high[:MASTER_BITS], dut.word) < total)))

    primed = Signal()
    bench.m.d.sync += primed.eq((primed | dut.take[0]) & ~dut.running)
    bench.assume(~dut.take[2] | primed)

    # Long division, a bit at a time.
    doubled = Cat(dut.low[-1], dut.high)
    goes = doubled >= total
    step = Cat(goes, dut.low[:-1], (doubled - Mux(goes, total, 0))[: len(dut.high)])
    bench.claim(Cat(dut.low, dut.high) == bench.past(step), when=bench.past(stepping))
    bench.claim(dut.high < total, when=dut.running)
    finished = bench.past(dut.running) & ~dut.running
    bench.claim((dut.rounding == (2 * dut.high >= total)) & (bench.past(steps) == MASTER_BITS), when=finished)

    bench.claim((steps <= MASTER_BITS) & (dut.running | (~stepping & (steps == 0))))
    bench.claim((steps < MASTER_BITS) & (dut.rounding == goes), when=stepping)
    deciding, lower = bench.probe("deciding"), doubled[:MASTER_BITS]
    bench.claim(~(deciding & stepping) & (dut.running | ~deciding) & ~bench.probe("stepped"))
    incoming = bench.probe("incoming")
    bench.claim(incoming == (dut.low[-1] & ~steps[-1]), when=dut.running | primed)
    carry = (Cat(incoming, lower[1:]) + dut.weight[:MASTER_BITS])[-1]
    settled = (bench.probe("carry") == carry) & (bench.probe("passed_up") == dut.high[MASTER_BITS - 1])
    bench.claim(settled, when=deciding | stepping)
    bench.cover(finished)


def _scaler(bench: Bench) -> None:
    dut = bench.examine(Scaler())
    word, origin = (bench.constant(signed(MASTER_BITS), name) for name in ("word", "origin"))
    shift, relative, compress = (bench.constant(n, name) for n, name in ((4, "by"), (1, "from"), (1, "down")))
    bench.assume((dut.shift == shift) & (dut.relative == relative) & (dut.compress == compress))
    given = Mux(compress, ~origin, origin)
    bench.assume(dut.word == Mux(dut.take_input, word, given))
    loaded, complete, summed = map(bench.probe, ("loaded", "complete", "summed"))
    bench.assume(~dut.take_input | (~dut.busy & ~dut.take_origin))
    bench.assume((~dut.take_origin | (loaded & ~complete)) & (~dut.taken | dut.valid))

    half = Const(1) << shift >> 1
    base: Any = Mux(relative, origin, half)
    exact = Mux(compress, (word - base + half) >> shift, base + (word << shift))
    bench.claim(
        clamp(dut.result - SUM_OFFSET + dut.rounding, MASTER_BITS) == clamp(exact, MASTER_BITS),
        when=dut.valid,
    )

    left = bench.probe("left", signed(5)) + 1
    shifted, total = (
        bench.probe("shifted", signed(MASTER_BITS + 2)),
        bench.probe("total", signed(MASTER_BITS + 3)),
    )
    done = (shift - left)[:4]
    bench.claim((left >= 0) & (left <= shift) & ~(loaded & summed) & (loaded | ~complete))
    bench.claim(summed & (left == 0), when=dut.valid)
    bench.claim(bench.probe("origin", signed(MASTER_BITS)) == Mux(relative, given, 0), when=complete)
    raised = (word << done) + Mux(relative, 0, Const(1) << done >> 1)
    stuck = (shifted[-1] != shifted[-2]) & (shifted[-1] == word[-1]) & ~fits(raised, MASTER_BITS + 1)
    bench.claim((shifted == raised) | stuck, when=loaded)
    bench.claim(bench.probe("half") == (~relative & (done == 0)), when=loaded)
    bench.claim(done == 0, when=loaded & compress)
    expanded = (clamp(total, MASTER_BITS) == clamp(exact, MASTER_BITS)) & ~dut.rounding & (left == 0)
    bench.claim(expanded, when=summed & ~compress)
    halves = Cat(0, word - Mux(relative, origin, 0)).as_signed() >> done
    bench.claim((total == halves >> 1) & (dut.rounding == halves[0] & relative), when=summed & compress)
    bench.cover(dut.valid & dut.rounding)
    bench.cover(dut.valid & (exact != clamp(exact, MASTER_BITS)))


PROOFS = [
    Proof(
        "fedavg-sums",
        f"Adding a model or merging sums is exact and fits {SUM_BITS} bits, up to {MAX_TOTAL:,} samples.",
        _sums,
        Fault(Sums.elaborate, "Cat(carry, addend)", "Cat(0, addend)"),
        induction=3,
        reach=13,
    ),
    Proof(
        "fedavg-product",
        "Weighing a master by its samples loses no bit, and is within the bound that the sums rely on.",
        _multiplier,
        Fault(SerialUnit._add, "lower_total[-1] & (adds | self.dividing)", "0"),
        induction=2,
        reach=19,
    ),
    Proof(
        "fedavg-mean",
        "The mean is an exact long division, rounded up from a remainder of half the total.",
        _divider,
        Fault(SerialUnit.elaborate, "self.dividing & low[-2]", "self.dividing & low[-1]"),
        induction=2,
        reach=54,
        earliest=53,
    ),
    Proof(
        "fedavg-codes",
        "Compressing and expanding a master round and saturate as defined.",
        _scaler,
        Fault(Scaler.elaborate, "total[0] & self.relative", "total[0]"),
        induction=2,
        reach=9,
    ),
]
