"""The one way from Amaranth to Verilog."""

from amaranth import Elaboratable
from amaranth.back import rtlil  # pyright: ignore[reportAttributeAccessIssue]
from amaranth.lib import wiring

from .tools import Workshop, cached

_PASSES = ("proc -nomux -norom", "memory_collect")


def to_rtlil(component: Elaboratable, name: str, platform: object = None, ports: list | None = None) -> str:
    """Yosys's own format. Without source locations, it changes only when the logic does."""
    return rtlil.convert(component, name=name, platform=platform, ports=ports, emit_src=False)


def emit(component: wiring.Component, name: str = "fedroute") -> str:
    """Verilog-2005 for ``component``: its signature's ports, plus ``clk`` and a synchronous ``rst``."""
    design = to_rtlil(component, name)
    script = ("read_rtlil design.il", *_PASSES, "write_verilog -norename design.v")

    def make(workshop: Workshop) -> None:
        (workshop.folder / "design.il").write_text(design)
        workshop.yosys(*script)

    folder = cached("verilog", (design, script), make)
    return (folder / "design.v").read_text()
