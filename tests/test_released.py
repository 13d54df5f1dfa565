"""Files that a release wrote open whole. Never edit them: add a folder for each release."""

import json
import zlib
from pathlib import Path

import pytest

import fedroute
from fedroute.model.weights import Model
from fedroute.results import read_results, trials_of
from fedroute.sim.scenario import load_scenario

FOLDER = Path(__file__).with_name("released") / "0.1.0"
RECORD = json.loads((FOLDER / "results.json").read_text())


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {(path, value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf for key, inner in items for leaf in leaves(inner, (*path, key))}


def test_the_model_opens():
    model = Model.load(FOLDER / "site.safetensors")
    shape = model.architecture
    assert (shape.widths, shape.activation_scales, shape.weight_scales) == ((8, 16, 1), (6, 5, 8), (6, 6))
    assert zlib.crc32(model.masters.tobytes()) == 1189769543
    assert model.provenance["network"] == "site" and len(model.provenance) == 7


def test_the_scenario_means_what_it_meant():
    scenario = load_scenario(FOLDER / "site.toml")
    assert leaves(RECORD["scenarios"][0]) <= leaves(scenario.model_dump(mode="json"))
    assert scenario.routers == {"min-hop": {"beacon_s": 100}}


def test_the_record_opens():
    assert leaves(RECORD) <= leaves(read_results(FOLDER).model_dump(mode="json"))
    runs = fedroute.load_results(FOLDER)
    assert runs.label.tolist() == ["fdrl (ours)", "min-hop"]
    assert runs.lifetime_s.tolist() == [run["result"]["lifetime_s"] for run in RECORD["runs"]]


def test_the_recorded_runs_can_be_repeated():
    """Routers may improve, so only what does not depend on them must come out the same."""
    record = read_results(FOLDER)
    for run, trial in zip(record.runs, trials_of(record, record.runs, FOLDER), strict=True):
        again = trial.run()
        assert again.keys() >= run.result.keys() and again["pdr"] > 0.9
        assert again["lifetime_bound_s"] == pytest.approx(run.result["lifetime_bound_s"])
