"""A standard-cell library, as a liberty file."""

import re
from dataclasses import dataclass
from pathlib import Path

from fedroute.model.errors import FedrouteError

DEFAULT = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")
"""Where Debian's qflow-tech-osu018 puts Oklahoma State University's cells."""
PROCESSES = {"osu018_stdcells": "180 nm"}
MOST_BYTES = 512 << 20


@dataclass(frozen=True)
class Library:
    path: Path
    name: str
    volts: float
    driver: str
    """A small inverter, which stands for a flip-flop's output when gates are sized."""

    @property
    def process(self) -> str:
        """To be named beside every figure."""
        return ", ".join(filter(None, (self.name, PROCESSES.get(self.name), f"{self.volts:g} V")))


def load_library(path: Path | None = None) -> Library:
    if path is None and not DEFAULT.is_file():
        raise FedrouteError(
            "There is no cell library: install Debian's qflow-tech-osu018, or name one with --liberty."
        )
    path = (path or DEFAULT).absolute()
    if path.stat().st_size > MOST_BYTES:
        raise FedrouteError(f"{path} is larger than 512 MB, the limit for a liberty file.")
    text = re.sub(r"/\*.*?\*/", "", path.read_text("utf-8", "replace"), flags=re.DOTALL)
    name = re.search(r'\blibrary\s*\(\s*"?([^")\s]+)', text)
    if not name:
        raise FedrouteError(f"{path} is not a liberty file: name the library's .lib, uncompressed.")
    if text.count("{") != text.count("}"):
        raise FedrouteError(f"{path} has unmatched braces: it may have been cut short.")
    voltage = re.search(r'\bnom_voltage\s*:\s*"?(\d*\.?\d+)', text)
    if not voltage:
        raise FedrouteError(f"{path} has no nom_voltage, which the energy of its clock pins depends on.")
    unit = re.search(r'\bvoltage_unit\s*:\s*"?(\d+)\s*mV', text)
    volts = float(voltage[1]) * (int(unit[1]) / 1000 if unit else 1)
    driver = re.search(r'\bcell\s*\(\s*"?(\w*inv\w*)', text, re.IGNORECASE)
    if not driver:
        raise FedrouteError(f"{path} has no cell named like an inverter (INV): use a complete library.")
    return Library(path, name[1], volts, driver[1])
