import random

import pytest
from amaranth import ClockDomain, Module, Signal
from amaranth.lib import fifo, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from fedroute.fpga.board import load_board
from fedroute.model.config import COMPACT, WIDE
from fedroute.model.errors import FedrouteError
from fedroute.model.weights import Model
from fedroute.rtl.core import Core
from fedroute.rtl.link import ANSWERS, REQUESTS, least_divisor
from fedroute.rtl.spi import CYCLES_PER_SCK, QUEUE_BYTES
from fedroute.rtl.top import Top
from fedroute.tb.cases.deciding import shaped
from fedroute.tb.host import load_frame

CYCLE = 25e-9
DIVISOR = 16


class Echo(wiring.Component):
    """Answers every byte but zero with itself, once ``release`` is high."""

    def __init__(self):
        self.release = Signal(init=1)
        super().__init__({"i": In(REQUESTS), "o": Out(ANSWERS), "idle": Out(1)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.queue = queue = fifo.SyncFIFO(width=8, depth=1024)
        m.d.comb += [
            self.i.ready.eq(1),
            queue.w_data.eq(self.i.p.data),
            queue.w_en.eq(self.i.valid & (self.i.p.data != 0)),
            self.o.payload.eq(queue.r_data),
            self.o.valid.eq(queue.r_rdy & self.release),
            queue.r_en.eq(self.o.ready & self.release),
            self.idle.eq(~queue.r_rdy),
        ]
        return m


class Bench:
    def __init__(self, core=None, divisor=DIVISOR):
        self.top, self.domain = Top(core or Echo(), divisor, gap_bits=32), ClockDomain("sync")
        self.divisor = divisor
        self.running, self.received = True, []

    def run(self, *scripts):
        m = Module()
        m.domains.sync, m.submodules.top = self.domain, self.top
        simulator = Simulator(m)
        simulator.add_testbench(self._clock, background=True)
        for script in scripts:
            simulator.add_testbench(script)
        simulator.run()

    async def _clock(self, ctx):
        requests = self.top.core.i
        while True:
            await ctx.delay(CYCLE / 2)
            if self.running and ctx.get(requests.valid & requests.ready):
                self.received.append((ctx.get(requests.p.data), ctx.get(requests.p.first)))
            ctx.set(self.domain.clk, self.running)
            await ctx.delay(CYCLE / 2)
            ctx.set(self.domain.clk, 0)

    async def transfer(self, ctx, data, period=CYCLE * CYCLES_PER_SCK, bits=None):
        heard = ""
        ctx.set(self.top.cs_n, 0)
        for bit in "".join(f"{byte:08b}" for byte in data)[:bits]:
            ctx.set(self.top.copi, int(bit))
            await ctx.delay(period / 2)
            heard += str(ctx.get(self.top.cipo))
            ctx.set(self.top.sck, 1)
            await ctx.delay(period / 2)
            assert str(ctx.get(self.top.cipo)) == heard[-1], "hosts need cipo held after the rising edge"
            ctx.set(self.top.sck, 0)
        ctx.set(self.top.cs_n, 1)
        await ctx.delay(10 * CYCLE)
        return bytes(int(heard[i : i + 8], 2) for i in range(0, len(heard), 8))

    async def send(self, ctx, data, error=0.0, stop=1):
        for byte in data:
            for level in 0, *(byte >> i & 1 for i in range(8)), stop:
                ctx.set(self.top.rx, level)
                await ctx.delay(self.divisor * CYCLE * (1 + error))
        ctx.set(self.top.rx, 1)

    async def hear(self, ctx):
        await ctx.negedge(self.top.tx)
        await ctx.delay(DIVISOR * CYCLE / 2)
        levels = []
        for _ in range(9):
            await ctx.delay(DIVISOR * CYCLE)
            levels.append(ctx.get(self.top.tx))
        assert levels.pop() == 1
        return sum(level << i for i, level in enumerate(levels))


def noise(size, seed=0):
    return bytes(random.Random(seed).choices(range(1, 256), k=size))


@pytest.mark.parametrize("cycles", [CYCLES_PER_SCK, 1.31, 7.7])
def test_an_answer_has_no_holes_and_spans_transactions(cycles):
    bench, data = Bench(), noise(24)

    async def script(ctx):
        ctx.set(bench.top.core.release, 0)
        assert await bench.transfer(ctx, data, cycles * CYCLE) == bytes(24)
        assert not ctx.get(bench.top.irq)
        ctx.set(bench.top.core.release, 1)
        await ctx.delay(5 * CYCLE)
        heard = b""
        for size in 20, 4, 1:
            assert ctx.get(bench.top.irq) and not ctx.get(bench.top.idle)
            heard += await bench.transfer(ctx, bytes(size), cycles * CYCLE)
        assert heard == b"\0" + data
        assert not ctx.get(bench.top.irq) and ctx.get(bench.top.idle)

    bench.run(script)
    assert [index for index, (_, first) in enumerate(bench.received) if first] == [0, 24, 44, 48]


def test_bytes_sent_without_a_clock_wait_and_the_excess_is_dropped():
    bench, data = Bench(), noise(QUEUE_BYTES + 9)
    bench.running = False

    async def script(ctx):
        await bench.transfer(ctx, data)
        bench.running = True
        await ctx.delay(3 * QUEUE_BYTES * CYCLE)
        await bench.transfer(ctx, b"\7")

    bench.run(script)
    assert bytes(byte for byte, _ in bench.received) == data[: QUEUE_BYTES - 1] + b"\7"


def test_a_cut_byte_and_traffic_for_other_targets_are_ignored():
    bench = Bench()

    async def script(ctx):
        await bench.transfer(ctx, b"\xff", bits=7)
        await bench.transfer(ctx, b"\x81")
        await bench.transfer(ctx, b"\0")
        for level in (1, 0) * 20:
            ctx.set(bench.top.sck, level)
            await ctx.delay(CYCLE)
        assert await bench.transfer(ctx, b"\0") == b"\x81"

    bench.run(script)
    assert bench.received == [(0x81, 1), (0, 1), (0, 1)]


def test_reset_empties_the_link_although_sck_stands_still():
    bench = Bench()

    async def script(ctx):
        await bench.transfer(ctx, noise(6))
        ctx.set(bench.domain.rst, 1)
        await ctx.delay(3 * CYCLE)
        ctx.set(bench.domain.rst, 0)
        await ctx.delay(9 * CYCLE)
        assert not ctx.get(bench.top.irq)
        assert (await bench.transfer(ctx, b"\5\0\0\0")).strip(b"\0") == b"\5"

    bench.run(script)


@pytest.mark.parametrize("error", [-0.03, 0.03])
def test_the_uart_echoes_despite_a_baud_error(error):
    bench, data = Bench(), noise(8) + b"\xff\x80\x01"

    async def talk(ctx):
        await bench.send(ctx, data, error)

    async def listen(ctx):
        assert bytes([await bench.hear(ctx) for _ in data]) == data
        assert not ctx.get(bench.top.irq) and not ctx.get(bench.top.idle)

    bench.run(talk, listen)


def test_the_uart_marks_a_gap_and_drops_glitches_and_breaks():
    bench = Bench()

    async def script(ctx):
        await bench.send(ctx, b"\1\2")
        ctx.set(bench.top.rx, 0)
        await ctx.delay(3 * CYCLE)
        ctx.set(bench.top.rx, 1)
        await ctx.delay(DIVISOR * CYCLE)
        await bench.send(ctx, b"\3", stop=0)
        await ctx.delay(DIVISOR * CYCLE)
        await bench.send(ctx, b"\4")
        await ctx.delay(32 * DIVISOR * CYCLE)
        await bench.send(ctx, b"\5\0")

    bench.run(script)
    assert bench.received == [(1, 1), (2, 0), (4, 0), (5, 1), (0, 0)]


@pytest.mark.parametrize("config", [COMPACT, pytest.param(WIDE, marks=pytest.mark.slow)])
@pytest.mark.parametrize("spare", [0, -4])
def test_the_least_divisor_is_about_where_a_load_starts_to_lose_bytes(config, spare):
    bench = Bench(Core(config), least_divisor(config) + spare)
    start = load_frame(Model.random(shaped(1, config.max_width, 1), 0))[:14]

    async def script(ctx):
        await ctx.delay(40 * CYCLE)
        await bench.send(ctx, start, error=-0.02)
        await ctx.delay(300 * CYCLE)

    bench.run(script)
    assert (bytes(byte for byte, _ in bench.received) == start) == (spare == 0)


def test_a_clock_too_slow_for_the_uart_is_refused():
    with pytest.raises(FedrouteError, match="at least 26 MHz"):
        load_board("ulx3s", clock_mhz=25)
    assert load_board("ulx3s", clock_mhz=26).divisor == 26
