"""An optimizer's time with the lease. All of its state is read from the broker, so it can be dropped at any moment."""

import asyncio
import logging
from collections import Counter
from contextlib import aclosing, suppress

from google.protobuf.message import DecodeError
from nats.aio.msg import Msg

from morava.errors import Refused
from morava_api.v1 import optimizer_pb2 as api
from morava_api.v1.optimizer_worker_pb2 import Pull
from morava_services.optimizer.archive import Archive
from morava_services.optimizer.queue import Answer, EvaluationQueue
from morava_services.optimizer.run import LiveRun
from morava_services.runtime.broker import OUTAGES, Broker
from morava_services.runtime.logs import describe, job_id

UNDER_WAY = (api.RUN_STATE_WAITING, api.RUN_STATE_RUNNING)

log = logging.getLogger(__name__)


class Term:
    def __init__(self, broker: Broker, archive: Archive, records: list[api.Run]) -> None:
        self._broker, self._archive = broker, archive
        self.records = {record.id: record for record in records}
        self.active: set[str] = set()
        self.queue = EvaluationQueue(broker.settings.ack_seconds, self.active)
        self.tasks: dict[str, asyncio.Task[None]] = {}
        for record in records:
            if record.state in UNDER_WAY:
                self.launch(record, inherited=True)

    def launch(self, record: api.Run, inherited: bool) -> None:
        record.state, record.reason = api.RUN_STATE_WAITING, "its journal is being read" if inherited else ""
        self.records[record.id] = record
        self.active.add(record.id)
        self.tasks[record.id] = asyncio.create_task(self._conduct(record, inherited))

    async def end(self, record: api.Run, state: api.RunState.ValueType, reason: str) -> None:
        self.refresh(record)
        record.state, record.reason, record.workers = state, reason, 0
        self.active.discard(record.id)
        self.queue.remove(record.id)
        if (task := self.tasks.pop(record.id, None)) and task is not asyncio.current_task():
            task.cancel()
        log.info("a run ended", extra={"run": record.id, "state": api.RunState.Name(state)})
        await self._archive.save(record)

    def close(self) -> None:
        for task in self.tasks.values():
            task.cancel()

    def refresh(self, record: api.Run) -> None:
        """Bring a record's figures and workers up to date."""
        if (run := self.queue.runs.get(record.id)) is None:
            return
        run.update_record()
        offering = self.queue.offering(record.objective)
        record.workers = len({seat.worker for seat in self.queue.fit_for(run)})
        record.benched[:] = sorted(run.ledger.benched())
        record.excluded[:] = sorted(
            {s.worker for s in offering if s.objectives[record.objective] != record.fingerprint}
        )
        record.state = api.RUN_STATE_RUNNING if record.workers else api.RUN_STATE_WAITING
        if record.workers:
            record.reason = ""
        elif offering:
            record.reason = f"every worker that offers {record.objective!r} has another fingerprint, or is benched"
        else:
            record.reason = _unoffered(record)

    async def hear(self, message: Msg) -> None:
        try:
            pull = Pull.FromString(message.data)
        except DecodeError:
            return
        seat = self.queue.seats.get((pull.worker, pull.slot))
        before = seat.objectives if seat else {}
        if answer := self.queue.hear(pull, message.reply):
            await self._send(answer)
        if seat and seat.objectives != before:
            await self._pin_again(before)
        await self.dispatch()

    async def dispatch(self) -> None:
        for answer in list(self.queue.dispatch()):
            await self._send(answer)

    async def _send(self, answer: Answer) -> None:
        # A slot that gets no answer asks again.
        with suppress(*OUTAGES):
            await self._broker.client.publish(*answer)

    async def _conduct(self, record: api.Run, inherited: bool) -> None:
        job_id.set(record.id)
        try:
            await self._pin(record)
            run = await asyncio.to_thread(LiveRun, record)
            await self._follow(run, inherited)
        except Refused as refusal:
            await self.end(record, api.RUN_STATE_FAILED, str(refusal))
        except Exception as error:
            log.exception("a run went wrong")
            await self.end(record, api.RUN_STATE_FAILED, f"internal error, {describe(error)}")
        else:
            run.update_record()
            error_text, ending = run.optimizer.error, str(run.optimizer.ending)
            await self.end(record, api.RUN_STATE_FAILED if error_text else api.RUN_STATE_FINISHED, error_text or ending)

    async def _pin(self, record: api.Run) -> None:
        """To the fingerprint that most slots offer or, of equals, the newest."""
        while not record.fingerprint:
            if offers := Counter(
                seat.objectives[record.objective] for seat in self.queue.offering(record.objective)[::-1]
            ):
                record.fingerprint = offers.most_common(1)[0][0]
                await self._archive.save(record)
            else:
                record.reason = _unoffered(record)
                await asyncio.sleep(0.05)

    async def _pin_again(self, withdrawn: dict[str, str]) -> None:
        """A run that starts just after a script is edited can be pinned to code that is no longer anywhere."""
        for run in list(self.queue.runs.values()):
            record = run.record
            orphaned = withdrawn.get(record.objective) == record.fingerprint and not self.queue.fit_for(run)
            if orphaned and not await self._archive.journal_end(record.id) and record.id in self.queue.runs:
                self.tasks[record.id].cancel()
                self.queue.remove(record.id)
                record.fingerprint = ""
                self.launch(record, inherited=False)

    async def _follow(self, run: LiveRun, inherited: bool) -> None:
        """Reading the journal from its start brings a run to where it was, and reading on is how it proceeds."""
        written = await self._archive.journal_end(run.record.id)
        async with aclosing(self._archive.follow(run.record.id)) as entries:
            while _goes_on(run):
                if run.sequence >= written:
                    if run.record.id not in self.queue.runs:
                        self.queue.add(run, inherited)
                    await self.dispatch()
                run.apply(*await anext(entries))


def _goes_on(run: LiveRun) -> bool:
    """The broker's client swallows a cancellation that comes while it waits to send."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError
    return not run.optimizer.ending


def _unoffered(record: api.Run) -> str:
    return f"no worker offers the objective {record.objective!r}; start one with `morava serve optimizer-worker`"
