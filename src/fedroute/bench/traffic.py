"""What the nodes of a simulated network ask of their engines."""

from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import sim
from ..model import cpu
from ..model.engine import Binding, Engine
from ..model.message import Message, Op, Status
from ..model.storage import cache_folder, made_once, source_files
from ..model.weights import Model

NETWORK, SEED, DURATION_S = "field-100", 0, 3600
HOPS = 4096


class Traffic(NamedTuple):
    features: np.ndarray
    """A row a candidate. Each node's decisions follow one another, the busiest node's first."""
    values: np.ndarray
    chosen: np.ndarray
    """For each hop, the row that was chosen."""
    costs: np.ndarray
    """For each hop, its learning target less the chosen neighbour's value."""


class _Listener(cpu.CpuEngine):
    def start(self, model: Model, contexts: int) -> Binding:
        self._inputs, self._last = model.architecture.inputs, {}
        self.hops: list[list[tuple[np.ndarray, np.ndarray, int, int]]] = [[] for _ in range(contexts)]
        return Engine.start(self, model, contexts)

    def serve(self, context: int, message: Message) -> Status:
        status = super().serve(context, message)
        if status == Status.OK and message.op == Op.DECIDE and message.act:
            features, values = (
                message.features[: message.count, : self._inputs],
                message.values[: message.count],
            )
            self._last[context] = features.copy(), values.copy(), int(message.chosen)
        elif status == Status.OK and message.op == Op.LEARN:
            features, values, chosen = self._last[context]
            self.hops[context].append((features, values, chosen, message.target - int(values[chosen])))
        return status


def _record() -> Traffic:
    from ..sim.registry import find_router
    from ..sim.scenario import load_scenario
    from ..sim.simulation import simulate

    listener = _Listener()
    simulate(
        load_scenario(NETWORK, {"run.duration_s": DURATION_S}), find_router("fdrl"), SEED, engine=listener
    )
    hops = [hop for node in sorted(listener.hops, key=len, reverse=True) for hop in node][:HOPS]
    features, values, chosen, costs = zip(*hops, strict=True)
    starts = np.cumsum([0, *map(len, values)])[:-1]
    return Traffic(np.concatenate(features), np.concatenate(values), starts + chosen, np.array(costs))


def recorded_traffic() -> Traffic:
    """An hour of `fdrl` with the shipped model on `NETWORK`. Cached."""
    sources = [file for module in (sim, cpu) for file in source_files(Path(module.__file__ or "").parent)]
    versions = repr([metadata.version(name) for name in ("numba", "numpy", "scipy")])
    path = cache_folder("traffic", [Path(__file__), *sources], versions) / "traffic.npz"
    with np.load(made_once(path, lambda scratch: np.savez(scratch, *_record()))) as arrays:
        return Traffic(*arrays.values())
