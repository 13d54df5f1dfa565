"""Builds the accelerator, and hands over only what has given the reference's answers."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .fpga.bitstream import best, close_timing, describe
from .fpga.board import Board
from .fpga.placement import icetime_program
from .fpga.synthesis import synthesise
from .fpga.tools import Tools
from .model.config import Config
from .model.storage import replacing
from .outputs import check_folder
from .remembering import remembered
from .tb.toolchain import require_verilator
from .terminal import progress

FORMAT = 1


def build_bitstream(
    board: Board, folder: Path, seeds: int = 1, icetime: bool = False, tools: Tools = Tools.BUNDLED
) -> dict[str, Any]:
    """Write ``board``'s bitstream and its description to ``folder``, and return the description."""
    if icetime:
        icetime_program(board)
    tools.require("yosys", board.family.oldest_yosys)
    for program in board.family.programs:
        tools.require(program)
    if board.family.name != "ice40":
        require_verilator()
    check_folder(folder)
    with progress(f"Synthesising for {board.name}"):
        netlist = synthesise(board, tools)
    with progress("Placing, routing and checking the netlist"), ThreadPoolExecutor(1) as pool:
        placing = pool.submit(close_timing, board, netlist, seeds, icetime, tools)
        checked = _check(netlist.verilog, board.family.name, board.config, board.divisor)
        attempts = placing.result()
    bitstream = folder / board.bitstream_name
    summary = {"bitstream": str(bitstream.absolute()), **describe(attempts, tools), "checked": checked}
    return _hand_over(best(attempts).placement.bitstream, bitstream, summary)


def build_asic(
    liberty: Path | None, config: Config, folder: Path, tools: Tools = Tools.BUNDLED
) -> dict[str, Any]:
    """Write the design mapped to a library's cells, and its figures, to ``folder``; return the figures."""
    from .asic import DIVISOR, Asic
    from .fpga.asic.library import load_library

    library = load_library(liberty)
    require_verilator()
    check_folder(folder)
    with progress(f"Mapping to {library.process}"):
        asic = Asic.of(library, config, tools)
    with progress("Checking the netlist and simulating its switching"), ThreadPoolExecutor(1) as pool:
        checking = pool.submit(_check, asic.mapping.verilog, library.path, config, DIVISOR)
        netlist = folder / "asic.v"
        summary = {"netlist": str(netlist.absolute()), **asic.figures(), "checked": checking.result()}
    return _hand_over(asic.mapping.verilog, netlist, summary)


def _check(verilog: Path, family: str | Path, config: Config, divisor: int) -> dict[str, int]:
    def find() -> dict[str, int]:
        from .tb.netlist import check_netlist

        return check_netlist(verilog, family, config, divisor)

    return remembered((verilog, verilog.read_bytes(), family, config, divisor), find)


def _hand_over(product: Path, destination: Path, summary: dict[str, Any]) -> dict[str, Any]:
    summary = {"format": FORMAT, **summary}
    with replacing(destination.with_suffix(".json")) as description, replacing(destination) as copy:
        shutil.copyfile(product, copy)
        description.write_text(json.dumps(summary, indent=2) + "\n")
    return summary
