"""Decisions: shapes, rounding, saturation and ties."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from fedroute.model.architecture import Architecture
from fedroute.model.config import COMPACT, MAX_CANDIDATES, MAX_SHIFT, Config
from fedroute.model.message import Op
from fedroute.model.weights import Model

from ..bench import CLOCK_MHZ, Bench
from ..stimulus import DECIDING, request
from . import case

LOWEST, HIGHEST = np.iinfo(np.int16).min, np.iinfo(np.int16).max


def shaped(*widths: int, shift: int = 6) -> Architecture:
    """The same shift in every layer."""
    return Architecture(widths, (6,) * len(widths), (shift,) * (len(widths) - 1))


def whole_tiles(config: Config) -> Iterator[tuple[int, ...]]:
    """The widths of every network within the limits on each layer that needs no padding."""
    inputs = range(config.tile_inputs, config.max_inputs + 1, config.tile_inputs)
    hidden = range(config.tile_outputs, config.max_width + 1, config.tile_outputs)
    depths = range(1, config.max_layers)
    return ((*widths, 1) for depth in depths for widths in product(inputs, *[hidden] * depth))


def fullest(config: Config) -> Architecture:
    """The shape that uses most of the weight memory."""
    return shaped(*max(filter(config.fits, whole_tiles(config)), key=config.padded_weights))


@case()
def decisions(bench: Bench) -> None:
    """Random decisions on random shapes."""
    for _ in range(bench.effort):
        bench.load()
        bench.exercise(8, DECIDING)


@case()
def rounding(bench: Bench) -> None:
    """Sums just below, at and just above a half, of either sign, in a hidden layer and the last."""
    shifts = [1, 6, MAX_SHIFT, 0, *bench.random.sample(range(2, MAX_SHIFT), MAX_SHIFT - 2)]
    for shift in shifts[: 2 * bench.effort]:
        # The sum is 128 * (x0 + x1) + x2, negated: any number up to half of the largest step.
        neuron = np.array([-128, -128, -1, 0]) << 8
        scales = (6, 6, 6), (shift, 0)
        hidden = Model(Architecture((3, 1, 1), *scales), np.append(neuron, [1 << 8, 0]).astype(np.int16))
        for model in Model(shaped(3, 1, shift=shift), neuron.astype(np.int16)), hidden:
            bench.load(model)
            for sign, nudge in product((-1, 1), (-1, 0, 1)):
                coarse, fine = divmod(sign * (1 << shift >> 1) + nudge, 128)
                features = [[coarse // 2, coarse - coarse // 2, fine]]
                bench.serve(request(Op.DECIDE, features=features, values=[0]))


@case()
def extreme_weights(bench: Bench) -> None:
    """The largest sums of either sign that the accumulators can meet, and scores that saturate."""
    config = bench.config
    inputs = shaped(config.max_inputs, 1, shift=0), shaped(config.max_inputs, 1, shift=8)
    wide = Architecture((1, config.max_width, 1), (6, 6, 6), (0, 5))
    every_lane = Architecture((config.max_inputs, config.tile_outputs, 1), (6, 6, 6), (0, 5))
    shapes = [*inputs, wide, every_lane] if bench.effort > 1 else inputs[:1]
    for architecture, master in product(shapes, (LOWEST, HIGHEST)):
        masters = np.full(architecture.parameters, HIGHEST, np.int16)
        masters[architecture.layers[-1].start :] = master
        bench.load(Model(architecture, masters))
        for feature, value in product((-128, 127), (LOWEST, 0, HIGHEST)):
            features = np.full((1, architecture.inputs), feature)
            bench.serve(request(Op.DECIDE, features=features, values=[value]))


@case()
def saturating_activations(bench: Bench) -> None:
    """Every lane clips a sum of either sign, whichever single bit makes it too large."""
    inputs, lanes = bench.config.max_inputs, bench.config.tile_outputs
    # As in `rounding`, the features spell any sum. Each lane has its own weight in the score.
    neuron = [-128] * (inputs - 1) + [-1, 0]
    masters = np.array([*neuron * lanes, *range(1, lanes + 1), 0]) << 8
    bench.load(Model(shaped(inputs, lanes, 1, shift=0), masters.astype(np.int16)))
    bits = range(6, (128 * 127 * (inputs - 1)).bit_length())
    sums = [sign * (1 << bit) + nudge for bit in bits for sign in (-1, 1) for nudge in (-1, 1)]
    for total in bench.random.sample(sums, min(4 * bench.effort**2, len(sums))):
        coarse, fine = divmod(-total, 128)
        features = [*((coarse + np.arange(inputs - 1)) // (inputs - 1)), fine]
        bench.serve(request(Op.DECIDE, features=[features], values=[0]))


@case()
def ties(bench: Bench) -> None:
    """The first of equal candidates wins, and one better by the least step wins from any row."""
    bench.load(Model.random(shaped(2, 1), bench.seed))
    features = np.tile(bench.stimulus.signed(8, 2), (MAX_CANDIDATES, 1))
    rows = [MAX_CANDIDATES - 1, 0, *bench.random.sample(range(1, MAX_CANDIDATES - 1), MAX_CANDIDATES - 2)]
    for row in rows[: 4 * bench.effort]:
        values = np.full(MAX_CANDIDATES, bench.random.choice([0, -1, 255, 256, 20000, -20000]))
        values[[row, bench.random.randrange(row, MAX_CANDIDATES)]] -= 1
        bench.serve(request(Op.DECIDE, features=features, values=values))


@case()
def no_candidates(bench: Bench) -> None:
    """A decision without candidates is refused, and leaves the remembered one."""
    architecture = bench.load(bench.architecture(30))
    decide = bench.stimulus.decision
    bench.serve(decide(architecture, 3), decide(architecture, 0), request(Op.LEARN, target=100))


@case()
def limiting_shapes(bench: Bench) -> None:
    """The smallest, deepest, widest and largest shapes that the build holds."""
    config = bench.config
    if config.max_parameters > COMPACT.max_parameters:
        # FedAvg keeps up with 32 MHz from a core of 42. Any slower, and so long a model overflows the queue.
        bench.use(bench.spi(CLOCK_MHZ * 32 / 42))
    shapes, largest = [shaped(1, 1), shaped(*[3] * config.max_layers, 1)], fullest(config)
    if bench.effort > 1:
        shapes += [shaped(config.max_inputs, 5, 1), largest]
        shapes += [shaped(*[2] * depth, config.max_width, 1) for depth in range(1, config.max_layers)]
    for architecture in filter(lambda shape: config.fits(shape.widths), shapes):
        bench.load(Model.random(architecture, bench.seed))
        for count in (MAX_CANDIDATES, 1, 2, 5)[: bench.effort + 1]:
            decision = bench.stimulus.decision(architecture, count)
            bench.serve(decision, bench.stimulus.message(Op.LEARN, architecture))
        if architecture is largest:
            codes = bench.stimulus.signed(16, architecture.parameters)
            bench.serve(request(Op.ACCUMULATE, codes=codes, samples=3), request(Op.AVERAGE))
            bench.exercise(2, DECIDING)
