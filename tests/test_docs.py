"""A page's `sh` blocks are run. Its `console` blocks need a server or the user's data, and are only parsed."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from morava_services.cli.main import app
from rigs.clinic import clinic
from rigs.containers import run, tool
from rigs.phantoms import as_bytes, mammogram
from rigs.places import ROOT
from rigs.processes import MORAVA

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def each_page(language=None):
    pages = [page for page in PAGES if language is None or blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each_page("sh")
def test_the_shell_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans" / "view.dcm").write_bytes(as_bytes(mammogram()))
    clinic(30).to_excel(tmp_path / "visits.xlsx", index=False)
    clinic(5, seed=1).to_csv(tmp_path / "new.csv", index=False)
    path = f"{Path(MORAVA).parent}:{os.environ['PATH']}"
    for block in blocks(page, "sh"):
        assert run("bash", "-euo", "pipefail", "-c", block, cwd=tmp_path, env=os.environ | {"PATH": path}).stdout


@each_page("console")
def test_the_other_examples_name_real_commands_and_options(page):
    for line in re.findall(
        r"(?:^| )morava ([a-z].*)", "".join(blocks(page, "console")).replace("\\\n", " "), re.MULTILINE
    ):
        if line.startswith("deploy/"):
            continue
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line


def test_the_charts_example_values_render(tmp_path):
    (tmp_path / "clinic.yaml").write_text(*blocks(ROOT / "docs" / "deployment.md", "yaml"))
    options = "--api-versions", "keda.sh/v1alpha1", "--values", tmp_path / "clinic.yaml"
    assert "192.0.2.10/32" in run(tool("helm"), "template", ROOT / "deploy/helm/morava", *options).stdout


def test_the_python_example_of_marking_masses_runs(capsys):
    exec(*blocks(ROOT / "docs" / "mammography.md", "python"), {})
    assert "reliability" in capsys.readouterr().out


@each_page()
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles], name
