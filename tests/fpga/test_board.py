import importlib

import pytest
from amaranth.build.dsl import Subsignal
from hypothesis import given
from hypothesis import strategies as st

from fedroute.fpga.board import BUILT_IN, load_board
from fedroute.model.config import COMPACT, WIDE
from fedroute.model.errors import FedrouteError

ICEBREAKER = BUILT_IN["icebreaker"].read_text()


def edited(tmp_path, old, new):
    assert old in ICEBREAKER
    (tmp_path / "mine.toml").write_text(ICEBREAKER.replace(old, new))
    return tmp_path / "mine.toml"


def test_the_built_in_boards():
    icebreaker, ulx3s = load_board("iCEBreaker"), load_board("ulx3s")
    assert (icebreaker.config, ulx3s.config, ulx3s.device) == (COMPACT, WIDE, "25f")
    assert icebreaker.clock_mhz >= 42 and icebreaker.wake_us <= 150 and icebreaker.max_sck_mhz == 32
    assert load_board("ulx3s", "85F", "compact").config == COMPACT


@pytest.mark.parametrize(
    ("name", "platform", "clock", "connector"),
    [("icebreaker", "ICEBreakerPlatform", "clk12", "pmod"), ("ulx3s", "ULX3S_25F_Platform", "clk25", "gpio")],
)
def test_pins_agree_with_amaranth_boards(name, platform, clock, connector):
    board, known = load_board(name), getattr(importlib.import_module(f"amaranth_boards.{name}"), platform)()
    oscillator = known.lookup(clock)
    assert (oscillator.ios[0].names, oscillator.clock.frequency) == (
        [board.pins["oscillator"]],
        board.oscillator_mhz * 1e6,
    )
    uart = {
        part.name: part.ios[0].names[0] for part in known.lookup("uart").ios if isinstance(part, Subsignal)
    }
    assert (uart["rx"], uart["tx"]) == (board.pins["rx"], board.pins["tx"])
    header = set(known.connectors[connector, 0].mapping.values())
    assert {board.pins[pin] for pin in ("sck", "cs_n", "copi", "cipo", "irq")} <= header


@given(st.floats(26, 200))
def test_the_clock_is_what_the_dividers_give_and_suits_the_uart(wanted):
    ice40, ecp5 = (load_board(name, clock_mhz=wanted) for name in ("icebreaker", "ulx3s"))
    p = ice40.pll.parameters
    assert ice40.clock_mhz == pytest.approx(12 * (p["DIVF"] + 1) / (p["DIVR"] + 1) / 2 ** p["DIVQ"])
    p = ecp5.pll.parameters
    assert ecp5.clock_mhz == pytest.approx(25 / p["CLKI_DIV"] * p["CLKOP_DIV"] / p["CLKOS_DIV"])
    for board in ice40, ecp5:
        assert 0.9 * wanted <= board.clock_mhz <= wanted + 1e-6
        assert board.clock_mhz / board.divisor == pytest.approx(1, abs=0.0101)


def test_a_file_as_windows_saves_it_reads_the_same(tmp_path):
    text = ICEBREAKER.replace('"up5k"', '"UP5K"').replace("sck = 44", 'sck = " 44"').replace("\n", "\r\n")
    (tmp_path / "icebreaker.toml").write_bytes(text.encode("utf-8-sig"))
    assert load_board(tmp_path / "icebreaker.toml") == load_board("icebreaker")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sck =", "sclk =", "did you mean 'pins.sck'"),
        ("cipo = 47", "", "pins.cipo is missing"),
        ("cipo = 47", "cipo = 2", "copi and cipo are both on pin 2"),
        ("cipo = 47", 'cipo = "47\\nset_io x 3"', "one word"),
        ("tx = 9", "", "both rx and tx"),
        ("up5k", "hx1k", "one of up5k, 12f"),
        ("format = 1", "format = 2", "format should be 1"),
        ("format = 1", "format = 1\nconfig = 'wide'", "takes the configuration compact"),
        ("format = 1", "format = 1\nclock_mhz = 0", "clock must be from"),
        ("oscillator_mhz = 12", "oscillator_mhz = 200", "cannot take 200 MHz"),
        ("[pins]", "[pins", "not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_by_its_cause(tmp_path, old, new, message):
    with pytest.raises(FedrouteError, match=message):
        load_board(edited(tmp_path, old, new))


def test_bad_options_are_refused():
    with pytest.raises(FedrouteError, match="name icebreaker, ulx3s or a board file"):
        load_board("arty")
    with pytest.raises(FedrouteError, match="takes the device up5k"):
        load_board("icebreaker", "85f")
    with pytest.raises(FedrouteError, match="clock must be from"):
        load_board("icebreaker", clock_mhz=float("nan"))
