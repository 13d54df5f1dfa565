"""What ``harness.v`` does, around an iCE40 netlist in the simulator that counts toggles."""

from pathlib import Path
from typing import Annotated

import numpy as np

from fedroute.fpga.power import gates
from fedroute.fpga.power.gates import Circuit, apply
from fedroute.fpga.power.netlist import GateNetlist
from fedroute.model import records
from fedroute.model.jit import cached_jit
from fedroute.model.records import I32, I64, U8, U16, new_record, record_dtype
from fedroute.rtl import governor
from fedroute.rtl.governor import QUIET_CYCLES

from . import harness
from .harness import CHUNK_BYTES, Harness, Order

jit = cached_jit(
    [Path(__file__), *(Path(str(module.__file__)) for module in (gates, records, governor, harness))],
    _nrt=False,
)

_ASLEEP = np.iinfo(np.int64).max
_CS_HIGH_TIME = 50_000
_PINS = "clk", "sck", "cs_n", "copi", "cipo", "rx", "tx", "irq", "idle"


class Host:
    """The ports of ``harness.v``, the net of each pin, and a UART receiver."""

    clk: I32
    sck: I32
    cs_n: I32
    copi: I32
    cipo: I32
    rx: I32
    tx: I32
    irq: I32
    idle: I32
    order: U8
    count: I64
    patience: I64
    clock_half: I64
    sck_half: I64
    bit_time: I64
    wake_time: I64
    now: I64
    cycles: I64
    heard_count: I64
    framing_errors: I64
    next_edge: I64
    resting: I64
    sent: Annotated[np.ndarray, np.uint8, (CHUNK_BYTES,)]
    heard: Annotated[np.ndarray, np.uint8, (CHUNK_BYTES,)]
    next_sample: I64
    sampled: I32
    """The levels of ``tx`` so far, below a leading one; zero between bytes."""
    ring: Annotated[np.ndarray, np.uint8, (1 << 16,)]
    ring_head: U16
    ring_tail: U16


_HOST = record_dtype(Host)


@jit
def _receive(c: Circuit, host: Host) -> None:
    """Called before each edge of the clock, since only those change ``tx``."""
    level = c.values[host.tx]
    if not host.sampled and not level:
        host.sampled, host.next_sample = 1, host.next_edge + host.bit_time // 2
    if host.sampled and host.next_sample <= host.next_edge:
        host.sampled = host.sampled << 1 | level
        host.next_sample += host.bit_time
        if host.sampled == 0b11:
            host.sampled = 0
        elif host.sampled >> 10:
            host.framing_errors += 1 - level
            byte = 0
            for bit in range(8):
                byte |= (host.sampled >> (8 - bit) & 1) << bit
            host.ring[host.ring_head] = byte
            host.ring_head += 1
            host.sampled = 0


@jit
def _wait(c: Circuit, host: Host, duration: int) -> None:
    host.now += duration
    while host.next_edge <= host.now:
        _receive(c, host)
        rising = 1 - c.values[host.clk]
        apply(c, host.clk, rising)
        host.cycles += rising
        host.next_edge += host.clock_half
        if not rising:
            quiet = c.values[host.idle] & c.values[host.cs_n] & c.values[host.rx]
            host.resting = host.resting + 1 if host.wake_time and quiet else 0
            if host.resting == QUIET_CYCLES:
                host.next_edge = _ASLEEP


@jit
def _drive(c: Circuit, host: Host, pin: int, level: int) -> None:
    """``pin`` is one that wakes the chip when it falls."""
    apply(c, pin, level)
    if not level and host.next_edge == _ASLEEP:
        host.next_edge, host.resting = host.now + host.wake_time, 0


@jit
def _shift(c: Circuit, host: Host, bits: int) -> None:
    _drive(c, host, host.cs_n, 0)
    for index in range(bits):
        byte, bit = index >> 3, 7 - (index & 7)
        apply(c, host.copi, (host.sent[byte] >> bit) & 1)
        _wait(c, host, host.sck_half)
        host.heard[byte] |= c.values[host.cipo] << bit
        apply(c, host.sck, 1)
        _wait(c, host, host.sck_half)
        apply(c, host.sck, 0)


@jit
def _carry_out(c: Circuit, host: Host) -> None:
    deadline = host.now + host.patience
    if host.order == Order.DESELECT.value:
        _wait(c, host, 0 if c.values[host.cs_n] else host.sck_half)
        apply(c, host.cs_n, 1)
        _wait(c, host, host.patience + _CS_HIGH_TIME)
    elif host.order == Order.SHIFT.value:
        _shift(c, host, host.count)
        _wait(c, host, host.patience)
    elif host.order == Order.POLL.value:
        while not host.heard[0] and host.now < deadline:
            _shift(c, host, 8)
    elif host.order == Order.TRANSMIT.value:
        for index in range(host.count):
            _drive(c, host, host.rx, (host.sent[index >> 3] >> (7 - (index & 7))) & 1)
            _wait(c, host, host.bit_time)
        apply(c, host.rx, 1)
    elif host.order == Order.LISTEN.value:
        while host.heard_count < host.count and host.now < deadline:
            if host.ring_tail == host.ring_head:
                _wait(c, host, host.bit_time)
            else:
                host.heard[host.heard_count] = host.ring[host.ring_tail]
                host.ring_tail += 1
                host.heard_count += 1
    else:
        awaited = host.irq if host.order == Order.AWAIT_IRQ.value else host.idle
        while not c.values[awaited] and host.now < deadline:
            _wait(c, host, 2 * host.clock_half)


class GateHarness(Harness):
    """A chip just configured. It has no reset."""

    def __init__(self, netlist: GateNetlist) -> None:
        self.netlist, self._host = netlist, new_record(_HOST)
        for pin in _PINS:
            self._host[pin] = netlist.pins[pin]
        for pin in ("cs_n", "rx"):
            apply(netlist.circuit, netlist.pins[pin], 1)
        super().__init__()

    def get(self, name: str) -> int:
        if name in _PINS:
            return int(self.netlist.circuit.values[self._host[name]])
        return int.from_bytes(self._host[name].tobytes()) if name == "heard" else int(self._host[name])

    def _write(self, name: str, value: int) -> None:
        if name == "sent":
            self._host[name] = np.frombuffer(value.to_bytes(CHUNK_BYTES), np.uint8)
        elif name in Host.__annotations__:
            self._host[name] = value

    def _carry_out(self) -> None:
        self._host["heard"] = self._host["heard_count"] = 0
        _carry_out(self.netlist.circuit, self._host)
