"""Installed outside the checkout, with no extras, from a wheel and from a git URL."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from rigs.containers import run
from rigs.phantoms import MASS_AT, as_bytes, mammogram
from rigs.places import ROOT
from rigs.processes import Platform
from rigs.vessels import saved, tube

UV = Path(sys.executable).with_name("uv")
PACKAGES = ("libs", "protos", "services")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """What the Dockerfile copies, as a repository."""
    folder = tmp_path_factory.mktemp("source")
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    for name in PACKAGES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=no"]
    for step in (["init"], ["add", "."], ["commit", "--message", "All"]):
        run(*git, *step)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_morava_detects_and_serves_its_console(source, tmp_path, way):
    wanted = f"git+{source.as_uri()}"
    if way == "wheel":
        run(UV, "build", "--wheel", "--out-dir", tmp_path, source)
        (wanted,) = tmp_path.glob("*.whl")
    venv = tmp_path / "venv"
    run(UV, "venv", "--python", sys.executable, venv)
    run(UV, "pip", "install", "--python", venv, "--constraint", ROOT / "constraints.txt", wanted)
    (site,) = venv.glob("lib/*/site-packages")
    files = (file.relative_to(source / name) for name in PACKAGES for file in (source / name).glob("*/**/*.*"))
    assert [file for file in files if not (site / file).exists()] == []

    program, env = venv / "bin" / "morava", {"PYTHONPATH": ""}

    def morava(*arguments):
        return json.loads(run(program, *arguments, "--json", cwd=tmp_path, env=os.environ | env).stdout)

    (tmp_path / "view.dcm").write_bytes(as_bytes(mammogram()))
    found = morava("detect", "view.dcm")["findings"]
    assert (found[0]["x"], found[0]["y"]) == pytest.approx(MASS_AT, abs=10)
    with Platform(tmp_path / "data", "--workers", "0", program=program, env=env) as platform:
        assert morava("detect", "view.dcm", "--server", platform.gateway)["findings"] == found
        assert "<script" in httpx.get(f"http://{platform.endpoints['http']}/", trust_env=False).text
    if way == "wheel":
        assert morava("flow", "predict", "carotid")["wss_max_pa"] > 0
        surface = saved(tmp_path / "vessel.stl", *tube())
        assert (
            "`vessels` extra"
            in subprocess.run([program, "flow", "solve", surface], capture_output=True, text=True).stderr
        )
