from importlib import metadata
from itertools import count

from fedroute import remembering


def test_a_finding_is_kept_until_an_input_a_source_or_a_tool_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("FEDROUTE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(remembering, "_everything", remembering._everything.__wrapped__)
    monkeypatch.setattr(remembering.tb, "__path__", [str(tmp_path / "tb")])
    (tmp_path / "tb").mkdir()
    find, version = count().__next__, metadata.version
    assert [remembering.remembered(inputs, find) for inputs in "aab"] == [0, 0, 1]
    (tmp_path / "tb/design.py").touch()
    assert remembering.remembered("a", find) == 2
    monkeypatch.setattr(metadata, "version", lambda name: "0" if "yosys" in name else version(name))
    assert remembering.remembered("a", find) == 3
