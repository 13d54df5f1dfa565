"""The partial sums."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from fedroute.model.config import MASTER_BITS, SUM_BITS

from ..primitives import SinglePortRam, register

WORDS = -(-SUM_BITS // MASTER_BITS)


class Sums(wiring.Component):
    """Adds a stream of words to the sums: `WORDS` for each parameter, lowest first, three cycles each.

    With ``slow_memory`` a register follows the memory, and a word takes four.

    The new sums go to a second bank, and count only after ``commit``; ``rewind`` must come before
    the first word.
    ``result`` is the newest word whenever ``i`` is ready, so adding zeros reads the sums.
    """

    i: stream.Interface
    word: Signal
    result: Signal
    rewind: Signal
    commit: Signal
    clear: Signal

    def __init__(self, parameters: int, slow_memory: bool = False) -> None:
        self._parameters, self._slow_memory = parameters, slow_memory
        strobes = {name: In(1) for name in ("rewind", "commit", "clear")}
        outputs = {"word": Out(range(WORDS)), "result": Out(MASTER_BITS)}
        super().__init__({"i": In(stream.Signature(MASTER_BITS)), **outputs, **strobes})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        parameter = Signal(range(self._parameters))
        bank = Signal()
        empty = Signal(init=1)
        addend = Signal(MASTER_BITS, reset_less=True)
        carry = Signal()
        adding = Signal()
        writing = Signal()
        address = Cat(self.word, parameter, bank ^ writing)
        m.submodules.ram = ram = SinglePortRam(MASTER_BITS, 1 << len(address))
        fetching = Signal()
        accepted = self.i.valid & self.i.ready
        m.d.comb += [
            ram.enable.eq(fetching | writing),
            ram.write.eq(writing),
            ram.address.eq(address),
            ram.write_data.eq(self.result),
        ]
        m.d.sync += [adding.eq(accepted), writing.eq(adding), fetching.eq(writing | self.rewind)]
        m.d.sync += self.i.ready.eq(~accepted & ~adding & ~((writing | self.rewind) & self._slow_memory))
        stored = register(m, ram.read_data, "stored", cycles=self._slow_memory)
        with m.If(accepted):
            m.d.sync += addend.eq(self.i.payload)
        total = (Cat(1, stored) + Cat(carry, addend))[1:]
        with m.If(adding):
            m.d.sync += self.result.eq(Mux(empty, addend, total))
            if self._slow_memory:
                m.d.sync += carry.eq(total[MASTER_BITS])
        if not self._slow_memory:
            # Straight after the memory and the adder, the carry's own logic would be the longest path.
            spilled = register(m, total[MASTER_BITS], "spilled")
            with m.If(writing):
                m.d.sync += carry.eq(spilled)
        with m.If(writing):
            m.d.sync += self.word.eq(self.word + 1)
            with m.If(self.word == WORDS - 1):
                m.d.sync += [self.word.eq(0), carry.eq(0), parameter.eq(parameter + 1)]
        with m.If(self.rewind):
            m.d.sync += [self.word.eq(0), carry.eq(0), parameter.eq(0)]
        with m.If(self.commit):
            m.d.sync += [bank.eq(~bank), empty.eq(0)]
        with m.If(self.clear):
            m.d.sync += empty.eq(1)
        return m
