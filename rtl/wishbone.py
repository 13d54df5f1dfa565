"""The accelerator as a peripheral of an SoC: a core behind a Wishbone port."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .layout import Field, Layout

WORD_BYTES = 4


@dataclass(frozen=True)
class Register:
    name: str
    index: int
    """In words."""
    writable: bool
    """Otherwise it is readable."""
    meaning: str


START = Register("START", 0, True, "Sends the selected bytes, lowest first, as the start of a transaction.")
SEND = Register("SEND", 1, True, "Sends the selected bytes, lowest first, within the transaction.")
RECEIVE = Register("RECEIVE", 2, False, "The status word. Takes the answer's byte, if there is one.")
STATUS = Register("STATUS", 3, False, "The status word. Takes nothing.")
REGISTERS = (START, SEND, RECEIVE, STATUS)
STATUS_WORD = Layout(
    (
        Field("byte", 8, "The next byte of an answer, or 0."),
        Field("valid", 1, "There is such a byte. The same as `irq`."),
        Field("room", 1, "START or SEND will be accepted."),
        Field("idle", 1, "Nothing is in progress, so the clock may stop. The same as `idle`."),
        Field("", 21),
    )
)

PORTS = {
    "wb_cyc": In(1),
    "wb_stb": In(1),
    "wb_we": In(1),
    "wb_adr": In(range(len(REGISTERS))),
    "wb_sel": In(WORD_BYTES),
    "wb_dat_w": In(8 * WORD_BYTES),
    "wb_dat_r": Out(8 * WORD_BYTES),
    "wb_ack": Out(1),
    "wb_err": Out(1),
    "irq": Out(1),
    "idle": Out(1),
}


class WishboneTop(wiring.Component):
    """Wishbone B4 classic cycles, 32 bits wide. Each ends after one wait state, so the bus never hangs.

    A write without room, or an access that a register does not allow, ends in ``wb_err`` and changes nothing.
    """

    wb_cyc: Signal
    wb_stb: Signal
    wb_we: Signal
    wb_adr: Signal
    wb_sel: Signal
    wb_dat_w: Signal
    wb_dat_r: Signal
    wb_ack: Signal
    wb_err: Signal
    irq: Signal
    idle: Signal

    def __init__(self, core: Any) -> None:
        self.core = core
        super().__init__(PORTS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        word = Signal.like(self.wb_dat_w)
        unsent = Signal(WORD_BYTES)
        byte = Signal(8)
        room = ~unsent.any()

        asked = self.wb_cyc & self.wb_stb
        granted = Signal()
        refused = Signal()
        fresh = asked & ~granted & ~refused
        writable = self.wb_adr.matches(*(register.index for register in REGISTERS if register.writable))
        allowed = Mux(self.wb_we, writable & room, ~writable)
        m.d.sync += [granted.eq(fresh & allowed), refused.eq(fresh & ~allowed)]
        m.d.comb += [self.wb_ack.eq(granted & asked), self.wb_err.eq(refused & asked)]

        m.d.comb += [core.i.valid.eq(unsent[0]), core.i.p.data.eq(word[:8])]
        with m.If(core.i.valid & core.i.ready):
            m.d.sync += core.i.p.first.eq(0)
        with m.If(self.wb_ack & self.wb_we):
            m.d.sync += [word.eq(self.wb_dat_w), unsent.eq(self.wb_sel)]
            with m.If(self.wb_adr == START.index):
                m.d.sync += core.i.p.first.eq(1)
        with m.Elif(core.i.ready | ~unsent[0]):
            m.d.sync += [word.eq(word >> 8), unsent.eq(unsent >> 1)]

        m.d.comb += core.o.ready.eq(~self.irq)
        with m.If(~self.irq):
            m.d.sync += [self.irq.eq(core.o.valid), byte.eq(Mux(core.o.valid, core.o.payload, 0))]
        with m.Elif(self.wb_ack & (self.wb_adr == RECEIVE.index)):
            m.d.sync += [self.irq.eq(0), byte.eq(0)]

        quiet = room & ~self.irq & ~core.o.valid & core.idle & ~(self.wb_ack & self.wb_we)
        m.d.sync += self.idle.eq(quiet)
        status = {"byte": byte, "valid": self.irq, "room": room, "idle": self.idle}
        m.d.comb += self.wb_dat_r.eq(Cat(status[name] for name in STATUS_WORD.offsets))
        return m
