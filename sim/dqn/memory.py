"""What a deep-Q node is set to do, and what it remembers."""

from typing import Annotated

import numpy as np

from fedroute.model.config import COMPACT, MASTER_BITS, MAX_RATE
from fedroute.model.records import F32, F64, I32, I64, U32, Bool, record_dtype

from ..forecast import FILTER, Filter, Forecaster
from ..frame import FRAME, Frame
from ..router import parameter
from ..routers import gradient
from .parcels import PARCEL, Parcel
from .updates import Update

FEATURE_SCALE, VALUE_SCALE = 6, 8
MOST_FEATURES = COMPACT.max_inputs
SHARE = 0, 1


class Params(gradient.Params):
    """docs/fdrl.md explains each of these."""

    steepness: F64 = parameter(30.0, tune=(5, 200), log=True)
    energy_weight: F64 = parameter(1.0)
    latency_weight: F64 = parameter(0.03, tune=(0.002, 0.3), log=True)
    queue_weight: F64 = parameter(0.1, tune=(0, 0.5))
    delivery_weight: F64 = parameter(0.5, tune=(0, 4))
    overhead_weight: F64 = parameter(0.0)
    surprise_weight: F64 = parameter(0.5, tune=(0, 1), limits=SHARE)
    discount: F64 = parameter(1.0, limits=SHARE)
    worst_etx: F64 = parameter(30.0, tune=(2, 50), log=True)
    forecaster: I32 = parameter(Forecaster.IIR.value, limits=(0, len(Forecaster) - 1))

    learn: Bool = True
    rate: I32 = parameter(9, tune=(5, 12), limits=(0, MAX_RATE))
    explore: I32 = parameter(0, tune=(0, 8), limits=(0, 0xFF))
    replay: Bool = False
    target_steps: I32 = parameter(0)
    double: Bool = False
    fuse_steps: I32 = parameter(0)
    adapt_duty: Bool = False

    federate: Bool = True
    central_share: F64 = parameter(0.0, limits=SHARE)
    round_s: F64 = parameter(21600.0, limits=(1, 1e9))
    drift: F64 = parameter(0.0)
    participation: F64 = parameter(1.0, limits=SHARE)
    aggregators: F64 = parameter(1.0, limits=SHARE)
    update_bits: I32 = parameter(4, limits=(2, MASTER_BITS))
    model_bits: I32 = parameter(10, limits=(4, MASTER_BITS))
    keep: F64 = parameter(1.0, limits=SHARE)
    first_shared: I32 = parameter(1, limits=(1, COMPACT.max_layers))
    last_shared: I32 = parameter(COMPACT.max_layers, limits=(1, COMPACT.max_layers))
    rehearsals: I32 = parameter(0, limits=(0, 0xFFFF))


class Hop:
    """The outcome of handing a packet to a neighbour."""

    attempts: I32
    etx: F32
    """The attempts that were expected."""
    acked: Bool
    overflow: Bool
    """The neighbour reported a full queue."""
    seconds: F64
    """Since the decision."""
    ack_bytes: I32
    """Of routing information."""
    criterion: I32
    """0, or with ``fuse_steps`` the model that is learning: 1 or 2."""


class Row:
    features: Annotated[np.ndarray, np.int8, (MOST_FEATURES,)]


class Neighbour(gradient.Neighbour):
    price: F32
    """Of its energy, when it last advertised."""
    margin_db: F32
    """How far above the noise it was last heard."""
    extra: U32
    """What its router's ``advert`` gave."""
    link: Annotated[Filter, FILTER]
    """Forecasts whether an attempt will succeed."""


class Errors:
    """Of a node's forecasts, for `fedroute forecast`."""

    squares: I64
    count: I64


class Parts:
    """The addresses of the compiled functions that tell one deep-Q router from another."""

    features: I64
    reward: I64
    aggregation: I64
    advert: I64
    advert_bytes: I32


class Federation:
    version: I32
    base: I32
    """The fingerprint of the global model."""
    keep: I32
    """Codes in an update."""
    uploading: Bool
    """Between a round's start and this node's turn."""
    aggregating: Bool
    merged: Bool
    """The sums hold a child's update."""
    asked_s: F64

    uploads: I32
    accepted: I32
    refused: I32
    """Updates that were stale or malformed."""
    late: I32
    adopted: I32

    update: Annotated[Update, record_dtype(Update)]
    inbox: Annotated[Parcel, PARCEL]
    outbox: Annotated[Parcel, PARCEL]
    model: Annotated[Parcel, PARCEL]


class State(gradient.State):
    price: F64
    """Of this node's own energy."""
    failures: I32
    """Hops of the packet in hand that have failed here."""
    onward_price: F64
    """Of its latest next hop's."""
    traffic: Annotated[Filter, FILTER]
    """Forecasts the packets routed in a reading period, as a share of `learner.BUSY_PACKETS`."""
    link_errors: Annotated[Errors, record_dtype(Errors)]
    traffic_errors: Annotated[Errors, record_dtype(Errors)]
    routed: I32
    counted_s: F64
    wake_interval_s: F64

    inputs: I32
    parameters: I32
    steps: I64
    pending: I32
    """The address chosen for the packet on its way, or `NOBODY`."""
    decided_s: F64
    chosen_value: I32
    chosen: Annotated[Row, record_dtype(Row)]
    reading: Annotated[Frame, FRAME]
    """Stands for a new packet of the node's own when it appraises its value."""
    row: Annotated[Row, record_dtype(Row)]
    hop: Annotated[Hop, record_dtype(Hop)]
    slots: Annotated[np.ndarray, np.uint8, (gradient.NEIGHBOURS,)]
    """The neighbour behind each candidate."""
    parts: Annotated[Parts, record_dtype(Parts)]
    federation: Annotated[Federation, record_dtype(Federation)]
