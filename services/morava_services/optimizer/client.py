"""Calling an optimizer from Python. Every call outlasts a restart of the optimizer or the broker."""

import secrets
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import grpc

from morava.errors import Refused
from morava_api.v1 import optimizer_pb2 as api
from morava_api.v1.blobs_pb2 import BlobRef
from morava_api.v1.optimizer_pb2_grpc import OptimizerServiceStub
from morava_services.runtime.chunks import chunks
from morava_services.runtime.client import CALL_SECONDS, Connection, explain

if TYPE_CHECKING:
    from morava.optimize.problem import Problem
    from morava_services.fleet.results import Results


UNDER_WAY = (api.RUN_STATE_WAITING, api.RUN_STATE_RUNNING)
_RESTART_SECONDS = 600
_LONG_CALL_SECONDS = 600
_PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.RESOURCE_EXHAUSTED)


class OptimizerClient:
    """Raises Refused with the server's reason. It waits only for a server that it has reached before."""

    def __init__(self, server: str, on_outage: Callable[[str], None] = lambda reason: None) -> None:
        self._connection, self._on_outage = Connection(server), on_outage
        self._stub = OptimizerServiceStub(self._connection.channel)
        self._reached = False
        self._lost_at: float | None = None

    def upload(self, attachment: bytes) -> BlobRef:
        def upload() -> BlobRef:
            parts = (api.UploadAttachmentRequest(chunk=chunk) for chunk in chunks(attachment))
            return self._stub.UploadAttachment(parts, **self._connection.options(_LONG_CALL_SECONDS)).attachment

        return self._persist(upload)

    def start(self, problem: Problem, name: str | None = None, attachment: BlobRef | None = None) -> api.Run:
        run_id = name or secrets.token_hex(4)
        return self._call("StartRun", id=run_id, problem_json=problem.to_json(), attachment=attachment).run

    def watch(self, run_id: str) -> Iterator[api.Run]:
        """The run at each change, until it has ended. The first has the problem."""
        while True:
            try:
                request = api.WatchRunRequest(id=run_id)
                for response in self._stub.WatchRun(request, **self._connection.options(_LONG_CALL_SECONDS)):
                    self._reached, self._lost_at = True, None
                    yield response.run
                return
            except grpc.RpcError as error:
                if not (self._reached and error.code() is grpc.StatusCode.DEADLINE_EXCEEDED):
                    self._wait_or_refuse(error)

    def wait(self, run_id: str) -> api.Run:
        *_, last = self.watch(run_id)
        return last

    def runs(self) -> list[api.Run]:
        return list(self._call("ListRuns").runs)

    def workers(self) -> list[api.Worker]:
        return list(self._call("ListWorkers").workers)

    def cancel(self, run_id: str) -> api.Run:
        return self._call("CancelRun", id=run_id).run

    def resume(self, run_id: str) -> api.Run:
        return self._call("ResumeRun", id=run_id).run

    def delete(self, run_id: str) -> None:
        self._call("DeleteRun", id=run_id)

    def results(self, run_id: str, with_logs: bool = False) -> Results:
        """Of a run under way, those so far."""
        from morava.optimize.history import History
        from morava.optimize.problem import Problem
        from morava_services.fleet.results import Results, points_of, unpacked

        def fetch() -> Results:
            request = api.GetHistoryRequest(id=run_id, with_logs=with_logs)
            responses = self._stub.GetHistory(request, **self._connection.options(_LONG_CALL_SECONDS))
            results = Results(History(Problem.from_json(next(responses).run.problem_json)))
            for part in (response.evaluations for response in responses if response.evaluations.numbers):
                told = unpacked(part)
                results.history.place(told[0], points_of(part))
                results.history.record(*told)
                results.keep_logs(part)
            return results

        return self._persist(fetch)

    def _call(self, method: str, **fields: Any) -> Any:
        request = getattr(api, f"{method}Request")(**fields)
        return self._persist(lambda: getattr(self._stub, method)(request, **self._connection.options(CALL_SECONDS)))

    def _persist[T](self, call: Callable[[], T]) -> T:
        while True:
            try:
                answer = call()
            except grpc.RpcError as error:
                self._wait_or_refuse(error)
            else:
                self._reached, self._lost_at = True, None
                return answer

    def _wait_or_refuse(self, error: grpc.RpcError) -> None:
        passing = self._reached and error.code() in _PASSING
        if passing and self._lost_at is None:
            self._lost_at = time.monotonic()
            self._on_outage(explain(error))
        if not passing or time.monotonic() - (self._lost_at or 0) > _RESTART_SECONDS:
            raise Refused(f"{self._connection.server}: {explain(error)}") from error
        time.sleep(0.25)
