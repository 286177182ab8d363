"""gRPC calls that are done through the queue."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from morava.errors import Refused
from morava_api.v1.segmentation_pb2 import DESCRIPTOR, SegmentRequest
from morava_services.runtime.callers import Remote, Unanswered
from morava_services.runtime.queues import Queue
from rigs.processes import metric, wait_for


def replica(bench, **env):
    return bench.toy(TOY_QUEUES="1", **env)


def ask(toy, order, **options):
    request = SegmentRequest(case={"image": {"scope": order}})
    return Remote(toy.addresses["grpc"], DESCRIPTOR).call("Segment", request, **options)


def test_calls_to_one_replica_are_shared_by_all(bench):
    toys = replica(bench), replica(bench)
    with ThreadPoolExecutor(8) as pool:
        orders = [f"sleep0.3{number}" for number in range(8)]
        assert [done.case.image.scope for done in pool.map(lambda order: ask(toys[0], order), orders)] == orders
    assert all(metric(toy.addresses["metrics"], "morava_calls_total", via="queue") for toy in toys)


def test_a_caller_gets_progress_large_answers_retries_and_reasons(bench):
    toy, steps = replica(bench), []
    ask(toy, "steps", watcher=lambda *step: steps.append(step))
    assert steps[:2] == [("Steps", 0, 3), ("Steps", 1, 3)]
    assert ask(toy, "large").case.features.values[-1] == 299_999
    assert ask(toy, "flaky").case.image.scope == "flaky"
    with pytest.raises(Refused, match=r"^no good$"):
        ask(toy, "refuse")
    with pytest.raises(Unanswered, match="gave up after 3 attempts"):
        ask(toy, "crash")
    for stream in ("MORAVA_BLOBS_SCRATCH", "MORAVA_ATTEMPTS"):
        wait_for(lambda stream=stream: not bench.run(bench.broker.jetstream.stream_info(stream)).state.messages)


def test_work_is_dropped_once_its_caller_has_gone(bench):
    toy = replica(bench)
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(ask, toy, "sleep600", seconds=3) for _ in range(3)]
    assert all(isinstance(call.exception(), Unanswered) for call in calls)
    assert ask(toy, "fine", seconds=60) and bench.calls("sleep600") <= 1


def test_a_call_outlives_a_broker_that_lost_its_job(bench):
    toy = replica(bench)
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(ask, toy, order, seconds=90) for order in ("sleep2", "sleep2.0")]
        wait_for(lambda: bench.run(Queue(bench.broker, "toy").backlog()) == 2)
        bench.run(bench.broker.jetstream.purge_stream("MORAVA_QUEUE_TOY"))
        bench.nats.kill()
        time.sleep(0.5)
        bench.nats.start()
        assert [call.result().case.image.scope for call in calls] == ["sleep2", "sleep2.0"]


def test_being_scaled_in_costs_a_job_no_attempt(bench):
    bench.submit("long", "sleep3")
    for count in range(1, 9):
        toy = bench.toy(MORAVA_DRAIN_SECONDS="0")
        wait_for(lambda count=count: bench.calls("sleep3") == count or bench.outcomes)
        toy.process.terminate()
        toy.process.wait()
    bench.toy()
    assert bench.outcome("long").reason == "" and bench.calls("sleep3") == 9


def test_a_replica_with_two_slots_works_past_a_long_job(bench):
    toy = replica(bench, MORAVA_WORK_SLOTS="2")
    bench.submit("long", "sleep600")
    wait_for(lambda: bench.calls("sleep600"))
    assert ask(toy, "fine", seconds=60).case.image.scope == "fine"
