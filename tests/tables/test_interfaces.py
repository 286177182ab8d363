"""The command line, and the service over gRPC and from its queue."""

import asyncio
import csv
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from morava.learn.methods import METHODS
from morava.learn.recipe import SELECTORS
from morava_api.v1 import tables_pb2 as api
from morava_api.v1.jobs_pb2 import STATUS_OK, STATUS_REFUSED, Job, Outcome, Step
from morava_services.runtime.broker import Broker
from morava_services.runtime.callers import Remote
from morava_services.runtime.queues import Queue
from morava_services.runtime.settings import read_settings
from rigs.clinic import clinic
from rigs.processes import MORAVA, Nats, Served, json_lines, morava

DOCS = (Path(__file__).parents[2] / "docs" / "tables.md").read_text()


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    nats = Nats(tmp_path_factory.mktemp("broker"))
    yield nats
    nats.kill()


@pytest.fixture(scope="module")
def server(broker):
    served = Served([MORAVA, "serve", "tables", "--any-ports"], broker.env)
    yield served.addresses["grpc"]
    served.kill()


def test_the_service_gives_what_the_command_does_in_process(server, clinic_file, tmp_path):
    def both(*arguments):
        here, there = (json_lines("table", *arguments, *where) for where in ([], ["--server", server]))
        assert here == there
        return here[0]

    question = [clinic_file, "--target", "outcome", "--exclude", "stay"]
    assert both("describe", clinic_file)["columns"][3].items() >= {"name": "CRP (mg/L)", "kind": "numeric"}.items()
    assert both("landscape", *question, "--features", "smoker,age")["features"] == ["smoker = yes", "age"]
    assert (
        both("train", *question, "--model", "mlp", "--set", "hidden=4,2", "--folds", 2, "--out", tmp_path)["auc"] > 0.7
    )
    assert both("predict", tmp_path, clinic_file)["ids"] == {"Patient ID": "0000"}
    assert both("explain", tmp_path, clinic_file)["attributes"][0]["name"] == "age"


def test_jobs_on_the_queue_are_answered_or_refused(broker, server, clinic_file):
    remote = Remote(server, api.DESCRIPTOR)
    table = remote.put(clinic_file.read_bytes())

    async def outcomes():
        own = Broker(
            "test", read_settings(**{name.removeprefix("MORAVA_").lower(): v for name, v in broker.env.items()})
        )
        await own.connect()
        found, done = {}, asyncio.Event()
        for target in ("stay", "nothing"):
            request = api.EvaluateTableRequest(table=table, question={"target": target}, recipe={"model": "linear"})
            route = [Step(service="tables", method="EvaluateTable")]
            job = Job(id=target, owner="tester", route=route, payload=request.SerializeToString())
            await Queue(own, "tables").send(job.SerializeToString())

        async def take(message):
            outcome = Outcome.FromString(message.data)
            found[outcome.job_id] = outcome
            if len(found) == 2:
                done.set()

        await (queue := Queue(own, "tester")).declare()
        await asyncio.wait_for(queue.consume(take, done), 120)
        await own.client.close()
        return found

    found = asyncio.run(outcomes())
    assert (found["stay"].status, found["nothing"].status) == (STATUS_OK, STATUS_REFUSED)
    assert (
        json.loads(remote.get(api.EvaluateTableResponse.FromString(found["stay"].payload).summary))["relative_mse"]
        < 0.3
    )
    assert "no column 'nothing'" in found["nothing"].reason


def test_the_service_and_the_help_load_nothing_heavy():
    code = "import sys, morava_services.tables.handlers, morava_services.cli.table; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "sklearn"} & set(loaded)
    shown = re.sub(r"\s", "", morava("table", "evaluate", "--help").stdout)
    assert all(name in shown and name in DOCS for name in (*METHODS, *SELECTORS))


def test_only_fitting_loads_scikit_learn():
    code = "import sys, morava.tables.ranking, morava.tables.explanation; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "scipy.stats", "numba"} & set(loaded)


def test_the_manuals_model_explains_itself_and_writes_inert_answers(tmp_path):
    frame = clinic(30)
    frame.to_excel(tmp_path / "visits.xlsx", index=False)
    frame.assign(**{"Patient ID": "=1+1"}).to_csv(tmp_path / "new.csv", index=False)
    lines = re.search(r"```sh\n(.*?)```", DOCS, re.DOTALL)[1].splitlines()
    commands = [words for words in map(shlex.split, lines) if words[2] in ("train", "predict")]
    printed = "".join(morava(*words[1:], cwd=tmp_path).stdout for words in commands)
    assert all(text in printed for text in ("positive: died", "trivial baseline", "points for died", "reliability:"))
    with (tmp_path / "answers.csv").open(encoding="utf-8-sig") as file:
        assert [row["Patient ID"] for row in csv.DictReader(file)] == ["'=1+1"] * 60
    subprocess.run(
        [sys.executable, "-c", re.search(r"```python\n(.*?)```", DOCS, re.DOTALL)[1]], cwd=tmp_path, check=True
    )


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--target", "outcome", "--model", "magic"], 2, "there is no model 'magic'"),
        (["--target", "outcome", "--kind", "age"], 2, "NAME=VALUE"),
        (["--target", "outcome", "--report", "FILE"], 2, "the table itself"),
        (["--target", "outcome", "--header", 10**11], 2, "out of range"),
        (["--target", "nothing"], 1, "there is no column 'nothing'"),
    ],
)
def test_a_wrong_call_exits_with_2_and_a_refusal_with_1(clinic_file, options, status, cause):
    options = [clinic_file if option == "FILE" else option for option in options]
    assert cause in morava("table", "evaluate", clinic_file, *options, expect=status).stderr


def test_answers_do_not_overwrite_the_model(clinic_file, tmp_path):
    model = shutil.copytree(Path(__file__).parent / "stored" / "format-1", tmp_path / "model")
    refusal = morava("table", "predict", model, clinic_file, "--out", model / "model.json", expect=2).stderr
    assert "part of the model" in refusal
