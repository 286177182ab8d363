"""A crash once a stream has over ten files, which a 2.9 broker then reads in the wrong order."""

from contextlib import aclosing

import pytest

from morava_api.v1 import optimizer_pb2 as api
from morava_services.fleet.subjects import JOURNAL
from morava_services.optimizer.archive import Archive
from morava_services.optimizer.attachments import Attachments
from morava_services.runtime.blobs import Blobs
from rigs.processes import Nats

BULK = 500_000


@pytest.fixture
def nats(tmp_path):
    nats = Nats(tmp_path)
    yield nats
    nats.kill()


def crash_after(nats, act):
    result = nats.run(act)
    nats.kill()
    nats.start()
    return result


def test_a_record_that_was_saved_again_just_before_a_crash_is_there(nats):
    async def save(broker):
        await (archive := Archive(broker)).declare()
        for number in range(170):
            await archive.save(api.Run(id=str(number), format=1, problem_json=" " * BULK))
        for number in (30, 31):
            await archive.save(api.Run(id=str(number), format=1, state=api.RUN_STATE_FINISHED))

    crash_after(nats, save)
    states = {run.id: run.state for run in nats.run(lambda broker: Archive(broker).records())}
    assert len(states) == 170 and states["30"] == states["31"] == api.RUN_STATE_FINISHED


def test_an_attachment_that_was_uploaded_again_just_before_a_crash_is_there(nats):
    async def upload(broker):
        attachments = Attachments(Blobs(broker))
        return [await attachments.put(bytes([number]) * BULK) for number in (*range(170), 30, 31)][-2:]

    refs = crash_after(nats, upload)
    found = [nats.run(lambda broker, ref=ref: Attachments(Blobs(broker)).get(ref)) for ref in refs]
    assert found == [bytes([30]) * BULK, bytes([31]) * BULK]


def test_a_long_journal_is_read_whole_and_deleted_whole(nats):
    async def write(broker):
        await Archive(broker).declare()
        for number in range(190):
            await broker.jetstream.publish(f"{JOURNAL}.{'a' if number < 30 else 'b'}", bytes([number]) * BULK)

    async def read(broker):
        archive, numbers, sequence = Archive(broker), [], 0
        async with aclosing(archive.follow("b")) as entries:
            while sequence < await archive.journal_end("b"):
                sequence, entry = await anext(entries)
                numbers.append(entry[0])
        await archive.delete("b")
        return numbers, await archive.journals()

    crash_after(nats, write)
    assert nats.run(read) == (list(range(30, 190)), {"a"})
