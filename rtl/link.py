"""What every link is to the core: one pipe of request bytes and one of answer bytes."""

from amaranth.lib import data, stream

from fedroute.model.config import Config

RECEIVED = data.StructLayout({"data": 8, "first": 1})
"""``first`` marks where the host started afresh, so that a frame cut short can be abandoned."""

REQUESTS = stream.Signature(RECEIVED)
ANSWERS = stream.Signature(8)

_BUFFERED_BITS = 4 * 10
"""Of the UART's line: two bytes wait in the decoder, one on the way to it, and one in the UART."""


def least_divisor(config: Config) -> int:
    """With fewer cycles a bit, the UART loses bytes while LOAD counts the widest layer's parameters."""
    instructions = 5 * (config.max_width + config.max_width // config.tile_outputs) + 25
    return -(-instructions * (5 if config.fast_fabric else 2) // _BUFFERED_BITS)
