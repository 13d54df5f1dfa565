"""Compiles Verilog with Verilator or Icarus, into cache folders keyed by the contents of every source.

The C++ compiler is called directly: Verilator's makefiles refuse paths with spaces, and compile its
run-time library again for every design.
"""

import ctypes
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from fedroute.fpga import programs
from fedroute.fpga.tools import Workshop
from fedroute.model.storage import cache_folder, made_once

from .design import Design

_REMEDY = "run fedroute through ./run, or see `fedroute doctor`"
_CXX_FLAGS = ("-std=c++20", "-fPIC", "-pthread", "-w", "-fno-semantic-interposition")
_ELF = sys.platform != "darwin"
SHARED = ("-shared", *["-Wl,-Bsymbolic"] * _ELF)
"""Each library keeps to its own symbols, which is the default on a Mac."""
EMBEDDING_PYTHON = (f"-Wl,-rpath,{sys.base_prefix}/lib", *["-Wl,--disable-new-dtags"] * _ELF)
"""Conda's PyTorch finds its libraries through the program's search path, which only conda's compiler sets."""
_RUNTIME = {
    "--cc": ("verilated", "verilated_threads"),
    "--timing": ("verilated_timing",),
    "--vpi": ("verilated_vpi", "verilated_dpi"),
    "--trace-vcd": ("verilated_vcd_c",),
    "--coverage-line": ("verilated_cov",),
}
"""The parts of Verilator's library that each option needs."""
_VERILATOR_FLAGS = ("--cc", "--prefix", "Vtop", "-O3", "--timescale", "1ps/1ps", "-Wno-fatal", "-Wno-lint")
_VERILATOR_FLAGS += ("--output-split-cfuncs", "1000")


def tool(name: str) -> str:
    return programs.installed(name, _REMEDY)


def verilator_seed(seed: int) -> int:
    """Verilator takes 0 to mean the time of day."""
    return seed % (1 << 30) + 1


def run(folder: Path, name: str, *arguments: object) -> None:
    Workshop(folder).call(name, [tool(name), *map(str, arguments)])


def built(name: str, sources: Iterable[Path], settings: object, make: Callable[[Path], object]) -> Path:
    """The cached file ``name``, which ``make`` writes to the path that it is given if there is none."""
    folder = cache_folder("simulation", [Path(__file__), *sources], repr((name, settings)))
    return made_once(folder / name, make)


def written(name: str, text: str) -> Path:
    return built(name, [], text, lambda path: path.write_text(text))


def has_verilator() -> bool:
    return programs.status("verilator") == programs.status("c++") == "ok"


def require_verilator() -> None:
    _versions("verilator", "c++")


def _versions(*names: str) -> list[object]:
    return [programs.identity(name) for name in names if tool(name)]


@cache
def _include() -> Path:
    root = subprocess.check_output([tool("verilator"), "--getenv", "VERILATOR_ROOT"], text=True)
    return Path(root.strip()) / "include"


def compile_cxx(product: Path, *arguments: object) -> None:
    run(product.parent, "c++", *_CXX_FLAGS, "-I.", *arguments, "-o", product)


def shim_arguments(shims: Sequence[Path]) -> list[object]:
    """The compiler's arguments for the headers and the C files among ``shims``."""
    c_files = [word for shim in shims if shim.suffix == ".c" for word in ("-xc", shim)]
    return [*(f"-I{shim.parent}" for shim in shims), *c_files]


def _compile(product: Path, *arguments: object) -> None:
    compile_cxx(product, f"-I{_include()}", f"-I{_include() / 'vltstd'}", *arguments)


def _runtime(part: str) -> Path:
    source = _include() / f"{part}.cpp"
    versions = _versions("verilator", "c++")
    return built(f"{part}.o", [source], versions, lambda product: _compile(product, "-O1", "-c", source))


def verilate(
    design: Design,
    top: Path,
    shims: Sequence[Path],
    macros: Mapping[str, object],
    options: Sequence[str],
    link: Sequence[str],
) -> Path:
    """``top``, which instantiates ``design``, linked with ``shims``: C and C++ files and their headers."""

    def make(product: Path) -> None:
        generated = product.with_name("generated")
        shutil.rmtree(generated, ignore_errors=True)
        parts = [part for option in ("--cc", *options) for part in _RUNTIME.get(option, ())]
        with ThreadPoolExecutor(1) as pool:
            runtime = pool.map(_runtime, parts)
            run(
                product.parent,
                "verilator",
                *(*_VERILATOR_FLAGS, *options, "-Mdir", generated.name, "--top-module", top.stem),
                *([] if programs.older_than("verilator", "5.046") else ["--no-sched-zero-delay"]),
                *(f"-D{define}" for define in design.defines),
                *_copies(product.parent, top, *design.files),
            )
            (generated / "all.cc").write_text(_one_unit(generated, shims))
            flags = [f"-D{name}={value}" for name, value in macros.items()]
            flags += [f"-I{folder}" for folder in (generated, *(shim.parent for shim in shims))]
            optimise = f"-O{design.optimisation}"
            _compile(generated / "all.o", optimise, "-fvisibility-inlines-hidden", *flags, "-c", "all.cc")
            _compile(product, optimise, *flags, generated / "all.o", *runtime, *shim_arguments(shims), *link)
        shutil.rmtree(generated)

    settings = _versions("verilator", "c++"), design.defines, design.optimisation, macros, options, link
    return built(top.stem, [top, *design.files, *shims], settings, make)


def _one_unit(generated: Path, shims: Sequence[Path]) -> str:
    """One translation unit reads Verilator's headers once. What runs only at the start is not optimised."""
    slow = sorted(generated.glob("*Slow.cpp"))
    fast = [
        path
        for path in (*sorted(generated.glob("*.cpp")), *shims)
        if path.suffix == ".cpp" and path not in slow
    ]
    parts = ("".join(f'#include "{path}"\n' for path in paths) for paths in (fast, slow))
    return '#pragma GCC optimize("O0")\n'.join(parts)


def shared_library(
    design: Design, top: Path, shims: Sequence[Path], macros: Mapping[str, object], *options: str
) -> ctypes.CDLL:
    return ctypes.CDLL(str(verilate(design, top, shims, macros, options, SHARED)))


def icarus(design: Design, *tops: Path) -> Path:
    """A program for ``vvp``."""

    def make(product: Path) -> None:
        options = [f"-s{top.stem}" for top in tops] + [f"-D{define}" for define in design.defines]
        # As SystemVerilog, the emitted `always @*` blocks would not run until an input changed.
        files = _copies(product.parent, *tops, *design.files)
        run(product.parent, "iverilog", "-g2005", "-o", product.name, *options, *files)

    return built("design.vvp", [*tops, *design.files], (_versions("iverilog"), design.defines), make)


def _copies(folder: Path, *files: Path) -> list[str]:
    """Both compilers split names at spaces, so they are given copies with short ones."""
    return [Path(shutil.copyfile(file, folder / f"{n}_{file.name}")).name for n, file in enumerate(files)]
