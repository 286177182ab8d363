import asyncio
import contextlib
from types import SimpleNamespace

from morava.optimize.problem import Problem
from morava_api.v1 import optimizer_pb2 as api
from morava_services.optimizer.term import Term


class DeafArchive:
    """Its first entry comes in place of a cancellation, as one from the broker can."""

    def __init__(self):
        self.reading, self.read_on = asyncio.Event(), asyncio.Event()

    async def follow(self, run_id):
        self.reading.set()
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.Future()
        try:
            yield 1, b""
        finally:
            self.read_on.set()
        await asyncio.Future()

    async def journal_end(self, run_id):
        return 0

    async def save(self, record):
        pass


def test_a_run_stays_cancelled_when_a_report_comes_at_the_same_moment():
    async def cancelled():
        problem = Problem(objective="sphere").to_json()
        record = api.Run(id="a", problem_json=problem, fingerprint="f", state=api.RUN_STATE_WAITING)
        archive = DeafArchive()
        term = Term(SimpleNamespace(settings=SimpleNamespace(ack_seconds=1)), archive, [record])
        await archive.reading.wait()
        await term.end(record, api.RUN_STATE_CANCELLED, "cancelled")
        await archive.read_on.wait()
        term.refresh(record)
        return record.state, term.queue.runs

    assert asyncio.run(cancelled()) == (api.RUN_STATE_CANCELLED, {})
