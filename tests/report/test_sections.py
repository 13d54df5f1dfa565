import re
import shutil
import subprocess

import pandas as pd
import pytest

from fedroute.comparison import compare
from fedroute.report import Report
from fedroute.report.hardware import add_benchmark, add_builds, add_verification
from fedroute.sim.scenario import load_scenario

NAME = "</script><b>=$a_1$"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    rows = (f"{NAME if node == 3 else node},{9 * node},{node % 2}\n" for node in range(6))
    (folder / "$<i>$.csv").write_text("id,x,y\n" + "".join(rows))
    scenario = load_scenario(folder / "$<i>$.csv", {"energy.battery_j": 0.2})
    comparison = compare(scenario, "min-hop,min-hop:beacon_s=10", range(3), workers=1)
    return comparison, comparison.write(folder / "out")


def test_the_tables_hold_the_runs_means(written):
    comparison, page = written
    table = pd.read_csv(page.with_name("tables") / "routers.csv", index_col="Router")
    for label, rows in comparison.by_label.items():
        assert table["Lifetime (h)"][label] == pytest.approx(
            sum(row["lifetime_s"] for row in rows) / 3 / 3600
        )
        fates = pd.read_csv(page.with_name("tables") / "packets.csv", index_col="Router").loc[label]
        assert fates["Generated"] == fates.iloc[1:].sum() == sum(row["generated"] for row in rows)
    figures = {path.stem for path in page.with_name("figures").glob("*.pdf")}
    assert figures == {"routers", "battery-drain", "map", "learning-curves"}


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_draws_the_map_from_the_page_alone(written, tmp_path):
    page = shutil.copy(written[1], tmp_path / "alone.html")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += ["--disable-component-update", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    shown = subprocess.run(
        ["chromium", *options, page.as_uri()], capture_output=True, text=True, timeout=300
    ).stdout
    assert shown.count("<circle") == 2 * 5
    assert "lowest battery 0%" in shown
    assert len(re.findall(r'<a download="[\w-]+\.svg"[^>]* href="data:image/svg', shown)) == 4
    assert len(re.findall(r"&lt;/script&gt;&lt;b&gt;=\$a_1\$: \d+%", shown)) == 2
    assert "<b>" not in shown and "$<i>" not in shown


def test_hardware_sections_take_the_commands_json():
    job = {"operation": "decide", "shape": "8-16-1", "candidates": 8, "basis": "simulated"}
    report = Report("Hardware")
    rows = [
        {"target": "icebreaker", "latency_us": 2.5, "energy_nj": 90},
        {"target": "host", "latency_us": 0.4},
    ]
    add_benchmark(report, [row | job for row in rows])
    add_builds(report, [{"luts": 4321, "fmax_mhz": 44.25, "tools": {"yosys": "0.1"}}])
    add_verification(report, [{"decisions": 10, "mismatches": 0}, {"decisions": 10, "mismatches": 1}])
    page = report.html()
    assert "decision.svg" in page and "4,321" in page and "yosys" not in page
    assert re.findall(r'class="verdict \w+">(\w+)', page) == ["passed", "failed"]
