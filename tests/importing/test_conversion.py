import json
from itertools import pairwise

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from typer.testing import CliRunner

from fedroute.cli import make_app
from fedroute.importing.conversion import convert, read_network
from fedroute.importing.samples import read_samples
from fedroute.model.agent import Agent
from fedroute.model.errors import FedrouteError
from fedroute.model.weights import Model

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
FEATURES = np.random.default_rng(0).uniform(-1, 1.9, (2000, 8)).round(4)


def mlp(*widths, between=nn.ReLU):
    torch.manual_seed(len(widths))
    layers = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), between())]
    return nn.Sequential(*layers[:-1])


def saved(network, path):
    network.eval()
    if path.suffix == ".onnx":
        torch.onnx.export(network, (torch.zeros(2, 8),), path, dynamo=False)
    elif path.suffix == ".safetensors":
        save_file(network.state_dict(), path)
    else:
        torch.save({"state_dict": network.state_dict()} if path.suffix == ".pth" else network, path)
    return path


def scores(network, features):
    return network(torch.tensor(features).float())[..., 0].detach().numpy()


@pytest.fixture
def data(tmp_path):
    np.save(tmp_path / "x.npy", FEATURES)
    return tmp_path / "x.npy"


@pytest.mark.parametrize("suffix", [".pt", ".onnx", ".pth", ".safetensors"])
def test_every_format_gives_the_original_scores(tmp_path, suffix):
    network = mlp(8, 16, 16, 1)
    found = read_network(saved(network, tmp_path / f"m{suffix}"), relu=True)
    assert found.scores(FEATURES) == pytest.approx(scores(network, FEATURES), abs=1e-5)


@pytest.mark.parametrize("suffix", [".pt", ".onnx"])
def test_normalisation_dropout_and_adjacent_layers_fold_away(tmp_path, suffix):
    relu = nn.ReLU()
    first = nn.Sequential(nn.BatchNorm1d(8), nn.Linear(8, 12, bias=False), relu, nn.BatchNorm1d(12))
    network = nn.Sequential(first, nn.Dropout(), nn.Linear(12, 9), nn.Linear(9, 5), relu, nn.Linear(5, 1))
    network(3 * torch.randn(50, 8) + 1)
    found = read_network(saved(network, tmp_path / f"m{suffix}"))
    assert found.widths == (8, 12, 5, 1)
    assert found.scores(FEATURES) == pytest.approx(scores(network, FEATURES), abs=1e-5)


@pytest.mark.parametrize("highest", [False, True])
@pytest.mark.parametrize("widths", [(8, 1), (8, 16, 1), (8, 16, 16, 1), (8, 12, 12, 12, 1)])
def test_the_reported_agreement_holds_on_new_features(tmp_path, data, widths, highest):
    network = mlp(*widths)
    model, found = convert(saved(network, tmp_path / "m.pt"), data, highest=highest)
    fresh = np.random.default_rng(1).uniform(-1, 1.9, (3000, 8, 8))
    best, _ = Agent(model).decide_all((64 * fresh).round(), np.zeros((3000, 8)))
    agreement = np.mean(best == (scores(network, fresh) * (-1 if highest else 1)).argmin(1))
    assert found["router_units"] and agreement > 0.85
    assert found["agreement"] == pytest.approx(agreement, abs=0.03)


def test_features_in_their_own_units_get_a_scale_each(tmp_path):
    spreads, centres, network = 10.0 ** np.arange(-4, 4), 10.0 ** np.arange(-3, 5), mlp(8, 16, 1)
    with torch.no_grad():
        network[0].weight /= torch.tensor(spreads)
        network[0].bias -= network[0].weight @ torch.tensor(centres).float()
        network[2].bias += 1000
    np.save(tmp_path / "x.npy", (FEATURES * spreads + centres).reshape(-1, 4, 8))
    model, found = convert(saved(network, tmp_path / "m.pt"), tmp_path / "x.npy")
    assert model.architecture.activation_scales[0] != 6
    assert not found["router_units"] and found["candidates"] == 4
    assert found["agreement"] > 0.95 and found["score_error"] < 0.03 * found["score_deviation"]


class Skip(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner, self.last = nn.Linear(8, 8), nn.Linear(8, 1)

    def forward(self, x):
        return self.last(x + self.inner(x).relu())


@pytest.mark.parametrize(
    ("network", "name", "cause"),
    [
        (mlp(8, 4, 1, between=nn.Tanh), "m.pt", "'1' is a Tanh"),
        (mlp(8, 4, 1, between=nn.Sigmoid), "m.onnx", "is a Sigmoid"),
        (nn.Sequential(*mlp(8, 4, 1), nn.ReLU()), "m.pt", "'3' is a ReLU on the output"),
        (mlp(8, 4, 1), "m.pth", "add --relu"),
        (mlp(8, 4, 1, between=nn.PReLU), "m.pth", "'1.weight'"),
        (Skip(), "m.onnx", "Add that branches"),
        (mlp(8, 16, 4), "m.onnx", "8-16-4 cannot be used"),
        (mlp(8, 64, 1), "m.pt", "8-64-1 does not fit: it has 64 neurons"),
        (mlp(6, 4, 1), "m.pt", r"needs numbers of shape \(rows, 6\)"),
    ],
)
def test_what_cannot_run_is_refused_by_name(tmp_path, data, network, name, cause):
    with pytest.raises(FedrouteError, match=cause):
        convert(saved(network, tmp_path / name), data)


@pytest.mark.parametrize("zipped", [True, False])
def test_loading_runs_no_code_from_the_file(tmp_path, zipped):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save(Touch(), tmp_path / "m.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(FedrouteError, match="never runs code" if zipped else "more than tensors"):
        read_network(tmp_path / "m.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("suffix", [".pt", ".onnx", ".safetensors"])
def test_a_cut_file_is_refused(tmp_path, suffix):
    path = saved(mlp(8, 4, 1), tmp_path / f"m{suffix}")
    whole = path.read_bytes()
    for length in range(0, len(whole) - 20, len(whole) // 12):
        path.write_bytes(whole[:length])
        with pytest.raises(FedrouteError, match="cut short"):
            read_network(path, relu=True)


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", ","), (" ", ".")])
def test_text_reads_the_same_however_it_was_saved(tmp_path, separator, mark):
    rows = [separator.join(map(str, row)).replace(".", mark) for row in FEATURES[:70]]
    lines = ["\ufeffRun 7, roof", "", separator.join("abcdefgh"), *rows[:9], separator * 7, *rows[9:], ""]
    (tmp_path / "x.csv").write_text("\r\n".join(lines))
    assert (read_samples(tmp_path / "x.csv", 8) == FEATURES[:70]).all()


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_plain_text_reads_exactly_and_a_bad_cell_is_named(tmp_path, separator):
    np.savetxt(path := tmp_path / "x.csv", FEATURES[:70], delimiter=separator, header="a title")
    assert (read_samples(path, 8) == FEATURES[:70]).all()
    clean = path.read_text()
    for cell in "nan", "#DIV/0!", "#N/A":
        path.write_text(clean + separator.join([cell, *"1234567"]))
        with pytest.raises(FedrouteError, match="line 72"):
            read_samples(path, 8)


def test_the_command_writes_a_model_that_loads(tmp_path, data):
    source, out = saved(mlp(8, 16, 1), tmp_path / "m.onnx"), tmp_path / "out.safetensors"
    arguments = ["import", str(source), "--calibration", str(data), "--out", str(out)]
    assert json.loads(CliRunner().invoke(make_app(), [*arguments, "--json"]).stdout)["agreement"] > 0.9
    assert str(Model.load(out).architecture) == "8-16-1"
    assert "Offset" in CliRunner().invoke(make_app(), [*arguments, "--rescale"]).stdout
