"""Verilog for other people's tools: one flat module, with no vendor cells, initial values or lint waivers."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from amaranth.lib import wiring

from .tools import run_yosys
from .verilog import to_rtlil

_RULES = Path(__file__).with_name("exact_widths.v")
_MEMORY = re.compile(r"^  reg (\[\d+:0\]) (\S+) +\[(\d+):0\];\n  initial begin\n(.*?)^  end\n", re.S | re.M)


def portable(component: wiring.Component, name: str) -> str:
    """Verilog-2005 for ``component``, which must be reset before use. Passes Verilator's ``-Wall``."""
    script = (
        "read_rtlil design.il",
        "proc -norom; flatten -noscopeinfo; setattr -unset init; memory_collect",
        "opt -nodffe -nosdff; wreduce; pmuxtree; opt -mux_undef; wreduce; opt -purge",
        "techmap -map rules.v; setundef -undriven -zero; rename -hide w:$* w:*$techmap*; opt_clean -purge",
        "rename -enumerate -pattern n% w:$*; write_json design.json; write_verilog -noattr design.v",
    )
    folder = run_yosys("portable", {"design.il": to_rtlil(component, name), "rules.v": _RULES}, script)
    module = json.loads((folder / "design.json").read_text())["modules"][name]
    verilog = _without_initial_contents((folder / "design.v").read_text())
    return verilog.replace("endmodule", f"{_unused(module)}endmodule")


def _without_initial_contents(verilog: str) -> str:
    """RAMs lose their contents. ROMs become case statements, which ASIC tools honour too."""
    roms = []

    def rewrite(memory: re.Match[str]) -> str:
        width, name, last, contents = memory.groups()
        if re.search(rf"{re.escape(name)} ?\[.*\] <=", verilog):
            return f"  reg {width} {name} [{last}:0];\n"
        roms.append(name)
        bits = int(last).bit_length()
        words = re.findall(r"\[(\d+)\] = (.*);", contents)
        cases = "".join(f"      {bits}'d{address}: {name} = {word};\n" for address, word in words)
        head = (
            f"  function {width} {name} ;\n    input [{bits - 1}:0] word_address;\n    case (word_address)\n"
        )
        return f"{head}{cases}      default: {name} = 0;\n    endcase\n  endfunction\n"

    verilog = _MEMORY.sub(rewrite, verilog)
    for name in roms:
        verilog = re.sub(rf"({re.escape(name)} ?)\[(.*)\];", r"\1(\2);", verilog)
    return verilog


def _unused(module: dict[str, Any]) -> str:
    """Names the wires of which some bit, such as a sum's carry, is not read under that name."""
    read = {bit for port in module["ports"].values() if port["direction"] == "output" for bit in port["bits"]}
    for cell in module["cells"].values():
        for port, bits in cell["connections"].items():
            if cell["port_directions"][port] == "input":
                read.update(bits)
    wires = {name: wire["bits"] for name, wire in module["netnames"].items()}
    names = Counter(bit for bits in wires.values() for bit in bits)
    spare = [
        f"\\{name} "
        for name, bits in wires.items()
        if any(bit not in read or names[bit] > 1 or isinstance(bit, str) for bit in bits)
    ]
    return "  wire unused = &{1'b0,\n    " + ",\n    ".join(spare) + "};\n" if spare else ""
