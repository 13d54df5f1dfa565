"""The FedAvg unit finishes whatever the decoder gives it."""

from functools import partial

from amaranth import Cat, Mux, Signal

from fedroute.model.config import MASTER_BITS, PRESETS, Config
from fedroute.rtl.control.instructions import DIVIDING, WEIGHING
from fedroute.rtl.fedavg.accumulator import Accumulator
from fedroute.rtl.fedavg.sums import WORDS
from fedroute.rtl.primitives import SinglePortRam

from .bench import Bench
from .prover import Fault, Proof

_LONGEST_JOB = 80


def _jobs(config: Config, bench: Bench) -> None:
    dut = bench.examine(Accumulator(config.max_parameters, config.fast_fabric), hollow=[SinglePortRam])
    scaler, serial, sums, bench.as_gates = dut.scaler, dut.serial, dut.sums, True
    mode = bench.free(2, "mode")
    bench.drive(dut.weighing, Mux(sums.rewind, mode == WEIGHING, dut.weighing))
    bench.drive(serial.dividing, Mux(sums.rewind, mode == DIVIDING, serial.dividing))
    bench.m.d.comb += scaler.compress.eq(serial.dividing)
    bench.inputs += [scaler.shift, scaler.relative, scaler.word, scaler.take_input, scaler.take_origin]
    bench.inputs += [serial.weight, serial.word, serial.take, sums.rewind, sums.commit, sums.clear]

    # The decoder gives a code and its origin, and unless weighing takes the result before anything else.
    given, owed = Signal(), Signal()
    bench.m.d.sync += given.eq(scaler.take_input | (given & ~scaler.take_origin))
    bench.m.d.sync += owed.eq((scaler.take_origin & ~dut.weighing) | (owed & ~dut.take))
    used = Cat(scaler.take_input, scaler.take_origin, dut.take, dut.add, serial.take[2]).any()
    for strobe, allowed in (
        (scaler.take_input, scaler.free & ~owed),
        (scaler.take_origin, given),
        (dut.take, owed & scaler.valid),
        (dut.add, ~dut.weighing),
        (serial.take[2], serial.dividing & ~serial.running),
        (sums.rewind, dut.idle & ~used & ~bench.past(used)),
    ):
        bench.assume(~strobe | allowed)
    ready = sums.i.ready & ~serial.running & Mux(owed, scaler.valid, given | (dut.idle & scaler.free))
    bench.claim_brief(~ready & ~used & ~sums.rewind, _LONGEST_JOB)

    own, scaling, stepping = (bench.registers(*path) for path in ((), ["scaler"], ["serial"]))
    bench.claim((scaling.loaded == given | scaling.complete) & ~(given & (scaling.complete | owed)))
    bench.claim(owed == ~dut.weighing & (scaling.complete | scaling.summed))
    bench.claim((scaler.valid <= scaling.summed) & ~(scaling.complete & scaling.summed & ~dut.weighing))
    bench.claim(own.occupied == dut.weighing & (serial.running | own.product))
    bench.claim((own.product <= dut.weighing & ~serial.running) & (sums.word < WORDS))
    bench.claim((dut.weighing + serial.dividing <= 1) & (serial.running <= dut.weighing | serial.dividing))
    bench.claim(stepping.steps + (stepping.stepping | ~serial.dividing) <= MASTER_BITS)
    bench.claim(
        (stepping.stepping + stepping.deciding <= serial.running) & (stepping.deciding <= serial.dividing)
    )
    bench.claim(stepping.steps == 0, when=~serial.running)
    bench.cover(dut.idle & bench.past(own.product, 12))


PROOFS = [
    *(
        Proof(
            f"fedavg-jobs-{name}",
            f"Each port of the FedAvg unit is ready within {_LONGEST_JOB} cycles of the unit's last use.",
            partial(_jobs, config),
            Fault(Accumulator.elaborate, "[product.eq(0), occupied.eq(0)]", "product.eq(0)"),
            induction=_LONGEST_JOB + 2,
            reach=46,
        )
        for name, config in PRESETS.items()
    ),
]
