"""`fedroute study`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..network_options import SetOption
from ..outputs import check_folder
from ..sweep_options import SchedulerOption, TracesOption, WorkersOption, complete_routers
from ..terminal import JsonFlag, note, print_json, print_table, progress


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PART]...",
            help="Your own plan files; or all (the default); "
            "targets (lifetime, grenoble, federation, recovery, robustness); "
            "paper (clusters, size); ablations; traces.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the report and the finished runs.")] = Path(
        "out/study"
    ),
    routers: Annotated[
        str | None,
        typer.Option(help="Between commas, instead of the plan's.", autocompletion=complete_routers),
    ] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="Instead of the plan's 10.")] = None,
    first_seed: Annotated[int | None, typer.Option(min=0, help="Use 1000 and up while you tune.")] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="Instead of each router's own.")] = None,
    assignments: SetOption = None,
    traces: TracesOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Rerun the paper's evaluation, or sweep your own parameters. Run it again to resume.

    Example: fedroute study lifetime --seeds 3

    Example: fedroute study my-plan.toml --scheduler tcp://127.0.0.1:8786
    """
    from ..report.comparison import means
    from ..report.tables import as_text
    from ..sim.registry import split_routers
    from ..sim.scenario import parse_overrides
    from ..study.catalogue import find_parts
    from ..study.findings import run_parts, verdict_tables, write_study
    from ..sweep import Workers

    check_folder(out)
    given = {"seeds": seeds, "first_seed": first_seed, "model": model and str(model.absolute())}
    given["routers"] = routers and tuple(split_routers(routers, Path.cwd()))
    changes = {key: value for key, value in given.items() if value not in (None, "", ())}
    parts = list(find_parts(names or ["all"], changes | {"set": parse_overrides(assignments or ())}, traces))
    runs = sum(len(part.points) for part in parts)
    with Workers(workers, scheduler) as pool, progress(f"Simulating {runs:,} runs", runs) as advance:
        findings = run_parts(parts, pool, out, advance)
    with progress("Writing the report"):
        page = write_study(findings, out)

    if as_json:
        print_json(
            [
                {
                    "part": found.part.name,
                    "skipped": found.part.skipped or None,
                    "verdicts": [verdict._asdict() for verdict in found.verdicts],
                    "runs": json.loads(found.frame.to_json(orient="records", double_precision=15) or ""),
                }
                for found in findings
            ]
        )
    else:
        for found in findings:
            if found.rows:
                plan = found.part.plan
                table = as_text(means(found.frame, plan.metrics, found.by))
                title = f"{plan.title} (simulated; seeds: {plan.seeds}; ± is the 95% interval)"
                print_table(title, list(table.columns), table.to_numpy().tolist(), len(found.by) + 1)
        for title, table in verdict_tables(findings).items():
            print_table(title, list(table.columns), table.to_numpy().tolist(), len(table.columns))
    for part in parts:
        if part.skipped:
            note(f"Left out {part.name}. {part.skipped}")
    note(f"Wrote {page}")
