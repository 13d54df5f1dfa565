"""Commands that the engine's requests do not show: registers, the neighbour table, saving and restoring."""

import numpy as np

from fedroute.fpga import frames
from fedroute.fpga.session import Answer
from fedroute.model.config import MAX_CANDIDATES, MAX_SAMPLES, MAX_TOTAL
from fedroute.model.message import Message, Op
from fedroute.model.weights import Model
from fedroute.rtl import protocol
from fedroute.rtl.protocol import COUNTERS, DECIDE, IDENTIFY, LEARN, LOAD, READ, RESTORE, REVISE, Reply

from ..bench import Bench
from ..host import load_frame, rows, words
from ..stimulus import DECIDING, request
from . import case
from .deciding import shaped


def expect_decision(bench: Bench, answer: Answer, decision: Message) -> None:
    """Hold an answer that went past the scoreboard to the reference."""
    bench.chip.reference.serve(0, decision)
    wanted = {name: int(getattr(decision, name)) for name in ("best", "chosen", "value")}
    bench.expect("The decision", {name: answer.fields[name] for name in wanted}, wanted)


def decide_frame(decision: Message, inputs: int) -> bytes:
    sent = rows(decision.features[: decision.count, :inputs], decision.values[: decision.count])
    return frames.frame(DECIDE, sent, count=int(decision.count), act=int(decision.act))


@case()
def power_up(bench: Bench) -> None:
    """The identity registers, and the very first model, decision, step and mean."""
    config = bench.config
    bench.expect("irq", bench.pins.harness.get("irq"), 0)
    architecture = bench.load(Model.random(shaped(5, 6, 1), bench.seed))
    found = bench.ask(IDENTIFY, token=0xA5).fields
    wanted = {"identity": protocol.IDENTITY, "version": protocol.VERSION, "token": 0xA5}
    wanted |= {"parameters": architecture.parameters} | vars(config)
    bench.expect("The identity", {name: found[name] for name in wanted}, wanted)
    features = bench.stimulus.random.integers(-128, 128, (5, architecture.inputs))
    bench.serve(request(Op.DECIDE, features=features, values=[3, 0, -2, 1, 0], act=True))
    client = request(Op.ACCUMULATE, codes=Model.random(architecture, bench.seed + 1).masters, samples=3)
    bench.chip.audit_every = 9
    bench.serve(request(Op.LEARN, target=300), request(Op.CONTRIBUTE), client, request(Op.AVERAGE))
    bench.exercise(2, DECIDING)
    bench.serve(request(Op.READ))


@case(resets=True)
def no_model(bench: Bench) -> None:
    """After reset the counters are zero, and whatever needs a model is refused."""
    counters = bench.ask(COUNTERS).fields
    bench.expect("The counters", (counters["decisions"], counters["saturations"]), (0, 0))
    bench.expect("The cycles beyond the one of reset", max(counters["cycles"] - 1, 0), 0)
    bench.expect("The model's size", bench.ask(IDENTIFY).fields["parameters"], 0)
    for command in READ, protocol.READ_SUMS, protocol.AVERAGE, protocol.CONTRIBUTE:
        bench.ask(command, reply=Reply.NO_MODEL)
    bench.ask(REVISE, reply=Reply.NO_MODEL, count=1)


@case()
def neighbour_table(bench: Bench) -> None:
    """Decisions on the chip's own table, as runs of its rows are rewritten and the model learns."""
    for _ in range(1 + bench.effort // 3):
        inputs = bench.load(bench.architecture(20 * bench.effort)).inputs
        features, values = np.zeros((MAX_CANDIDATES, inputs), int), np.zeros(MAX_CANDIDATES, int)
        for _ in range(min(6 * bench.effort, 16)):
            count, act = bench.stimulus.between(1, MAX_CANDIDATES), bench.stimulus.chance(0.7)
            updating = bench.stimulus.chance(0.3)
            first = bench.random.randrange(end := MAX_CANDIDATES if updating else count)
            run = slice(first, first + (changed := bench.stimulus.between(0, end - first)))
            features[run] = bench.stimulus.signed(8, changed, inputs)
            values[run] = bench.stimulus.signed(10, changed)
            sent = rows(features[run], values[run])
            if updating:
                bench.ask(protocol.UPDATE, sent, first=first, changed=changed)
                continue
            answer = bench.ask(REVISE, sent, count=count, act=act, first=first, changed=changed)
            decision = request(Op.DECIDE, features=features[:count], values=values[:count], act=act)
            expect_decision(bench, answer, decision)
            if act and bench.config.learning and bench.stimulus.chance(0.5):
                outcome = bench.stimulus.message(Op.LEARN, bench.model.architecture)
                bench.ask(LEARN, target=int(outcome.target))
                bench.chip.reference.serve(0, outcome)
    for command in DECIDE, REVISE:
        bench.ask(command, reply=Reply.NO_CANDIDATES, count=0)


@case()
def stale_rows(bench: Bench) -> None:
    """Rows are scored while others arrive, yet a replaced row never counts, and those beside it always do."""
    bench.load(Model(shaped(1, 1), np.zeros(2, np.int16)))
    features, values = np.zeros((MAX_CANDIDATES, 1), int), np.zeros(MAX_CANDIDATES, int)

    def revise(count: int, row: int, value: int) -> None:
        values[row] = value
        answer = bench.ask(REVISE, rows(features[:1], values[[row]]), count=count, first=row, changed=1)
        expect_decision(bench, answer, request(Op.DECIDE, features=features[:count], values=values[:count]))

    for row in bench.random.sample(range(MAX_CANDIDATES), min(8 * bench.effort - 6, MAX_CANDIDATES)):
        revise(MAX_CANDIDATES, row, -1)
        for neighbour in {row - 1, row + 1} & set(range(MAX_CANDIDATES)):
            revise(MAX_CANDIDATES, neighbour, 0)
        if row:
            revise(row, row - 1, 0)
        revise(MAX_CANDIDATES, row, 0)


@case(learns=True)
def hops(bench: Bench) -> None:
    """An outcome and the next decision in one transaction: the decision waits for the step, and sees it."""
    architecture = bench.load(Model.random(bench.architecture(), bench.seed))
    bench.serve(request(Op.CONFIGURE, rate=3, explore=60, seed=9), bench.stimulus.decision(architecture, 2))
    for _ in range(4 * bench.effort):
        outcome, decision = (
            bench.stimulus.message(Op.LEARN, architecture),
            bench.stimulus.decision(architecture),
        )
        decision.count = min(decision.count, 8)
        quiet = bench.stimulus.chance(0.5)
        learn = frames.frame(LEARN, target=int(outcome.target), quiet=quiet)
        bench.link.send(
            learn + bytes(bench.random.randrange(3)) + decide_frame(decision, architecture.inputs)
        )
        if not quiet:
            bench.hear(LEARN)
        bench.chip.reference.serve(0, outcome)
        expect_decision(bench, bench.hear(DECIDE), decision)
    bench.serve(request(Op.READ))


@case()
def model_swaps(bench: Bench) -> None:
    """Models, some damaged, arrive between decisions in one transaction. None is ever half used."""
    inputs = bench.load(bench.architecture(30)).inputs
    for _ in range(2 * bench.effort):
        model, damaged = bench.stimulus.model(bench.architecture(40)), bench.stimulus.chance(0.4)
        before, after = (bench.stimulus.decision(each.architecture, 3) for each in (bench.model, model))
        load = bytearray(load_frame(model))
        load[-bench.random.randint(1, 6)] ^= damaged
        stepping = frames.frame(LEARN, target=-700) if bench.config.learning else b""
        last = decide_frame(after, model.architecture.inputs)
        bench.link.send(decide_frame(before, inputs) + stepping + load + last)
        expect_decision(bench, bench.hear(DECIDE), before)
        if stepping:
            bench.hear(LEARN)
            bench.chip.reference.serve(0, request(Op.LEARN, target=-700))
        bench.hear(LOAD, Reply.BAD_CRC if damaged else Reply.OK)
        if not damaged:
            bench.chip.reference.load(0, model)
            expect_decision(bench, bench.hear(DECIDE), after)
            bench.model, inputs = model, model.architecture.inputs
        masters = words(bench.chip.node().masters.numpy())
        bench.expect("The active model", bench.ask(READ).arrays, masters)


@case(learns=True)
def save_and_restore(bench: Bench) -> None:
    """What READ gives lets RESTORE resume after a fresh start, and the sample count saturates."""
    architecture = bench.load(Model.random(bench.architecture(30), bench.seed))
    hop = bench.stimulus.decision(architecture, 3), request(Op.LEARN, target=900)
    bench.serve(*hop)
    saved, node = bench.ask(READ), bench.chip.node()
    bench.expect("The generator", saved.fields["seed"], node.generator)
    bench.expect("The global model", bench.ask(READ, shared=1).arrays, words(bench.model.masters))

    bench.load(bench.model)
    bench.ask(RESTORE, saved.arrays, samples=MAX_SAMPLES - 1)
    bench.chip.node().masters, bench.chip.node().samples = node.masters, MAX_SAMPLES - 1
    bench.serve(*hop, *hop, request(Op.CONTRIBUTE), request(Op.EMIT, bits=9, shift=2, relative=True))
    bench.serve(request(Op.MERGE, total=MAX_TOTAL - 2 * MAX_SAMPLES + 1))
    bench.ask(protocol.CONTRIBUTE, reply=Reply.FULL)
