"""The command decoder returns to idle from any input: a proof of the core, running its real microcode.

Every instruction lowers a rank that is least at idle, and none waits longer than its ports make it.
"""

from functools import partial
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data

from fedroute.model.config import PRESETS, Config
from fedroute.rtl.control.assembler import Variable
from fedroute.rtl.control.instructions import INSTRUCTION, PROGRAM_WORDS, Sink, Source, Space, index_bits
from fedroute.rtl.control.microcode import microcode
from fedroute.rtl.control.processor import Processor
from fedroute.rtl.core import Core
from fedroute.rtl.datapath.datapath import Datapath
from fedroute.rtl.fedavg.accumulator import Accumulator
from fedroute.rtl.layout import WORD_BITS
from fedroute.rtl.primitives import SinglePortRam
from fedroute.rtl.protocol import COMMANDS

from .bench import Bench
from .flow import COUNTERS, INDEX, LINK, WATCHED, Fact, Flow, Is
from .prover import Fault, Proof

_ADDRESS = range(PROGRAM_WORDS)
_PATIENCE = 4
_ROUND_TRIP = {"compact": 51, "wide": 88}
"""The cycles to start, answer a frame that was cut short, and be idle again."""


class _WatchedMemory:
    """Starts with anything, keeps the watched variables, and gives any word for every other address."""

    def __init__(self, bench: Bench) -> None:
        self._anything, self._started = bench.free(WORD_BITS, "anything"), bench.past(Const(1))
        self._first = {name: bench.free(WORD_BITS, f"first_{name}") for name in WATCHED}
        self.variables = {name: Signal(WORD_BITS, name=name) for name in WATCHED}
        """With the effect of this cycle's write."""

    def get_single_port_ram(self, ram: SinglePortRam) -> Module:
        m = Module()
        with m.If(ram.enable):
            m.d.sync += ram.read_data.eq(self._anything)
        for name, variable in self.variables.items():
            kept, chosen = Signal(WORD_BITS), ram.enable & (ram.address == Variable[name])
            m.d.comb += variable.eq(Mux(chosen & ram.write, ram.write_data, kept))
            m.d.sync += kept.eq(Mux(self._started, variable, self._first[name]))
            with m.If(chosen & ~ram.write):
                m.d.sync += ram.read_data.eq(kept)
        return m


def _hints(m: Module, flow: Flow, facts: list[Fact], address: Value, link: Value) -> Any:
    """What `Flow` says of the point where the program stands."""
    ranks = flow.ranks()
    depth = max(map(len, ranks.values()))
    fields = {"known": 1, "word": INSTRUCTION.size, "facts": len(facts)}
    layout = data.StructLayout({**fields, "rank": data.ArrayLayout(_ADDRESS, depth)})
    hints, bits = Signal(layout), len(address)
    with m.Switch(Cat(link, address)):
        for point, rank in ranks.items():
            numbers = [COUNTERS.index(each) + 1 if isinstance(each, str) else each for each in rank]
            row: Any = {
                "known": 1,
                "word": flow.words[point.address].bits,
                "facts": sum(1 << facts.index(fact) for fact in flow.facts[point]),
                "rank": numbers + [0] * (depth - len(rank)),
            }
            with m.Case(
                f"{point.address:0{bits}b}" + (f"{point.link:0{bits}b}" if point.link else "-" * bits)
            ):
                m.d.comb += hints.eq(layout.const(row))
    return hints


def _idle(config: Config, bench: Bench) -> None:
    bench.platform = memory = _WatchedMemory(bench)
    core, bench.as_gates = bench.examine(Core(config), hollow=[Datapath, Accumulator]), True
    m, flow, fedavg = bench.m, Flow(microcode(config)), core.accumulator
    bench.release(fedavg.scaler, fedavg.serial, fedavg.sums)
    processor, receiver, accumulator = core.processor, core.receiver, core.processor.accumulator

    def inner(name: str, shape: Any = 1) -> Any:
        return bench.probe(f"processor.{name}", shape)

    def stored(sink: Sink, shape: Any) -> Value:
        held = inner(sink.name.lower(), shape)
        return Mux(processor.stores[sink], accumulator[: len(held)], held)

    # Between one instruction's execution and the next's, the machine is in a state that its program can see.
    taking, executing, carry = map(inner, ("taking", "executing", "carry"))
    address, settled = inner("counter", _ADDRESS), inner("started") & ~executing
    index, last = (stored(sink, index_bits(config)) for sink in (Sink.INDEX, Sink.LAST))
    values: dict[str, Value] = {**memory.variables, LINK: stored(Sink.LINK, _ADDRESS)}
    facts = sorted(set().union(*flow.facts.values()), key=repr)
    hints = _hints(m, flow, facts, address, values[LINK])
    holds = dict(zip(facts, hints.facts, strict=True))
    bench.claim(hints.known & (inner("fetch__data", INSTRUCTION.size) == hints.word), when=settled)
    for (kind, subject, limit), hinted in holds.items():
        if kind is Is.HELD:
            bench.claim(values[subject] == accumulator[: len(values[subject])], when=settled & hinted)
        elif kind is Is.LIMITED:
            bench.claim(values[subject] <= len(COMMANDS) + 1, when=settled & hinted)
        elif limit:
            excused = carry & (kind is Is.COMPARED)
            bench.claim((values[subject] < values[limit]) | excused, when=settled & hinted)

    _, down, *up = COUNTERS
    remaining = {name: ~values[name] for name in up} | {
        INDEX: (last - index)[: len(index)],
        down: Cat(values[down], carry | ~holds[Fact(Is.LOWERED, down)]),
    }
    parts = list(hints.rank)
    for place in range(1, len(parts), 2):
        chosen, parts[place] = parts[place], Const(0)
        for number, name in enumerate(COUNTERS, 1):
            parts[place] = Mux(chosen == number, remaining[name], parts[place])
    rank, waits_for_frame = Cat(reversed(parts)), address == flow.idle.address
    bench.claim(rank < bench.past(rank, 2), when=bench.past(taking & ~waits_for_frame, 2))
    bench.claim(rank == bench.past(rank), when=settled & bench.past(settled))
    bench.claim((rank == 0) == waits_for_frame, when=settled)

    # An instruction waits only for its own ports, and for the receiver only while the host offers nothing.
    word = INSTRUCTION(hints.word)
    source, sink = word.operands.source, word.sink
    reads = ~word.literal & (source.space == Space.PORT)
    source_ready = ~reads | processor.source_ready.bit_select(source.number, 1)
    sink_ready = (sink.space != Space.PORT) | processor.sink_ready.bit_select(sink.number, 1)
    bench.claim_brief(source_ready & sink_ready & ~taking, _PATIENCE)
    listens = reads & source.number.matches(Source.RECEIVED, Source.VERDICT) & settled & ~waits_for_frame
    bench.claim_brief(listens & core.i.valid & ~source_ready, _PATIENCE - 1)

    # Each frame is ended once, before the wait for the next.
    framed = Signal()
    m.d.sync += framed.eq((framed | receiver.take) & ~receiver.end)
    bench.claim(framed == holds[Fact(Is.OPEN)], when=settled)
    bench.claim(framed, when=receiver.end)
    bench.claim(~framed & ~receiver.available, when=receiver.between)
    bench.claim(~framed, when=settled & waits_for_frame)
    resting = (
        waits_for_frame & receiver.between & core.transmitter.free & core.datapath.job.ready & fedavg.idle
    )
    bench.claim_brief(resting & ~core.idle, _PATIENCE)

    # What the proof of the datapath's jobs assumes of the decoder, given what it shows.
    job, masters = core.datapath.job, core.datapath.masters_in
    bench.assume(job.ready | ~bench.past(job.ready & ~job.valid))
    bench.claim(
        job.ready & (job.valid != core.datapath.layer.valid), when=job.valid | core.datapath.layer.valid
    )
    bench.claim(masters.valid, when=bench.past(masters.valid & ~masters.ready))

    was_cut = Signal()
    m.d.sync += was_cut.eq(was_cut | receiver.cut)
    bench.guide((core.i.valid == ~was_cut) & core.i.p.first & (core.i.p.data == 1))
    bench.guide(core.o.ready & core.datapath.job.ready & fedavg.idle)
    bench.cover(was_cut & core.idle)


PROOFS = [
    Proof(
        f"idle-{name}",
        "After any bytes, the decoder ends the frame and returns to idle, unless a port stalls for ever.",
        partial(_idle, config),
        Fault(Processor._sequence, "| self._executing)", "| self._executing | pausing)"),
        induction=_PATIENCE + 2,
        reach=_ROUND_TRIP[name] + 1,
        earliest=_ROUND_TRIP[name],
    )
    for name, config in PRESETS.items()
]
