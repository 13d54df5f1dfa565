"""The simulated accelerator behind a pseudo-terminal, for serial software to use in place of a board."""

import os
import select
import threading
import time
import tty
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Self

from fedroute.model.config import COMPACT, Config
from fedroute.rtl.link import least_divisor
from fedroute.rtl.uart import GAP_BITS

from .design import HASTY_GAP_BITS, emitted, hasty
from .harness import CHUNK_BYTES, CompiledHarness
from .pins import PATIENCE_CYCLES, Pins, UartPins

BAUD = 250_000
"""The host's gaps are timed by the wall clock, and at this rate a busy computer does not blur them."""
TIMEOUT_S = 120.0
"""The simulation can take many seconds to swallow the longest frame."""
_LISTEN_CYCLES = 1000
_WAKE_S = 0.05


class VirtualBoard:
    """Serves ``port`` inside a ``with`` block. ``to_chip`` and ``to_host`` may spoil the bytes."""

    def __init__(self, config: Config = COMPACT) -> None:
        pins = Pins(CompiledHarness(emitted(config, hasty)))
        pins.reset()
        self._uart = UartPins(pins, least_divisor(config), HASTY_GAP_BITS)
        self.to_chip: Callable[[bytes], bytes] = bytes
        self.to_host: Callable[[bytes], bytes] = bytes
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.port = os.ttyname(self._far)
        self._arrivals: SimpleQueue[tuple[bool, bytes]] = SimpleQueue()
        self._closing = threading.Event()
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._read, self._simulate)]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()
        os.close(self._near)
        os.close(self._far)

    def _read(self) -> None:
        """Note the gaps as they happen, since the simulation runs behind."""
        last = time.monotonic()
        while not self._closing.is_set():
            if select.select([self._near], [], [], _WAKE_S)[0]:
                silence = (now := time.monotonic()) - last
                self._arrivals.put((silence > GAP_BITS / BAUD / 2, os.read(self._near, 1 << 16)))
                last = now

    def _simulate(self) -> None:
        uart, cycles_left, unread = self._uart, 0, b""
        while not self._closing.is_set():
            try:
                after_gap, data = self._arrivals.get(timeout=0 if cycles_left > 0 else _WAKE_S)
                if after_gap:
                    uart.restart()
                uart.send(self.to_chip(data))
                cycles_left = PATIENCE_CYCLES
            except Empty:
                if cycles_left > 0:
                    heard = uart.listen(CHUNK_BYTES, _LISTEN_CYCLES * uart.pins.period)
                    cycles_left = PATIENCE_CYCLES if heard else cycles_left - _LISTEN_CYCLES
                    unread += self.to_host(heard) if heard else b""
            if unread and select.select([], [self._near], [], 0)[1]:
                unread = unread[os.write(self._near, unread) :]
