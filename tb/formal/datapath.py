"""What holds of the datapath for all weights and inputs."""

from functools import partial
from typing import Any

from amaranth import Cat, Const, Mux, Signal, Value, signed
from amaranth.utils import exact_log2

from fedroute.model.config import (
    ACTIVATION_BITS,
    BIAS_INPUT,
    COMPACT,
    ERROR_BITS,
    MASTER_BITS,
    PRESETS,
    WEIGHT_BITS,
    Config,
)
from fedroute.rtl.datapath import error, ports
from fedroute.rtl.datapath.argmin import Argmin
from fedroute.rtl.datapath.requantiser import Requantiser
from fedroute.rtl.datapath.sequencer import Sequencer
from fedroute.rtl.datapath.steps import Kind, Pipeline
from fedroute.rtl.datapath.tile import Tile
from fedroute.rtl.primitives import Multipliers

from .bench import Bench
from .prover import Fault, Proof

_LARGEST_PRODUCT = 1 << (WEIGHT_BITS + ACTIVATION_BITS - 2)


def clamp(value: Value, bits: int) -> Value:
    low, high = -(1 << (bits - 1)), (1 << (bits - 1)) - 1
    return Mux(value < low, low, Mux(value > high, high, value))


def within(value: Value, bound: Any) -> Value:
    return (-bound <= value) & (value <= bound)


def _requantiser(bench: Bench) -> None:
    dut = bench.examine(Requantiser(COMPACT.accumulator_bits))
    bench.assume(~dut.narrow | (~dut.subtract & (bench.past(dut.addend, 2) == 0)))
    bench.assume(dut.narrow | ~(dut.rectify | dut.dead))
    total, shift, addend = (bench.past(port, 3) for port in (dut.sum, dut.shift, dut.addend))
    subtract, narrow, rectify, dead = map(bench.past, (dut.subtract, dut.narrow, dut.rectify, dut.dead))
    done = bench.past(dut.load, 3) & bench.past(dut.finish)

    rounded = (total + (1 << shift >> 1)) >> shift
    exact = Mux(subtract, ~addend - rounded, addend + rounded)
    small = Mux(dead | (rectify & (exact < 0)), 0, clamp(exact, ACTIVATION_BITS))
    bench.claim(dut.result[:ACTIVATION_BITS].as_signed() == small, when=done & narrow)
    bench.claim(dut.result.as_signed() == clamp(exact, MASTER_BITS), when=done & ~narrow)
    bench.cover(done & subtract & dut.clipped)
    bench.cover(done & narrow & (total == -3) & (shift == 1) & (dut.result[:ACTIVATION_BITS] == 0xFF))


def _normaliser(bench: Bench) -> None:
    dut = bench.examine(error.Normaliser())
    clipped = clamp(bench.past(dut.score, error.LATENCY), ERROR_BITS)
    done, shifted = bench.past(dut.load, error.LATENCY), clipped << dut.exponent
    bench.assume(~(dut.load & (bench.past(dut.load) | bench.past(dut.load, 2))))
    top = 1 << (ERROR_BITS - 1)
    bench.claim(dut.mantissa == shifted >> (ERROR_BITS - ACTIVATION_BITS), when=done)
    bench.claim(clamp(shifted, ERROR_BITS) == shifted, when=done)
    bench.claim((shifted >= top // 2) | (shifted < -top // 2), when=done & (clipped != 0))
    bench.cover(done & (dut.exponent == ERROR_BITS - 1))


def _argmin(bench: Bench) -> None:
    m, dut = bench.m, bench.examine(Argmin())
    new, watch = dut.scores.p, bench.free(1, "watch")
    watched, seen = Signal(ports.SCORE), Signal()
    with m.If(dut.restart):
        m.d.sync += seen.eq(0)
    with m.Elif(dut.scores.valid & watch):
        m.d.sync += [watched.eq(new), seen.eq(1)]
    tied = dut.value == watched.score
    bench.claim((dut.value < watched.score) | (tied & (dut.best <= watched.candidate)), when=seen)
    winner = Cat(dut.best, dut.value)
    taken = bench.past(dut.scores.valid) & (winner == bench.past(Cat(new.candidate, new.score)))
    bench.claim(taken | (winner == bench.past(winner)), when=bench.past(~dut.restart))
    bench.cover(seen & tied & (dut.best < watched.candidate))


def _products(bench: Bench) -> None:
    dut = bench.examine(Multipliers(1, 1))
    result = dut.products[0][0]
    bench.claim(within(result, _LARGEST_PRODUCT), when=bench.past(dut.enable))
    bench.cover(result == _LARGEST_PRODUCT)


def _accumulator(config: Config, bench: Bench) -> None:
    m, pipeline = bench.m, Pipeline(config)
    dut = bench.examine(Tile(pipeline), hollow=[Multipliers])
    step, products = dut.steps[pipeline.accumulate], bench.hollowed[Multipliers].products
    bench.assume(step.as_value() == bench.past(dut.steps[pipeline.accumulate - 1].as_value()))

    # The rows are copies of one circuit, so the first stands for all.
    terms, bound = list(products[0]), _LARGEST_PRODUCT
    for term in terms:
        bench.assume(within(term, bound))
    for level in range(exact_log2(len(terms))):
        cycles, bound = level in pipeline.registered_levels, 2 * bound
        terms = [bench.past(a + b, cycles) for a, b in zip(terms[::2], terms[1::2], strict=True)]
        for term in terms:
            bench.claim(within(term, bound))

    exact, length = Signal(signed(32)), Signal(range(pipeline.words + 1))
    biased = pipeline.among(step.kind, Kind.HIDDEN, Kind.SCORE)
    start = Mux(biased, bench.past(dut.masters[0])[-WEIGHT_BITS:].as_signed() * BIAS_INPUT, 0)
    multiplies = biased | pipeline.among(step.kind, Kind.BACKWARD, Kind.UPDATE)
    bench.assume(~step.valid | step.first | ((length > 0) & (length < pipeline.words)))
    with m.If(step.valid):
        m.d.sync += exact.eq(Mux(multiplies, Mux(step.first, start, exact) + terms[0], 0))
        m.d.sync += length.eq(Mux(step.first, 0, length) + 1)
    bench.claim(length <= pipeline.words)
    bench.claim(within(exact, length * Const(bound) + (BIAS_INPUT << (WEIGHT_BITS - 1))))
    bench.claim(dut.sums[0] == exact)
    bench.cover(exact > pipeline.words * bound)


def _sum_length(config: Config, bench: Bench) -> None:
    """What `_accumulator` assumes of the steps, whatever the descriptors hold."""
    m, pipeline = bench.m, Pipeline(config)
    dut = bench.examine(Sequencer(pipeline))
    step, at, length = dut.step, dut.position, Signal(range(2 * pipeline.words))
    paced = pipeline.among(step.kind, Kind.READ, Kind.WRITE)
    bench.assume(~dut.pace | (dut.running & paced & ~step.valid))
    with m.If(step.valid):
        m.d.sync += length.eq(Mux(step.first, 0, length) + 1)
    bench.claim((length > 0) & (length < pipeline.words), when=step.valid & ~step.first)

    setup, stalled = bench.probe("setup"), bench.probe("stalled")
    bench.claim((dut.busy == (dut.running | setup)) & ~(dut.running & setup))
    bench.claim(dut.running, when=step.valid | stalled)
    bench.claim(~step.valid & ~paced, when=stalled)
    issued = [kind for kind in Kind if kind != Kind.SCORE]
    for name in ("kind", "next_kind"):
        bench.claim(pipeline.among(bench.probe(name, Kind), *issued))
    forward = pipeline.among(step.kind, Kind.HIDDEN, Kind.SCORE)
    bench.claim((at.word == 0) | (at.word == length), when=dut.running & forward)
    bench.claim((at.group == 0) | (at.group == length), when=dut.running & at.backward)
    bench.claim(at.word == 0, when=dut.running & (step.kind == Kind.ERROR))
    bench.claim(config.learning | ~dut.learning)
    bench.cover(length == pipeline.words)


def _accumulator_proof(name: str, config: Config) -> Proof:
    pipeline = Pipeline(config)
    return Proof(
        f"accumulator-{name}",
        f"A sum of up to {config.max_width} products and a bias never overflows its accumulator.",
        partial(_accumulator, config),
        fault=Fault(Tile.elaborate, "so_far + terms", "(so_far + terms)[: len(total) - 1].as_signed()"),
        induction=pipeline.accumulate - pipeline.multiply + 1,
        reach=pipeline.accumulate + pipeline.words + 2,
    )


def _sum_length_proof(name: str, config: Config) -> Proof:
    return Proof(
        f"sum-length-{name}",
        f"No sum has more than {config.max_width} products, whatever shape is loaded.",
        partial(_sum_length, config),
        fault=Fault(
            Sequencer._steps, "group.index == 0, word.index == 0", "group.index == 0, word.index == 1"
        ),
        induction=3,
        reach=Pipeline(config).words + 5,
    )


PROOFS = [
    Proof(
        "rounding",
        "Every result is its sum rounded once, halves upwards, added to and saturated.",
        _requantiser,
        fault=Fault(Requantiser.elaborate, "Cat(1, addend)", "Cat(0, addend)"),
        induction=4,
        reach=5,
    ),
    Proof(
        "error",
        "The error's mantissa and exponent are those of the clipped score.",
        _normaliser,
        fault=Fault(error.Normaliser.elaborate, "saturate(self.score, ERROR_BITS)", "self.score"),
        induction=4,
        reach=5,
    ),
    Proof(
        "argmin",
        "The winner is a score that was offered, and none is lower or equal with a lower index.",
        _argmin,
        fault=Fault(Argmin.elaborate, "(key + complement)", "(key[1:] + complement[1:])"),
        induction=2,
        reach=5,
    ),
    Proof(
        "products",
        f"No product exceeds {_LARGEST_PRODUCT:,} in size.",
        _products,
        fault=Fault(Multipliers.plain, "inputs[column]", "inputs[column].as_unsigned()"),
        induction=2,
        reach=4,
    ),
    *(_sum_length_proof(name, config) for name, config in PRESETS.items()),
    *(_accumulator_proof(name, config) for name, config in PRESETS.items()),
]
