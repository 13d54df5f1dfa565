"""Damaged models, results, boards, plans, constants and calibration data. Each is read soundly or refused."""

import json
from pathlib import Path

import numpy as np
import onnx
from google.protobuf import text_format
from onnx import helper, numpy_helper

from ..fpga.board import BUILT_IN, load_board
from ..fpga.power.constants import Constants, as_toml, load_constants
from ..importing.from_onnx import read_onnx
from ..importing.samples import FEWEST_ROWS, read_samples
from ..model.errors import FedrouteError
from ..model.weights import SHIPPED_MODEL, Model
from ..results import encode_results, read_results
from ..sim.registry import find_router
from ..sim.scenario import load_scenario
from ..sim.validation.fuzzing import Findings, fuzz_readers
from ..study.plan import read_plan
from ..trial import Trial

_LENGTH_BYTES = 8
_PLAN = """format = 1
title = "Load"
network = "field-9"
routers = ["rpl", "min-hop"]
seeds = 2
metrics = ["lifetime_h", "delivery"]
[set]
energy.battery_j = 2
[vary]
traffic.period_s = [30, 60]
"""


def _model_parts() -> tuple[bytes, bytes]:
    """The shipped model's header, which is JSON, and its tensors."""
    content = SHIPPED_MODEL.read_bytes()
    end = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
    return content[_LENGTH_BYTES:end], content[end:]


def _model(path: Path) -> None:
    """Only the header is damaged, and its length is put right so that the damage is reached."""
    header = path.read_bytes()
    path.write_bytes(len(header).to_bytes(_LENGTH_BYTES, "little") + header + _model_parts()[1])
    model = Model.load(path)
    assert model.masters.shape == (model.architecture.parameters,) and model.masters.dtype == np.int16


def _onnx_text() -> str:
    shapes = {"w": (2, 2), "b": (2,), "v": (2, 1)}
    tensors = [helper.make_tensor(name, 1, shape, np.ones(shape)) for name, shape in shapes.items()]
    nodes = [
        helper.make_node("Gemm", ["x", "w", "b"], ["h"], transB=1, alpha=0.5),
        helper.make_node("Relu", ["h"], ["a"]),
        helper.make_node("MatMul", ["a", "v"], ["s"]),
        helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(np.array([2], np.float32))),
        helper.make_node("Div", ["s", "c"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(name, 1, [1, width]) for name, width in (("x", 2), ("y", 1)))
    return text_format.MessageToString(helper.make_model(helper.make_graph(nodes, "mlp", [x], [y], tensors)))


def _onnx(path: Path) -> None:
    """It is damaged as text, which reaches further than damage to its bytes."""
    try:
        model = text_format.Parse(path.read_bytes(), onnx.ModelProto())
    except (text_format.ParseError, ValueError) as error:
        raise FedrouteError("The damage left no model to write.") from error
    path.write_bytes(model.SerializeToString())
    assert all(np.isfinite(layer).all() for layer in read_onnx(path).layers)


def _results_text() -> str:
    trial = Trial.of(load_scenario("field-9"), find_router("rpl"))
    return json.dumps(json.loads(encode_results([(trial, {"pdr": 0.5})])), indent=0)


def _calibration(path: Path) -> None:
    assert np.isfinite(read_samples(path, 2)).all()


def fuzz_files(cases: int, first_seed: int = 0) -> Findings:
    files = {
        "model.safetensors": (_model_parts()[0].decode(), _model),
        "network.onnx": (_onnx_text(), _onnx),
        "results.json": (_results_text(), read_results),
        "plan.toml": (_PLAN, lambda path: read_plan(path).points(path.parent)),
        "constants.toml": (as_toml(Constants()), load_constants),
        "samples.csv": ("etx,hops\n" + "1.5,-3\n" * (FEWEST_ROWS + 2), _calibration),
        **{f"{name}.toml": (path.read_text(), load_board) for name, path in BUILT_IN.items()},
    }
    samples = {name: text for name, (text, _) in files.items()}
    return fuzz_readers(cases, first_seed, samples, lambda path: files[path.name.split("-", 1)[1]][1](path))
