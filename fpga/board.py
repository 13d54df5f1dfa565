"""A board, read from a short file, with the configuration and the clock to build for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from fedroute.model.config import PRESETS, Config
from fedroute.model.errors import FedrouteError
from fedroute.model.storage import read_toml
from fedroute.rtl.governor import OPENING_CYCLES
from fedroute.rtl.link import least_divisor
from fedroute.rtl.spi import CYCLES_PER_SCK, MAX_SCK_MHZ
from fedroute.rtl.uart import BAUD

from .ecp5 import Ecp5
from .family import Family, Pll
from .ice40 import Ice40

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "boards").glob("*.toml"))}
FAMILIES: dict[str, Family] = {family.name: family for family in (Ice40(), Ecp5())}
DEVICES = {device: family for family in FAMILIES.values() for device in family.devices}
BAUD_TOLERANCE = 0.01
"""The UART's own share of the error that a link survives."""

# Pins and packages are written into the tools' constraint files and arguments, so they are single words.
_WORD = StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z0-9]{1,16}$")
_Pin = Annotated[str, _WORD, BeforeValidator(lambda pin: str(pin).strip().upper())]
_Lower = Annotated[str, _WORD, BeforeValidator(lambda word: str(word).lower())]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Pins(_Table):
    oscillator: _Pin
    sck: _Pin
    cs_n: _Pin
    copi: _Pin
    cipo: _Pin
    irq: _Pin | None = None
    rx: _Pin | None = None
    tx: _Pin | None = None


class _File(_Table):
    format: Literal[1]
    device: _Lower
    package: _Lower
    oscillator_mhz: Annotated[float, Field(ge=10, le=400)]
    config: _Lower | None = None
    clock_mhz: float | None = None
    programmer: tuple[str, ...] = ()
    pins: _Pins


@dataclass(frozen=True)
class Board:
    name: str
    device: str
    package: str
    oscillator_mhz: float
    pins: Mapping[str, str]
    programmer: tuple[str, ...]
    """openFPGALoader's options for this board."""
    preset: str
    pll: Pll

    @property
    def family(self) -> Family:
        return DEVICES[self.device]

    @property
    def config(self) -> Config:
        return PRESETS[self.preset]

    @property
    def bitstream_name(self) -> str:
        return self.name + self.family.suffix

    @property
    def clock_mhz(self) -> float:
        """What the PLL gives. No bitstream is handed over that cannot run at it."""
        return self.pll.mhz

    @property
    def divisor(self) -> int:
        """Cycles in a bit of the UART."""
        return _divisor(self.clock_mhz)

    @property
    def max_sck_mhz(self) -> float:
        return min(MAX_SCK_MHZ, self.clock_mhz / CYCLES_PER_SCK)

    @property
    def wake_us(self) -> float:
        """From ``cs_n`` falling to the first edge of a stopped clock, at worst."""
        return (self.family.lock_us or 0) + OPENING_CYCLES / self.clock_mhz


def load_board(
    board: str | Path, device: str | None = None, preset: str | None = None, clock_mhz: float | None = None
) -> Board:
    """A built-in board or a file. The other arguments override what it says."""
    path = BUILT_IN.get(str(board).lower(), Path(board))
    file = _read(path)
    device = (device or file.device).lower()
    if file.device not in DEVICES:
        raise FedrouteError(f"{path}: the device must be one of {', '.join(DEVICES)}, not {file.device}.")
    family = DEVICES[file.device]
    if device not in family.devices:
        raise FedrouteError(f"{path.stem} takes the device {' or '.join(family.devices)}, not {device}.")
    preset = (preset or file.config or next(iter(family.clocks_mhz))).lower()
    if preset not in family.clocks_mhz:
        fitting = " or ".join(family.clocks_mhz)
        raise FedrouteError(f"The {device.upper()} takes the configuration {fitting}, not {preset}.")
    wanted = next(mhz for mhz in (clock_mhz, file.clock_mhz, family.clocks_mhz[preset]) if mhz is not None)
    pll = _choose_pll(family, file.oscillator_mhz, wanted)
    if file.pins.rx is not None and _divisor(pll.mhz) < (least := least_divisor(PRESETS[preset])):
        raise FedrouteError(
            f"At {pll.mhz:g} MHz, {preset} cannot keep up with the UART; "
            f"choose a clock of at least {least * BAUD / 1e6:g} MHz."
        )
    pins = file.pins.model_dump(exclude_none=True)
    return Board(path.stem, device, file.package, file.oscillator_mhz, pins, file.programmer, preset, pll)


def _divisor(clock_mhz: float) -> int:
    return round(clock_mhz * 1e6 / BAUD)


def _choose_pll(family: Family, oscillator_mhz: float, wanted_mhz: float) -> Pll:
    """The fastest setting not above ``wanted_mhz`` that also gives the UART its rate."""
    usable = [
        pll
        for pll in family.plls(oscillator_mhz)
        if abs(pll.mhz * 1e6 / _divisor(pll.mhz) / BAUD - 1) <= BAUD_TOLERANCE
    ]
    if not usable:
        raise FedrouteError(
            f"The {family.name} PLL cannot take {oscillator_mhz:g} MHz: use another oscillator."
        )
    slowest, fastest = min(pll.mhz for pll in usable), max(pll.mhz for pll in usable)
    if not slowest <= wanted_mhz <= fastest:
        raise FedrouteError(f"The clock must be from {slowest:g} to {fastest:g} MHz, not {wanted_mhz:g}.")
    return max((pll for pll in usable if pll.mhz <= wanted_mhz + 1e-6), key=lambda pll: pll.mhz)


def _read(path: Path) -> _File:
    if not path.is_file():
        raise FedrouteError(f"There is no board '{path}': name {', '.join(BUILT_IN)} or a board file.")
    try:
        file = _File.model_validate(read_toml(path))
    except ValidationError as error:
        raise FedrouteError(f"{path}: {_explain(error)}.") from None
    users: dict[str, str] = {}
    for name, pin in file.pins.model_dump(exclude_none=True).items():
        if users.setdefault(pin, name) != name:
            raise FedrouteError(f"{path}: {users[pin]} and {name} are both on pin {pin}.")
    if (file.pins.rx is None) != (file.pins.tx is None):
        raise FedrouteError(f"{path}: the UART needs both rx and tx, or neither.")
    return file


def _explain(error: ValidationError) -> str:
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        known = [*_File.model_fields, *(f"pins.{name}" for name in _Pins.model_fields)]
        return f"unknown key '{key}'; did you mean '{get_close_matches(key.lower(), known, 1, 0)[0]}'"
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] == "string_pattern_mismatch":
        return f"{key} should be one word of letters and digits, not {problem['input']!r:.40}"
    return f"{key} {problem['msg'].removeprefix('Input ')}, not {problem['input']!r:.40}"
