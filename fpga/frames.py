"""Frames as bytes, from the protocol's definition."""

from binascii import crc_hqx
from functools import lru_cache

import bitstring

from fedroute.model.errors import FedrouteError
from fedroute.rtl.layout import Layout
from fedroute.rtl.protocol import CRC_BYTES, CRC_FINAL_XOR, CRC_INITIAL, CRC_RESIDUE, Command


def seal(frame: bytes) -> bytes:
    """``frame`` followed by its CRC."""
    return frame + (crc_hqx(frame, CRC_INITIAL) ^ CRC_FINAL_XOR).to_bytes(CRC_BYTES, "big")


def sound(frame: bytes) -> bool:
    """Whether ``frame`` ends in the right CRC."""
    return crc_hqx(frame, CRC_INITIAL) == CRC_RESIDUE


def _format(layout: Layout) -> str:
    """Last field first, since bitstring starts from the top bit."""
    return ", ".join(f"{'i' if field.signed else 'u'}{field.bits}" for field in reversed(layout.fields))


def pack(layout: Layout, **values: int) -> bytes:
    """The fields of ``layout``. Those not given are zero."""
    if unknown := values.keys() - layout.offsets.keys():
        raise KeyError(f"The frame has no field {unknown.pop()!r}.")
    numbers = [int(values.get(field.name, 0)) for field in reversed(layout.fields)]
    for field, number in zip(reversed(layout.fields), numbers, strict=True):
        if number not in field.range:
            raise FedrouteError(
                f"`{field.name}` must be from {field.range[0]} to {field.range[-1]}, not {number}."
            )
    return bitstring.pack(_format(layout), *numbers).to_bytes()[::-1]


def unpack(layout: Layout, frame: bytes) -> dict[str, int]:
    """The fields with which ``frame`` begins."""
    numbers = bitstring.Bits.from_bytes(frame[: layout.size][::-1]).unpack(_format(layout))
    fields = zip(layout.fields, reversed(numbers), strict=True)
    return {field.name: number for field, number in fields if field.name and isinstance(number, int)}


@lru_cache(maxsize=1 << 16)
def head(command: Command, **values: int) -> bytes:
    """A request up to its arrays."""
    return pack(command.request, opcode=command.opcode, **values)


def frame(command: Command, arrays: bytes = b"", **values: int) -> bytes:
    """A whole request."""
    return seal(head(command, **values) + arrays)
