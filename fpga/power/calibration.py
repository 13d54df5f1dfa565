"""Derives the model's UP5K constants by simulating three designs whose supply current is published.

The currents are from github.com/tinyvision-ai-inc/ice40_power, measured with a Joulescope.
"""

from pathlib import Path

import numpy as np
from amaranth import Module, Signal
from amaranth.back.rtlil import convert  # pyright: ignore[reportMissingImports]

from ..tools import Workshop
from .gates import apply
from .netlist import Activity, GateNetlist

CORE_VOLTS, MHZ = 1.219, 12
COUNTER_UA, WITH_LOGIC_MULTIPLIER_UA, WITH_DSP_MULTIPLIER_UA = 645, 996, 882
COUNTER_AT_48_MHZ_UA = 2184
EXTRA_FLOPS, EXTRA_FLOPS_UA = 196, 641.3 - 613.5


def _activity(folder: Path, multiplies: bool, dsp: bool = False) -> Activity:
    """Per cycle, of a 24-bit counter, and of the product of two bytes that count in threes and fives."""
    m, counter, out = Module(), Signal(24, reset_less=True), Signal()
    a, b, product = Signal(8, reset_less=True), Signal(8, reset_less=True), Signal(16)
    m.d.sync += counter.eq(counter + 1)
    if multiplies:
        m.d.sync += [a.eq(a + 3), b.eq(b + 5)]
    m.d.comb += [product.eq(a * b), out.eq(counter[-1] | a.all() | b.all() | product.all())]
    # Without the product as a port, today's Yosys proves it never all ones and removes the multiplier.
    (folder / "design.il").write_text(convert(m, ports=[out, product]))
    Workshop(folder).yosys("read_rtlil design.il", f"synth_ice40 {'-dsp' * dsp} -json design.json")
    netlist, cycles = GateNetlist(folder / "design.json"), 1024
    for level in [1, 0] * cycles:
        apply(netlist.circuit, netlist.pins["clk"], level)
    return Activity(*np.array(netlist.activity()) / cycles)


def calibrate(folder: Path) -> dict[str, float]:
    """The constants that give those currents, in picojoules."""
    counter, logic, dsp = _activity(folder, False), _activity(folder, True), _activity(folder, True, True)
    flop = EXTRA_FLOPS_UA * CORE_VOLTS / MHZ / EXTRA_FLOPS

    def beyond_counter(activity: Activity, microamps: float) -> float:
        return (microamps - COUNTER_UA) * CORE_VOLTS / MHZ - flop * (
            activity.flop_cycles - counter.flop_cycles
        )

    load = beyond_counter(logic, WITH_LOGIC_MULTIPLIER_UA) / (logic.loads - counter.loads)
    product = beyond_counter(dsp, WITH_DSP_MULTIPLIER_UA) - load * (dsp.loads - counter.loads)
    counting = (COUNTER_AT_48_MHZ_UA - COUNTER_UA) * CORE_VOLTS / (48 - MHZ)
    return {
        "load_pj": load,
        "product_toggle_pj": product / dsp.product_toggles,
        "flop_cycle_pj": flop,
        "clock_cycle_pj": counting - load * counter.loads - flop * counter.flop_cycles,
    }
