"""Whatever is killed, a run ends with the same result, and what was finished is not done again."""

import asyncio
import shutil
import signal
import time

import nats
import psutil
import pytest

from morava.errors import Refused
from morava_api.v1 import optimizer_pb2 as api
from morava_services.optimizer.client import OptimizerClient
from rigs.processes import free_port, is_gone, wait_for

HELD = 25
ACK_SECONDS = 4


def held_run(fleet, probe, workers=2, **fields):
    """A run that has done all it can until the gate opens, and the worker that it waits for."""
    hired = fleet.hire(workers)
    # At this cost each evaluation is a batch of its own.
    problem = probe.problem(held=[HELD], data={"seconds": 0.06}, evaluations=42, **fields)
    run = fleet.client.start(problem)
    holder = wait_for(lambda: probe.holder(problem, HELD))
    wait_for(lambda: fleet.run(run.id).evaluations == len(probe.calls(problem)) - 1)
    return problem, run, next(worker for worker in hired if worker.pid == holder)


def test_a_killed_worker_is_not_scored_as_a_failure_and_leaves_no_process(fleet, probe):
    problem, run, holder = held_run(fleet, probe)
    children = psutil.Process(holder.pid).children(recursive=True)
    holder.kill()
    wait_for(lambda: all(map(is_gone, children)))
    probe.gate.touch()
    assert fleet.check_result(run.id, probe.expected(problem)).failed == 0
    assert probe.repeats(problem) == {HELD}


def test_an_objectives_process_that_is_killed_from_outside_costs_a_lone_worker_nothing(fleet, probe):
    problem, run, _ = held_run(fleet, probe, workers=1)
    psutil.Process(probe.calls(problem)[-1][2]).kill()
    probe.gate.touch()
    assert fleet.check_result(run.id, probe.expected(problem)).failed == 0


def test_a_long_evaluation_is_delivered_once_through_restarts_of_the_optimizer_and_the_broker(fleet, probe):
    problem, run, _ = held_run(fleet, probe)
    fleet.optimizer.kill()
    fleet.optimizer.wait()
    fleet.start_optimizer()
    wait_for(lambda: fleet.run(run.id).workers == 2)
    fleet.nats.kill()
    time.sleep(ACK_SECONDS + 1)
    fleet.nats.start()
    wait_for(lambda: fleet.run(run.id).workers == 2)
    time.sleep(ACK_SECONDS + 1)
    probe.gate.touch()
    fleet.check_result(run.id, probe.expected(problem))
    assert not probe.repeats(problem)


def test_a_worker_that_is_stopped_while_no_optimizer_runs_still_saves_its_result(fleet, probe):
    problem, run, holder = held_run(fleet, probe, workers=1)
    fleet.stop(fleet.optimizer)
    holder.terminate()
    probe.gate.touch()
    assert holder.wait(90) == 0
    fleet.start_optimizer()
    fleet.hire()
    fleet.check_result(run.id, probe.expected(problem))
    assert not probe.repeats(problem)


def test_a_broker_that_comes_back_with_an_older_store_changes_no_result(fleet, probe, tmp_path):
    fleet.hire()
    problem = probe.problem(held=[15])
    run = fleet.client.start(probe.problem(), "older")
    fleet.check_result(run.id, probe.expected(problem))
    run = fleet.client.start(problem)
    wait_for(lambda: fleet.run(run.id).evaluations == 15)
    fleet.nats.kill()
    shutil.copytree(fleet.nats.store, tmp_path / "older")
    fleet.nats.start()
    probe.gate.touch()
    fleet.check_result(run.id, probe.expected(problem))
    fleet.nats.kill()
    shutil.rmtree(fleet.nats.store)
    shutil.copytree(tmp_path / "older", fleet.nats.store)
    fleet.nats.start()
    wait_for(lambda: fleet.run(run.id).state != api.RUN_STATE_FINISHED)
    for run_id in (run.id, "older"):
        fleet.check_result(run_id, probe.expected(problem))


def test_a_second_optimizer_stands_by_and_takes_over_an_asynchronous_run(fleet, probe):
    fleet.hire(2)
    problem = probe.problem(held=range(30, 60), algorithm="async-ga", parallelism=2, data={"seconds": 0.06})
    run = fleet.client.start(problem)
    wait_for(lambda: fleet.run(run.id).evaluations >= 25)
    standby = fleet.serve_optimizer(server := f"127.0.0.1:{free_port()}")
    with pytest.raises(Refused, match="another holds the lease"):
        OptimizerClient(server).runs()
    fleet.optimizer.kill()
    fleet.optimizer, fleet.server, fleet.client = standby, server, OptimizerClient(server)
    wait_for(lambda: fleet.run(run.id).workers == 2)
    probe.gate.touch()
    assert fleet.client.wait(run.id).evaluations == 60 == len(probe.calls(problem))


def test_a_journal_that_this_build_would_not_have_written_is_refused_and_stays_readable(fleet, probe):
    problem, run, _ = held_run(fleet, probe, workers=1)
    fleet.stop(fleet.optimizer)

    async def change_the_seed():
        env = fleet.nats.env
        client = await nats.connect(env["MORAVA_NATS_URL"], user="morava", password=env["MORAVA_NATS_PASSWORD"])
        found = await client.jetstream().get_last_msg("MORAVA_RUNS", f"morava.runs.record.{run.id}")
        record = api.Run.FromString(found.data)
        record.problem_json = record.problem_json.replace('"seed":0', '"seed":1')
        await client.jetstream().publish(found.subject, record.SerializeToString())
        await client.close()

    asyncio.run(change_the_seed())
    fleet.start_optimizer()
    assert "asks for other points" in fleet.client.wait(run.id).reason
    assert fleet.client.results(run.id).history.evaluations == len(probe.calls(problem)) - 1


@pytest.mark.soak
def test_a_run_outlasts_every_part_being_killed_or_frozen_over_and_over(fleet, probe):
    workers = fleet.hire(3)
    problem = probe.problem(data={"seconds": 0.02}, faults={7: "crash", 900: "raise"}, evaluations=3000)
    run = fleet.client.start(problem)
    for turn in range(12):
        wait_for(lambda turn=turn: fleet.run(run.id).evaluations > 200 * turn)
        if turn % 4 == 0:
            workers.pop(0).kill()
            workers += fleet.hire()
        elif turn % 4 == 1:
            fleet.optimizer.kill()
            fleet.optimizer.wait()
            fleet.start_optimizer()
        elif turn % 4 == 2:
            fleet.nats.kill()
            fleet.nats.start()
        else:
            workers[0].send_signal(signal.SIGSTOP)
            time.sleep(ACK_SECONDS + 1)
            workers[0].send_signal(signal.SIGCONT)
    fleet.check_result(run.id, probe.expected(problem))
    assert len(probe.repeats(problem)) <= 2 + 6 * 5  # The failures, and a batch for each worker that was lost.
