"""Where fields and arrays lie in a frame or a register."""

from dataclasses import dataclass
from functools import cached_property

WORD_BITS = 16


@dataclass(frozen=True)
class Field:
    name: str
    """Empty for reserved bits, which are zero."""
    bits: int
    meaning: str = ""
    signed: bool = False

    @property
    def range(self) -> range:
        lowest = -(1 << (self.bits - 1)) if self.signed else 0
        return range(lowest, lowest + (1 << self.bits))


@dataclass(frozen=True)
class Array:
    name: str
    length: str
    """The field that holds the number of elements, or ``parameters`` for the size of the model."""
    element: tuple[Field, ...]
    meaning: str
    features: bool = False
    """Each element goes on with an int8 for each input of the model, and a zero byte if that is odd."""

    @property
    def size(self) -> int:
        """Bytes of an element's fields."""
        return Layout(self.element).size


@dataclass(frozen=True)
class Layout:
    """A frame without its CRC."""

    fields: tuple[Field, ...]
    arrays: tuple[Array, ...] = ()

    @cached_property
    def offsets(self) -> dict[str, int]:
        """Each named field's first bit."""
        offsets, offset = {}, 0
        for field in self.fields:
            offsets[field.name] = offset
            offset += field.bits
        offsets.pop("", None)
        return offsets

    @cached_property
    def size(self) -> int:
        """Bytes of fields."""
        return sum(field.bits for field in self.fields) // 8

    def length(self, parameters: int) -> int:
        """Bytes of a frame whose arrays have an element for each of the model's parameters."""
        return self.size + parameters * sum(array.size for array in self.arrays)

    def span(self, name: str) -> slice:
        """The field's bits within its word."""
        start = self.offsets[name] % WORD_BITS
        return slice(start, start + self.mask(name).bit_count())

    def mask(self, *names: str) -> int:
        """The bits of those fields, counted from the start of the frame."""
        fields = (field for field in self.fields if field.name and field.name in names)
        return sum(((1 << field.bits) - 1) << self.offsets[field.name] for field in fields)

    @property
    def reserved(self) -> int:
        return (1 << 8 * self.size) - 1 - self.mask(*self.offsets)
