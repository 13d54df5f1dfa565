"""The neighbour table."""

from typing import Any

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from fedroute.model.config import ACTIVATION_BITS, MAX_CANDIDATES, VALUE_BITS, Config

from ..primitives import Ram, register
from . import ports


class Table(wiring.Component):
    """Each candidate's features and value.

    ``features`` (a word of them) and ``value`` follow their reads by a cycle, and then hold.
    """

    write: Any
    read_features: Signal
    features_row: Signal
    word: Signal
    features: Signal
    read_value: Signal
    value_row: Signal
    value: Signal

    def __init__(self, config: Config) -> None:
        self.config = config
        super().__init__(
            {
                "write": In(ports.strobe(ports.table_write(config))),
                "read_features": In(1),
                "features_row": In(ports.CANDIDATE),
                "word": In(exact_log2(config.max_inputs // config.tile_inputs)),
                "features": Out(config.tile_inputs * ACTIVATION_BITS),
                "read_value": In(1),
                "value_row": In(ports.CANDIDATE),
                "value": Out(signed(VALUE_BITS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pairs, rows, delay = self.config.tile_inputs // 2, MAX_CANDIDATES, self.config.fast_fabric
        valid, write = (
            register(m, self.write.valid, "writing", delay),
            register(m, self.write.p, "written", delay),
        )
        m.submodules.feature_ram = features = Ram(len(self.features), rows << len(self.word), pairs)
        m.submodules.value_ram = values = Ram(VALUE_BITS, rows)
        part, word = write.pair[: exact_log2(pairs)], write.pair[exact_log2(pairs) :]
        m.d.comb += [
            features.write.eq((valid & ~write.value) << part),
            features.write_address.eq(Cat(word, write.row)),
            features.write_data.eq(write.word.replicate(pairs)),
            features.read.eq(self.read_features),
            features.read_address.eq(Cat(self.word, self.features_row)),
            self.features.eq(features.read_data),
            values.write.eq(valid & write.value),
            values.write_address.eq(write.row),
            values.write_data.eq(write.word),
            values.read.eq(self.read_value),
            values.read_address.eq(self.value_row),
            self.value.eq(values.read_data),
        ]
        return m
