"""fedroute as users install it: outside the checkout, under a path with spaces, and read-only.

The dependencies come from the running environment, since pip would fetch gigabytes of them.
"""

import ast
import hashlib
import json
import os
import re
import shutil
import site
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = "-m", "pip", "--quiet", "--disable-pip-version-check"
OFFLINE = "--no-deps", "--no-build-isolation", "--no-index"
SHIPPED = {"src/fedroute": "fedroute"} | {
    name: f"fedroute/{name}" for name in ("model", "rtl", "sim", "fpga", "tb")
}


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def new_environment(folder):
    """Sees this environment's packages, but not the .pth file through which it finds the checkout."""
    run(sys.executable, "-m", "venv", folder)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    return folder / "bin/python"


@pytest.fixture(scope="module")
def tracked():
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    return [name for name in names if (ROOT / name).is_file()]


@pytest.fixture(scope="module")
def repository(tmp_path_factory, tracked):
    folder = tmp_path_factory.mktemp("source")
    for name in tracked:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    git = "git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in ["init"], ["add", "--all"], ["commit", "--message", "Copy", "--no-gpg-sign"]:
        run(*git, *step)
    return folder


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, repository):
    folder = tmp_path_factory.mktemp("wheel")
    run(new_environment(folder / "builder"), *PIP, "wheel", *OFFLINE, "--wheel-dir", folder, repository)
    return next(folder.glob("*.whl"))


def test_all_that_the_package_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}
    # numba pins llvmlite, dask's extra is distributed, and da4ml is a peer that users install to compare.
    allowed = {*sys.stdlib_module_names, *declared, "fedroute", "llvmlite", "distributed", "da4ml"}
    for module, owners in metadata.packages_distributions().items():
        if declared & {owner.lower().replace("_", "-") for owner in owners}:
            allowed.add(module)
    imported = set()
    for file in (file for folder in SHIPPED for file in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    assert {name.partition(".")[0] for name in imported} - allowed == set()


def test_run_puts_its_own_tools_first_and_hides_the_settings_of_others(tmp_path):
    for name in "run", "pyproject.toml":
        shutil.copy(ROOT / name, tmp_path)
    ours, theirs = tmp_path / ".pixi/envs/default/bin", tmp_path / "theirs"
    for folder, names in (ours, ["verilator"]), (theirs, ["verilator", "yosys"]):
        folder.mkdir(parents=True)
        for name in names:
            (folder / name).write_text(f"#!/bin/sh\necho {folder.name} $VERILATOR_ROOT $COMPILER_PATH\n")
            (folder / name).chmod(0o755)
    stamp = hashlib.sha256((tmp_path / "pyproject.toml").read_bytes() + bytes(tmp_path)).hexdigest()
    (ours.parent / "fedroute-ready").write_text(stamp)
    environment = dict.fromkeys(["PATH", "VERILATOR_ROOT", "COMPILER_PATH"], str(theirs))
    assert run(sys.executable, tmp_path / "run", "verilator", env=environment) == "bin\n"
    assert run(sys.executable, tmp_path / "run", "yosys", env=environment) == "theirs\n"


@pytest.mark.slow
def test_the_wheel_holds_every_file_of_the_package(wheel, tracked):
    wanted = {
        target + name.removeprefix(source)
        for name in tracked
        for source, target in SHIPPED.items()
        if name.startswith(f"{source}/")
    }
    assert wanted - set(zipfile.ZipFile(wheel).namelist()) == set()


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_a_read_only_installation(source, tmp_path, tmp_path_factory, wheel, repository):
    prefix, work = tmp_path / "my programs", tmp_path / "my work"
    python = new_environment(prefix)
    run(python, *PIP, "install", *OFFLINE, wheel if source == "wheel" else f"git+{repository.as_uri()}")
    run("chmod", "-R", "a-w", prefix)
    work.mkdir()
    # Both installations hold the same sources, so they can share what is built from them.
    cache = tmp_path_factory.getbasetemp() / "my cache"
    options = {"cwd": work, "env": {"FEDROUTE_CACHE": str(cache)} | dict(os.environ)}
    if source == "wheel":  # As on a machine that has only a C++ compiler.
        options["env"]["PATH"] = os.defpath

    def contents():
        """Permissions do not stop root, so writes are looked for."""
        return {path: path.stat().st_mtime_ns for path in prefix.rglob("*")}

    before = contents()
    try:
        assert str(prefix) in run(python, "-c", "import fedroute.sim as it; print(it.__file__)", **options)
        assert json.loads(run(prefix / "bin/fedroute", "doctor", "--json", **options))
        found = json.loads(run(prefix / "bin/fedroute", "demo", "--out", "my demo", "--json", **options))
        assert found["verification"]["decisions"] >= 10_000 and found["build"]["checked"]["decisions"]
        assert (work / "my demo/report.html").exists()
        assert list((work / "my demo").rglob("*.bin"))
        assert contents() == before
    finally:
        run("chmod", "-R", "u+w", prefix)
