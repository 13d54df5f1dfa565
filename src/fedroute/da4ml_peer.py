"""The peer for the ECP5: da4ml, which freezes one model's weights in logic, built with our tools."""

import json
from importlib import metadata
from typing import Any

import numpy as np

from .fpga.board import Board
from .fpga.tools import Tools, Workshop, cached
from .model.architecture import BENCHMARK_SHAPE, Architecture
from .model.config import ACTIVATION_BITS, BIAS_INPUT, MASTER_BITS, VALUE_BITS, WEIGHT_BITS
from .model.errors import FedrouteError
from .model.weights import Model
from .terminal import progress

CANDIDATES = 8
CUTOFFS = (2, 3, 4)
"""The depths of logic between da4ml's registers that are tried. The fastest result counts."""
CHECKED = 4096
_AIM_MHZ = 200


def build_peer(board: Board, tools: Tools = Tools.BUNDLED) -> dict[str, Any]:
    """da4ml's latency for a decision's scores. It is spared choosing among them, and any link."""
    if board.family.name != "ecp5":
        raise FedrouteError("da4ml's design is too large for an iCE40: add --board ulx3s.")
    try:
        version = metadata.version("da4ml")
    except metadata.PackageNotFoundError:
        raise FedrouteError("da4ml is not installed: install it from PyPI (0.6).") from None
    model = Model.random(Architecture.parse(BENCHMARK_SHAPE), seed=0)
    logic = trace(model)
    check(logic, model)
    pipelines = []
    for cutoff in CUTOFFS:
        with progress(f"Building da4ml's design with latency_cutoff={cutoff}"):
            pipelines.append(_build(logic, cutoff, board, tools, (version, model.masters.tobytes())))
    fastest = min(pipelines, key=lambda pipeline: pipeline["latency_us"])
    about = {"peer": f"da4ml {version}", "device": board.device, "shape": BENCHMARK_SHAPE}
    return {**about, "candidates": CANDIDATES, **fastest, "pipelines": pipelines}


def trace(model: Model) -> Any:
    """One candidate's score from its features and value, in our arithmetic."""
    from da4ml.trace import FixedVariableArray, comb_trace  # pyright: ignore[reportMissingImports]

    integer_bits = np.array([ACTIVATION_BITS] * model.architecture.inputs + [VALUE_BITS]) - 1
    inputs = FixedVariableArray.from_kif(
        np.ones_like(integer_bits), integer_bits, np.zeros_like(integer_bits)
    )
    signal: Any = inputs[:-1]
    layers = model.architecture.layers
    for layer, masters in zip(layers, model.matrices(), strict=True):
        weights = (masters >> (MASTER_BITS - WEIGHT_BITS)).astype(float)
        signal = (signal @ weights[:, :-1].T + BIAS_INPUT * weights[:, -1]) * 2.0**-layer.shift
        if layer is layers[-1]:
            signal = (signal + inputs[-1:]).quantize(1, VALUE_BITS - 1, 0, "SAT", "RND")
        else:
            signal = signal.quantize(0, ACTIVATION_BITS - 1, 0, "SAT", "RND")
    return comb_trace(inputs, signal)


def check(logic: Any, model: Model) -> None:
    """Raise unless da4ml's interpreter gives the reference's scores."""
    import torch

    from .model.arithmetic import forward

    generator = np.random.default_rng(0)
    features = generator.integers(-128, 128, (CHECKED, model.architecture.inputs))
    values = generator.integers(-(1 << 15), 1 << 15, CHECKED)
    operands = map(torch.from_numpy, (model.masters.astype(np.int64), features, values))
    expected = forward(model.architecture.layers, *operands)[-1].numpy()
    scores = logic.predict(np.column_stack([features, values]).astype(float), n_threads=1)
    if wrong := np.count_nonzero(scores != expected):
        raise FedrouteError(f"da4ml's design differs from the reference in {wrong} of {CHECKED} scores.")


def _build(logic: Any, cutoff: int, board: Board, tools: Tools, source: object) -> dict[str, float]:
    from da4ml.codegen import RTLModel  # pyright: ignore[reportMissingImports]
    from da4ml.trace import to_pipeline  # pyright: ignore[reportMissingImports]

    pipeline = to_pipeline(logic, cutoff, verbose=False)
    script = (
        "read_verilog -defer src/*.v src/static/*.v",
        f"{board.family.synthesis} -top peer -json peer.json",
    )
    arguments = ["--json", "peer.json", "--report", "report.json", *board.family.part_arguments(board)]
    arguments += ["--freq", _AIM_MHZ, "--seed", 1, "--timing-allow-fail"]

    def make(workshop: Workshop) -> None:
        RTLModel(pipeline, "peer", workshop.folder).write()
        workshop.yosys(*script)
        workshop.run("nextpnr-ecp5", *arguments)

    inputs = source, cutoff, script, arguments, tools.identity("nextpnr-ecp5")
    report = json.loads((cached("da4ml", inputs, make, tools) / "report.json").read_text())
    fmax_mhz = min(clock["achieved"] for clock in report["fmax"].values())
    cycles = len(pipeline.solutions) + CANDIDATES - 1
    return {
        "latency_cutoff": cutoff,
        "luts": report["utilization"][board.family.resources["luts"]]["used"],
        "fmax_mhz": round(fmax_mhz, 2),
        "cycles": cycles,
        "latency_us": round(cycles / fmax_mhz, 4),
    }
