"""Reading an MLP from an ONNX file."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper
from onnx.checker import ValidationError

from ..model.errors import FedrouteError
from .network import FloatNetwork, refuse_layer

_RESHAPING = {"Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Unsqueeze"}


@np.errstate(all="ignore")  # what is not finite is refused by name
def read_onnx(path: Path) -> FloatNetwork:
    try:
        model = onnx.load(path, format="protobuf")
        onnx.checker.check_model(model)
        return _follow(path, model.graph)
    except (DecodeError, ValidationError, ValueError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise FedrouteError(
            f"{path} is cut short, damaged or not ONNX ({reason}); export it again."
        ) from None


def _follow(path: Path, graph: onnx.GraphProto) -> FloatNetwork:
    network = FloatNetwork()
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    inputs = [port.name for port in graph.input if port.name not in constants]
    if len(inputs) != 1 or len(graph.output) != 1:
        raise FedrouteError(
            f"{path} has {len(inputs)} inputs and {len(graph.output)} outputs; export one of each."
        )
    flowing = inputs[0]
    for node in graph.node:
        name, kind = node.name or node.output[0], node.op_type
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        operands = [constants.get(each) for each in node.input if each]
        variables = [each for each in node.input if each and each not in constants]
        if node.domain not in ("", "ai.onnx"):
            refuse_layer(name, f"{node.domain} {kind}")
        elif not variables:
            constants[node.output[0]] = _constant(name, kind, operands, attributes)
        elif variables == [flowing]:
            _add(network, name, kind, operands, attributes)
            flowing = node.output[0]
        else:
            refuse_layer(name, f"{kind} that branches or joins")
    if flowing != graph.output[0].name:
        raise FedrouteError(f"{path} goes on past its output {graph.output[0].name!r}; export only the MLP.")
    return network.finished()


def _constant(name: str, kind: str, operands: list[Any], attributes: dict[str, Any]) -> np.ndarray:
    if kind == "Constant":
        (value,) = attributes.values()
        return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.array(value)
    if kind == "Transpose":
        return operands[0].transpose(attributes.get("perm"))
    return operands[0] if kind == "Identity" else refuse_layer(name, kind)


def _add(
    network: FloatNetwork, name: str, kind: str, operands: list[Any], attributes: dict[str, Any]
) -> None:
    """``operands`` are constants, but for None in the place of the features."""
    leads = operands[0] is None
    other = operands[-1] if leads else operands[0]
    if kind == "Relu":
        network.relu(name)
    elif kind == "Gemm" and leads and not attributes.get("transA"):
        weights = operands[1] if attributes.get("transB") else operands[1].T
        bias = attributes.get("beta", 1) * operands[2] if len(operands) > 2 else None
        network.linear(name, attributes.get("alpha", 1) * weights, bias)
    elif kind == "MatMul" and leads:
        network.linear(name, np.atleast_2d(other.T))
    elif kind == "Add":
        network.scale(name, 1, other)
    elif kind == "Sub":
        network.scale(name, *((1, -other) if leads else (-1, other)))
    elif kind == "Mul" or (kind == "Div" and leads):
        network.scale(name, other if kind == "Mul" else 1 / other, 0)
    elif kind == "Neg":
        network.scale(name, -1, 0)
    elif kind == "BatchNormalization" and leads:
        _, gain, bias, mean, variance = operands
        network.normalise(name, mean, variance + attributes.get("epsilon", 1e-5), gain, bias)
    elif kind == "Cast" and helper.tensor_dtype_to_np_dtype(attributes["to"]).kind == "f":
        pass
    elif kind not in _RESHAPING or not leads:
        refuse_layer(name, kind)
