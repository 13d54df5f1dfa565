"""The accelerator behind any link: the command decoder, the datapath and the FedAvg accumulator."""

from functools import reduce
from operator import or_

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from fedroute.model.config import COMPACT, Config

from . import protocol
from .control.framing import Receiver, Transmitter
from .control.instructions import NUMBER_BITS, Sink, Source, index_bits, table_index
from .control.microcode import microcode
from .control.processor import Processor
from .datapath.datapath import Datapath
from .datapath.ports import Task
from .fedavg.accumulator import Accumulator
from .layout import WORD_BITS
from .link import ANSWERS, REQUESTS
from .protocol import ANSWER_HEAD, LAYER, Reply


class Core(wiring.Component):
    """Takes request bytes and gives answer bytes, as `protocol` defines them.

    ``busy`` is high while the core has something to do without another request byte. ``idle`` is high when
    it has not, and is between frames: the clock may then stop.
    """

    i: stream.Interface
    o: stream.Interface
    idle: Signal
    busy: Signal

    def __init__(self, config: Config = COMPACT) -> None:
        self.config = config
        program = microcode(config)
        self.processor = Processor(
            program.assemble(), program.labels["reset"], index_bits(config), config.fast_fabric
        )
        self.receiver, self.transmitter = Receiver(), Transmitter()
        self.datapath, self.accumulator = (
            Datapath(config),
            Accumulator(config.max_parameters, config.fast_fabric),
        )
        super().__init__({"i": In(REQUESTS), "o": Out(ANSWERS), "idle": Out(1), "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.processor = processor = self.processor
        m.submodules.receiver = receiver = self.receiver
        m.submodules.transmitter = self.transmitter
        m.submodules.datapath = self.datapath
        m.submodules.accumulator = self.accumulator

        self._values: dict[Source, Value] = {}
        self._source_ready: dict[int, Value] = {}
        self._sink_ready: dict[int, Value] = {}
        for connect in (self._frames, self._jobs, self._model, self._fedavg, self._counters):
            connect(m)
        chosen = (Mux(processor.selected[source], value, 0) for source, value in self._values.items())
        numbers = range(1 << NUMBER_BITS)
        starved = processor.waiting & processor.selected[Source.RECEIVED] & ~receiver.available
        starved |= processor.waiting & processor.selected[Source.VERDICT] & ~receiver.available
        m.d.comb += [
            processor.port.eq(reduce(or_, chosen)),
            processor.source_ready.eq(Cat(self._source_ready.get(each, Const(1)) for each in numbers)),
            processor.sink_ready.eq(Cat(self._sink_ready.get(each, Const(1)) for each in numbers)),
            self.busy.eq(
                ~(starved & self.transmitter.free & self.datapath.job.ready & self.accumulator.idle)
            ),
            self.idle.eq(~self.busy & receiver.between),
        ]
        return m

    def _source(self, source: Source, value: Value, ready: Value | None = None) -> Value:
        """Offer ``value`` to the microcode; the pulse when it is read."""
        self._values[source] = value.as_unsigned()
        if ready is not None:
            self._source_ready[source] = ready
        return self.processor.reads[source]

    def _sink(self, sink: Sink, ready: Value | None = None) -> Value:
        """The pulse when the microcode stores the accumulator there."""
        if ready is not None:
            self._sink_ready[sink] = ready
        return self.processor.stores[sink]

    def _frames(self, m: Module) -> None:
        receiver, transmitter = self.receiver, self.transmitter
        wiring.connect(m, wiring.flipped(self.i), receiver.i)
        wiring.connect(m, transmitter.o, wiring.flipped(self.o))
        judged = self._source(Source.VERDICT, receiver.verdict, receiver.judged)
        abandoned = self._source(Source.ABANDON, Mux(receiver.cut, Reply.TRUNCATED, 0))
        m.d.sync += receiver.end.eq(judged | abandoned)
        m.d.sync += receiver.rejects.eq(abandoned | (receiver.verdict != Reply.OK))
        m.d.comb += [
            receiver.take.eq(self._source(Source.RECEIVED, receiver.word, receiver.available)),
            transmitter.word.eq(self.processor.accumulator),
            transmitter.send.eq(self._sink(Sink.SEND, transmitter.free)),
            transmitter.seal.eq(self._sink(Sink.SEAL, transmitter.free)),
        ]

    def _jobs(self, m: Module) -> None:
        processor, datapath, word = self.processor, self.datapath, self.processor.accumulator
        job, done, decision = datapath.job.p, datapath.job.ready, protocol.DECIDE.request
        tasks = {task: self._sink(Sink(task.value), done) for task in Task}
        first = Signal.like(job.first)
        fresh = Signal()
        acting = Signal()
        m.d.comb += [
            datapath.job.valid.eq(processor.starts_job),
            job.task.eq(processor.store_number[: len(job.task.as_value())]),
            job.first.eq(first),
            job.last.eq(word - 1),
            job.fresh.eq(fresh),
            job.operand.eq(word),
            processor.busy.eq(~done),
        ]
        with m.If(self._sink(Sink.HEAD)):
            m.d.sync += [datapath.count.eq(word[decision.span("count")]), first.eq(0)]
            m.d.sync += [acting.eq(word[decision.span("act")]), fresh.eq(1)]
        with m.Elif(tasks[Task.SCORE] | self._sink(Sink.FIRST)):
            m.d.sync += [first.eq(word), fresh.eq(fresh & ~tasks[Task.SCORE])]
        with m.If(self._sink(Sink.SETTINGS, done)):
            for name in ("explore", "rate", "replay"):
                m.d.sync += getattr(datapath, name).eq(word[protocol.CONFIGURE.request.span(name)])

        head = Signal(WORD_BITS)
        fields = {"mark": 1, "best": datapath.best, "chosen": Mux(acting, datapath.chosen, datapath.best)}
        m.d.comb += [head[ANSWER_HEAD.span(name)].eq(value) for name, value in fields.items()]
        self._source(Source.DECISION, head, done)
        self._source(Source.EXPERIENCE, Cat(datapath.remembered, datapath.experienced))
        self._source(Source.VALUE, datapath.value)
        self._source(Source.SEED, datapath.seed)

        at, row = (
            table_index(self.config)(processor.store_index[: table_index(self.config).size]),
            datapath.table,
        )
        m.d.comb += [
            row.valid.eq(processor.stores_table),
            row.p.row.eq(at.row),
            row.p.value.eq(at.slot == 0),
            row.p.pair.eq(at.slot - 1),
            row.p.word.eq(word),
        ]

    def _model(self, m: Module) -> None:
        datapath, word = self.datapath, self.processor.accumulator
        layer, source, sink = datapath.layer.p.descriptor, datapath.masters_in, datapath.masters_out
        sizes = Signal.like(word, reset_less=True)
        with m.If(self._sink(Sink.SIZES)):
            m.d.sync += sizes.eq(word)
        m.d.sync += source.valid.eq(self._sink(Sink.MASTER) | (source.valid & ~source.ready))
        self._source(Source.MASTER_TAKEN, Const(0), ~source.valid)
        m.d.comb += [
            datapath.layer.valid.eq(self._sink(Sink.SHIFTS, datapath.job.ready)),
            datapath.layer.p.index.eq(self.processor.store_index),
            layer.last_input.eq(sizes[LAYER.span("inputs")]),
            layer.last_output.eq(sizes[LAYER.span("outputs")]),
            layer.final.eq(sizes[-1]),
            layer.shift.eq(word[LAYER.span("shift")]),
            layer.update_shift.eq(word[LAYER.span("update_shift")]),
            source.p.eq(word),
            sink.ready.eq(self._source(Source.MASTER, sink.p, sink.valid)),
        ]

    def _fedavg(self, m: Module) -> None:
        accumulator, word, scale = self.accumulator, self.processor.accumulator, protocol.APPLY.request
        scaler, serial, sums = accumulator.scaler, accumulator.serial, accumulator.sums
        with m.If(mode := self._sink(Sink.MODE, accumulator.idle)):
            m.d.sync += [
                Cat(accumulator.weighing, serial.dividing).eq(word),
                scaler.shift.eq(word[scale.span("shift")]),
                scaler.relative.eq(word[scale.span("relative")]),
            ]
        with m.If(self._sink(Sink.WEIGHT_LOW)):
            m.d.sync += serial.weight[:WORD_BITS].eq(word)
        with m.If(self._sink(Sink.WEIGHT_HIGH)):
            m.d.sync += serial.weight[WORD_BITS:].eq(word)
        self._source(Source.QUOTIENT, serial.low, ~serial.running)
        self._source(Source.QUOTIENT_ROUNDING, serial.rounding)
        self._source(Source.SCALED_ROUNDING, scaler.rounding)
        adding = self._sink(Sink.ADDEND, sums.i.ready)
        dividend = Sink.DIVIDEND_LOW, Sink.DIVIDEND_MIDDLE, Sink.DIVIDEND_HIGH
        m.d.comb += [
            scaler.compress.eq(serial.dividing),
            scaler.word.eq(word),
            scaler.take_input.eq(self._sink(Sink.CODE, scaler.free)),
            scaler.take_origin.eq(self._sink(Sink.ORIGIN)),
            accumulator.take.eq(self._source(Source.SCALED, scaler.result, scaler.valid)),
            serial.word.eq(word),
            serial.take.eq(Cat(map(self._sink, dividend))),
            accumulator.add.eq(adding | self._source(Source.SUM, sums.result, sums.i.ready)),
            accumulator.addend.eq(Mux(adding, word, 0)),
            sums.rewind.eq(mode),
            sums.commit.eq(self._sink(Sink.COMMIT, accumulator.idle)),
            sums.clear.eq(self._sink(Sink.CLEAR)),
        ]

    def _counters(self, m: Module) -> None:
        events = {"cycles": ~self.datapath.job.ready, "saturations": self.datapath.saturated}
        for name, event in events.items():
            counting, counter = Signal(name=f"counting_{name}"), Signal(2 * WORD_BITS, name=name)
            m.d.sync += counting.eq(event)
            with m.If(counting):
                m.d.sync += counter.eq(counter + 1)
            self._source(Source[f"{name.upper()}_LOW"], counter[:WORD_BITS])
            self._source(Source[f"{name.upper()}_HIGH"], counter[WORD_BITS:])
