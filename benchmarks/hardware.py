"""Times the hardware's commands and Python entry points, on a usual input and on a large one.

Run it as `./run python benchmarks/hardware.py [WORD ...]`, where words choose the lines that hold them.
Times are CPU time. Each line runs twice and the second counts, so whatever it builds is in the cache.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
import torch
from interfaces import print_times, time_call, time_command

from fedroute.model.agent import Agent
from fedroute.model.architecture import Architecture
from fedroute.model.weights import Model
from fedroute.tb.compiled import RtlEngine
from fedroute.terminal import note

LARGEST = "16-20-16-8-1"
COMMANDS = [
    ("doctor",),
    ("build --board {}", "icebreaker", "ulx3s"),
    ("flash --board {}", "icebreaker", "ulx3s"),
    ("export --config {}", "compact", "wide"),
    ("firmware --model {}.safetensors", "8-16-1", LARGEST),
    ("selftest --simulate --models {}", 1, 10),
    ("import float.pt --calibration {}.npy --out imported.safetensors", 100_000, 1_000_000),
    ("import float.pt --calibration {}.csv --out imported.safetensors", 100_000, 1_000_000),
    ("bench field-{}", 100, 1000),
    ("explore field-{} --lanes 16 --widths 32 --shapes 8-16-1", 50, 500),
    ("demo",),
]
"""Each with the values that fill it in. `flash` gives what `build` wrote to a mock programmer."""


def write_inputs() -> None:
    for shape in "8-16-1", LARGEST:
        Model.random(Architecture.parse(shape), 0).save(f"{shape}.safetensors")
    torch.manual_seed(0)
    torch.save(
        torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1)), "float.pt"
    )
    for rows in 100_000, 1_000_000:
        features = np.random.default_rng(0).normal(size=(rows, 8))
        np.save(f"{rows}.npy", features)
        np.savetxt(f"{rows}.csv", features, "%.4f", ",")
    Path("openFPGALoader").write_text("#!/bin/sh\n")
    Path("openFPGALoader").chmod(0o755)
    os.environ["PATH"] = os.pathsep.join([str(Path.cwd()), *os.get_exec_path()])


def rtl_calls(shape: str, candidates: int) -> Iterator[tuple[str, Callable[[], object]]]:
    model = Model.load(f"{shape}.safetensors")
    agent, generator = Agent(model, RtlEngine()), np.random.default_rng(0)
    features = generator.integers(-64, 64, (2, candidates, model.architecture.inputs), np.int8)
    values = np.zeros(candidates, np.int16)

    def hop() -> None:
        features[:] = features[::-1]  # The driver would not send unchanged rows again.
        agent.decide(features[0], values, act=True)
        agent.learn(500)

    yield "Agent(model, RtlEngine())", lambda: Agent(model, RtlEngine())
    yield "Agent.decide and learn, on the RTL", hop


def main(words: list[str]) -> None:
    write_inputs()
    cells: dict[str, list[str]] = {}
    for line, *values in COMMANDS:
        for value in values or [""]:
            if not words or any(word in line.format(value) for word in words):
                note(command := line.format(value))
                time_command(command)
                cells.setdefault(f"fedroute {line.format('N')}", []).extend(
                    [str(value), time_command(command)]
                )
    if not words or "rtl_calls" in words:
        for shape, candidates in ("8-16-1", 8), (LARGEST, 32):
            for name, call in rtl_calls(shape, candidates):
                cells.setdefault(name, []).extend([f"{shape}, {candidates} candidates", time_call(call)])
    print_times(cells)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(sys.argv[1:])
