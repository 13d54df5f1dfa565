"""The register reference in Markdown, from the protocol's definition."""

from collections.abc import Iterable, Iterator

from fedroute.rtl import protocol
from fedroute.rtl.layout import Layout
from fedroute.rtl.protocol import ANSWER_HEAD, COMMANDS, MALFORMED, MEANINGS, Command


def _table(headings: str, rows: Iterable[Iterable[object]]) -> str:
    lines = [headings.split(","), ["---"] * len(headings.split(",")), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _fields(layout: Layout, after: int = 0, prefix: str = "") -> Iterator[tuple[str, str, str, str]]:
    for field in layout.fields[after:]:
        if field.name:
            low = layout.offsets[field.name]
            bits = f"{low + field.bits - 1}:{low}" if field.bits > 1 else str(low)
            yield (
                f"`{prefix}{field.name}`",
                bits,
                f"{'i' if field.signed else 'u'}{field.bits}",
                field.meaning,
            )
    for array in layout.arrays:
        size = f"{array.size} bytes{' and the features' if array.features else ''}"
        yield f"`{array.name}[{array.length}]`", "", size, array.meaning
        if len(array.element) > 1 or array.features:
            yield from _fields(Layout(array.element), prefix=f"{array.name}[].")


def _command(command: Command) -> Iterator[str]:
    yield f"### {command.name} ({command.opcode})"
    notes = [command.summary, *(["Only in builds that learn."] if command.learning else [])]
    notes += [f"May answer `{reply.name}`." for reply in command.refusals]
    notes += [f"Bytes of fields: {command.request.size} in the request, {command.answer.size} in the answer."]
    yield " ".join(notes)
    parts = {"request": (command.request, 1), "answer": (command.answer, len(ANSWER_HEAD.fields))}
    if rows := [(part, *row) for part, layout in parts.items() for row in _fields(*layout)]:
        yield _table("In,Field,Bits,Type,Meaning", rows)


def _sections() -> Iterator[str]:
    yield "# Commands and registers"
    yield (
        f"Version {protocol.VERSION} of the protocol. `fedroute export` generates this page from the "
        "definition that the decoder and both drivers use."
    )
    yield (
        "A frame is fields, then arrays, then a CRC. Bits count from bit 0 of the first byte, so fields are "
        "little-endian. Bits that are not listed must be zero. A request's first byte is its opcode, shown "
        "after each command's name. `parameters` is the size of the model. A row has an int8 for each of the "
        "model's inputs, and a zero byte if their number is odd."
    )
    yield (
        f"The CRC is CRC-16/GENIBUS (polynomial 0x{protocol.CRC_POLYNOMIAL:04X}, initial value "
        f"0x{protocol.CRC_INITIAL:04X}, final XOR 0x{protocol.CRC_FINAL_XOR:04X}), high byte first."
    )
    yield "## Answers"
    yield "Every answer begins with these fields. Unless the status is `OK`, only the CRC follows."
    yield _table("Field,Bits,Type,Meaning", _fields(ANSWER_HEAD))
    statuses = (
        (reply.value, f"`{reply.name}`", "yes" if reply in MALFORMED else "no", meaning)
        for reply, meaning in MEANINGS.items()
    )
    yield _table("Status,Name,Drops the rest of the transaction,Meaning", statuses)
    yield "## Commands"
    for command in COMMANDS.values():
        yield from _command(command)


def register_reference() -> str:
    return "\n\n".join(_sections()) + "\n"


if __name__ == "__main__":
    print(register_reference(), end="")
