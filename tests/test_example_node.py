"""The C example node, on the C driver and the simulated chip, replays a node's log from the simulator."""

import ctypes
import math
import subprocess
from collections import Counter
from ctypes import c_double, c_float, c_int32, c_size_t, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest

from fedroute.example_node import example_node
from fedroute.fpga.header import C_DRIVER, HEADER_NAME, c_header
from fedroute.model.architecture import Architecture
from fedroute.model.config import COMPACT
from fedroute.model.errors import FedrouteError
from fedroute.model.message import Op
from fedroute.model.weights import Model
from fedroute.sim.dqn.federation import MODEL, REQUEST, ROUND_TIMER, TURN_TIMER, UPDATE
from fedroute.sim.frame import DATA, FRAME, NOBODY
from fedroute.sim.routers.batteries import LAST_CHARGE
from fedroute.sim.routers.gradient import BEACON
from fedroute.sim.scenario import load_scenario
from fedroute.sim.simulation import Simulation
from fedroute.tb.design import emitted
from fedroute.tb.harness import CompiledHarness
from fedroute.tb.pins import Pins, SpiPins
from fedroute.tb.stimulus import request

BATTERY_J = 0.168
VALUES = {"round_s": 400.0, "beacon_s": 200.0}
HOOK = ctypes.CFUNCTYPE(ctypes.c_int64, c_void_p, c_void_p, c_void_p)
TRANSFER = ctypes.CFUNCTYPE(ctypes.c_bool, c_void_p, c_void_p, c_void_p, c_size_t)
SEND = ctypes.CFUNCTYPE(None, c_void_p, ctypes.c_int, c_int32, c_void_p, c_size_t)


class Entry(NamedTuple):
    """One call of one of the router's hooks."""

    hook: str
    before: Any
    after: Any
    arguments: list
    result: int
    candidates: int
    sent: list


def payload(frame):
    return frame.payload[: frame.length].tobytes()


def copy_at(address, dtype):
    return np.frombuffer(ctypes.string_at(address, dtype.itemsize), dtype).view(np.recarray)[0]


@pytest.fixture(scope="module")
def run():
    """Each node's log. Small batteries make the prices move, and then sharpen."""
    settings = {"energy.battery_j": BATTERY_J} | {
        f"routers.fdrl.{name}": value for name, value in VALUES.items()
    }
    simulation = Simulation(load_scenario("field-50", settings), "fdrl", 1)
    nodes, memory, logs = simulation.nodes, simulation.memory, {}

    def tap(hook, frames):
        original = HOOK(int(getattr(simulation.world.hooks, hook)))

        def logged(node, *rest):
            if (index := (node - nodes.ctypes.data) // nodes.strides[0]) not in logs:
                return original(node, *rest)
            before, result = copy_at(node, nodes.dtype), original(node, *rest)
            arguments = [copy_at(each, FRAME) for each in rest[:frames]] or [rest[0] or 0]
            outbox = np.rec.array(memory["desk.outbox"], copy=False)[: simulation.world.desk.outgoing]
            sent = [(frame.kind, frame.receiver, payload(frame)) for frame in outbox]
            count = int(memory["desk.message"]["count"][0])
            logs[index].append(
                Entry(hook, before, copy_at(node, nodes.dtype), arguments, result, count, sent)
            )
            return result

        callback = HOOK(logged)
        setattr(simulation.world.hooks, hook, ctypes.cast(callback, c_void_p).value)
        return callback

    rehearsal = Simulation(simulation.scenario, "fdrl", 1)
    rehearsal.advance(1800)
    federation = rehearsal.nodes["state"]["federation"]
    relay = np.where(nodes["is_sink"], 0, federation["accepted"]).argmax()
    farthest = rehearsal.nodes["state"]["rank"].argmax()
    roles = {"sink": int(nodes["is_sink"].argmax()), "relay": int(relay), "leaf": int(farthest)}
    logs |= {index: [] for index in roles.values()}
    hooks = {"start": 0, "timer": 0, "route": 1, "receive": 1, "acknowledge": 2, "sent": 2}
    callbacks = [tap(*each) for each in hooks.items()]
    simulation.advance(1800)
    del callbacks
    assert nodes["energy_j"].min() < BATTERY_J * LAST_CHARGE
    return simulation, {role: (index, logs[index]) for role, index in roles.items()}


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    files = example_node(values=VALUES) | {HEADER_NAME: c_header()}
    for name, text in files.items():
        (folder / name).write_text(text)
    sources = [*folder.glob("*.c"), C_DRIVER[0], Path(__file__).with_name("example_stack.c")]
    flags = "-std=c99 -Wall -Wextra -Wpedantic -Wconversion -Werror -ffp-contract=off -shared -fPIC -I."
    command = ["cc", *flags.split(), f"-I{C_DRIVER[0].parent}", *sources, "-lm", "-o", "node.so"]
    subprocess.run(command, cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "node.so"))
    library.neighbour.restype = library.boot.restype = c_void_p
    library.fdrl_open_round.restype = c_double
    return library


class Replay:
    """Plays the network stack: it gives the C node each event of the log, and compares what that does."""

    def __init__(self, firmware, first):
        self.c, self.sent, self.seen = firmware, [], Counter()
        spi = SpiPins(Pins(CompiledHarness(emitted(COMPACT))))
        spi.pins.reset()

        def transfer(_, tx, rx, count):
            spi.send(ctypes.string_at(tx, count) if tx else bytes(count))
            return bool(ctypes.memmove(rx, spi.receive(count), count))

        def send(_, kind, address, data, length):
            self.sent.append((kind, address, ctypes.string_at(data, length)))

        self.callbacks = TRANSFER(transfer), SEND(send)
        identity = int(first.address), int(first.queue_limit), bool(first.is_sink), c_double(first.period_s)
        self.node = c_void_p(firmware.boot(*self.callbacks, *identity))

    def play(self, entry):
        node, state = entry.after, entry.after.state
        battery = math.inf if node.mains or node.is_sink else node.energy_j / node.usual_capacity_j
        status = node.now_s, battery, node.baseline_w * node.now_s / node.usual_capacity_j, state.rank
        parent = int(node.addresses[state.parent]) if state.parent >= 0 else NOBODY
        room = int(entry.before.control_room)
        self.c.set_status(*map(c_double, status), parent, int(node.queue), room)
        self.sent.clear()
        getattr(self, f"on_{entry.hook}")(entry, *entry.arguments)
        assert self.sent[:room] == entry.sent, f"{entry.hook} at {node.now_s} s"
        assert (self.c.fault(), self.c.value()) == (0, state.value), f"{entry.hook} at {node.now_s} s"
        self.seen.update([entry.hook, *(kind for kind, _, _ in self.sent)])

    def neighbour(self, node, address=None, slot=None):
        slots = np.flatnonzero(node.addresses[: node.neighbour_count] == address) if slot is None else [slot]
        for each in slots:
            other = node.neighbours[each]
            link = c_float(other["etx"]), c_double(other["heard_s"]), c_float(other["margin_db"])
            return c_void_p(self.c.neighbour(int(each), int(node.addresses[each]), *link))
        return None

    def candidates(self, entry):
        slots = entry.after.state.slots[: entry.candidates]
        return (c_void_p * len(slots))(*(self.neighbour(entry.before, slot=slot) for slot in slots)), len(
            slots
        )

    def on_start(self, *_):
        self.c.fdrl_start(self.node, 1)

    def on_timer(self, entry, which):
        if which == ROUND_TIMER:
            earliest, latest = (self.c.fdrl_open_round(self.node, c_double(random)) for random in (0, 1))
            assert earliest - 1e-6 <= entry.after._timers[TURN_TIMER] - entry.after.now_s <= latest + 1e-6
        elif which == TURN_TIMER:
            self.c.fdrl_take_turn(self.node)
        else:
            self.c.fdrl_beacon(self.node, *self.candidates(entry))

    def on_route(self, entry, packet):
        chosen = self.c.fdrl_route(self.node, *self.candidates(entry), int(packet.failures))
        assert (chosen >= 0) == (entry.candidates > 0)
        assert chosen < 0 or entry.after.addresses[entry.after.state.slots[chosen]] == entry.result

    def on_receive(self, entry, frame):
        contents = payload(frame), c_size_t(frame.length)
        if frame.kind > BEACON:
            self.c.fdrl_receive(self.node, int(frame.kind), int(frame.sender), *contents)
        elif frame.kind == BEACON and (sender := self.neighbour(entry.after, frame.sender)):
            self.c.fdrl_hear_beacon(self.node, sender, *contents)

    def on_acknowledge(self, _, frame, ack):
        if ack.length:
            advert = ctypes.create_string_buffer(int(ack.length))
            self.c.fdrl_advertise(self.node, advert)
            assert advert.raw == payload(ack)
            self.seen["advert"] += 1

    def on_sent(self, entry, frame, ack):
        receiver = self.neighbour(entry.after, frame.receiver)
        if receiver and frame.kind == DATA and frame.attempts:
            outcome = int(frame.attempts), bool(frame.acked), payload(ack), c_size_t(ack.length)
            self.c.fdrl_sent(self.node, receiver, *outcome)


def test_a_model_for_other_features_is_refused():
    with pytest.raises(FedrouteError, match="it has 8 features"):
        example_node(Model.random(Architecture.parse("5-4-1"), 0))


@pytest.mark.parametrize(
    ("role", "expected"),
    [("sink", {BEACON, MODEL}), ("relay", {"route", "advert", BEACON, UPDATE}), ("leaf", {"route", REQUEST})],
)
def test_it_sends_the_same_frames_takes_the_same_hops_and_learns_the_same_weights(
    run, firmware, role, expected
):
    simulation, logs = run
    index, log = logs[role]
    replay = Replay(firmware, log[0].before)
    for entry in log:
        replay.play(entry)
    assert replay.seen.keys() >= expected
    masters = np.zeros_like(simulation.model.masters)
    assert firmware.read_masters(c_void_p(masters.ctypes.data)) == 0
    assert (
        masters.tolist() == simulation.engine.demand(index, request(Op.READ)).codes[: masters.size].tolist()
    )
    assert masters.tolist() != simulation.model.masters.tolist()
