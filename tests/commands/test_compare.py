import json
from importlib.metadata import version

import pandas as pd
import pytest
from typer.testing import CliRunner

from fedroute.cli import make_app

KEYS = "router seed nodes generated delivered pdr latency_ms lifetime_s lifetime_bound_s hops cpu_s"


def compare(*arguments):
    return CliRunner().invoke(
        make_app(), ["compare", "field-20", "--routers", "energy-aware,rpl", *map(str, arguments)]
    )


def rows(*arguments):
    return json.loads(compare("--json", *arguments).stdout)


def test_json_has_a_row_for_each_router_and_seed():
    found = rows("--seeds", 2, "--idle-duty", 0.01, "--sink", 3)
    assert [(row["router"], row["seed"]) for row in found] == [
        (r, s) for r in ("energy-aware", "rpl") for s in (0, 1)
    ]
    for row in found:
        assert set(KEYS.split()) <= set(row)
        assert row["nodes"] == 20 and 0 < row["lifetime_s"] < row["lifetime_bound_s"] < 9000


def test_a_run_cut_short_has_no_lifetime():
    assert [row["lifetime_s"] for row in rows("--seeds", 1, "--duration", 600)] == [None, None]
    assert "no lifetime" in compare("--seeds", 1, "--duration", 600).stdout


def test_the_table_has_intervals_differences_and_assumptions():
    text = compare("--seeds", 3).stdout
    for wanted in "±", "Delivery", "two AA cells", "less each other router", "5 J a node", "0.1% of the time":
        assert wanted in text


def test_the_number_of_workers_changes_no_result():
    alone, shared = (rows("--seeds", 3, "--duration", 3600, "--workers", count) for count in (1, 2))
    assert [row | {"cpu_s": 0} for row in alone] == [row | {"cpu_s": 0} for row in shared]


def test_the_shell_completes_a_list_of_routers_and_the_version_shows():
    asked = {
        "_FEDROUTE_COMPLETE": "complete_bash",
        "COMP_WORDS": "fedroute compare x --routers fdrl,rp",
        "COMP_CWORD": "4",
    }
    assert CliRunner().invoke(make_app(), env=asked, prog_name="fedroute").stdout.split() == ["fdrl,rpl"]
    assert CliRunner().invoke(make_app(), ["--version"]).stdout == f"fedroute {version('fedroute')}\n"


def test_tables_agree_with_the_summary(tmp_path):
    row = rows("--seeds", 1, "--duration", 900, "--out", tmp_path, "--tables", "parquet")[1]
    packets, nodes = (
        pd.read_parquet(tmp_path / folder / "2-rpl-seed-0.parquet") for folder in ("packets", "nodes")
    )
    assert (len(packets), nodes.delivered.sum()) == (row["generated"], row["delivered"])
    assert (tmp_path / "report.html").exists() and (tmp_path / "results.json").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--routers", "rpl,rpl"], "named twice"),
        (["--routers", "ospf"], "no router named"),
        (["--routers", ","], "No router"),
        (["--set", "routers.rlp.probe_s=5"], "'rlp'"),
        (["--engine", "gpu"], "no engine"),
        (["--engine", "rtl"], "routers that learn"),
        (["--model", "absent.safetensors"], "no model file"),
        (["--idle-duty", "2"], "idle_duty"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(tmp_path, arguments, cause):
    assert cause in str(compare("--out", tmp_path / "out", *arguments).exception)
    assert not (tmp_path / "out").exists()
