import asyncio
import sys
import threading
from pathlib import Path

import pytest

from morava_api.v1.jobs_pb2 import Job, Outcome, Step
from morava_api.v1.segmentation_pb2 import SegmentRequest
from morava_services.runtime.broker import Broker
from morava_services.runtime.queues import Queue
from morava_services.runtime.settings import Settings
from rigs.processes import Nats, Served, wait_for

QUICK = {"MORAVA_ACK_SECONDS": "1", "MORAVA_WORK_MEMORY_MIB": "256"}


class Bench:
    """A broker, toy services on it, and the owner of their jobs."""

    def __init__(self, folder):
        self.nats, self.log, self._calls = Nats(folder), folder / "toy.log", folder / "calls"
        self._calls.touch()
        self.env = self.nats.env | QUICK | {"PYTHONPATH": str(Path(__file__).parents[1]), "TOY_CALLS": str(self._calls)}
        self.command = [sys.executable, "-m", "rigs.toy"]
        self.toys, self.outcomes = [], {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.broker = self.connect()
        self._stopping = asyncio.Event()
        self._taking = asyncio.run_coroutine_threadsafe(
            Queue(self.broker, "owner").consume(self._take, self._stopping), self._loop
        )

    def connect(self, **settings):
        own = {name.removeprefix("MORAVA_").lower(): value for name, value in (self.nats.env | QUICK).items() if value}
        broker = Broker("test", Settings(**own | settings))
        self.run(broker.connect())
        return broker

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def toy(self, **env):
        self.toys.append(Served(self.command, self.env | {"MORAVA_LOG_FILE": str(self.log)} | env))
        return self.toys[-1]

    def submit(self, name, order="fine", steps=1, **case):
        request = SegmentRequest(case={"image": {"scope": order}, **case})
        route = [Step(service="toy", method="Segment")] * steps
        job = Job(id=name, owner="owner", route=route, payload=request.SerializeToString())
        self.run(Queue(self.broker, "toy").send(job.SerializeToString()))

    def outcome(self, name):
        return wait_for(lambda: self.outcomes.get(name))

    def calls(self, order):
        return self._calls.read_text().split().count(order)

    async def _take(self, message):
        outcome = Outcome.FromString(message.data)
        self.outcomes[outcome.job_id] = outcome

    def close(self):
        async def stop():
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.sleep(0.01)

        for process in self.toys:
            process.kill()
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._taking.result(30)
        self.run(self.broker.client.close())
        self.run(stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self.nats.kill()


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.close()
