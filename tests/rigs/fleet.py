import json
import subprocess
from pathlib import Path

from morava_api.v1.optimizer_pb2 import RUN_STATE_FINISHED
from morava_services.optimizer.client import UNDER_WAY, OptimizerClient
from rigs.processes import MORAVA, Nats, free_port, spawn, wait_for

OBJECTIVES = Path(__file__).with_name("objectives.py")


class Fleet:
    """A broker and an optimizer, as a context. Its workers have only a worker's credentials."""

    def __init__(self, folder, env=None):
        self.folder, self.nats, self.processes = folder, Nats(folder), []
        self.env = {"MORAVA_LOG_LEVEL": "ERROR"} | (env or {})
        self.join = folder / "join.json"
        self.nats._broker.invitation(self.nats.port).write(self.join)
        self.server = f"127.0.0.1:{free_port()}"
        self.start_optimizer()
        self.client = OptimizerClient(self.server)
        self.client.runs()

    def start_optimizer(self):
        self.optimizer = self.serve_optimizer(self.server)

    def serve_optimizer(self, server):
        env = self.nats.env | {"MORAVA_GRPC_PORT": server.rpartition(":")[2]}
        return self._ready(self._serve(["optimizer", "--any-ports"], env))

    def workers(self, count, *options, env=None):
        """Once the optimizer has heard from them. Each process has its `id`."""
        started = [self._serve(["optimizer-worker", "--join", self.join, *options], env) for _ in range(count)]
        for process in map(self._ready, started):
            mark = f"-{process.pid}-"
            (process.id,) = wait_for(lambda mark=mark: [w.id for w in self.client.workers() if mark in w.id])
        return started

    def stop(self, *processes):
        for process in processes:
            process.terminate()
        for process in processes:
            assert process.wait(90) == 0

    def run(self, run_id):
        return next(self.client.watch(run_id))

    def wait_until_empty(self):
        wait_for(lambda: not self.client.workers())

    def check_result(self, run_id, expected):
        """The run finishes with the `expected` history, to the last bit."""
        run = wait_for(lambda: (run := self.run(run_id)).state not in UNDER_WAY and run)
        assert run.state == RUN_STATE_FINISHED, run.reason
        summary, history = expected.summary(), self.client.results(run_id).history
        assert (run.best_value, json.loads(run.best_x_json)) == (summary.best_value, summary.best_x)
        assert (run.evaluations, run.failed) == (summary.evaluations, summary.failed)
        assert history.points[history.told].tobytes() == expected.points[expected.told].tobytes()
        assert history.costs[history.told].tobytes() == expected.costs[expected.told].tobytes()
        return run

    def _serve(self, arguments, env):
        self.processes.append(spawn([MORAVA, "serve", *arguments], self.env | (env or {}), stdout=subprocess.PIPE))
        return self.processes[-1]

    def _ready(self, process):
        process.addresses = json.loads(process.stdout.readline())
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (*self.processes, self.nats.process):
            process.kill()
            process.wait()
