"""How a proof states what it assumes and claims of a design."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import reduce
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from amaranth import Fragment, Module, Mux, Signal, Value
from amaranth.hdl import Assert, Assume, Cover, ShapeLike
from amaranth.lib import wiring

from fedroute.rtl.primitives import register


class Bench:
    """A design, named ``dut``, and what is claimed of it. Inputs that the bench leaves alone are free."""

    def __init__(self) -> None:
        self.m = Module()
        self.platform: object = None
        self.as_gates = False
        """Whether to minimise the logic first, which suits control and not arithmetic."""
        self.own_clocks = False
        """Whether the design's flip-flops follow their clock pins, rather than tick in every cycle."""
        self.inputs: list[Signal] = []
        self.probes: list[tuple[Signal, str]] = []
        self.hollowed: dict[type, Any] = {}
        self.guided = Signal(name="guided")

    def examine(
        self, dut: Any, wrap: Callable[[Any], Any] = lambda dut: dut, hollow: Sequence[type] = ()
    ) -> Any:
        """Parts of the ``hollow`` classes lose their logic, and their outputs are free."""

        def empty(part: Any, _: object) -> Module:
            self._release(part, wiring.Out)
            self.hollowed[type(part)] = part
            return Module()

        with ExitStack() as stack:
            for each in hollow:
                stack.enter_context(patch.object(each, "elaborate", empty))
            self.m.submodules.dut = self._design = Fragment.get(wrap(dut), self.platform)
        self._release(dut, wiring.In)
        return dut

    def drive(self, signal: Signal, value: Any) -> None:
        """Make an input of the design a register of the bench."""
        self.inputs = [each for each in self.inputs if each is not signal]
        self.m.d.sync += signal.eq(value)

    def registers(self, *path: str) -> Any:
        """The flip-flops of the design, or of its submodule at ``path``, as attributes."""
        part: Any = reduce(lambda part, name: part.find_subfragment(name), path, self._design)
        found = (signal for statement in part.statements["sync"] for signal in statement._lhs_signals())
        return SimpleNamespace(**{signal.name: signal for signal in found})

    def release(self, *parts: Any) -> None:
        """Free the outputs of parts that a hollow one would have held."""
        for part in parts:
            Fragment.get(part, None)  # or Amaranth would warn that it is unused
            self._release(part, wiring.Out)

    def _release(self, part: Any, flow: wiring.Flow) -> None:
        for _, member, port in part.signature.flatten(part):
            if member.flow == flow and isinstance(signal := Value.cast(port), Signal):
                self.inputs.append(signal)

    def free(self, shape: ShapeLike, name: str) -> Any:
        """Takes any value in any cycle."""
        signal = Signal(shape, name=name)
        self.inputs.append(Value.cast(signal))  # type: ignore[arg-type]
        return signal

    def constant(self, shape: ShapeLike, name: str) -> Any:
        """Takes any value, and keeps it."""
        signal = self.free(shape, name)
        self.assume(~self.past(Value.cast(1)) | (signal == self.past(signal)))
        return signal

    def probe(self, path: str, shape: ShapeLike = 1) -> Any:
        """A signal inside the design, for the invariants that an induction needs."""
        signal = self.free(shape, f"probe_{len(self.probes)}")
        self.probes.append((self.inputs[-1], f"dut.{path}"))
        return signal

    def past(self, value: Any, cycles: int = 1) -> Any:
        """Zero until there is a past."""
        return register(self.m, value, "past", cycles)

    def assume(self, condition: Any) -> None:
        self.m.d.comb += Assume(condition)  # type: ignore[call-arg]

    def guide(self, condition: Any) -> None:
        """Narrows the search for covers and the fault. The proof does not assume it."""
        self.assume(~self.guided | condition)

    def claim(self, condition: Any, when: Any = 1) -> None:
        with self.m.If(when):
            self.m.d.comb += Assert(condition, src_loc_at=1)  # type: ignore[call-arg]

    def claim_brief(self, condition: Any, cycles: int) -> None:
        """``condition`` never holds for more than that many cycles on end."""
        lasted = Signal(range(cycles + 2))
        self.m.d.sync += lasted.eq(Mux(condition, lasted + 1, 0))
        self.m.d.comb += Assert(lasted <= cycles, src_loc_at=1)  # type: ignore[call-arg]

    def cover(self, condition: Any) -> None:
        self.m.d.comb += Cover(condition, src_loc_at=1)  # type: ignore[call-arg]
