"""`morava optimize`, `morava runs`, and users' own objectives."""

import csv
import json
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from morava.errors import Refused
from morava.optimize import functions, minimize
from morava_services.fleet.command import Command
from rigs.fleet import OBJECTIVES
from rigs.processes import MORAVA, json_lines, morava, spawn, wait_for

ROOT = Path(__file__).parents[2]
BEAM = ROOT / "examples" / "beam"
RESULT = ("best_value", "best_x", "evaluations", "failed")

SCRIPT = """#!/bin/sh
[ "$(ls)" = parameters.json ] && grep -q "$MORAVA_SEED" "$MORAVA_PARAMETERS" || exit 9
touch leftover
n=$(sed -n 's/.*"n": //p' parameters.json)
echo "meshing $n"
case $n in
1) echo "diverged" >&2; exit 3 ;;
2) echo "no number" ;;
3) echo '{"value": 0.5, "steps": 12}' > result.json ;;
4) sleep 600 ;;
*) echo "$n.25e0"; echo ;;
esac
"""


def write_problem(folder, problem):
    fields = json.loads(problem.to_json())

    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{json.dumps(name)} = {toml(part)}" for name, part in value.items()) + "}"
        return json.dumps(value)

    (folder / "problem.toml").write_text("".join(f"{name} = {toml(value)}\n" for name, value in fields.items()))
    return folder / "problem.toml"


def test_the_library_the_command_and_the_fleet_give_one_result(fleet, tmp_path):
    fleet.hire()
    call = "optimize", "rastrigin", "--dimensions", 4, "--algorithm", "ga", "--evaluations", 900, "--seed", 5
    best = minimize(functions.rastrigin, objective="rastrigin", dimensions=4, algorithm="ga", evaluations=900, seed=5)
    (here,) = json_lines(*call, "--history", tmp_path / "here.csv")
    (there,) = json_lines(*call, "--history", tmp_path / "there.csv", "--server", fleet.server)
    assert [here[name] for name in RESULT] == [there[name] for name in RESULT] == [getattr(best, n) for n in RESULT]
    assert (tmp_path / "here.csv").read_text() == (tmp_path / "there.csv").read_text()


def test_without_a_server_an_objective_may_still_hang_or_crash(probe, tmp_path):
    problem = probe.problem(faults={2: "raise", 5: "nan", 20: "hang", 31: "crash"}, timeout_seconds=2)
    options = "--objective", f"{OBJECTIVES}:probe", "--workers", 2, "--logs", tmp_path / "logs"
    (result,) = json_lines("optimize", write_problem(tmp_path, problem), *options)
    assert [result[name] for name in RESULT] == [getattr(probe.expected(problem).summary(), name) for name in RESULT]
    assert result["failed"] == 4 and not probe.repeats(problem)
    assert "timeout of 2 s" in (tmp_path / "logs" / "failed-20.log").read_text()


def test_an_interrupt_keeps_what_a_run_without_a_server_has_found(probe, tmp_path):
    problem = probe.problem(held=[20], data={"seconds": 0.06})
    call = "optimize", write_problem(tmp_path, problem), "--objective", f"{OBJECTIVES}:probe", "--json"
    process = spawn([MORAVA, *call], stdout=subprocess.PIPE)
    wait_for(lambda: probe.holder(problem, 20))
    process.send_signal(signal.SIGINT)
    result = json.loads(process.communicate(timeout=90)[0])
    assert (result["state"], result["evaluations"], process.returncode) == ("cancelled", 20, 1)


def test_a_command_gets_its_own_folder_and_its_logs_can_be_fetched(fleet, tmp_path):
    (script := tmp_path / "my solver.sh").write_text(SCRIPT)
    script.chmod(0o700)
    (tmp_path / "problem.toml").write_text(
        "objective = 'solver'\nalgorithm = 'grid'\ntimeout_seconds = 3\n"
        "variables.n = {low = 1, high = 6, integer = true}"
    )
    fleet.workers(1, "--command", f"solver={shlex.quote(str(script))}")
    server = "--server", fleet.server
    morava("optimize", tmp_path / "problem.toml", *server, "--name", "solve", "--detach")
    (result,) = json_lines("runs", "watch", "solve", *server, "--history", tmp_path / "history.csv")
    assert [result[name] for name in RESULT] == [0.5, [3], 6, 3]
    rows = list(csv.DictReader((tmp_path / "history.csv").read_text().splitlines()))
    assert [row["value"] for row in rows] == ["", "", "0.5", "", "5.25", "6.25"] and rows[2][
        "details"
    ] == '{"steps":12}'
    logs = {line["evaluation"]: line["log"] for line in json_lines("runs", "logs", "solve", *server)}
    assert logs["best-2"] == "meshing 3\n" and logs["failed-3"].startswith("meshing 4\n")
    assert all(part in logs["failed-0"] for part in ("meshing 1", "diverged", "exit code 3"))
    assert "result is 'no number'" in logs["failed-1"]
    assert re.search("solve  solver  finished  6/20000  best 0.5", morava("runs", "list", *server).stdout)

    # Once its script is edited, the worker is another version.
    script.write_text("#!/bin/sh\necho 1\n")
    morava("optimize", tmp_path / "problem.toml", *server, "--name", "edited", "--detach")
    (edited,) = json_lines("runs", "watch", "edited", *server)
    assert edited["best_value"] == 1 and edited["fingerprint"] != result["fingerprint"]


def test_a_script_that_is_edited_during_a_run_excludes_its_worker(fleet, tmp_path):
    (script := tmp_path / "solver.sh").write_text('echo "echo 0" > "$0.new"; mv "$0.new" "$0"; sleep 0.1; echo 1\n')
    (tmp_path / "problem.toml").write_text("objective = 'solver'\nbounds = [[0, 1]]")
    (worker,) = fleet.workers(1, "--command", f"solver=sh {script}")
    morava("optimize", tmp_path / "problem.toml", "--server", fleet.server, "--name", "changing", "--detach")
    run = wait_for(lambda: (run := fleet.run("changing")).excluded and run)
    assert (run.excluded, run.evaluations, run.best_value) == ([worker.id], 1, 1)


def test_a_run_can_be_cancelled_shown_resumed_and_deleted(fleet, probe, tmp_path):
    fleet.hire()
    problem, server = probe.problem(held=[20]), ("--server", fleet.server)
    morava("optimize", write_problem(tmp_path, problem), *server, "--name", "steered", "--detach")
    wait_for(lambda: fleet.run("steered").evaluations == 20)
    morava("runs", "cancel", "steered", *server)
    (shown,) = json_lines("runs", "show", "steered", *server, "--plot", tmp_path / "plot.svg")
    assert (shown["state"], shown["evaluations"]) == ("cancelled", 20) and (tmp_path / "plot.svg").stat().st_size
    probe.gate.touch()
    assert json_lines("runs", "resume", "steered", *server)[0]["best_x"] == probe.expected(problem).summary().best_x
    morava("runs", "delete", "steered", *server)
    assert "there is no run" in morava("runs", "watch", "steered", *server, expect=1).stderr


def fingerprint(folder):
    code = (
        "from morava_services.fleet.toolbox import Objectives, Toolbox;"
        "print(Objectives(Toolbox(('model:loss',))).fingerprint('loss'))"
    )
    return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=folder, text=True)


def test_a_fingerprint_follows_the_code_and_its_neighbours_but_not_the_folder(tmp_path):
    for name, factor in (("here", 1), ("there", 1), ("changed", 2)):
        (folder := tmp_path / name).mkdir()
        (folder / "model.py").write_text("import json\nfrom physics import K\ndef loss(x):\n    return K\n")
        (folder / "physics.py").write_text(f"K = {factor}\n")
        (folder / "notes.py").write_text(f"# {name}\n")
    here, there, changed = (fingerprint(tmp_path / name) for name in ("here", "there", "changed"))
    assert here == there != changed
    commands = [Command(f"{sys.executable} {tmp_path / name}/physics.py") for name in ("here", "there", "changed")]
    assert commands[0].fingerprint() == commands[1].fingerprint() != commands[2].fingerprint()
    with pytest.raises(Refused, match="was not found"):
        Command("./no-such-solver")


def test_an_entry_point_is_an_objective_and_a_broken_one_does_no_harm(tmp_path):
    (about := tmp_path / "plugin-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: plugin\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[morava.objectives]\nflat = plugin:flat\nbroken = nowhere:f\n")
    (tmp_path / "plugin.py").write_text("def flat(x):\n    return 3\n")
    (tmp_path / "problem.toml").write_text("objective = 'flat'\nbounds = [[0, 1]]\nevaluations = 5")
    done = morava("optimize", tmp_path / "problem.toml", env={"PYTHONPATH": str(tmp_path)})
    assert "best_value: 3.0" in done.stdout and "the entry point broken is left out" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["nonesuch"], 2, "neither a file nor one of sphere"),
        (["sphere", "--algorithm", "anneal"], 2, "no algorithm 'anneal'"),
        (["sphere", "--algorithm", "ga", "--set", "crossover=blend"], 2, "options.crossover"),
        (["sphere", "--plot", "plot.docx"], 2, "must end in .png"),
        (["sphere", "--objective", "loss"], 2, "is not MODULE:FUNCTION"),
        ([BEAM / "problem.toml"], 1, "there is no objective 'beam'; give it with --objective"),
        ([BEAM / "problem.toml", "--objective", "nowhere:beam"], 1, "cannot be loaded: ModuleNotFoundError"),
    ],
)
def test_a_wrong_call_names_its_cause(arguments, code, cause):
    assert cause in morava("optimize", *arguments, expect=code).stderr


def test_the_manuals_examples_work(capsys, tmp_path):
    manual = (ROOT / "docs" / "optimisation.md").read_text()
    assert (BEAM / "problem.toml").read_text() in manual
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert all(float(line.split()[0]) < 1e-6 for line in capsys.readouterr().out.splitlines())

    call = "optimize", "problem.toml", "--evaluations"
    (found,) = json_lines(*call, 1500, "--objective", "beam:beam", cwd=BEAM)
    # Both constraints bind, which gives a height of (16 F L^3 / 5 E)^(1/4) = 82.2 mm, or 82 as an integer.
    assert found["best_x"] == [pytest.approx(4e12 / (5 * 70_000 * 82**3), rel=0.01), 82, "aluminium"]
    as_function = json_lines(*call, 12, "--objective", "beam:beam", cwd=BEAM)
    assert json_lines(*call, 12, "--command", f"beam={sys.executable} beam.py", cwd=BEAM) == as_function
