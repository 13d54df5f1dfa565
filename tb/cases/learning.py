"""The learning step, exploring and the replay memory."""

from itertools import product

import numpy as np

from fedroute.model.config import MAX_RATE, REPLAY_DEPTH
from fedroute.model.message import Op
from fedroute.model.weights import Model

from ..bench import Bench
from ..stimulus import LEARNING, request
from . import case
from .deciding import HIGHEST, LOWEST, shaped


@case(learns=True)
def learning_steps(bench: Bench) -> None:
    """Random decisions, outcomes and settings, with every master compared after every step."""
    for _ in range(bench.effort):
        bench.load()
        bench.exercise(14, LEARNING)


@case(learns=True)
def error_sizes(bench: Bench) -> None:
    """Errors of every bit length and either sign, up to and past the clip, at every rate."""
    architecture = bench.load(Model.random(shaped(3, 5, 1), bench.seed))
    errors = [sign * (1 << bits) + nudge for bits in range(13) for sign in (-1, 1) for nudge in (-1, 0)]
    for index, error in enumerate(bench.random.sample(errors, min(6 * bench.effort, len(errors)))):
        features = bench.stimulus.random.integers(-128, 128, (1, architecture.inputs))
        decision = request(Op.DECIDE, features=features, values=[index], act=True)
        bench.serve(request(Op.CONFIGURE, rate=MAX_RATE - index % (MAX_RATE + 1), seed=1), decision)
        bench.serve(request(Op.LEARN, target=np.clip(decision.value - error, LOWEST, HIGHEST)))


@case(learns=True)
def saturating_masters(bench: Bench) -> None:
    """Steps that push masters past either end, in every lane, stop there, as does the stored outcome."""
    width = bench.config.tile_outputs
    neurons = np.tile([HIGHEST - 9, LOWEST + 9, 0], width)
    for weight, value in list(product((HIGHEST - 9, LOWEST + 9), (LOWEST, HIGHEST)))[: 2 * bench.effort]:
        masters = np.append(neurons, [weight] * (width + 1)).astype(np.int16)
        bench.load(Model(shaped(2, width, 1, shift=9), masters))
        bench.serve(
            request(Op.CONFIGURE, rate=0, seed=1),
            request(Op.DECIDE, features=[[127, -128]], values=[value], act=True),
            request(Op.LEARN, target=~value),
            request(Op.REHEARSE),
        )


@case(learns=True)
def saturating_gradients(bench: Bench) -> None:
    """Every lane clips a gradient of either sign, from just too large to the largest."""
    width, deep = bench.config.max_width, bench.config.max_layers > 2
    lanes = bench.config.tile_outputs if deep else 1
    architecture = shaped(*[1] * deep, lanes, width, 1)
    # The last layer gives each neuron before it the gradient 128, clipped, and these weights add those up.
    sizes = ((128 << bit) // width + 1 for bit in range(width.bit_length() - 1))
    weights = [sign * size for size in sizes for sign in (-1, 1)]
    for weight in bench.random.sample(weights, min(bench.effort**2, len(weights))):
        hidden = [0, 1] * lanes * deep + [*[weight] * lanes, 127] * width
        bench.load(Model(architecture, np.array([*hidden, *[-128] * width, 0], np.int16) << 8))
        decision = request(Op.DECIDE, features=[[64]], values=[0], act=True)
        bench.serve(decision, request(Op.LEARN, target=HIGHEST))


@case(learns=True)
def exploring(bench: Bench) -> None:
    """The seeded generator explores as often, and picks the same rows, as the reference's."""
    architecture = bench.load(Model.random(shaped(2, 1), bench.seed))
    for explore in (255, 128, 1, 0, *(bench.random.randrange(256) for _ in range(9)))[: bench.effort]:
        bench.serve(request(Op.CONFIGURE, rate=7, explore=explore, seed=bench.random.randrange(1, 1 << 16)))
        bench.exercise(10, {Op.DECIDE: 4, Op.LEARN: 1})
    # A draw equal to the setting must not explore, and one just below it must.
    for margin in (0, 1) * 3 * bench.effort:
        bench.serve(request(Op.CONFIGURE, rate=7, seed=(seed := bench.random.randrange(1, 1 << 16))))
        bench.serve(bench.stimulus.decision(architecture, 1))
        explore = min((bench.chip.node().generator & 0xFF) + margin, 0xFF)
        bench.serve(request(Op.CONFIGURE, rate=7, explore=explore, seed=seed))
        bench.serve(bench.stimulus.decision(architecture, 9))


@case(learns=True)
def replay_memory(bench: Bench) -> None:
    """Steps on drawn transitions, from an empty memory until after it has wrapped round."""
    inputs = bench.config.max_inputs if bench.effort > 1 else 3
    architecture = bench.load(Model.random(shaped(inputs, 1), bench.seed))
    bench.serve(request(Op.REHEARSE), request(Op.LEARN), request(Op.CONFIGURE, rate=9, replay=True, seed=77))
    bench.chip.audit_every = 16
    for _ in range(REPLAY_DEPTH + 5 * bench.effort if bench.effort > 1 else 8):
        bench.serve(bench.stimulus.decision(architecture, 1), bench.stimulus.message(Op.LEARN, architecture))
    bench.serve_all(request(Op.REHEARSE) for _ in range(4 * bench.effort))
    bench.chip.audit()
    bench.load(bench.model)
    bench.serve(request(Op.REHEARSE))
