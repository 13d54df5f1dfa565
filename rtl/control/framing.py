"""Between a link's bytes and the words of CRC-checked frames."""

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import crc, stream, wiring  # pyright: ignore[reportAttributeAccessIssue] (no stubs)
from amaranth.lib.wiring import In, Out

from ..layout import WORD_BITS
from ..link import ANSWERS, REQUESTS
from ..protocol import CRC_FINAL_XOR, CRC_INITIAL, CRC_POLYNOMIAL, Reply

_CRC = crc.Algorithm(
    crc_width=WORD_BITS,
    polynomial=CRC_POLYNOMIAL,
    initial_crc=CRC_INITIAL,
    reflect_input=False,
    reflect_output=False,
    xor_output=CRC_FINAL_XOR,
)


def _checksum(m: Module, restart: Signal) -> crc.Processor:
    processor = _CRC(data_width=8).create()
    m.submodules.checksum = ResetInserter(restart)(processor)
    return processor


class Receiver(wiring.Component):
    """Skips padding, and offers a frame a ``word`` at a time until it is told of the ``end``.

    When a new transaction cuts the frame short, words stay ``available`` without taking any of its bytes.
    So every command runs to its CRC, and needs no other way out.

    While ``judged``, ``verdict`` is the frame's status if ``word`` is its last. After an ``end``
    that ``rejects`` the frame, bytes are dropped until the next transaction.
    """

    i: stream.Interface
    word: Signal
    available: Signal
    take: Signal
    end: Signal
    rejects: Signal
    judged: Signal
    verdict: Signal
    cut: Signal
    between: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(REQUESTS),
                **{name: In(1) for name in ("take", "end", "rejects")},
                "word": Out(WORD_BITS),
                "available": Out(1),
                "judged": Out(1),
                "verdict": Out(Reply),
                "cut": Out(1),
                "between": Out(1, init=1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        checksum, byte = _checksum(m, self.end), self.i.p
        odd = Signal()
        dropping = Signal()
        open_ = Signal()
        sound = Signal()
        kept = Signal()
        m.d.comb += [
            open_.eq(~self.available & ~self.end),
            self.i.ready.eq(open_ & (self.between | ~byte.first)),
            kept.eq(
                self.i.valid
                & open_
                & Mux(self.between, byte.data.any() & (byte.first | ~dropping), ~byte.first)
            ),
        ]
        # The CRC runs a cycle behind, on the byte just kept.
        m.d.sync += [checksum.valid.eq(kept), sound.eq(checksum.match_detected)]
        m.d.sync += self.judged.eq(self.available & ~self.take & ~self.end)
        m.d.comb += checksum.data.eq(self.word[8:])
        m.d.comb += self.verdict.eq(Mux(self.cut, Reply.TRUNCATED, Mux(sound, Reply.OK, Reply.BAD_CRC)))

        with m.If(self.take & ~self.cut):
            m.d.sync += self.available.eq(0)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += self.word.eq(Cat(self.word[8:], byte.data))
        with m.If(kept):
            m.d.sync += [odd.eq(~odd), self.available.eq(odd), self.between.eq(0)]
        with m.If(self.i.valid & open_ & byte.first):
            m.d.sync += dropping.eq(0)
            with m.If(~self.between):
                m.d.sync += [self.cut.eq(1), self.available.eq(1)]
        with m.If(self.end):
            m.d.sync += [self.available.eq(0), odd.eq(0), self.cut.eq(0), self.between.eq(1)]
            m.d.sync += dropping.eq(self.rejects)
        return m


class Transmitter(wiring.Component):
    """While ``free``, takes a ``word`` with ``send``, or ends the frame with its CRC on ``seal``."""

    o: stream.Interface
    word: Signal
    send: Signal
    seal: Signal
    free: Signal

    def __init__(self) -> None:
        super().__init__(
            {"o": Out(ANSWERS), "word": In(WORD_BITS), "send": In(1), "seal": In(1), "free": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        held = Signal(WORD_BITS, reset_less=True)
        second = Signal()
        sealing = Signal()
        sent = Signal()
        sealed = Signal()
        checksum = _checksum(m, sealed)
        # The CRC takes each byte while the link still holds it, which keeps ``ready`` off that path.
        m.d.sync += [sent.eq(self.o.valid & self.o.ready), sealed.eq(sent & sealing & second)]
        data, check = held.word_select(second, 8), checksum.crc.word_select(~second, 8)
        m.d.comb += [
            self.o.payload.eq(Mux(sealing, check, data)),
            checksum.data.eq(data),
            checksum.valid.eq(sent & ~sealing),
            self.free.eq(~self.o.valid & ~sent),
        ]
        with m.If(self.send):
            m.d.sync += held.eq(self.word)
        with m.If(self.send | self.seal):
            m.d.sync += [self.o.valid.eq(1), sealing.eq(self.seal)]
        with m.Elif(sent):
            m.d.sync += [self.o.valid.eq(~second), second.eq(~second)]
        with m.Elif(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        return m
