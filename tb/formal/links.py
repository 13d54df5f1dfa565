"""That each link loses, repeats and reorders no byte between its pins and the core."""

from itertools import pairwise
from typing import Any

from amaranth import Cat, ClockDomain, Const, DomainRenamer, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring

from fedroute.rtl import wishbone
from fedroute.rtl.link import ANSWERS, RECEIVED, REQUESTS
from fedroute.rtl.spi import SpiTarget
from fedroute.rtl.top import Top
from fedroute.rtl.uart import UartReceiver, UartTransmitter

from .bench import Bench
from .prover import Fault, Proof

_DIVISOR = 8
_STOP_BIT = 9
_BYTE_CYCLES = 10 * _DIVISOR + 1


def _moves(stream: Any) -> Value:
    return stream.valid & stream.ready


def _slot(bench: Bench, fills: Value, empties: Value, item: Value) -> tuple[Signal, Signal]:
    """Claims that one item at a time comes and then goes; whether there is one, and what it is."""
    full, held = Signal(), Signal(len(item))
    bench.claim(~full, when=fills)
    bench.claim(full, when=empties)
    bench.m.d.sync += [full.eq(fills | (full & ~empties)), held.eq(Mux(fills, item, held))]
    return full, held


def _spi(bench: Bench) -> None:
    """Both clocks tick at any times. The host changes nothing as SCK rises."""
    m, dut = bench.m, SpiTarget(queue_bytes=2)
    core: Any = ClockDomain("core", reset_less=True)
    m.domains.core, bench.own_clocks, bench.as_gates = core, True, True
    bench.examine(dut, DomainRenamer("core"))
    sck_flips, clock_flips, cs_flips = (bench.free(1, name) for name in ("sck_flips", "ticks", "cs_flips"))
    for wire, flips in (dut.sck, sck_flips), (core.clk, clock_flips), (dut.cs_n, cs_flips):
        bench.drive(wire, wire ^ flips)
    rising, ticking = sck_flips & ~dut.sck, clock_flips & ~core.clk
    bench.assume(~(rising & cs_flips))
    bench.guide(sck_flips & clock_flips & (~cs_flips | dut.cs_n))

    count, written, heard, whole = Signal(3), Signal(7), Signal(7), Signal(init=1)
    ends = ~dut.cs_n & (count == 7)
    with m.If(dut.cs_n):
        m.d.sync += [count.eq(0), whole.eq(whole & (count == 0))]
    with m.Elif(rising):
        m.d.sync += [count.eq(count + 1), written.eq(Cat(dut.copi, written)), heard.eq(Cat(dut.cipo, heard))]
    bench.claim(bench.probe("bit", 3) == Mux(dut.cs_n, 0, count))
    bench.claim(~bench.probe("resetting"))

    def so_far(bits: Value) -> Value:
        return bits & ((1 << count) - 1)

    offered, begun = bench.probe("queue.i__payload", RECEIVED), Signal()
    m.d.sync += begun.eq(~dut.cs_n & (begun | (rising & ends & bench.probe("queue.i__ready"))))
    bench.claim(bench.probe("queue.i__valid") == ends)
    bench.claim((offered.data == Cat(dut.copi, written)) & (offered.first == ~begun), when=ends)
    bench.claim(so_far(bench.probe("incoming", 7)) == so_far(written), when=~dut.cs_n)
    bench.claim(bench.probe("begun") == begun & ~dut.cs_n)

    # An answer's byte is sent once, whole, unless the host ends a transaction in the middle of a byte.
    names = (
        "offered",
        "offered_crossing.stage0",
        "seen_offered",
        "taken",
        "taken_crossing.stage0",
        "seen_taken",
    )
    toggles = [bench.probe(name) for name in names]
    fresh, due = toggles[2] != toggles[3], Signal(8)
    waiting, byte = _slot(bench, ticking & _moves(dut.i), rising & ends & fresh, dut.i.payload)
    with m.If(rising & ends):
        m.d.sync += due.eq(Mux(fresh, byte, 0))
    intact = whole & (~dut.cs_n | (count == 0))
    bench.claim(Cat(dut.cipo, heard) == due, when=intact & rising & ends)
    bench.claim(sum(a != b for a, b in pairwise(toggles)) <= ~dut.i.ready)
    bench.claim(waiting == (toggles[0] != toggles[3]))
    bench.claim(dut.unread & (bench.probe("held", 8) == byte), when=waiting)
    outgoing = bench.probe("outgoing", 8)
    bench.claim(Cat(outgoing, so_far(heard)) == due << count, when=intact)
    bench.claim(dut.cipo == outgoing[-1], when=~dut.sck)
    bench.cover(intact & rising & ends & (due == 0xA5) & (offered.data == 0x5A))


def _bit_clock(bench: Bench, starts: Value, byte: Value) -> tuple[Signal, Signal, Signal, Value]:
    """From the cycle after ``starts``: whether ten bits are passing, which, its cycle, and their levels."""
    m, active, bit, cycle, held = bench.m, Signal(), Signal(4), Signal(range(_DIVISOR)), Signal(8)
    with m.If(starts):
        m.d.sync += [active.eq(1), bit.eq(0), cycle.eq(0), held.eq(byte)]
    with m.Elif(active & (cycle < _DIVISOR - 1)):
        m.d.sync += cycle.eq(cycle + 1)
    with m.Elif(active):
        m.d.sync += [active.eq(bit < _STOP_BIT), bit.eq(bit + 1), cycle.eq(0)]
    bench.claim((bit <= _STOP_BIT) & (cycle < _DIVISOR), when=active)
    return active, bit, cycle, Cat(0, held, 1)


def _timer(bench: Bench) -> Value:
    return bench.probe("timer", signed((_DIVISOR - 1).bit_length() + 1))


def _uart_out(bench: Bench) -> None:
    dut, bench.as_gates = bench.examine(UartTransmitter(_DIVISOR)), True
    active, bit, cycle, levels = _bit_clock(bench, _moves(dut.i), dut.i.payload)
    bench.claim(dut.tx == (~active | levels.bit_select(bit, 1)))
    bench.claim(dut.i.ready == ~active)
    bench.claim(
        (bench.probe("bits", 9) == levels[1:] >> bit) & (_timer(bench) == _DIVISOR - 2 - cycle), active
    )
    bench.cover(dut.i.ready & (levels[1:-1] == 0xA5))


def _uart_in(bench: Bench) -> None:
    """Within a quarter of a bit of each edge the line may do anything, which allows a baud error of 2.5%."""
    dut, bench.as_gates = bench.examine(UartReceiver(_DIVISOR, gap_bits=16)), True
    starts, low, half, margin = bench.free(1, "starts"), bench.probe("low"), _DIVISOR // 2, _DIVISOR // 4
    bench.claim(low == bench.past(~dut.rx, 2))
    active, bit, cycle, levels = _bit_clock(bench, starts, bench.free(8, "byte"))
    early, late = (bit != 0) & (cycle < margin), cycle >= _DIVISOR - margin
    stopping = ~active | ((bit == _STOP_BIT) & ~early)
    bench.assume(Mux(stopping, ~low, early | late | (low != levels.bit_select(bit, 1))))
    bench.assume(~starts | ~active | (stopping & (cycle >= _DIVISOR - margin - 1)))

    samples = bit + (cycle > half)
    owed, byte = _slot(bench, active & (bit == _STOP_BIT) & (cycle == half), _moves(dut.o), levels[1:-1])
    bench.assume(~starts | ~owed)
    bench.claim((dut.o.valid == owed) & (~owed | (dut.o.p.data == byte)))

    opening, receiving = active & (bit == 0) & (cycle == 0), bench.probe("receiving")
    bench.claim(receiving == (active & ~opening & (samples <= _STOP_BIT)))
    bench.claim(~bench.probe("was_low"), when=opening)
    bench.claim(~owed, when=opening | receiving)
    bench.claim(_timer(bench) == half - 1 - cycle + Mux(cycle > half, _DIVISOR, 0), when=receiving)
    bench.claim(bench.probe("bits", 9) == Cat(Const(-1, 9), levels).bit_select(samples, 9), when=receiving)
    bench.claim(bench.probe("confirmed") == (samples != 0), when=receiving)
    bench.cover(_moves(dut.o) & (byte == 0xA5))


class _AnyCore(wiring.Component):
    def __init__(self) -> None:
        super().__init__({"i": wiring.In(REQUESTS), "o": wiring.Out(ANSWERS), "idle": wiring.Out(1)})

    def elaborate(self, platform: object) -> Module:
        return Module()


def _both_links(bench: Bench) -> None:
    parts = _AnyCore, SpiTarget, UartReceiver, UartTransmitter
    bench.examine(Top(_AnyCore()), hollow=parts)
    core, spi, uart_in, uart_out = (bench.hollowed[part] for part in parts)
    from_spi, from_uart = _moves(spi.o), _moves(uart_in.o)
    bench.claim(~(from_spi & from_uart))
    request = Cat(Mux(from_spi, spi.o.payload, uart_in.o.payload), from_spi)
    full, held = _slot(bench, from_spi | from_uart, _moves(core.i), request)
    bench.claim((core.i.valid == full) & (~full | (core.i.payload.as_value() == held[:-1])))
    for link, chosen in (spi.i, held[-1]), (uart_out.i, ~held[-1]):
        bench.claim((_moves(link) == _moves(core.o) & chosen) & (link.payload == core.o.payload))
    bench.claim(bench.probe("by_spi") == held[-1])
    bench.cover(_moves(uart_out.i) & bench.past(_moves(spi.i), 2))


def _wishbone(bench: Bench) -> None:
    dut = bench.examine(wishbone.WishboneTop(_AnyCore()), hollow=[_AnyCore])
    m, core = bench.m, dut.core
    asked, request = dut.wb_cyc & dut.wb_stb, Cat(dut.wb_we, dut.wb_adr)
    bench.assume(~(asked & bench.past(asked & ~dut.wb_ack & ~dut.wb_err)) | (request == bench.past(request)))
    bench.claim_brief(asked & ~dut.wb_ack & ~dut.wb_err, 1)

    owed, word, lane, first = Signal(4), Signal(32), Signal(2), Signal()
    writes, left = dut.wb_ack & dut.wb_we, owed >> lane
    with m.If(_moves(core.i)):
        m.d.sync += [owed.bit_select(lane, 1).eq(0), first.eq(0)]
    with m.If(writes):
        m.d.sync += [owed.eq(dut.wb_sel), word.eq(dut.wb_dat_w), lane.eq(0)]
        m.d.sync += first.eq(first | (dut.wb_adr == wishbone.START.index))
    with m.Elif(_moves(core.i) | ~left[0]):
        m.d.sync += lane.eq(lane + 1)
    bench.claim(owed == 0, when=writes)
    bench.claim((core.i.valid == left[0]) & (left << lane == owed) & (core.i.p.first == first))
    bench.claim(core.i.p.data == word.word_select(lane, 8), when=core.i.valid)
    bench.claim(
        (bench.probe("unsent", 4) == left) & ((owed == 0) | (bench.probe("word", 32) == word >> 8 * lane))
    )

    status = {name: dut.wb_dat_r[wishbone.STATUS_WORD.span(name)] for name in ("byte", "valid")}
    reads = dut.wb_ack & ~dut.wb_we & (dut.wb_adr == wishbone.RECEIVE.index) & status["valid"]
    full, byte = _slot(bench, _moves(core.o), reads, core.o.payload)
    bench.claim((status["valid"] == full) & (status["byte"] == Mux(full, byte, 0)))
    bench.cover(reads & _moves(core.i) & (lane == 3))


PROOFS = [
    Proof(
        "spi",
        "Each byte clocked in is queued once, and each byte of an answer is clocked out once, on any clocks.",
        _spi,
        Fault(SpiTarget._send, "Mux(fresh, held, 0)", "held"),
        induction=3,
        reach=33,
        earliest=32,
    ),
    Proof(
        "uart-in",
        "Each byte on the line arrives once, with its edges up to a quarter of a bit early or late.",
        _uart_in,
        Fault(UartReceiver.elaborate, "with m.If(self.o.ready):", "with m.If(0):", _BYTE_CYCLES),
        induction=3,
        reach=_BYTE_CYCLES + 1,
        earliest=_BYTE_CYCLES,
    ),
    Proof(
        "uart-out",
        "Each byte goes on the line once, between a start bit and a stop bit, with exact bit times.",
        _uart_out,
        Fault(
            UartTransmitter.elaborate, "sending.eq(bits.any())", "sending.eq(bits[1:].any())", _BYTE_CYCLES
        ),
        induction=2,
        reach=_BYTE_CYCLES + 1,
        earliest=_BYTE_CYCLES,
    ),
    Proof(
        "both-links",
        "Each link's bytes reach the core once, and each answer byte takes the link of the last request.",
        _both_links,
        Fault(Top.elaborate, "~core.i.valid & ~spi.o.valid", "~core.i.valid"),
        induction=2,
        reach=8,
    ),
    Proof(
        "wishbone",
        "Each byte written reaches the core once, in order; each answer byte is read once; cycles end.",
        _wishbone,
        Fault(wishbone.WishboneTop.elaborate, "writable & room", "writable"),
        induction=3,
        reach=9,
    ),
]
