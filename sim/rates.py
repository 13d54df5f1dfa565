"""What a scenario's radio costs in energy."""

from typing import NamedTuple

import numpy as np

from . import phy
from .settings import Settings

CURRENTS_MA = {"cc2420": (17.4, 18.8, 0.001), "nrf52840": (6.40, 6.26, 0.00316)}
"""Sending at 0 dBm, receiving and asleep."""


class Rates(NamedTuple):
    """What the radio costs. The event loop and the lifetime bound both charge these."""

    send_j_per_byte: float
    amplifier_j_per_byte_m2: float
    receive_j_per_byte: float
    listen_w: float
    """While assessing the channel, turning around and waiting for an ACK."""
    idle_w: float
    """Idle listening, averaged over time."""
    sleep_w: float

    @property
    def baseline_w(self) -> float:
        """What a node draws with no traffic."""
        return self.idle_w + self.sleep_w


class AttemptEnergy(NamedTuple):
    """The joules of one attempt at sending a data frame over a clear channel, with a plain ACK."""

    sender_acked: np.ndarray | float
    sender_unacked: np.ndarray | float
    receiver: float
    """Paid at every attempt, whether or not the frame arrives."""
    receiver_ack: np.ndarray | float
    """Paid in addition when the frame arrives."""


def rates_of(settings: Settings) -> Rates:
    energy, duty = settings.energy, settings.idle_duty
    compute_w = 1e-6 * energy.compute_idle_uw
    if energy.profile == "first-order":
        electronics = 8e-9 * energy.electronics_nj_per_bit
        return Rates(electronics, 8e-12 * energy.amplifier_pj_per_bit_m2, electronics, 0.0, 0.0, compute_w)
    given = energy.send_ma, energy.receive_ma, energy.sleep_ma
    send_w, receive_w, sleep_w = (
        1e-3 * energy.volts * (usual if own is None else own)
        for own, usual in zip(given, CURRENTS_MA[energy.profile], strict=True)
    )
    listen_w = 0.0 if settings.mac.kind == "ideal" else receive_w
    idle_w, sleep_w = receive_w * duty, sleep_w * (1 - duty) + compute_w
    return Rates(send_w * phy.BYTE_S, 0.0, receive_w * phy.BYTE_S, listen_w, idle_w, sleep_w)


def attempt_energy(settings: Settings, distance_m: np.ndarray | float = 0.0) -> AttemptEnergy:
    """Only the first-order profile depends on the distance."""
    rates, preamble = rates_of(settings), settings.preamble_bytes
    frame, ack = preamble + settings.frame_bytes, preamble + settings.ack_bytes
    send_j_per_byte = rates.send_j_per_byte + rates.amplifier_j_per_byte_m2 * distance_m**2
    sending = rates.listen_w * (phy.CCA_S + phy.TURNAROUND_S) + frame * send_j_per_byte
    turnaround = rates.listen_w * phy.TURNAROUND_S
    return AttemptEnergy(
        sender_acked=sending + turnaround + ack * rates.receive_j_per_byte,
        sender_unacked=sending + rates.listen_w * phy.ACK_WAIT_S,
        receiver=frame * rates.receive_j_per_byte,
        receiver_ack=turnaround + ack * send_j_per_byte,
    )
