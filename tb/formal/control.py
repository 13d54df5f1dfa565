"""What holds of the streams and the command decoder for all bytes and stalls."""

from amaranth import Cat, DomainRenamer, EnableInserter, Mux, Signal, Value

from fedroute.rtl.control.framing import Receiver, Transmitter
from fedroute.rtl.crossing import CrossingQueue

from .bench import Bench
from .prover import Fault, Proof

_POINTER_BITS = 3


def _from_gray(code: Value) -> Value:
    return Cat(code[bit:].xor() for bit in range(len(code)))


def _queue(bench: Bench) -> None:
    """Each clock is a free enable. The queue never looks at its items, so they are numbered."""
    m, depth, bits = bench.m, 1 << _POINTER_BITS, _POINTER_BITS
    writing, reading = bench.free(1, "writer_ticks"), bench.free(1, "reader_ticks")
    clocks = EnableInserter({"writer": writing, "sync": reading})
    dut = bench.examine(
        CrossingQueue(bits + 1, depth, "writer"), lambda dut: DomainRenamer({"writer": "sync"})(clocks(dut))
    )
    sent, received = Signal(bits + 1), Signal(bits + 1)
    bench.assume(dut.i.payload == sent)
    m.d.sync += sent.eq(sent + (writing & dut.i.valid & dut.i.ready))
    m.d.sync += received.eq(received + (reading & dut.o.valid & dut.o.ready))
    bench.claim(dut.o.payload == received, when=dut.o.valid)

    fetched = (received + dut.o.valid)[: bits + 1]
    held = (sent - fetched)[: bits + 1]
    bench.claim(held < depth)
    for name, count in (("head", sent), ("tail", fetched)):
        gray = bench.probe(f"{name}_gray", bits)
        bench.claim(_from_gray(gray) == count[:bits])
        bench.claim(bench.probe(f"{name}_index", bits) == (count + 1)[:bits])
        # A synchroniser that samples a changing pointer then sees the old value or the new.
        changed = gray ^ bench.past(gray)
        bench.claim(changed & (changed - 1) == 0)
    heads, tails = (
        [_from_gray(bench.probe(f"{name}_crossing.stage{n}", bits)) for n in range(2)]
        for name in ("head", "tail")
    )
    visible = [(head - fetched)[:bits] for head in heads]
    occupied = [(sent - tail)[:bits] for tail in tails]
    bench.claim((bench.probe("waiting") <= visible[1]) & (visible[1] <= visible[0]) & (visible[0] <= held))
    bench.claim((held <= occupied[0]) & (occupied[0] <= occupied[1]) & (occupied[1] + dut.i.ready < depth))
    for slot in range(depth):
        ahead = (slot - 1 - fetched)[:bits]
        item = bench.probe(f"memory[{slot}]", bits + 1)
        bench.claim(item == (fetched + ahead)[: bits + 1], when=ahead < held)
    bench.cover(held == depth - 1)
    bench.cover(received == 3)


def _receiver(bench: Bench) -> None:
    m, dut = bench.m, bench.examine(Receiver())
    bench.assume(~dut.take | dut.available)
    byte, dropping = dut.i.p, bench.probe("dropping")
    skipped = dut.between & ((byte.data == 0) | (dropping & ~byte.first))
    owed, last_two = Signal(2), Signal(16)
    with m.If(dut.end | (dut.take & ~dut.cut)):
        m.d.sync += owed.eq(0)
    with m.Elif(dut.i.valid & dut.i.ready & ~skipped):
        m.d.sync += [owed.eq(owed + 1), last_two.eq(Cat(last_two[8:], byte.data))]
    bench.claim(dut.word == last_two, when=owed == 2)
    bench.claim(dut.word[8:] == last_two[8:], when=owed == 1)
    bench.claim(owed <= 2)
    bench.claim(dut.available == ((owed == 2) | dut.cut))
    bench.claim((bench.probe("odd") == owed[0]) & (~dut.between | ((owed == 0) & ~dut.cut)))
    bench.cover(dut.take & bench.past(dut.take, 3) & ~dut.cut)


def _recovery(bench: Bench) -> None:
    dut = bench.examine(Receiver())
    restarting = dut.i.valid & dut.i.p.first
    bench.claim(~dut.i.ready, when=restarting & ~dut.between)
    bench.claim(dut.available, when=bench.past(restarting & ~dut.between & ~dut.end & ~dut.take))
    bench.claim(dut.cut, when=bench.past((dut.cut | (restarting & ~dut.between & ~dut.available)) & ~dut.end))
    bench.claim(dut.available & ~dut.i.ready, when=dut.cut)
    bench.claim(dut.judged, when=bench.past(dut.cut & ~dut.take & ~dut.end))
    bench.claim(dut.between & ~dut.available & ~dut.cut, when=bench.past(dut.end))
    bench.claim(~dut.available & (dut.i.ready | dut.end), when=dut.between)
    bench.claim(~dut.between, when=bench.past(restarting & dut.i.ready & dut.i.p.data.any()))
    bench.cover(bench.past(dut.cut, 2) & ~dut.between & ~dut.cut)


def _transmitter(bench: Bench) -> None:
    m, dut = bench.m, bench.examine(Transmitter())
    bench.assume(~(dut.send & dut.seal) & (dut.free | ~(dut.send | dut.seal)))
    owed, word, sealing = Signal(2), Signal(16), Signal()
    with m.If(dut.send | dut.seal):
        m.d.sync += [owed.eq(2), word.eq(dut.word), sealing.eq(dut.seal)]
    with m.Elif(dut.o.valid & dut.o.ready):
        m.d.sync += owed.eq(owed - 1)
    bench.claim(dut.o.payload == word.word_select(owed[0], 8), when=dut.o.valid & ~sealing)
    bench.claim(owed == 0, when=dut.free)
    bench.claim((owed == 1) | (owed == 2), when=dut.o.valid)

    sent, second = bench.probe("sent"), bench.probe("second")
    bench.claim(owed == Mux(dut.free, 0, 2 - second - sent))
    bench.claim(~(sent & dut.o.valid) & ~(dut.free & second) & (bench.probe("sealing") == sealing))
    bench.claim(bench.probe("held", 16) == word, when=~sealing)
    bench.cover(dut.free & bench.past(owed == 1, 2))


PROOFS = [
    Proof(
        "queue",
        "The queue between the SPI and core clocks loses, repeats and reorders nothing, however they tick.",
        _queue,
        Fault(
            CrossingQueue.elaborate, "(head.next_gray != seen_tail) & ~store", "head.next_gray != seen_tail"
        ),
        induction=2,
        reach=18,
    ),
    Proof(
        "requests",
        "Each byte of a frame reaches the decoder once and in order.",
        _receiver,
        Fault(Receiver.elaborate, "self.i.ready.eq(open_ &", "self.i.ready.eq(~self.end &"),
        induction=2,
        reach=8,
    ),
    Proof(
        "answers",
        "Each word of an answer leaves as its two bytes, once and in order, under any stalls.",
        _transmitter,
        Fault(Transmitter.elaborate, "~self.o.valid & ~sent", "~self.o.valid"),
        induction=2,
        reach=8,
    ),
    Proof(
        "recovery",
        "After any bytes, a new transaction frees the decoder, and begins a frame once the last ends.",
        _recovery,
        Fault(Receiver.elaborate, "self.take & ~self.cut", "self.take"),
        induction=3,
        reach=8,
    ),
]
