"""Registers, memories and multipliers in plain logic.

A platform may replace a `Primitive` with its own cells, by defining the method that it names as its ``hook``.
"""

from typing import Any, ClassVar

from amaranth import Module, Signal, signed
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from fedroute.model.config import ACTIVATION_BITS, WEIGHT_BITS


def register(m: Module, value: Any, name: str, cycles: int = 1) -> Any:
    """``value``, that many cycles later."""
    for cycle in range(cycles):
        later = Signal(value.shape(), name=f"{name}_{cycle}" if cycles > 1 else name, reset_less=True)
        m.d.sync += later.eq(value)
        value = later
    return value


class Primitive(wiring.Component):
    hook: ClassVar[str]

    def plain(self) -> Module:
        raise NotImplementedError

    def elaborate(self, platform: Any) -> Module:
        return getattr(platform, self.hook)(self) if hasattr(platform, self.hook) else self.plain()


class Ram(Primitive):
    """One read and one write port. Bit ``n`` of ``write`` stores part ``n`` of ``write_data``.

    ``read_data`` follows a cycle after ``read`` and then holds. Contents start unknown, and so is a
    part read in the cycle that writes it: promising more would cost an iCE40 two cells a bit.
    """

    hook = "get_ram"

    read: Signal
    read_address: Signal
    read_data: Signal
    write: Signal
    write_address: Signal
    write_data: Signal

    def __init__(self, width: int, depth: int, parts: int = 1) -> None:
        self.width, self.depth, self.part_bits = width, depth, width // parts
        super().__init__(
            {
                "read": In(1),
                "read_address": In(ceil_log2(depth)),
                "read_data": Out(width),
                "write": In(parts),
                "write_address": In(ceil_log2(depth)),
                "write_data": In(width),
            }
        )

    def plain(self, attrs: dict[str, str] | None = None) -> Module:
        m = Module()
        m.submodules.words = words = memory.Memory(shape=self.width, depth=self.depth, init=[], attrs=attrs)
        reader, writer = words.read_port(), words.write_port(granularity=self.part_bits)
        m.d.comb += [
            reader.en.eq(self.read),
            reader.addr.eq(self.read_address),
            self.read_data.eq(reader.data),
            writer.en.eq(self.write),
            writer.addr.eq(self.write_address),
            writer.data.eq(self.write_data),
        ]
        return m


class SinglePortRam(Primitive):
    """A large memory that reads or writes in a cycle with ``enable``. Contents start unknown.

    ``read_data`` follows a cycle after a read and holds until the next access; a write spoils it.
    """

    hook = "get_single_port_ram"

    enable: Signal
    write: Signal
    address: Signal
    write_data: Signal
    read_data: Signal

    def __init__(self, width: int, depth: int) -> None:
        self.width, self.depth = width, depth
        super().__init__(
            {
                "enable": In(1),
                "write": In(1),
                "address": In(ceil_log2(depth)),
                "write_data": In(width),
                "read_data": Out(width),
            }
        )

    def plain(self, slice_bits: int = 0) -> Module:
        m, slice_bits = Module(), slice_bits or self.width
        for low in range(0, self.width, slice_bits):
            bits = slice(low, low + slice_bits)
            ram = m.submodules[f"from_bit_{low}"] = Ram(len(self.read_data[bits]), self.depth)
            m.d.comb += [
                ram.read.eq(self.enable),
                ram.read_address.eq(self.address),
                self.read_data[bits].eq(ram.read_data),
                ram.write.eq(self.enable & self.write),
                ram.write_address.eq(self.address),
                ram.write_data.eq(self.write_data[bits]),
            ]
        return m


class Multipliers(Primitive):
    """``products[row][column] = weights[row][column] * inputs[column]``, two cycles later.

    Operands and products are both registered, and stand still while ``enable`` is low.
    """

    hook = "get_multipliers"

    enable: Signal
    weights: Any
    inputs: Any
    products: Any

    def __init__(self, rows: int, columns: int) -> None:
        self.rows, self.columns = rows, columns
        products = data.ArrayLayout(signed(WEIGHT_BITS + ACTIVATION_BITS), columns)
        super().__init__(
            {
                "enable": In(1),
                "weights": In(data.ArrayLayout(data.ArrayLayout(signed(WEIGHT_BITS), columns), rows)),
                "inputs": In(data.ArrayLayout(signed(ACTIVATION_BITS), columns)),
                "products": Out(data.ArrayLayout(products, rows)),
            }
        )

    def hold_operands(self, m: Module) -> tuple[Any, Any]:
        weights = Signal.like(self.weights, reset_less=True)
        inputs = Signal.like(self.inputs, reset_less=True)
        with m.If(self.enable):
            m.d.sync += [weights.eq(self.weights), inputs.eq(self.inputs)]
        return weights, inputs

    def plain(self) -> Module:
        m = Module()
        weights, inputs = self.hold_operands(m)
        with m.If(self.enable):
            for row in range(self.rows):
                for column in range(self.columns):
                    m.d.sync += self.products[row][column].eq(weights[row][column] * inputs[column])
        return m
