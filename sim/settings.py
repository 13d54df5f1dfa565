"""The settings of a run. Each section is a table of a scenario file."""

from typing import Annotated, Literal, Self, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from . import phy

MOST_SECONDS = 1e9

Time = Annotated[float, Field(ge=0, le=MOST_SECONDS)]
Interval = Annotated[float, Field(ge=1e-4, le=MOST_SECONDS)]
Share = Annotated[float, Field(ge=0, le=1)]
Milliamps = Annotated[float, Field(ge=0, le=1e4)]
NodeId = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _keywords_in_any_case(cls, value: object, field: ValidationInfo) -> object:
        is_keyword = get_origin(cls.model_fields[field.field_name or ""].annotation) is Literal
        return value.lower() if is_keyword and isinstance(value, str) else value

    def _only_if(self, applies: bool, where: str, *keys: str) -> None:
        """Refuse keys that would have no effect."""
        for key in keys:
            if not applies and getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{key} applies only with {where}: remove it")


class Radio(Section):
    fading_db: float = Field(default=0.0, ge=0, le=30, description="Deviation of a link's strength over time")
    coherence_s: Interval = Field(default=600.0, description="Time over which fading forgets its past")
    lock_sinr_db: float = Field(
        default=-3.0, ge=-20, le=20, description="A receiver locks on to frames above this"
    )
    cca_dbm: float = Field(default=-88.0, ge=-170, le=100, description="The channel is busy above this power")

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._only_if(self.fading_db > 0, "fading_db", "coherence_s")
        return self


class Mac(Section):
    kind: Literal["csma", "duty-cycled", "ideal"] = "csma"
    retries: int = Field(default=7, ge=0, le=255, description="Further attempts at one neighbour")
    reroutes: int = Field(
        default=3, ge=0, le=255, description="Further routings of a packet whose hop failed"
    )
    reroute_pause_s: Time = Field(default=0.1, description="Longest random pause after a hop has failed")
    queue: int = Field(default=12, ge=1, le=1024, description="Data packets that a node holds")
    control_queue: int = Field(default=16, ge=1, le=64, description="Control frames that a node holds")
    hop_limit: int = Field(default=64, ge=1, le=30_000)
    ack_payloads: bool = Field(default=True, description="False gives plain ACKs, as on a stock stack")
    min_exponent: int = Field(default=3, ge=0, le=8, description="Of the backoff")
    max_exponent: int = Field(default=5, ge=0, le=8)
    backoffs: int = Field(default=4, ge=0, le=255, description="Further tries at a busy channel")
    wake_interval_s: float = Field(
        default=0.125, ge=0.01, le=60, description="Between a node's channel checks"
    )
    check_s: float = Field(default=0.0005, gt=0, le=0.01, description="Listening time of a channel check")
    phase_lock: bool = Field(default=True, description="Senders learn from an ACK when a neighbour wakes")

    @model_validator(mode="after")
    def _check(self) -> Self:
        cycled = self.kind == "duty-cycled"
        self._only_if(cycled, 'kind = "duty-cycled"', "wake_interval_s", "check_s", "phase_lock")
        self._only_if(self.kind != "ideal", "a MAC that contends", "min_exponent", "max_exponent", "backoffs")
        if self.min_exponent > self.max_exponent:
            raise ValueError("min_exponent exceeds max_exponent: lower it")
        return self


class Energy(Section):
    profile: Literal["cc2420", "nrf52840", "first-order"] = "cc2420"
    battery_j: float = Field(default=5.0, gt=0, le=1e9)
    idle_duty: Share = Field(default=0.001, description="Share of the time that the radio listens to nothing")
    volts: float = Field(default=3.0, gt=0, le=100)
    send_ma: Milliamps | None = Field(default=None, description="Replaces the profile's current")
    receive_ma: Milliamps | None = None
    sleep_ma: Milliamps | None = None
    compute_idle_uw: float = Field(
        default=0.0, ge=0, le=1e6, description="What an accelerator draws all the time"
    )
    electronics_nj_per_bit: float = Field(
        default=50.0, gt=0, le=1e6, description="First-order: to send or receive"
    )
    amplifier_pj_per_bit_m2: float = Field(
        default=100.0, ge=0, le=1e6, description="First-order: to reach further"
    )
    merge_nj_per_bit: float = Field(
        default=5.0, ge=0, le=1e6, description="For each packet merged into another"
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        first_order = self.profile == "first-order"
        self._only_if(
            first_order, 'profile = "first-order"', "electronics_nj_per_bit", "amplifier_pj_per_bit_m2"
        )
        self._only_if(not first_order, "a radio's profile", "volts", "send_ma", "receive_ma", "sleep_ma")
        self._only_if(not first_order or self.idle_duty == 0, "a radio's profile", "idle_duty")
        return self


class Bursts(Section):
    """Events at random times and places, which the nodes around report in addition to their readings."""

    interval_s: Interval = Field(default=600.0, description="Mean time between events in the whole network")
    nodes: int = Field(default=10, ge=1, le=10_000, description="A random node and those that hear it best")
    packets: int = Field(default=10, ge=1, le=100_000, description="From each of those nodes")
    spacing_s: Interval = Field(default=1.0, description="Mean time between a node's packets")
    start_s: Time = 0.0


class HotSpot(Section):
    """A group of nodes that sends more, and wanders."""

    nodes: int = Field(default=10, ge=1, le=10_000, description="A node and those that hear it best")
    period_s: Interval = Field(default=10.0, description="Mean time between a node's additional packets")
    dwell_s: Interval = Field(
        default=3600.0, description="Time until the centre moves to another of its nodes"
    )
    start_s: Time = 0.0


class Traffic(Section):
    pattern: Literal["periodic", "poisson", "none"] = "periodic"
    period_s: Interval = Field(default=60.0, description="Mean time between a node's readings")
    jitter: Share = Field(
        default=0.1, description="A periodic reading is late by up to this share of the period"
    )
    start_s: Time = Field(default=30.0, description="Routers have until then to find their routes")
    packet_bytes: int = Field(
        default=64, ge=phy.MAC_HEADER_BYTES, le=10_000, description="With the MAC's header"
    )
    deadline_s: Interval = Field(default=0.1, description="A packet delivered within this meets its QoS")
    bursts: Bursts | None = None
    hot_spot: HotSpot | None = None
    flows: Literal["to-sink", "within-clusters", "between-clusters"] = "to-sink"
    pairs: int | None = Field(default=None, ge=1, le=64, description="Clusters that send; by default all")
    merge_readings: int = Field(
        default=1, ge=1, le=10_000, description="Most readings that relays put in one packet"
    )
    merge_wait_s: Time = Field(default=0.0, description="How long a packet with room waits for more readings")
    merge_bytes: int = Field(
        default=0, ge=0, le=127, description="What each further reading adds to a packet"
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._only_if(self.pattern == "periodic", 'pattern = "periodic"', "jitter")
        self._only_if(self.flows != "to-sink", "flows within or between clusters", "pairs")
        self._only_if(self.merge_readings > 1, "merge_readings above 1", "merge_wait_s", "merge_bytes")
        return self


class Mobility(Section):
    """Mobile nodes travel between random waypoints around the place where they were deployed."""

    share: Share = Field(default=0.0, description="Of the nodes that are not sinks")
    roam_m: float = Field(
        default=15.0, gt=0, le=1e5, description="Furthest that a waypoint is from that place"
    )
    speed_m_s: float = Field(default=0.05, gt=0, le=100, description="Mean speed")

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._only_if(self.share > 0, "a share above 0", "roam_m", "speed_m_s")
        return self

    @property
    def margin_m(self) -> float:
        """How much closer than at the start two nodes can come."""
        return 2 * self.roam_m if self.share else 0.0


class Change(Section):
    """Something that happens in mid-run to the named ``nodes``, or to a ``share`` of the sensors."""

    kind: Literal["fail", "join", "interference"]
    at_s: Time
    nodes: tuple[NodeId, ...] = ()
    share: Share = Field(
        default=0.0, description="Drawn at random; for interference, those nearest a random node"
    )
    over_s: Time = Field(default=0.0, description="Each node's turn comes at random within this time")
    until_s: Time | None = Field(default=None, description="When interference ends")
    rise_db: float = Field(default=10.0, gt=0, le=100, description="How far interference lifts the noise")

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._only_if(self.kind == "interference", 'kind = "interference"', "until_s", "rise_db")
        if bool(self.nodes) == bool(self.share):
            raise ValueError("a change needs either nodes or a share: give one of them")
        if self.until_s is not None and self.until_s <= self.at_s + self.over_s:
            raise ValueError("until_s is not after the interference starts: raise it")
        return self


class Run(Section):
    until: Literal["first-death", "half-dead", "partition", "last-death"] = "first-death"
    duration_s: Interval | None = Field(default=None, description="Ends the run earlier")


class Settings(Section):
    radio: Radio = Radio()
    mac: Mac = Mac()
    energy: Energy = Energy()
    traffic: Traffic = Traffic()
    mobility: Mobility = Mobility()
    changes: tuple[Change, ...] = ()
    run: Run = Run()
    routers: dict[str, dict[str, bool | int | float]] = Field(default={}, description="Parameters, by router")

    @model_validator(mode="after")
    def _check(self) -> Self:
        traffic = self.traffic
        longest = traffic.packet_bytes + traffic.merge_bytes * (traffic.merge_readings - 1)
        if longest > phy.MAX_FRAME_BYTES and self.mac.kind != "ideal":
            raise ValueError(
                f"a packet would have {longest} bytes and a frame holds {phy.MAX_FRAME_BYTES}: "
                'shorten it, or set mac.kind = "ideal"'
            )
        cycled = self.mac.kind == "duty-cycled"
        self.energy._only_if(not cycled, "a MAC that does not set its own duty cycle", "idle_duty")
        return self

    @property
    def frame_bytes(self) -> int:
        return self.traffic.packet_bytes

    @property
    def ack_bytes(self) -> int:
        """The ideal MAC's ACKs are free and never lost."""
        return 0 if self.mac.kind == "ideal" else phy.ACK_BYTES

    @property
    def preamble_bytes(self) -> int:
        return 0 if self.mac.kind == "ideal" else phy.PREAMBLE_BYTES

    @property
    def packets_per_s(self) -> float:
        """Each sensor's regular readings, without bursts and hot spots."""
        return 0.0 if self.traffic.pattern == "none" else 1 / self.traffic.period_s

    @property
    def idle_duty(self) -> float:
        if self.energy.profile == "first-order":
            return 0.0
        cycled = self.mac.kind == "duty-cycled"
        return self.mac.check_s / self.mac.wake_interval_s if cycled else self.energy.idle_duty
