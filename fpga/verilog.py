"""The one way from Amaranth to Verilog."""

from amaranth import Elaboratable
from amaranth.back import rtlil  # pyright: ignore[reportAttributeAccessIssue]
from amaranth.lib import wiring

from .tools import run_yosys

_PASSES = ("proc -nomux -norom", "memory_collect")


def to_rtlil(component: Elaboratable, name: str, platform: object = None, ports: list | None = None) -> str:
    """Yosys's own format. Without source locations, it changes only when the logic does."""
    return rtlil.convert(component, name=name, platform=platform, ports=ports, emit_src=False)


def emit(component: wiring.Component, name: str = "fedroute") -> str:
    """Verilog-2005 for ``component``: its signature's ports, plus ``clk`` and a synchronous ``rst``."""
    script = "read_rtlil design.il", *_PASSES, "write_verilog -norename design.v"
    return (run_yosys("verilog", {"design.il": to_rtlil(component, name)}, script) / "design.v").read_text()
