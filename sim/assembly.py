"""Laying a scenario out in memory for the event loop."""

from typing import Any

import numpy as np

from fedroute.model.errors import FedrouteError
from fedroute.model.message import MESSAGE, Op
from fedroute.model.records import record_dtype

from . import phy
from .error_curve import log_bit_success
from .frame import FRAME, NOBODY
from .loop import state
from .loop.air import TIDY_SLACK
from .loop.foresight import LINE
from .loop.memory import offset
from .loop.state import NONE, World
from .network import Network
from .node import NEVER, Tariff
from .plans import plan_actions, plan_flows, plan_movers
from .rates import attempt_energy, rates_of
from .router import Router
from .scenario import Scenario

ZONE_NODES = 128
CACHED_NODES = 250
"""About as many as fit a processor's own cache."""
MOST_LOGGED = 2**25
MOST_ROUTER_BYTES = 2**33


def records(fields: type, count: int) -> Any:
    dtype = record_dtype(fields)
    return aligned(count * dtype.itemsize).view(dtype).view(np.recarray)


def aligned(size: int) -> np.ndarray:
    """Zeroed bytes that start on a cache line."""
    memory = np.zeros(size + LINE, np.uint8)
    return memory[-memory.ctypes.data % LINE :][:size]


def milliwatts(dbm: Any) -> Any:
    return 10 ** (np.asarray(dbm, np.float64) / 10)


class Assembly:
    """The `World` record, and the arrays that it points to."""

    def __init__(self, scenario: Scenario, network: Network, router: Router, seed: int, log: bool) -> None:
        self.scenario, self.network = scenario, network
        self._arrays: dict[str, Any] = {}
        self._worlds = records(World, 1)
        self.world: World = self._worlds[0]
        self.address: int = self._worlds.ctypes.data
        # Separate streams, so that changing one setting leaves the other draws alone.
        for_flows, for_movers, for_changes, for_keys = np.random.default_rng([seed, 0x100B]).spawn(4)
        self.flows = plan_flows(scenario, network, for_flows)
        self.actions = self.keep("actions", plan_actions(scenario, network, for_changes))
        self._settings(for_keys)
        self._traffic()
        self.stations = self._stations(plan_movers(scenario, network, for_movers), for_keys)
        self.links = self._links()
        self._zones()
        self.nodes = self._nodes(router, for_keys)
        self._scratch(log)

    @property
    def usual_battery_j(self) -> float:
        on_battery = self.stations.battery_j[~self.network.mains]
        return float(on_battery.mean()) if len(on_battery) else self.scenario.energy.battery_j

    def keep(self, path: str, array: Any) -> Any:
        """Point a field of the world, such as ``desk.outbox``, at an array."""
        *owners, field = path.split(".")
        owner: Any = self.world
        for name in owners:
            owner = owner[name]
        owner[field], self._arrays[path] = array.ctypes.data, array
        return array

    def __getitem__(self, path: str) -> Any:
        return self._arrays[path]

    def make_room(self) -> None:
        """Double whatever the next event could overfill."""
        world = self.world
        for name in "parcels", "cargoes":
            pool = getattr(world, name)
            if pool.touched + world.reserve > pool.capacity:
                pool.capacity = self._double(f"{name}.items")
        if world.generated == world.log_capacity > 0:
            if world.generated >= MOST_LOGGED:
                raise FedrouteError(
                    f"A table of packets holds at most {MOST_LOGGED:,}: shorten the run with --duration."
                )
            world.log_capacity = self._double("log")
        while self["zones"].tidy_at.max() >= world.air_capacity:
            self._double("heard")
            world.air_capacity = self._double("air")

    def _double(self, path: str) -> int:
        old = self[path]
        new = np.zeros((*old.shape[:-1], 2 * old.shape[-1]), old.dtype).view(np.recarray)
        new[..., : old.shape[-1]] = old
        return self.keep(path, new).shape[-1]

    def _settings(self, rng: np.random.Generator) -> None:
        world, scenario = self.world, self.scenario
        mac, radio, rates = scenario.mac, scenario.radio, rates_of(scenario)
        if rates.amplifier_j_per_byte_m2 and self.network.positions is None:
            raise FedrouteError(
                f"The first-order profile charges by distance, and {self.network.name} has no positions: "
                "choose another energy.profile."
            )
        world.loss_key, world.fading_key, world.motion_key = _keys(rng, 3)
        world.burst_key, world.hot_key, world.wake_key = _keys(rng, 3)
        world.ideal, world.cycled = mac.kind == "ideal", mac.kind == "duty-cycled"
        world.phase_lock, world.ack_payloads = mac.phase_lock, mac.ack_payloads
        world.retries, world.reroutes, world.reroute_pause_s = mac.retries, mac.reroutes, mac.reroute_pause_s
        world.queue_limit, world.control_limit, world.hop_limit = mac.queue, mac.control_queue, mac.hop_limit
        world.min_exponent, world.max_exponent = mac.min_exponent, mac.max_exponent
        world.most_backoffs, world.preamble_bytes = mac.backoffs, scenario.preamble_bytes
        world.wake_interval_s, world.check_s = mac.wake_interval_s, mac.check_s
        world.lock_ratio, world.cca_mw = milliwatts(radio.lock_sinr_db), milliwatts(radio.cca_dbm)
        world.fading_db, world.coherence_s = radio.fading_db, radio.coherence_s
        world.path_exponent = scenario.propagation.exponent
        world.roam_m, world.speed_m_s = scenario.mobility.roam_m, scenario.mobility.speed_m_s
        world.send_j_per_byte, world.receive_j_per_byte = rates.send_j_per_byte, rates.receive_j_per_byte
        world.amplifier_j_per_byte_m2, world.listen_w = rates.amplifier_j_per_byte_m2, rates.listen_w
        world.asleep_w = rates.sleep_w and rates.sleep_w / (1 - scenario.idle_duty)
        world.merge_j = 8e-9 * scenario.energy.merge_nj_per_bit * scenario.frame_bytes
        self.keep("curve", log_bit_success())

    def _traffic(self) -> None:
        world, traffic, links = self.world, self.scenario.traffic, self.network.links
        world.periodic, world.jitter = traffic.pattern == "periodic", traffic.jitter
        world.period_s = 0.0 if traffic.pattern == "none" else traffic.period_s
        world.traffic_start_s, world.deadline_s = traffic.start_s, traffic.deadline_s
        world.packet_bytes, world.merge_bytes = traffic.packet_bytes, traffic.merge_bytes
        world.merge_readings, world.merge_wait_s = traffic.merge_readings, traffic.merge_wait_s
        if bursts := traffic.bursts:
            world.burst_nodes, world.burst_packets = bursts.nodes, bursts.packets
            world.burst_interval_s, world.burst_spacing_s = bursts.interval_s, bursts.spacing_s
            world.burst_start_s = bursts.start_s
        if spot := traffic.hot_spot:
            world.hot_nodes, world.hot_period_s = spot.nodes, spot.period_s
            world.hot_dwell_s, world.hot_start_s = spot.dwell_s, spot.start_s
        if bursts or spot:
            self.keep(
                "by_strength", links.receiver[np.lexsort((-links.rssi_dbm, links.sender))].astype(np.int32)
            )

    def _stations(self, mobile: np.ndarray, rng: np.random.Generator) -> Any:
        scenario, network = self.scenario, self.network
        stations = self.keep("stations", records(state.Station, network.nodes))
        self.world.station_count = network.nodes
        stations.address, stations.mains, stations.mobile = np.arange(network.nodes), network.mains, mobile
        stations.key, stations.traffic_key = _keys(rng, network.nodes), _keys(rng, network.nodes)
        stations.plane, stations.takes_readings = self.flows.plane, self.flows.source
        stations.battery_j = scenario.energy.battery_j * network.battery_scale
        stations.allowance_j = stations.gone_s = np.inf
        rates = rates_of(scenario)
        stations.idle_w, stations.sleep_w = rates.idle_w, rates.sleep_w
        stations.noise_mw = stations.quiet_mw = milliwatts(network.noise_dbm)
        self.world.faintest_mw = self.world.lock_ratio * stations.quiet_mw.min()
        stations.first_link, stations.end_link = network.links.first[:-1], network.links.first[1:]
        stations.next_hop, stations.parent = NOBODY, NONE
        stations.ack.room = phy.MAX_PAYLOAD_BYTES
        if self.world.cycled:
            stations.wake_interval_s = np.where(network.mains, 0.0, scenario.mac.wake_interval_s)
        if network.positions is not None:
            stations.home, (stations.x_m, stations.y_m) = network.positions, network.positions.T[:2]
        stations.placed_until_s = np.where(mobile, 0.0, np.inf)
        return stations

    def _links(self) -> Any:
        given = self.network.links
        links = self.keep("links", records(state.Link, len(given.sender)))
        links.mean_dbm, links.reverse = given.rssi_dbm, given.reverse
        self.keep("receivers", np.ascontiguousarray(given.receiver, np.int32))
        if trace := given.trace:
            samples = self.keep("samples", records(state.Sample, len(trace.time_s)))
            samples.time_s, samples.pdr, samples.rssi_dbm = trace.time_s, trace.pdr, trace.rssi_dbm
            self.keep("first_sample", np.ascontiguousarray(trace.first_sample, np.int32))
            self.world.trace_period_s = trace.period_s
        return links

    def _zones(self) -> None:
        network, stations, links = self.network, self.stations, self.network.links
        count, zone = max(1, network.nodes // ZONE_NODES), np.zeros(network.nodes, np.int64)
        if count > 1:
            from .clusters import divide

            zone = divide(network, count).astype(np.int64)
        abroad = zone[links.sender] != zone[links.receiver]
        foreign = links.sender[abroad].astype(np.int64) * count + zone[links.receiver[abroad]]
        pairs = np.unique(np.concatenate([foreign, np.arange(network.nodes) * count + zone]))
        first = np.searchsorted(pairs // count, np.arange(network.nodes + 1))
        stations.zone, stations.first_zone, stations.end_zone = zone, first[:-1], first[1:]
        self.keep("reached_zones", (pairs % count).astype(np.int32))
        self.keep("zones", records(state.Zone, count)).tidy_at = TIDY_SLACK
        capacity = self.world.air_capacity = 2 * TIDY_SLACK
        self.keep("air", records(state.Burst, count * capacity).reshape(count, capacity))
        self.keep("heard", records(state.Heard, capacity))

    def _nodes(self, router: Router, rng: np.random.Generator) -> Any:
        world, scenario, network, root = self.world, self.scenario, self.network, self.flows.root
        world.planes, world.segregated = root.shape[1], self.flows.segregated
        dtype, rows = router.node_dtype, router.rows(network) if router.rows else 0
        stride = world.node_bytes = -(-(dtype.itemsize + rows * dtype["_table"].itemsize) // LINE) * LINE
        if stride * root.size > MOST_ROUTER_BYTES:
            raise FedrouteError(
                f"{router.name} needs {stride * root.size / 2**30:.0f} GB on {network.nodes:,} nodes, "
                f"and the limit is {MOST_ROUTER_BYTES >> 30} GB: use a smaller network."
            )
        memory = self.keep("nodes", aligned(stride * root.size))
        world.large, world.neighbour_bytes = network.nodes > CACHED_NODES, dtype["neighbours"].base.itemsize
        world.addresses_offset, world.neighbours_offset = (
            offset(dtype, "addresses"),
            offset(dtype, "neighbours"),
        )
        nodes: Any = np.recarray(root.size, dtype, memory, strides=(stride,))
        address = nodes.address = np.repeat(np.arange(network.nodes), world.planes)
        nodes.is_sink, nodes.mains, nodes.cluster = (
            root.ravel(),
            network.mains[address],
            network.cluster[address],
        )
        nodes.capacity_j, nodes.usual_capacity_j = self.stations.battery_j[address], self.usual_battery_j
        nodes.energy_j, nodes.noise_dbm = nodes.capacity_j, network.noise_dbm[address]
        nodes.nodes, nodes.queue_limit, nodes.retries = (
            network.nodes,
            scenario.mac.queue,
            scenario.mac.retries,
        )
        nodes.period_s, nodes.ack_payloads = scenario.traffic.period_s, scenario.mac.ack_payloads
        cost = attempt_energy(scenario)
        nodes.send_j, nodes.receive_j = cost.sender_acked, cost.receiver + cost.receiver_ack
        nodes.baseline_w = rates_of(scenario).baseline_w
        nodes.x_m, nodes.y_m = self.stations.x_m[address], self.stations.y_m[address]
        if network.positions is not None:
            nodes.sink_distance_m = self._sink_distances(network.positions).ravel()
        nodes["_key"], nodes["_timers"], nodes["_table_rows"] = _keys(rng, root.size), NEVER, rows
        nodes["_desk"] = self.address + offset(self._worlds.dtype, "desk")
        for name, declared in router.parameters.items():
            nodes["params"][name] = declared.default
        return nodes

    def _sink_distances(self, positions: np.ndarray) -> np.ndarray:
        flows = self.flows
        distance_m = np.full(flows.root.shape, np.inf)
        for sink, column in np.argwhere(flows.root):
            served = flows.plane == flows.plane[sink] if flows.segregated else slice(None)
            to_this_m = np.linalg.norm(positions[served] - positions[sink], axis=1)
            distance_m[served, column] = np.minimum(distance_m[served, column], to_this_m)
        return distance_m

    def _scratch(self, log: bool) -> None:
        world, count = self.world, self.network.nodes
        for name, events in ("radio", count), ("calendar", len(self.nodes) * state.EVENT_KINDS):
            # Skipping three entries puts each four children on one cache line.
            self.keep(f"{name}.entries", records(state.Entry, events + 7)[3:]).time_s = np.inf
            self.keep(f"{name}.places", np.full(events, NONE, np.int32))
        world.reserve = (np.diff(self.network.links.first).max() + 2) * (world.control_limit + 1)
        for name, fields in ("parcels", state.Parcel), ("cargoes", state.Cargo):
            pool = getattr(world, name)
            pool.capacity, pool.free = 2 * world.reserve, NONE
            self.keep(f"{name}.items", records(fields, pool.capacity))
        self.keep("roused", np.zeros(count, np.int32))
        self.keep("latencies", np.zeros(state.LATENCY_BINS))
        world.log_capacity = len(self.keep("log", records(state.Logged, 1024 * log)))
        self.keep("desk.outbox", np.zeros(world.control_limit + 1, FRAME))
        self.keep("desk.message", np.zeros(1, MESSAGE))
        self.keep("desk.tariffs", records(Tariff, len(Op)))
        world.desk.control_bytes = phy.MAX_PAYLOAD_BYTES


def _keys(rng: np.random.Generator, count: int) -> Any:
    return rng.integers(-(2**63), 2**63, count)
