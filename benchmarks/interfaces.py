"""Times each command and Python entry point on a usual input and on one ten times as large.

Run it as `./run python benchmarks/interfaces.py [WORD ...]`. A word chooses the commands that hold it, or
api_calls, environment_calls or agent_calls.
Times are CPU time, workers included. Compiled code is in the cache, except for the first run.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np

import fedroute
from fedroute.environment import RoutingEnv
from fedroute.model.agent import Agent
from fedroute.model.architecture import Architecture
from fedroute.model.weights import Model
from fedroute.terminal import note, print_table

COMMANDS: list[tuple[str, *tuple[int, ...]]] = [
    ("--help", 1),
    ("inspect field-{}", 100, 1000),
    ("inspect positions-{}.csv", 1000, 10_000),
    ("inspect trace-{}.k7", 100_000, 1_000_000),
    ("compare field-{} --seeds 1", 100, 1000),
    ("compare field-{0} --seeds 1 --out nodes-{0}", 100, 1000),
    ("compare field-30 --seeds {0} --workers 1 --out seeds-{0}", 10, 100),
    ("compare trace-{}.k7 --seeds 3 --workers 1", 100_000, 1_000_000),
    ("rerun seeds-{}", 10, 100),
    ("study plan.toml --seeds {0} --out study-{0}", 10, 100),
    ("train field-{} --out model.safetensors", 100, 1000),
    ("tune field-30 --routers energy-aware --trials {0} --out tune-{0}", 24, 240),
    ("forecast field-{} --seeds 1", 100, 1000),
    ("validate --no-ns3", 1),
]
"""Each with the sizes that fill it in. `rerun` repeats what the `compare` before it wrote."""

FIRST = "compare field-30 --seeds 1"
PLAN = """
network = "field-30"
routers = ["energy-aware", "rpl"]
set.run.duration_s = 3600
vary.mac.queue = [1, 2, 8]
"""


def write_inputs() -> None:
    generator = np.random.default_rng(0)
    Path("plan.toml").write_text(PLAN)
    for nodes in 1000, 10_000:
        rows = np.column_stack([np.arange(nodes), generator.uniform(0, 10 * nodes**0.5, (nodes, 2))])
        np.savetxt(f"positions-{nodes}.csv", rows, "%d,%.2f,%.2f", header="id,x,y", comments="")
    links = [(a, b) for a in range(50) for b in range(50) if 0 < abs(a - b) <= 10]
    for count in 100_000, 1_000_000:
        times = np.datetime64("2024-01-01T00:00:00") + np.arange(count) // 10
        with Path(f"trace-{count}.k7").open("w") as file:
            file.write('{"node_count": 50}\ndatetime,src,dst,channel,mean_rssi,pdr,tx_count\n')
            for row, (when, quality) in enumerate(zip(times, generator.random(count), strict=True)):
                sender, receiver = links[row % len(links)]
                channel, rssi, pdr = 11 + row // len(links) % 16, 20 * quality - 90, 0.6 + 0.4 * quality
                file.write(f"{when},{sender},{receiver},{channel},{rssi:.2f},{pdr:.2f},100\n")


def time_command(line: str, **environment: str) -> str:
    with Path("log").open("w") as log:
        child = subprocess.Popen(
            [sys.executable, "-m", "fedroute", *shlex.split(line)],
            stdout=log,
            stderr=log,
            env=os.environ | environment,
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"fedroute {line} failed:\n{Path('log').read_text()}")
    return f"{usage.ru_utime + usage.ru_stime:.2f} s"


def time_call(call: Callable[[], object]) -> str:
    """The best of three, after a call that loads the compiled code."""
    timer = timeit.Timer(call, timer=time.process_time)
    call()
    repeats = int(0.1 / max(timer.timeit(1), 1e-6)) + 1
    seconds = min(timer.repeat(3, repeats)) / repeats
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{seconds * scale:.3g} {unit}"


def api_calls(scale: int) -> Iterator[tuple[str, int, Callable[[], object]]]:
    nodes, seeds, short = 100 * scale, 10 * scale, {"run.duration_s": 600}
    fresh = iter(range(1000))  # a repeated seed would find its network already built
    yield "simulate(field-N)", nodes, lambda: fedroute.simulate(f"field-{nodes}", seed=next(fresh) % 5).nodes
    runs = fedroute.compare("field-30", seeds=seeds, settings=short)
    yield (
        "compare(field-30, seeds=N), ten minutes",
        seeds,
        lambda: fedroute.compare("field-30", seeds=seeds, settings=short),
    )
    yield (
        "summarise and differences, N seeds",
        seeds,
        lambda: (fedroute.summarise(runs), fedroute.differences(runs)),
    )
    yield (
        "run_study(plan.toml, seeds=N)",
        seeds // 5,
        lambda: fedroute.run_study("plan.toml", seeds=seeds // 5),
    )
    trials = 8 * scale
    yield (
        "tune(field-30, trials=N), ten minutes",
        trials,
        lambda: fedroute.tune("field-30", "rpl", trials, settings=short),
    )
    fedroute.run_study("plan.toml", seeds=seeds, out="record")
    yield "load_results, N runs", 6 * seeds, lambda: fedroute.load_results("record")


def environment_calls(scale: int) -> Iterator[tuple[str, int, Callable[[], object]]]:
    nodes = 100 * scale
    env = RoutingEnv(f"field-{nodes}", settings={"energy.battery_j": 1000})
    yield "RoutingEnv.reset, N nodes", nodes, lambda: env.reset(0)
    env.reset(0)

    def step() -> None:
        seen: Any = env.last()[0]
        env.step(seen["observation"][seen["action_mask"] == 1, -1].argmin())

    yield "RoutingEnv.last and step, N nodes", nodes, step


def agent_calls(scale: int) -> Iterator[tuple[str, int, Callable[[], object]]]:
    model = Model.random(Architecture.parse("8-8-1" if scale == 1 else "16-20-16-8-1"), 0)
    agent, size, generator = Agent(model), model.architecture.parameters, np.random.default_rng(0)
    features = generator.integers(-64, 64, (1000, 8, model.architecture.inputs), np.int8)
    values = generator.integers(0, 1000, (1000, 8), np.int16)
    one, lists = (features[0], values[0]), (features[0].tolist(), values[0].tolist())

    def learn() -> None:
        agent.decide(*one, act=True)
        agent.learn(500)

    def federate() -> None:
        agent.clear()
        agent.accumulate(update)
        agent.apply(agent.emit())

    yield "Agent(model), N weights", size, lambda: Agent(model)
    yield "Agent.decide", size, lambda: agent.decide(*one)
    yield "Agent.decide, from lists", size, lambda: agent.decide(*lists)
    yield "Agent.decide_all, 1,000 decisions", size, lambda: agent.decide_all(features, values)
    yield "Agent.decide and learn", size, learn
    learn()
    yield "Agent.rehearse", size, agent.rehearse
    agent.contribute()
    update = agent.emit()
    yield "Agent.clear, accumulate, emit and apply", size, federate
    yield "Model.save", size, lambda: model.save("saved.safetensors")
    model.save("saved.safetensors")
    yield "Model.load", size, lambda: Model.load("saved.safetensors")


def print_times(cells: dict[str, list[str]]) -> None:
    rows = ([name, *figures] for name, figures in cells.items())
    print_table("Measured CPU time", ["", "N", "Time", "Large N", "Time"], rows)


def main(words: list[str]) -> None:
    def chosen(name: str) -> bool:
        return not words or any(word in name for word in words)

    cells: dict[str, list[str]] = {}
    write_inputs()
    time_command(FIRST)  # compiles, if need be
    if chosen(name := f"The first run: fedroute {FIRST}"):
        cells[name] = ["", time_command(FIRST, FEDROUTE_CACHE=str(Path("empty").absolute()))]
    for line, *sizes in COMMANDS:
        if chosen(name := "fedroute " + line.format("N")):
            note(name)
            for size in sizes:
                cells.setdefault(name, []).extend(
                    [f"{size:,}" * ("{" in line), time_command(line.format(size))]
                )
    for calls in api_calls, environment_calls, agent_calls:
        if chosen(calls.__name__):
            note(calls.__name__)
            for name, size, call in (job for scale in (1, 10) for job in calls(scale)):
                cells.setdefault(name, []).extend([f"{size:,}", time_call(call)])
    print_times(cells)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(sys.argv[1:])
