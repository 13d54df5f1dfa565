"""ns-3's lr-wpan as a second opinion on a scenario. It is compiled on first use, if it is installed."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from fedroute.model.errors import FedrouteError
from fedroute.model.storage import cache_folder, made_once

from ..network import Network
from ..scenario import Scenario
from ..topology import least_etx_tree

SOURCE = Path(__file__).with_name("lr_wpan.cc")
HEADER = Path("/usr/include/ns3/lr-wpan-mac.h")
MODULES = "lr-wpan", "spectrum", "propagation", "mobility", "network", "core"
MISSING = "ns-3 is not installed: on Debian 12, run apt install g++ libns3-dev libgsl-dev."
HEADER_BYTES = 11

RADIO = {
    "propagation.noise_dbm": -106.99,
    "propagation.cutoff_db": 8.01,
    "propagation.shadowing_db": 0,
    "propagation.asymmetry_db": 0,
    "radio.cca_dbm": -96.58,
    "radio.lock_sinr_db": -5,
}
"""The scenario keys that give our radio ns-3's thresholds, with signals ignored beyond a loss of 115 dB."""


def compiler() -> str | None:
    """The system's own, which ns-3's libraries were built with; None unless both are installed."""
    return shutil.which("c++", path=os.defpath) if HEADER.exists() else None


def program() -> Path:
    if not (cxx := compiler()):
        raise FedrouteError(MISSING)
    arguments = [cxx, "-O2", "-std=c++17", SOURCE, *(f"-lns3-{module}" for module in MODULES)]
    folder = cache_folder("ns3", [SOURCE, HEADER], repr((arguments, call([cxx, "--version"]))))
    return made_once(folder / "lr_wpan", lambda scratch: call([*arguments, "-o", scratch]))


def call(command: list[Any], text: str = "") -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, env={"PATH": os.defpath})
    if done.returncode:
        lines = done.stderr.splitlines() or [f"exit status {done.returncode}"]
        cause = next((line for line in lines if "error" in line), lines[0])
        raise FedrouteError(f"The ns-3 benchmark, which is written for version 3.37, failed: {cause:.200}.")
    return done.stdout


def run_ns3(scenario: Scenario, network: Network, seed: int) -> dict[str, Any]:
    """Poisson readings along the tree of least ETX. The keys mean what they do in a run's summary."""
    assert network.positions is not None
    path, mac = scenario.propagation, scenario.mac
    rows = [
        [network.nodes, seed + 1, scenario.run.duration_s, scenario.traffic.period_s],
        [scenario.frame_bytes - HEADER_BYTES, mac.queue, mac.retries],
        [path.reference_loss_db, path.exponent, path.cutoff_db - path.noise_dbm],
        *([*place, parent] for place, parent in zip(network.positions, least_etx_tree(network), strict=True)),
    ]
    result = json.loads(call([program()], "\n".join(" ".join(map(str, row)) for row in rows)))
    if result["frame_bytes"] != scenario.frame_bytes:
        raise FedrouteError("This ns-3 has another MAC header than the benchmark assumes: use version 3.37.")
    return result
