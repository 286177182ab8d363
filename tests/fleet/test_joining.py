"""`morava up` with its own workers and one that joins."""

import asyncio
import json
import ssl
import subprocess

import nats
import pytest

from morava.optimize import Problem
from morava_services.optimizer.client import OptimizerClient
from rigs.fleet import OBJECTIVES
from rigs.processes import MORAVA, Platform, json_lines, morava, spawn


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    options = "--workers", "2", "--fleet-host", "localhost", "--objective", f"{OBJECTIVES}:trivial"
    with Platform(tmp_path_factory.mktemp("up") / "data", *options) as platform:
        platform.server = platform.endpoints["services"]["optimizer"]["grpc"]
        platform.join = platform.data.parent / "join.json"
        morava("workers", "invite", platform.join, "--data", platform.data)
        yield platform


def test_up_runs_so_many_workers_with_the_operators_objective_and_restarts_one_that_dies(platform):
    assert len(platform.pids("optimizer-worker")) == 2
    platform.kill("optimizer-worker")
    assert len(set(platform.pids("optimizer-worker"))) == 2
    client = OptimizerClient(platform.server)
    client.runs()
    run = client.start(Problem(objective="trivial", bounds=[(1, 2)], evaluations=100))
    assert client.wait(run.id).best_value == pytest.approx(1, abs=0.01)


def test_a_worker_joins_over_tls_with_the_file_alone(platform, tmp_path):
    assert platform.join.stat().st_mode & 0o077 == 0
    assert json.loads(platform.join.read_text())["url"].startswith("tls://localhost:")
    (tmp_path / "own.py").write_text(
        "import os\ndef secrets(x):\n    return len([v for v in os.environ if 'MORAVA' in v])\n"
    )
    (tmp_path / "problem.toml").write_text("objective = 'secrets'\nbounds = [[0, 1]]\nevaluations = 5\n")
    command = [MORAVA, "serve", "optimizer-worker", "--join", platform.join, "--objective", "own:secrets"]
    worker = spawn(command, cwd=tmp_path, stdout=subprocess.DEVNULL)
    try:
        (result,) = json_lines("optimize", tmp_path / "problem.toml", "--server", platform.server)
        assert (result["evaluations"], result["best_value"]) == (5, 0)
        assert any(
            "secrets" in each["objectives"] for each in json_lines("workers", "list", "--server", platform.server)
        )
    finally:
        worker.terminate()
        assert worker.wait(90) == 0


def test_a_workers_credentials_reach_only_the_evaluation_queue(platform):
    invitation = json.loads(platform.join.read_text())
    own = dict(line.split("=", 1) for line in (platform.data / "broker.env").read_text().splitlines())
    tls = ssl.create_default_context(cadata=invitation["authority"])
    errors, overheard, leaked = [], [], []

    async def probe():
        def into(found):
            async def note(item):
                found.append(item)

            return note

        service = await nats.connect(invitation["url"], tls=tls, user="morava", password=own["MORAVA_NATS_PASSWORD"])
        worker = await nats.connect(
            invitation["url"], tls=tls, user=invitation["user"], password=invitation["password"], error_cb=into(errors)
        )
        await service.subscribe("morava.private", cb=into(leaked))
        await service.flush()
        for subject in ("_INBOX.>", "morava.queue.>", "morava.fleet.pull", ">"):
            await worker.subscribe(subject, cb=into(overheard))
        for subject in ("morava.private", "morava.queue.gateway", "morava.runs.lease", "$JS.API.STREAM.NAMES"):
            await worker.publish(subject, b"")
        await worker.publish("morava.fleet.journal.none", b"", reply="morava.private")
        await worker.flush()
        await service.publish("_INBOX.patient", b"pixels")
        await service.flush()
        assert (await worker.jetstream().publish("morava.fleet.journal.none", b"")).stream == "MORAVA_JOURNALS"
        await service.flush()
        await asyncio.gather(worker.drain(), service.drain())

    asyncio.run(probe())
    assert len([error for error in errors if "permissions violation" in str(error)]) == 7
    assert not leaked and b"pixels" not in [message.data for message in overheard]


def test_tuning_on_the_fleet_gives_the_settings_that_one_process_gives(platform, mias, tmp_path):
    lines = (mias / "truth.csv").read_text().splitlines()
    files = {line.split(",")[0] for line in lines[1:9]}
    for name in ("images.csv", "truth.csv"):
        header, *rows = (mias / name).read_text().splitlines()
        (tmp_path / name).write_text("\n".join([header, *(f"{mias}/{r}" for r in rows if r.split(",")[0] in files)]))
    here = json_lines("mammo", "tune", tmp_path, "--seed", "3")
    assert json_lines("mammo", "tune", tmp_path, "--seed", "3", "--server", platform.server) == here
    assert here[0]["found"] > 0
    assert "segmentation" not in {run.objective for run in OptimizerClient(platform.server).runs()}
