"""`fedroute bench`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..model.architecture import BENCHMARK_SHAPE
from ..model.config import COMPACT, MAX_CANDIDATES
from ..model.errors import FedrouteError
from ..network_options import ChannelOption, SetOption, SinkOption, scenario_from
from ..outputs import check_folder
from ..terminal import JsonFlag, note, print_json, print_table, progress, say

if TYPE_CHECKING:
    from ..bench.suite import Findings
    from ..fpga.power.constants import Constants
    from ..model.weights import Model
    from ..sim.scenario import Scenario


def command(
    network: Annotated[
        str | None,
        typer.Argument(metavar="[NETWORK]", help="Say first whether the accelerator pays on this network."),
    ] = None,
    model_file: Annotated[
        Path | None, typer.Option("--model", metavar="FILE", help="Instead of the shipped model.")
    ] = None,
    shape: Annotated[str, typer.Option(help="The shape to show beside the model's.")] = BENCHMARK_SHAPE,
    candidates: Annotated[int, typer.Option(min=1, max=MAX_CANDIDATES, help="In a decision.")] = 8,
    targets: Annotated[
        str | None,
        typer.Option(
            help="Only these, between commas: icebreaker, ulx3s, cortex-m4, cortex-m4-plain, host, "
            "host-onnxruntime, host-pytorch."
        ),
    ] = None,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Also five shapes, 1 to 32 candidates and 2 to 1,024 clients.")
    ] = False,
    simulator: Annotated[
        bool,
        typer.Option("--simulator", help="Only the simulator's speed: beside ns-3, and up to 10,000 nodes."),
    ] = False,
    constants_file: Annotated[
        Path | None,
        typer.Option("--constants", metavar="FILE", help="Your own energy measurements, in TOML."),
    ] = None,
    list_constants: Annotated[
        bool, typer.Option("--list-constants", help="Only print the energy model's constants, as TOML.")
    ] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the report and its plots.")] = Path(
        "out/bench"
    ),
    seed: Annotated[int, typer.Option(min=0, help="Of the network.")] = 0,
    sink: SinkOption = None,
    channel: ChannelOption = None,
    assignments: SetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare the accelerator with a Cortex-M4 and this CPU, in latency and energy.

    Example: fedroute bench field-100

    Example: fedroute bench --targets host,host-onnxruntime --json
    """
    from ..fpga.power.constants import DEFAULT_CONSTANTS, as_toml, load_constants

    constants = load_constants(constants_file) if constants_file else DEFAULT_CONSTANTS
    if list_constants:
        say(as_toml(constants).rstrip())
        return

    from ..bench.figures import write_report
    from ..model.weights import Model

    if not network and (sink or channel is not None or assignments or seed):
        raise FedrouteError(
            "--sink, --channel, --set and --seed describe a network: name one, such as field-100."
        )
    if simulator and (network or targets or sweep):
        raise FedrouteError(
            "--simulator times the simulator alone: leave out NETWORK, --targets and --sweep."
        )
    check_folder(out)
    model = Model.load(model_file) if model_file else Model.load()
    if simulator:
        findings = time_simulator(model, constants)
    else:
        scenario = scenario_from(network, sink, channel, assignments) if network else None
        findings = time_targets(model, shape, candidates, targets, sweep, constants, scenario, seed)
    if as_json:
        print_json(findings.as_json())
    else:
        show(findings)
    note(f"Wrote {write_report(findings, out)}")


def time_simulator(model: "Model", constants: "Constants") -> "Findings":
    from ..bench import simulator
    from ..bench.suite import Findings
    from ..sim.validation.ns3 import MISSING

    with progress("Simulating 100 nodes, then 10,000"):
        rows = [simulator.learning_row(model), simulator.large_row(model)]
    with progress("Running ns-3"):
        beside = simulator.ns3_rows()
    if not beside:
        note(MISSING)
    return Findings(constants, simulator=rows + beside)


def time_targets(
    model: "Model",
    shape: str,
    candidates: int,
    targets: str | None,
    sweep: bool,
    constants: "Constants",
    scenario: "Scenario | None",
    seed: int,
) -> "Findings":
    from ..bench.simulator import learning_row
    from ..bench.suite import TARGETS, Suite, model_of
    from ..bench.verdict import judge
    from ..model.architecture import Architecture
    from ..model.weights import Model
    from ..sim.simulation import Simulation
    from ..tb.toolchain import has_verilator, require_verilator
    from ..trial import check_router_tables

    alone = Architecture.parse(shape).widths == model.architecture.widths
    chosen = [name.strip().lower() for name in targets.split(",")] if targets else TARGETS
    if "ulx3s" in chosen and not has_verilator():
        if targets:
            require_verilator()
        note("Leaving out the ulx3s, which needs Verilator: see `fedroute doctor`.")
        chosen = [name for name in chosen if name != "ulx3s"]
    if scenario:
        check_router_tables(scenario)
        Simulation(
            scenario, "fdrl", seed, model=model
        )  # Refuses a bad network or model before the long work.
        chosen = [*chosen, "icebreaker", "cortex-m4"]
        if misfit := COMPACT.misfit(model.architecture.widths):
            raise FedrouteError(
                f"The shape {model.architecture} does not fit the UP5K: {misfit}; use a smaller one."
            )
    with progress("Recording a network's decisions"):
        models = [model] if alone else [model, model_of(shape)]
        suite = Suite(models, list(dict.fromkeys(chosen)), candidates, constants, sweep)
    with progress("Timing each target (the first run also synthesises and compiles)", len(suite)) as advance:
        findings = suite.run(advance)
        if not targets:
            findings.simulator = [learning_row(Model.load())]
    if scenario:
        with progress("Simulating the network on each platform"):
            findings.verdict = judge(
                scenario, model, seed, findings.curves[str(model.architecture)], constants
            )
    return findings


def show(findings: "Findings") -> None:
    from ..bench.tables import MEANINGS, tables

    if findings.verdict:
        say("\n".join(findings.verdict.sentences) + "\n")
    for table in tables(findings):
        print_table(*table)
    present = {row.operation for row in findings.rows}
    for operation in filter(present.__contains__, MEANINGS):
        say(f"{operation}: {MEANINGS[operation]}.")
