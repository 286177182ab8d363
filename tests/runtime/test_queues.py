import json
import os
import shutil
import signal
from dataclasses import replace

import psutil
import pytest
from nats.js.errors import APIError

from morava_api.v1.jobs_pb2 import STATUS_FAILED, STATUS_OK, STATUS_REFUSED
from morava_api.v1.segmentation_pb2 import SegmentResponse
from morava_services.runtime.blobs import Blobs, MissingBlob, blob_ref
from morava_services.runtime.queues import CONSUMER, Queue
from rigs.processes import is_gone, metric, spawn, wait_for


def test_a_job_follows_its_route_with_blobs_by_reference(bench):
    toy, blobs, data = bench.toy(), Blobs(bench.broker), os.urandom(5_000_000)
    bench.run(blobs.put(blob_ref("job", data), data))
    bench.submit("job", steps=2, breast=blob_ref("job", data))

    result = SegmentResponse.FromString(bench.outcome("job").payload).case.regions
    assert bench.run(blobs.get(result)) == data[::-1]
    assert metric(toy.addresses["metrics"], "morava_calls_total", via="queue", outcome="ok") == 2
    handled = [line for line in map(json.loads, bench.log.read_text().splitlines()) if line["message"] == "handled"]
    assert [line["job"] for line in handled] == ["job", "job"]
    bench.run(blobs.free("job"))
    with pytest.raises(MissingBlob):
        bench.run(blobs.get(result))


def test_bad_input_is_refused_at_once_and_a_passing_fault_is_retried(bench):
    bench.toy()
    bench.run(Queue(bench.broker, "toy").send(b"\xff no job"))
    bench.submit("bad", "refuse")
    bench.submit("flaky", "flaky")
    assert (bench.outcome("bad").status, bench.outcome("bad").reason) == (STATUS_REFUSED, "no good")
    assert bench.outcome("flaky").status == STATUS_OK
    assert (bench.calls("refuse"), bench.calls("flaky")) == (1, 2)


def test_a_job_that_crashes_hangs_or_hogs_fails_alone_after_three_attempts(bench):
    toy = bench.toy(MORAVA_WORK_SECONDS="1")
    causes = {"crash": "Segmentation fault", "sleep99": "time limit", "hog": "memory limit", "raise": "KeyError"}
    for order in causes:
        bench.submit(order, order)
    bench.submit("innocent")
    for order, cause in causes.items():
        assert bench.outcome(order).status == STATUS_FAILED
        assert cause in bench.outcome(order).reason
        assert bench.calls(order) == 3
    assert bench.outcome("innocent").status == STATUS_OK
    assert metric(toy.addresses["metrics"], "morava_failed_jobs_total") == 4
    assert "Secretname" not in bench.log.read_text() + bench.outcome("raise").reason


def test_attempts_count_even_when_the_whole_service_dies(bench):
    bench.submit("job", "sleep99")
    for attempt in (1, 2, 3):
        toy = bench.toy()
        wait_for(lambda attempt=attempt: bench.calls("sleep99") == attempt)
        (sandbox,) = psutil.Process(toy.process.pid).children()
        toy.kill()
        wait_for(lambda sandbox=sandbox: is_gone(sandbox))
    bench.toy()
    assert "the worker died" in bench.outcome("job").reason
    assert bench.calls("sleep99") == 3


def test_a_queue_whose_stream_was_set_back_by_a_crash_delivers_again(bench):
    bench.toy()
    for name in "abc":
        bench.submit(name)
        bench.outcome(name)
    (stream,) = bench.nats.store.glob("*/streams/MORAVA_QUEUE_TOY")
    bench.nats.stop()
    shutil.rmtree(stream / "msgs")
    bench.nats.start()
    wait_for(lambda: bench.broker.epoch == 2)
    bench.submit("after")
    assert bench.outcome("after").status == STATUS_OK


def test_a_purge_drops_waiting_and_held_jobs_and_spares_later_ones(bench):
    queue, toy = Queue(bench.broker, "toy"), bench.toy()
    bench.submit("held", "sleep99")
    bench.submit("waiting")
    wait_for(lambda: bench.calls("sleep99"))
    toy.kill()
    bench.run(queue.purge())
    bench.toy()
    bench.submit("later", "sleep2")
    assert bench.outcome("later").status == STATUS_OK
    wait_for(lambda: bench.run(queue.backlog()) == 0)
    assert (list(bench.outcomes), bench.calls("sleep99")) == (["later"], 1)


def test_progress_acks_keep_long_work_from_other_replicas(bench):
    bench.toy(MORAVA_ACK_SECONDS="2"), bench.toy(MORAVA_ACK_SECONDS="2")
    bench.run(Queue(bench.connect(ack_seconds=2), "toy").declare())
    bench.broker.settings = bench.broker.settings.model_copy(update={"ack_seconds": 2})
    bench.submit("job", "sleep5")
    assert bench.outcome("job").status == STATUS_OK
    assert bench.calls("sleep5") == 1


def test_sigterm_finishes_the_job_in_hand_and_takes_no_other(bench):
    toy = bench.toy()
    bench.submit("first", "sleep2")
    wait_for(lambda: bench.calls("sleep2"))
    toy.process.send_signal(signal.SIGTERM)
    bench.submit("second")
    assert toy.process.wait(60) == 0
    assert bench.outcome("first").status == STATUS_OK
    assert bench.calls("fine") == 0


def test_work_that_outlasts_the_drain_goes_to_another_replica(bench):
    toy = bench.toy(MORAVA_DRAIN_SECONDS="0")
    bench.submit("job", "sleep2")
    wait_for(lambda: bench.calls("sleep2"))
    toy.process.terminate()
    assert toy.process.wait(60) == 0
    bench.toy()
    assert bench.outcome("job").status == STATUS_OK


def test_a_service_outlives_its_broker_even_one_that_comes_back_empty(bench):
    toy = bench.toy()
    bench.nats.kill()
    wait_for(lambda: metric(toy.addresses["metrics"], "morava_broker_connected") == 0)
    bench.nats.store.rename(bench.nats.store.with_name("lost"))
    bench.nats.start()
    bench.submit("job")
    assert bench.outcome("job").status == STATUS_OK


def test_a_full_queue_refuses_work_and_expires_none(bench):
    queue = Queue(bench.connect(queue_limit=2), "small")
    for data in (b"1", b"2"):
        bench.run(queue.offer(data))
    with pytest.raises(APIError, match="maximum messages"):
        bench.run(queue.offer(b"3"))
    stream = bench.run(bench.broker.jetstream.stream_info(queue.stream))
    assert (stream.state.first_seq, stream.state.messages, stream.config.max_age) == (1, 2, 0)


def test_start_up_reconciles_settings_and_refuses_a_newer_format(bench):
    jetstream, queue = bench.broker.jetstream, Queue(bench.broker, "toy")
    bench.run(queue.declare())
    bench.toy(MORAVA_QUEUE_LIMIT="7", MORAVA_ACK_SECONDS="9").kill()
    config = bench.run(jetstream.stream_info(queue.stream)).config
    assert config.max_msgs == 7
    assert bench.run(jetstream.consumer_info(queue.stream, CONSUMER)).config.ack_wait == 9

    bench.run(jetstream.update_stream(replace(config, description="morava format 99")))
    late = spawn(bench.command, bench.env, stderr=-1)
    assert b"format 99" in late.communicate(timeout=60)[1]
    assert late.returncode == 1
