"""A UP5K bitstream turned back into Verilog, so that placing, routing and packing are checked too.

IceStorm's icebox_vlog leaves out the DSP blocks and the SPRAMs. They are added here, from the wires that
it lists, the bitstream's own configuration bits and IceStorm's database of where each belongs.
"""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fedroute.fpga.board import Board
from fedroute.fpga.programs import identity, installed
from fedroute.fpga.tools import Workshop, cached
from fedroute.model.errors import FedrouteError

from .design import Design
from .netlist import netlist_design
from .toolchain import written

_REMEDY = "install IceStorm (Debian's fpga-icestorm and fpga-icestorm-chipdb)"
_CELLS = {"MAC16": ("SB_MAC16", "O"), "SPRAM": ("SB_SPRAM256KA", "DATAOUT")}
"""IceStorm's name for a block: its cell, and its output."""
_PLL = re.compile(r"^SB_PLL40_\w+ #\(.*?^\);", re.DOTALL | re.MULTILINE)

Place = tuple[str, str, str]


def _database(program: str) -> str:
    """Debian keeps it beside the Python tools, and IceStorm's own installer under ``share``."""
    prefix = Path(program).resolve().parents[1]
    for folder in prefix / "chipdb", prefix / "share" / "icebox":
        if (folder / "chipdb-5k.txt").is_file():
            return (folder / "chipdb-5k.txt").read_text().partition("\n.net ")[0]
    raise FedrouteError(f"IceStorm's chip database is not under {prefix}; {_REMEDY}.")


def _sections(text: str, pattern: str) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    for match in re.finditer(rf"^\.{pattern}\n((?:\w.*\n)+)", text, re.MULTILINE):
        yield match.groups()[:-1], match.groups()[-1].splitlines()


def _blocks(verilog: str, bits: str, database: str) -> Iterator[str]:
    nets: dict[Place, str] = {}
    for net, comments in re.findall(r"^(?:wire|reg) (\w+).*\n((?://.*\n)*)", verilog, re.MULTILINE):
        nets |= dict.fromkeys(re.findall(r"\((\d+), (\d+), '(.*)'\)", comments), net)
    tiles = dict(_sections(bits, r"\w+_tile (\d+) (\d+)"))
    # Every kind of tile keeps a block's configuration bits in the same places.
    positions = {name: at for name, *at in re.findall(r"IpConfig\.(CBIT_\d) B(\d+)\[(\d+)\]", database)}

    for number, ((kind,), lines) in enumerate(_sections(database, r"extra_cell .* (MAC16|SPRAM)")):
        (cell, output), settings, ports = _CELLS[kind], defaultdict(dict), defaultdict(dict)
        for name, x, y, wire in map(str.split, lines):
            stem, index = re.findall(r"^(.*?)(?:_(\d+))?$", name)[0]
            if wire in positions:
                row, column = map(int, positions[wire])
                settings[stem][int(index or 0)] = f"1'b{tiles[x, y][row][column]}"
            elif stem != "CO":
                unrouted = f"open_{number}_{name}" if stem == output else f"1'b{int(stem == 'CE')}"
                ports[stem][int(index or 0)] = nets.get((x, y, wire), unrouted)
        powered = settings.pop("SPRAM_EN", {0: "1'b1"})[0] == "1'b1"
        if powered and not all(net.startswith("open_") for net in ports[output].values()):
            yield "".join(f"wire {net};\n" for net in ports[output].values() if net.startswith("open_"))
            yield f"{cell} #({_connections(settings)}) block_{number} ({_connections(ports)});\n"


def _connections(vectors: dict[str, dict[int, str]]) -> str:
    joined = {name: ", ".join(bits[n] for n in sorted(bits, reverse=True)) for name, bits in vectors.items()}
    return ", ".join(f".{name}({{{bits}}})" for name, bits in joined.items())


def _stand_in(pll: re.Match[str]) -> str:
    nets = dict(re.findall(r"\.(\w+)\((\w+)\)", pll[0]))
    return f"stand_in_pll pll (oscillator, {nets['RESETB']}, {nets['PLLOUTGLOBAL']}, {nets['LOCK']});"


def _old_style_ports(header: re.Match[str]) -> str:
    """icebox_vlog declares each port again as a wire, which only this style allows."""
    ports = header[1].split(", ")
    return f"module chip ({', '.join(port.split()[1] for port in ports)}); {'; '.join(ports)};"


def unpacked_design(bitstream: Path, board: Board) -> Design:
    """Its ``idle`` is always low, since that has no pin."""
    unpack, to_verilog = installed("iceunpack", _REMEDY), installed("icebox_vlog", _REMEDY)
    pins = board.family.constraints(board)

    def make(workshop: Workshop) -> None:
        folder = workshop.folder
        shutil.copyfile(bitstream, folder / "bitstream")
        (folder / "pins").write_text(pins)
        workshop.call("iceunpack", [unpack, "bitstream", "bits.asc"])
        workshop.call("icebox_vlog", [to_verilog, "-d", board.package, "-p", "pins", "bits.asc"])

    folder = cached(
        "unpacked",
        (bitstream.read_bytes(), pins, board.package, identity(unpack), identity(to_verilog)),
        make,
    )
    printed = (folder / "icebox_vlog.log").read_text()
    verilog = printed[printed.index("module chip") : printed.rindex("endmodule")]
    blocks = _blocks(verilog, (folder / "bits.asc").read_text(), _database(to_verilog))
    verilog = re.sub(r"^(//|/\* DSP).*\n", "", _PLL.sub(_stand_in, verilog), flags=re.MULTILINE)
    verilog = re.sub(r"module chip \((.*)\);", _old_style_ports, verilog)
    chip = written("chip.v", f"{verilog}{''.join(blocks)}endmodule\n")
    design = netlist_design(chip, "ice40", board.config, board.divisor)
    return replace(design, files=(*design.files, Path(__file__).with_name("unpacked.v")))
