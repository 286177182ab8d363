"""Runs on a real broker, optimizer and workers."""

import math
import os
from collections import Counter

import grpc
import psutil
import pytest

from morava.errors import Refused
from morava.optimize import Problem, functions, solve
from morava_api.v1 import optimizer_pb2 as api
from morava_api.v1 import optimizer_worker_pb2 as worker_api
from morava_api.v1.optimizer_worker_pb2_grpc import OptimizerWorkerServiceStub
from rigs import objectives
from rigs.processes import is_gone, metric, wait_for


def test_a_run_waits_visibly_and_a_seed_gives_the_same_result_with_one_worker_or_more(fleet, probe):
    problem = probe.problem(evaluations=200)
    run = fleet.client.start(problem)
    waiting = wait_for(lambda: (now := fleet.run(run.id)).reason and now)
    assert waiting.state == api.RUN_STATE_WAITING and "no worker offers the objective 'probe'" in waiting.reason
    wait_for(lambda: metric(fleet.optimizer.addresses["metrics"], "morava_queue_backlog", queue="evaluations"))
    fleet.hire()
    fleet.check_result(run.id, probe.expected(problem))
    assert not probe.repeats(problem)

    fleet.hire(1, "--slots", "2")
    fleet.check_result(fleet.client.start(problem).id, probe.expected(problem))
    assert len({call[2] for call in probe.calls(problem)}) == 3
    for algorithm in ("auto", "binary-ga", "island-ga", "cellular-ga", "memetic", "cma-es", "de", "grid"):
        problem = Problem(objective="ackley", dimensions=4, algorithm=algorithm, evaluations=500, parallelism=3)
        fleet.check_result(fleet.client.start(problem).id, solve(functions.ackley, problem).history)


def test_objectives_that_raise_return_nan_hang_or_crash_are_retried_once_elsewhere_and_counted(fleet, probe):
    fleet.hire(2)
    faults = {2: "raise", 5: "nan", 20: "hang", 31: "crash"}
    problem = probe.problem(faults=faults, timeout_seconds=2)
    run = fleet.check_result(fleet.client.start(problem).id, probe.expected(problem))
    assert run.failed == 4 and run.first_error.startswith("ValueError: bad mesh") and not run.benched
    assert probe.repeats(problem) == set(faults)
    for number in faults:
        workers = [worker for called, worker, _ in probe.calls(problem) if called == number]
        assert len(workers) == len(set(workers)) == 2
    for helper in map(int, probe.helpers.read_text().split()):
        wait_for(lambda helper=helper: not psutil.pid_exists(helper) or is_gone(psutil.Process(helper)))

    logs = fleet.client.results(run.id, with_logs=True).telling_logs()
    assert list(logs) == [f"best-{run.best_number}", *(f"failed-{number}" for number in faults)]
    for name, log in logs.items():
        assert log.startswith(f"evaluating with seed {problem.seed_of(int(name.split('-')[1]))}\n")
    assert "Traceback" in logs["failed-2"] and "returned nan" in logs["failed-5"]
    assert "timeout of 2 s" in logs["failed-20"] and "crashed its process: Killed" in logs["failed-31"]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_run_in_which_all_fail_stops_with_the_first_error(fleet, probe, workers):
    fleet.hire(workers)
    problem = probe.problem(data={"always": "raise"}, evaluations=5000)
    run = fleet.client.wait(fleet.client.start(problem).id)
    assert run.state == api.RUN_STATE_FAILED and run.failed == run.evaluations < 100
    assert run.reason.endswith(f"the first error: ValueError: bad mesh for seed {problem.seed_of(0)}")
    assert len(probe.calls(problem)) == workers * run.evaluations


def test_workers_whose_failures_succeed_elsewhere_are_benched_and_change_nothing(fleet, probe):
    broken = fleet.hire(2, env={"BROKEN": "1"})
    fleet.hire()
    problem = probe.problem(evaluations=150, data={"seconds": 0.005})
    run = fleet.check_result(fleet.client.start(problem).id, probe.expected(problem))
    assert run.failed == 0 and set(run.benched) == {worker.id for worker in broken}
    assert not {worker for number, worker, _ in probe.calls(problem) if number >= 100} & {w.pid for w in broken}


def test_a_run_pins_its_objective_and_excludes_and_lists_other_versions(fleet, probe):
    (first,) = fleet.hire(1, "--fingerprint", "one")
    problem = probe.problem(held=[20])
    run = fleet.client.start(problem, "pinned")
    wait_for(lambda: probe.holder(problem, 20))
    (other,) = fleet.hire(1, "--fingerprint", "two")
    assert (fleet.run("pinned").fingerprint, fleet.run("pinned").excluded) == ("one", [other.id])

    # Cancelling ends the evaluation in hand.
    held = psutil.Process(probe.calls(problem)[-1][2])
    assert fleet.client.cancel(run.id).state == api.RUN_STATE_CANCELLED
    wait_for(lambda: is_gone(held))
    fleet.stop(first)
    wait_for(lambda: len(fleet.client.workers()) == 1)
    with pytest.raises(Refused, match="pinned to the fingerprint one of 'probe', and the workers have two"):
        fleet.client.resume(run.id)

    probe.gate.touch()
    fleet.hire(1, "--fingerprint", "one")
    fleet.client.resume(run.id)
    fleet.check_result(run.id, probe.expected(problem))
    assert probe.repeats(problem) == {20} and other.pid not in {call[1] for call in probe.calls(problem)}


def test_concurrent_runs_share_the_slots_evenly_whatever_their_sizes(fleet, probe):
    large = probe.problem(held=range(300), evaluations=300, options={"population": 300}, seed=1)
    small = probe.problem(held=range(12), seed=2)
    runs = [fleet.client.start(problem).id for problem in (large, small)]
    fleet.hire()
    wait_for(lambda: all(fleet.run(run).workers for run in runs))
    fleet.hire(1, "--slots", "3")
    wait_for(lambda: len(probe.calls(large)) + len(probe.calls(small)) == 4)
    assert Counter(run for worker in fleet.client.workers() for run in worker.runs) == dict.fromkeys(runs, 2)


def test_a_timeout_starts_at_execution_and_a_lone_worker_serves_runs_in_turn(fleet, probe):
    fleet.hire()
    slow = probe.problem(held=[0], data={"seconds": 0.06}, evaluations=600, options={"population": 600}, seed=1)
    quick = probe.problem(timeout_seconds=2, seed=2)
    first = fleet.client.start(slow)
    wait_for(lambda: probe.calls(slow))
    second = fleet.client.start(quick)
    started = os.times().elapsed
    wait_for(lambda: os.times().elapsed > started + 2.5)
    probe.gate.touch()
    assert fleet.check_result(second.id, probe.expected(quick)).failed == 0
    assert fleet.run(first.id).evaluations < 600


def test_an_attachment_and_bulky_details_cross_the_bus(fleet, probe, tmp_path):
    (tmp_path / "wordy.py").write_text(
        "def wordy(x, attachment):\n    return {'value': attachment[-1], 'text': 'x' * 200_000}\n"
    )
    fleet.hire(1, "--objective", f"{tmp_path}/wordy.py:wordy")
    attachment = fleet.client.upload(os.urandom(1_500_000) + b"\x07")
    problem = Problem(objective="wordy", bounds=[(0, 1)], dimensions=1000, evaluations=40)
    run = fleet.client.wait(fleet.client.start(problem, attachment=attachment).id)
    details = fleet.client.results(run.id).history.details
    assert run.best_value == 7 and len(details) == 40 and len(details[39]) > 200_000

    fleet.client.delete(run.id)
    with pytest.raises(Refused, match="there is no run"):
        fleet.run(run.id)
    with pytest.raises(Refused, match="does not hold the blob"):
        fleet.client.start(problem, attachment=attachment)


def test_a_name_can_be_started_twice_but_not_with_another_problem_until_it_is_deleted(fleet):
    first, second = (Problem(objective="sphere", dimensions=count, evaluations=50) for count in (2, 3))
    assert fleet.client.start(first, "named").started_seconds == fleet.client.start(first, "named").started_seconds
    for call, cause in (
        (lambda: fleet.client.start(second, "named"), "already a run named"),
        (lambda: fleet.client.start(second, "a.>"), "letters, digits"),
        (lambda: fleet.client.delete("named"), "cancel it first"),
    ):
        with pytest.raises(Refused, match=cause):
            call()
    fleet.hire()
    fleet.check_result("named", solve(functions.sphere, first).history)
    fleet.client.delete("named")
    fleet.check_result(fleet.client.start(second, "named").id, solve(functions.sphere, second).history)


def test_a_worker_evaluates_points_over_grpc(fleet, probe):
    (worker,) = fleet.hire()
    stub = OptimizerWorkerServiceStub(grpc.insecure_channel(worker.addresses["grpc"], [("grpc.enable_http_proxy", 0)]))
    assert {"probe", "sphere"} <= set(stub.ListObjectives(worker_api.ListObjectivesRequest(), timeout=60).objectives)
    problem = probe.problem(faults={0: "crash"})
    request = worker_api.EvaluateRequest(problem_json=problem.to_json(), points=[0, 0, 0, 1, 2, 3])
    crashed, value = stub.Evaluate(request, timeout=60).evaluations.values
    assert math.isnan(crashed)
    assert value == objectives.probe(problem.space.point([1, 2, 3]), problem.seed_of(1), {}, b"")
