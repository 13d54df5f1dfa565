"""What a run measured."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fedroute.model.errors import FedrouteError
from fedroute.model.message import Op

from .assembly import Assembly
from .lifetimes import AA_PAIR_J, lifetimes
from .loop.state import BINS_PER_OCTAVE, DELIVERED, FATES, IDLE_LISTEN, NONE, SHORTEST_LATENCY_S, SLEEP, USES
from .router import Router

if TYPE_CHECKING:
    import pandas as pd

FIRST_STEP_S = 60.0
MOST_SAMPLES = 64
"""When there are this many, every other one is dropped and the step doubles."""
DROPS = slice(DELIVERED + 1, None)


def joules_by_use(memory: Assembly) -> np.ndarray:
    """A row a node, with idle listening and sleep up to now."""
    stations = memory.stations.view(np.ndarray)
    joules = stations["joules"].copy()
    elapsed_s = (memory.world.now_s - stations["settled_s"]) * stations["alive"]
    joules[:, IDLE_LISTEN] += stations["idle_w"] * elapsed_s
    joules[:, SLEEP] += stations["sleep_w"] * elapsed_s
    return joules


class History:
    """The network at evenly spaced times."""

    def __init__(self, memory: Assembly) -> None:
        self._memory, self._step_s = memory, FIRST_STEP_S
        self.samples = [self.snapshot()]
        self.next_s = self._step_s

    def snapshot(self) -> dict[str, Any]:
        world, stations = self._memory.world, self._memory.stations.view(np.ndarray)
        now_s, fates, alive = float(world.now_s), world.fates, stations["alive"]
        baseline_j = (stations["idle_w"] + stations["sleep_w"]) * (now_s - stations["settled_s"]) * alive
        level = 1 - (stations["spent_j"] + baseline_j) / stations["battery_j"] * ~stations["mains"]
        return {
            "time_s": now_s,
            "generated": int(world.generated),
            "delivered": int(fates[DELIVERED]),
            "lost": int(fates[DROPS].sum()),
            "latency_sum_s": float(stations["latency_s"].sum()),
            "alive": int(alive.sum()),
            "battery": np.maximum(level, 0).astype(np.float32),
            "next_hop": stations["parent"].astype(np.int32),
        }

    def sample(self) -> None:
        self.samples.append(self.snapshot())
        if len(self.samples) > MOST_SAMPLES:
            self.samples, self._step_s = self.samples[::2], 2 * self._step_s
        self.next_s = len(self.samples) * self._step_s


class Result:
    """``summary`` holds plain values, ready for JSON. The tables are data frames."""

    def __init__(self, memory: Assembly, history: History, router: Router, seed: int, cpu_s: float) -> None:
        self.scenario, self.network, self.router, self.seed = memory.scenario, memory.network, router, seed
        self.routers = memory.nodes
        """The routers' own memory, as a record array of `Node`."""
        self._stations, self._joules = memory.stations.copy(), joules_by_use(memory)
        self._link_packets = memory.links["packets"].copy()
        self._log = memory["log"][: memory.world.generated].copy() if memory.world.log_capacity else None
        later = memory.world.now_s > history.samples[-1]["time_s"]
        self._samples = history.samples + [history.snapshot()] * int(later)
        self.requests = {op.name.lower(): int(memory["desk.tariffs"].served[op]) for op in Op}
        """How many of each kind the engine served."""
        self.summary = self._summarise(memory) | {"cpu_s": cpu_s}

    def __repr__(self) -> str:
        keys = "router", "seed", "nodes", "duration_s", "lifetime_s", "pdr", "latency_ms"
        return f"<Result on {self.network.name}: {', '.join(f'{key}={self.summary[key]}' for key in keys)}>"

    def _summarise(self, memory: Assembly) -> dict[str, Any]:
        world, network, stations = memory.world, self.network, self._stations
        generated, delivered = int(world.generated), int(world.fates[DELIVERED])
        bits = 8 * delivered * self.scenario.frame_bytes
        sensors_j = self._joules[~network.sink].sum(axis=1)
        ends = lifetimes(memory)
        first_s, reachable = ends["first-death"], network.hops >= 0
        return {
            "router": self.router.name,
            "seed": self.seed,
            "nodes": network.nodes,
            "unreachable": int((~reachable).sum()),
            "duration_s": float(world.now_s),
            "generated": generated,
            "delivered": delivered,
            "queued": generated - int(world.fates.sum()),
            **{
                f"dropped_{name}": int(count)
                for name, count in zip(FATES[DROPS], world.fates[DROPS], strict=True)
            },
            "duplicates": int(world.duplicates),
            "pdr": _ratio(delivered, generated),
            "pdr_reachable": _ratio(stations.delivered[reachable].sum(), stations.generated[reachable].sum()),
            "qos": _ratio(world.on_time, generated),
            "latency_ms": _ratio(1e3 * stations.latency_s.sum(), delivered),
            **{f"latency_p{share}_ms": _percentile_ms(memory["latencies"], share) for share in (50, 95, 99)},
            "path_hops": _ratio(world.path_hops, delivered),
            "throughput_bps": _ratio(bits, world.now_s),
            "energy_per_node_j": float(sensors_j.mean()),
            "energy_per_bit_nj": _ratio(1e9 * sensors_j.sum(), bits),
            "compute_j": float(self._joules[~network.sink, USES.index("compute")].sum()),
            "overhead": _ratio(world.routing_bytes, world.routing_bytes + world.data_bytes),
            "data_frames": int(world.data_frames),
            "control_frames": int(world.control_frames),
            "lifetime_s": first_s,
            "lifetime_aa_days": first_s and first_s * AA_PAIR_J / memory.usual_battery_j / 86_400,
            "half_dead_s": ends["half-dead"],
            "partition_s": ends["partition"],
            "last_death_s": ends["last-death"],
            "decisions": self.requests["decide"],
            "hops": int(world.hops),
        }

    @cached_property
    def nodes(self) -> "pd.DataFrame":
        stations, network, spent_j = self._stations, self.network, self._joules.sum(axis=1)
        places = (
            {}
            if network.positions is None
            else dict(zip(("x_m", "y_m", "z_m"), network.positions.T, strict=True))
        )
        return _frame(
            id=network.ids,
            **places,
            sink=network.sink,
            mains=network.mains,
            cluster=network.cluster,
            reachable=network.hops >= 0,
            **{
                name: stations[name] for name in ("generated", "delivered", "received", "attempts", "dropped")
            },
            queued=stations["data"]["length"],
            latency_ms=1e3 * stations.latency_s / np.where(stations.delivered, stations.delivered, np.nan),
            next_hop=self._ids(stations.parent),
            battery_j=np.where(network.mains, np.nan, stations.battery_j),
            spent_j=spent_j,
            **{f"{use}_j": joules for use, joules in zip(USES, self._joules.T, strict=True)},
            died_s=np.where(stations.exhausted, stations.gone_s, np.nan),
            failed_s=np.where(~stations.exhausted & np.isfinite(stations.gone_s), stations.gone_s, np.nan),
        )

    @cached_property
    def packets(self) -> "pd.DataFrame":
        """A row a reading. ``node`` is where it was delivered, or where its last copy went."""
        if self._log is None:
            raise FedrouteError("This run kept no table of packets: simulate with packets=True.")
        import pandas as pd

        log, ids = self._log, list(self.network.ids)
        ended = log.fate > 0
        return _frame(
            origin=pd.Categorical.from_codes(log.origin, pd.Index(ids)),
            born_s=log.born_s,
            fate=pd.Categorical.from_codes(log.fate, pd.Index(FATES)),
            node=pd.Categorical.from_codes(np.where(ended, log.node, NONE), pd.Index(ids)),
            ended_s=np.where(ended, log.ended_s, np.nan),
            latency_ms=np.where(log.fate == DELIVERED, 1e3 * (log.ended_s - log.born_s), np.nan),
            hops=log.hops,
        )

    @cached_property
    def links(self) -> "pd.DataFrame":
        """The links that carried data, with their packets."""
        links, used = self.network.links, self._link_packets > 0
        return _frame(
            sender=self._ids(links.sender[used]),
            receiver=self._ids(links.receiver[used]),
            packets=self._link_packets[used],
        )

    @cached_property
    def timeline(self) -> "pd.DataFrame":
        """Running totals of readings, at evenly spaced times and at the end."""
        names = "time_s", "generated", "delivered", "lost", "latency_sum_s", "alive"
        return _frame(**{name: [sample[name] for sample in self._samples] for name in names})

    @property
    def batteries(self) -> np.ndarray:
        """Each node's share of its battery, a row for each of `timeline`'s."""
        return np.array([sample["battery"] for sample in self._samples])

    @property
    def next_hops(self) -> np.ndarray:
        """The index of the node that took each node's latest packet, or -1, in rows like `batteries`'."""
        return np.array([sample["next_hop"] for sample in self._samples])

    def _ids(self, nodes: np.ndarray) -> list[str | None]:
        return [self.network.ids[node] if node != NONE else None for node in nodes.tolist()]


def _frame(**columns: Any) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(columns)


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _percentile_ms(counts: np.ndarray, share: float) -> float | None:
    """The middle of the bin that holds it, which is within 0.14%."""
    running = np.cumsum(counts)
    index = np.searchsorted(running, running[-1] * share / 100)
    return float(1e3 * SHORTEST_LATENCY_S * 2 ** ((index + 0.5) / BINS_PER_OCTAVE)) if running[-1] else None
