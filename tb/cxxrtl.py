"""Compiles Verilog with the CXXRTL back end of the bundled Yosys, where there is no Verilator.

It knows nothing of delays, so it can run the `rtl` engine's cores but not ``harness.v``.
"""

import ctypes
from collections.abc import Sequence
from pathlib import Path

from fedroute.fpga import programs
from fedroute.fpga.tools import Workshop, bundled_data, cached

from .design import Design
from .toolchain import SHARED, compile_cxx, shim_arguments, tool


def shared_library(design: Design, top: Path, shims: Sequence[Path]) -> ctypes.CDLL:
    """``top``, which instantiates ``design``, linked with ``shims``. They find it in ``top.h``."""
    tool("c++")
    verilog = "".join(file.read_text() for file in (top, *design.files))
    script = (
        f"read_verilog design.v; hierarchy -top {top.stem}; proc; flatten; opt -nosdff -purge",
        # A vector that feeds its own bits, as a memory's enable does, would take several passes a cycle.
        "splitnets -driver; splitnets w:*_EN*; opt_clean -purge",
        "write_cxxrtl -g0 top.h",
    )
    runtime = bundled_data() / "include/backends/cxxrtl/runtime"
    flags = [f"-O{design.optimisation}", "-DCXXRTL", "-DCXXRTL_NDEBUG", *SHARED]

    def make(workshop: Workshop) -> None:
        (workshop.folder / "design.v").write_text(verilog)
        workshop.yosys(*script)
        sources = [shim for shim in shims if shim.suffix == ".cpp"]
        compile_cxx(workshop.folder / "top.so", *flags, f"-I{runtime}", *sources, *shim_arguments(shims))

    inputs = verilog, script, flags, [shim.read_bytes() for shim in shims], programs.identity("c++")
    return ctypes.CDLL(str(cached("cxxrtl", inputs, make) / "top.so"))
