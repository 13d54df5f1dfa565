from dataclasses import replace

import pytest

from fedroute.model.errors import FedrouteError
from fedroute.rtl.control.microcode import loading
from fedroute.rtl.control.processor import Processor
from fedroute.rtl.core import Core
from fedroute.rtl.datapath.sequencer import Sequencer
from fedroute.tb.formal import PROOFS
from fedroute.tb.formal.bench import Bench
from fedroute.tb.formal.prover import Fault, prove

QUICK = {"rounding", "recovery"}
BY_NAME = {proof.name: proof for proof in PROOFS}


@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in BY_NAME]
)
def test_proof(name):
    outcome = prove(BY_NAME[name])
    assert (outcome.proved, outcome.covered, outcome.fault_caught) == (True, True, True), outcome.folder


@pytest.mark.parametrize("proof", PROOFS, ids=list(BY_NAME))
def test_the_fault_still_applies_and_is_taken_out_again(proof):
    sound = proof.fault.function.__code__
    with proof.fault.planted():
        assert proof.fault.function.__code__ is not sound
    assert proof.fault.function.__code__ is sound


def test_a_fault_whose_source_has_changed_is_an_error():
    with (
        pytest.raises(FedrouteError, match="no longer says"),
        replace(PROOFS[0].fault, right="gone").planted(),
    ):
        pass


@pytest.mark.slow
def test_a_vacuous_proof_does_not_pass():
    def build(bench: Bench):
        BY_NAME["products"].build(bench)
        bench.assume(~bench.inputs[0])

    outcome = prove(replace(BY_NAME["products"], build=build))
    assert (outcome.proved, outcome.covered, outcome.fault_caught, outcome.passed) == (
        True,
        False,
        False,
        False,
    )


HANGS = {
    "idle-compact": [
        Fault(Core._frames, "receiver.end.eq(judged | abandoned)", "receiver.end.eq(judged)"),
        Fault(Processor._sequence, "index.eq(index + 1)", "index.eq(index + 2)"),
        Fault(loading._multiply_into, "p.subtract(step,", "p.subtract(0,"),
    ],
    "jobs-compact": [Fault(Sequencer._throttle, "Signal(BATCH)", "Signal(BATCH - 2)")],
}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "fault"), [(name, fault) for name in HANGS for fault in HANGS[name]])
def test_a_hang_too_deep_for_a_search_breaks_the_induction(name, fault):
    with fault.planted():
        assert not prove(replace(BY_NAME[name], fault=BY_NAME["rounding"].fault, earliest=0, reach=1)).proved
