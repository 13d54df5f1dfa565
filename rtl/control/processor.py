"""The sequencer that runs the microcode."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from ..layout import WORD_BITS
from ..primitives import SinglePortRam, register
from .instructions import (
    INSTRUCTION,
    NUMBER_BITS,
    PROGRAM_WORDS,
    PROMPT,
    Branch,
    Operation,
    Region,
    Sink,
    Source,
    Space,
)

REGION_BITS = max(Region).bit_length()


class Processor(wiring.Component):
    """Starts an instruction every two cycles, and nothing in it switches while one waits.

    An instruction is decoded (and reads memory), takes its operand (and branches), executes, and stores.
    The last two overlap the next instruction's first two, so the memory's one port serves both. After a
    store to most ports the next instruction waits, and so sees the effect. With ``slow_memory`` a register
    follows each memory: every instruction waits, and one that reads memory waits a cycle more.

    ``reads`` and ``stores`` have a one-cycle pulse for each `Source` and `Sink`. While ``selected`` names
    a source, ``port`` must be its value, and otherwise zero. What is stored is the ``accumulator``.
    """

    source_ready: Signal
    sink_ready: Signal
    selected: Signal
    port: Signal
    reads: Signal
    stores: Signal
    stores_table: Signal
    starts_job: Signal
    store_index: Signal
    store_number: Signal
    accumulator: Signal
    busy: Signal
    waiting: Signal

    def __init__(
        self, program: Sequence[int], start: int, index_bits: int, slow_memory: bool = False
    ) -> None:
        self._program, self._start, self._slow_memory = program, start, slow_memory
        super().__init__(
            {
                "source_ready": In(1 << NUMBER_BITS),
                "sink_ready": In(1 << NUMBER_BITS),
                "selected": Out(len(Source)),
                "port": In(WORD_BITS),
                "reads": Out(len(Source)),
                "stores": Out(1 << NUMBER_BITS),
                "stores_table": Out(1),
                "starts_job": Out(1),
                "store_index": Out(index_bits),
                "store_number": Out(NUMBER_BITS),
                "accumulator": Out(WORD_BITS),
                "busy": In(1),  # for `Branch.BUSY`
                "waiting": Out(1),  # for the selected source, with nothing left to store
            }
        )
        self._instruction = Signal(INSTRUCTION, name="instruction")
        self._taking = Signal(name="taking")
        self._executing = Signal(name="executing")
        self._index = Signal(index_bits, name="index")
        self._carry = Signal(name="carry")
        self._nonzero = Signal(name="nonzero")

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._sequence(m)
        self._execute(m, self._access(m))
        return m

    def _reads_from(self, space: Space) -> Value:
        return ~self._instruction.literal & (self._instruction.operands.source.space == space)

    def _sequence(self, m: Module) -> None:
        instruction, taking, index = self._instruction, self._taking, self._index
        m.submodules.program = program = memory.Memory(
            shape=INSTRUCTION.size, depth=PROGRAM_WORDS, init=self._program
        )
        fetch = program.read_port()
        counter = Signal(range(PROGRAM_WORDS))
        link = Signal(range(PROGRAM_WORDS), reset_less=True)
        target = Signal(range(PROGRAM_WORDS), init=self._start)
        branch = {each: Signal(name=f"branch_{each.name.lower()}") for each in Branch}
        jumping = Signal(init=1)
        started = Signal()
        fetching = taking | ~started
        last = Signal.like(index, reset_less=True)
        known = {Branch.LOOP: index != last, Branch.BUSY: self.busy}
        known |= dict.fromkeys((Branch.ALWAYS, Branch.CALL, Branch.RETURN), Const(1))
        with m.If(started):
            m.d.sync += [
                *(flag.eq(instruction.branch == each) for each, flag in branch.items()),
                jumping.eq(Cat((instruction.branch == each) & holds for each, holds in known.items()).any()),
                target.eq(Mux(instruction.branch == Branch.RETURN, link, instruction.operands.target)),
            ]
        taken = (
            jumping
            | Mux(self._carry, branch[Branch.CARRY], branch[Branch.NO_CARRY])
            | Mux(self._nonzero, branch[Branch.NONZERO], branch[Branch.ZERO])
        )
        m.d.comb += [
            fetch.en.eq(fetching),
            fetch.addr.eq(Mux(taken, target, counter + 1)),
            instruction.eq(register(m, fetch.data, "fetched", cycles=self._slow_memory)),
        ]
        with m.If(fetching):
            m.d.sync += counter.eq(fetch.addr)
        with m.If(taking & branch[Branch.CALL]):
            m.d.sync += link.eq(counter + 1)
        with m.Elif(self.stores[Sink.LINK]):
            m.d.sync += link.eq(self.accumulator)
        with m.If(taking & branch[Branch.LOOP]):
            m.d.sync += index.eq(index + 1)
        with m.Elif(self.stores[Sink.INDEX]):
            m.d.sync += index.eq(self.accumulator)
        with m.If(self.stores[Sink.LAST]):
            m.d.sync += last.eq(self.accumulator)

        source, sink = instruction.operands.source, instruction.sink
        from_port = self._reads_from(Space.PORT)
        to_port = sink.space == Space.PORT
        ready = (~from_port | self.source_ready.bit_select(source.number, 1)) & (
            ~to_port | self.sink_ready.bit_select(sink.number, 1)
        )
        pausing = Signal(init=1)
        decoding = ~taking & ~pausing
        m.d.sync += [
            started.eq(1),
            taking.eq(decoding & ready),
            self._executing.eq(taking),
            # An instruction that misses its turn also lets the one before it store.
            pausing.eq((taking & to_port & (sink.number < PROMPT)) | self._executing),
            self.selected.eq(Cat(started & from_port & (source.number == each) for each in Source)),
        ]
        with m.If(fetching & self._slow_memory):
            m.d.sync += pausing.eq(1)
        if self._slow_memory:
            in_memory = self._reads_from(Space.VARIABLE) | self._reads_from(Space.REGION)
            with m.If(register(m, self._executing, "storing") & in_memory):
                m.d.sync += pausing.eq(1)
        m.d.comb += [
            self.reads.eq(Mux(taking, self.selected, 0)),
            self.waiting.eq(decoding & ~self._executing),
        ]

    def _access(self, m: Module) -> Value:
        """Read and write the memory and the ports; the operand, in the cycle that takes it."""
        instruction, index = self._instruction, self._index
        m.submodules.ram = ram = SinglePortRam(WORD_BITS, 1 << (len(index) + REGION_BITS))

        def address(place: Value) -> Value:
            space, number = place[NUMBER_BITS:], place[:NUMBER_BITS]
            return Mux(space == Space.VARIABLE, number, Cat(index, number[:REGION_BITS]))

        sink = Signal.like(instruction.sink)
        store_address = Signal.like(ram.address, reset_less=True)
        with m.If(self._taking):
            m.d.sync += [sink.eq(instruction.sink), store_address.eq(address(instruction.sink.as_value()))]
        to_port, to_region = (self._executing & (sink.space == each) for each in (Space.PORT, Space.REGION))
        in_memory = self._reads_from(Space.VARIABLE) | self._reads_from(Space.REGION)
        from_memory = Signal(reset_less=True)
        from_literal = Signal(reset_less=True)
        m.d.sync += [
            ram.write.eq(to_region | (self._executing & (sink.space == Space.VARIABLE))),
            self.stores.eq(Cat(to_port & (sink.number == each) for each in range(len(self.stores)))),
            self.starts_job.eq(to_port & (sink.number < Sink.SETTINGS)),
            self.stores_table.eq(to_region & (sink.number[:REGION_BITS] == Region.TABLE)),
            from_memory.eq(in_memory),
            from_literal.eq(instruction.literal),
        ]
        m.d.comb += [
            ram.enable.eq(ram.write | (in_memory & ~self._taking)),
            ram.address.eq(Mux(ram.write, store_address, address(instruction.operands.source.as_value()))),
            ram.write_data.eq(self.accumulator),
            self.store_index.eq(store_address),
            self.store_number.eq(sink.number),
        ]
        literal = instruction.operands.as_value()
        stored = register(m, ram.read_data, "stored", cycles=self._slow_memory)
        return self.port | Mux(from_memory, stored, 0) | Mux(from_literal, literal, 0)

    def _execute(self, m: Module, source: Value) -> None:
        accumulator, carry, coming = self.accumulator, self._carry, self._instruction.operation
        operand = Signal(WORD_BITS, reset_less=True)
        operation = Signal(4, reset_less=True)
        subtracting = Signal(reset_less=True)
        carry_in = Signal(reset_less=True)
        m.d.sync += subtracting.eq(coming[3] & coming[0])
        with m.If(self._taking):
            m.d.sync += [
                operand.eq(source ^ subtracting.replicate(WORD_BITS)),
                operation.eq(coming),
                carry_in.eq(Mux(coming[1], carry, coming[0])),
            ]
        total = (Cat(Const(1), accumulator) + Cat(carry_in, operand))[1:]
        logical = {
            Operation.AND: accumulator & operand,
            Operation.XOR: accumulator ^ operand,
            Operation.HIGH_BYTE: operand[8:],
        }
        result = operand
        for each, value in logical.items():
            result = Mux(operation[:2] == each % 4, value, result)
        with m.If(self._executing & operation[2]):
            m.d.sync += [accumulator.eq(Mux(operation[3], total, result)), self._nonzero.eq(result.any())]
        with m.If(self._executing & operation[3]):
            m.d.sync += carry.eq(total[WORD_BITS])
