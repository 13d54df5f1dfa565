"""Formal proofs by SymbiYosys. `prove_all` runs them."""

from collections.abc import Callable

from . import control, datapath, fedavg, fedavg_jobs, idle, jobs, links
from .prover import Outcome, Proof, prove

PROOFS: list[Proof] = [
    proof for part in (idle, jobs, fedavg_jobs, links, control, datapath, fedavg) for proof in part.PROOFS
]


def prove_all(progress: Callable[[float], None] | None = None) -> list[Outcome]:
    """Run every proof, its covers and its planted fault, calling ``progress(1)`` after each of `PROOFS`."""
    outcomes = []
    for proof in PROOFS:
        outcomes.append(prove(proof))
        if progress:
            progress(1)
    return outcomes
