"""The `rtl` engine: a compiled core for each node, reached from compiled code through the C driver."""

import ctypes
from functools import cache
from pathlib import Path

import numpy as np

from fedroute.fpga.header import C_DRIVER, HEADER_NAME, c_header
from fedroute.model import message as message_module
from fedroute.model import pointers
from fedroute.model.config import COMPACT, Config
from fedroute.model.engine import Binding, Engine
from fedroute.model.errors import FedrouteError
from fedroute.model.jit import cached_jit
from fedroute.model.message import MESSAGE, Message, Op, Status
from fedroute.model.pointers import request
from fedroute.model.weights import Model
from fedroute.rtl.protocol import LAYER

from . import cxxrtl
from .design import core, emitted, streamlined
from .toolchain import has_verilator, shared_library, written

_NODE = Path(__file__).with_name("node.v")
_BROKEN = "The compiled design gave no sound answer; `fedroute verify` will show where it goes wrong."


def _message_header() -> str:
    """`Message`, which NumPy lays out as a C compiler does."""
    members = []
    for name in MESSAGE.names or ():
        kind, shape = MESSAGE[name].base, MESSAGE[name].shape
        members.append(f"{kind}{'_t' * (kind.kind == 'i')} {name}{''.join(f'[{n}]' for n in shape)};")
    constants = ", ".join(f"{each.name} = {each.value}" for each in (*Op, Status.FAILED))
    return f"enum {{ {constants} }};\nstruct Message {{ {' '.join(members)} }};\n"


@cache
def _library(config: Config) -> ctypes.CDLL:
    headers = written(HEADER_NAME, c_header()), written("message.h", _message_header())
    shims = [_NODE.with_suffix(".cpp"), _NODE.with_name("node_core.h"), *C_DRIVER, *headers]
    design = streamlined(emitted(config, core))
    if has_verilator():
        library = shared_library(design, _NODE, shims, {}, "--x-assign", "fast", "--no-timing")
    else:
        library = cxxrtl.shared_library(design, _NODE, shims)
    library.create.restype, library.cycles.restype = ctypes.c_void_p, ctypes.c_uint64
    return library


@cached_jit([Path(__file__), Path(pointers.__file__), Path(message_module.__file__)])
def _serve(function: int, handle: int, message: Message) -> int:
    return request(function, handle, message)


class RtlEngine(Engine):
    def __init__(self, config: Config = COMPACT) -> None:
        self._nodes: dict[int, ctypes.c_void_p] = {}
        self.config, self._library = config, _library(config)
        self._function = ctypes.cast(self._library.serve, ctypes.c_void_p).value or 0

    @property
    def cycles(self) -> int:
        """Simulated so far, by all the cores together."""
        return sum(map(self._library.cycles, self._nodes.values()))

    def load(self, context: int, model: Model) -> None:
        architecture = model.architecture
        if misfit := self.config.misfit(architecture.widths):
            raise FedrouteError(f"The shape {architecture} does not fit: {misfit}; use --engine cpu.")
        if context not in self._nodes:
            self._nodes[context] = ctypes.c_void_p(self._library.create())
        layers = [[getattr(layer, name) for name in LAYER.offsets] for layer in architecture.layers]
        shape, masters = np.array(layers, np.int32).tobytes(), model.masters.tobytes()
        if self._library.load(self._nodes[context], len(layers), shape, masters, architecture.parameters):
            raise FedrouteError(_BROKEN)

    def serve(self, context: int, message: Message) -> Status:
        status = Status(_serve(self._function, self._nodes[context].value or 0, message))
        if status == Status.FAILED:
            raise FedrouteError(_BROKEN)
        return status

    def close(self) -> None:
        while self._nodes:
            self._library.destroy(self._nodes.popitem()[1])

    __del__ = close

    def _bind(self, contexts: int) -> Binding:
        return Binding(self._function, np.array([self._nodes[n].value for n in range(contexts)], np.int64))
