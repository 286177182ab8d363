"""One place in a worker: it pulls a batch, evaluates it, and writes the results into the run's journal."""

import asyncio
import contextlib
import hashlib
import logging
import math
from functools import partial

from morava_api.v1.optimizer_worker_pb2 import AttachmentChunk, Batch, Evaluations, Orders, Pull, Report
from morava_services.fleet.batches import only
from morava_services.fleet.evaluator import Evaluator
from morava_services.fleet.subjects import ATTACHMENT, HOLD_SECONDS, JOURNAL, PULL, PULL_SECONDS
from morava_services.runtime.blobs import token
from morava_services.runtime.broker import OUTAGES
from morava_services.runtime.host import Host
from morava_services.runtime.metrics import CALL_SECONDS, CALLS

log = logging.getLogger(__name__)


class Attachments:
    """The last few that a worker's runs have used."""

    def __init__(self, host: Host) -> None:
        self._broker, self._turn = host.broker, asyncio.Lock()
        self._kept: dict[str, bytes] = {}

    async def of(self, batch: Batch) -> bytes:
        """Raises one of OUTAGES if it cannot be had now."""
        async with self._turn:
            data = self._kept.pop(batch.attachment, None) or await self._fetch(batch)
            self._kept = dict(list(self._kept.items())[-3:]) | {batch.attachment: data}
            return data

    async def _fetch(self, batch: Batch) -> bytes:
        parts: list[bytes] = []
        while not parts or parts[-1]:
            wanted = AttachmentChunk(run=batch.run, index=len(parts)).SerializeToString()
            parts.append((await self._broker.client.request(ATTACHMENT, wanted, timeout=30)).data)
        if hashlib.sha256(data := b"".join(parts)).hexdigest() != batch.attachment:
            raise ConnectionError("the run's attachment did not arrive whole")
        return data


class Slot:
    def __init__(self, host: Host, worker: str, index: int, evaluator: Evaluator, attachments: Attachments) -> None:
        self._host, self._broker, self._evaluator, self._attachments = host, host.broker, evaluator, attachments
        self._pull = Pull(worker=worker, slot=index)
        self._problem_json = ""

    async def work(self) -> None:
        pull = self._pull
        try:
            while not self._host.stopping.is_set():
                pull.objectives.clear()
                pull.objectives.update(self._evaluator.objectives)
                orders = await self._ask()
                if orders.HasField("batch") and not self._host.stopping.is_set():
                    await self._take(orders.batch)
                elif not self._host.stopping.is_set():
                    await self._evaluator.refresh()
        finally:
            # What is unfinished goes to another worker at once.
            pull.leaving = True
            with contextlib.suppress(*OUTAGES):
                await self._broker.client.publish(PULL, pull.SerializeToString())

    async def _ask(self) -> Orders:
        """With no work to give, the queue does not answer."""
        try:
            if self._broker.client.is_connected:
                answer = await self._broker.client.request(PULL, self._pull.SerializeToString(), timeout=PULL_SECONDS)
                return Orders.FromString(answer.data)
        except TimeoutError:
            return Orders()
        except OUTAGES:
            pass
        await self._host.pause(PULL_SECONDS / 2)
        return Orders()

    async def _take(self, batch: Batch) -> None:
        pull = self._pull
        self._problem_json = batch.problem_json = batch.problem_json or self._problem_json
        pull.run, pull.briefed, pull.reported = token(batch.run), batch.briefing, 0
        pull.numbers[:] = batch.numbers
        evaluating = asyncio.create_task(self._evaluate(batch))
        holding = asyncio.create_task(self._hold(evaluating))
        try:
            await asyncio.wait([evaluating])
        finally:
            holding.cancel()
            evaluating.cancel()
        if not evaluating.cancelled():
            evaluating.result()
        pull.run, pull.turn = "", pull.turn + 1
        del pull.numbers[:]

    async def _hold(self, evaluating: asyncio.Task[None]) -> None:
        """However long the batch takes, the queue keeps it from other workers as long as it hears this."""
        await asyncio.sleep(HOLD_SECONDS)
        while not (await self._ask()).abandon:
            await asyncio.sleep(HOLD_SECONDS)
        evaluating.cancel()

    async def _evaluate(self, batch: Batch) -> None:
        try:
            attachment = await self._attachments.of(batch) if batch.attachment else b""
        except OUTAGES as error:
            log.warning("handed a batch back", extra={"run": batch.run, "problem": str(error)})
            await self._host.pause(1)
            return
        await self._evaluator.evaluate(batch, attachment, partial(self._report, batch))

    async def _report(self, batch: Batch, evaluations: Evaluations, seconds: float) -> None:
        if self._host.stopping.is_set():
            # The signal that stops this worker may have reached the objective too.
            evaluations = only(
                evaluations, [row for row, value in enumerate(evaluations.values) if math.isfinite(value)]
            )
        pull, failed = self._pull, sum(bool(note.error) for note in evaluations.notes)
        report = Report(
            worker=pull.worker,
            slot=pull.slot,
            turn=pull.turn,
            fingerprint=batch.fingerprint,
            alone=batch.alone,
            seconds=seconds,
            evaluations=evaluations,
        )
        publish = partial(self._broker.jetstream.publish, f"{JOURNAL}.{batch.run}", report.SerializeToString())
        pull.reported = (await self._broker.persist(publish)).seq
        for outcome, count in (("ok", len(evaluations.numbers) - failed), ("fault", failed)):
            CALLS.labels(self._host.name, "Evaluate", "queue", outcome).inc(count)
        CALL_SECONDS.labels(self._host.name, "Evaluate").observe(seconds)
