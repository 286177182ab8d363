"""A run without a server. Its objective still runs in evaluators, so that it may hang or crash."""

import asyncio
import hashlib
from collections import deque
from collections.abc import Callable

from morava.errors import Refused
from morava.optimize.history import History
from morava.optimize.optimizer import Optimizer
from morava_api.v1.optimizer_worker_pb2 import Evaluations
from morava_services.fleet.batches import Pace
from morava_services.fleet.evaluator import Evaluator
from morava_services.fleet.results import Results, batch_of, unpacked
from morava_services.fleet.toolbox import Toolbox


class LocalRun:
    """`watch` is called whenever results have come."""

    def __init__(self, optimizer: Optimizer, attachment: bytes, watch: Callable[[History], None]) -> None:
        self.results = Results(optimizer.history)
        self._optimizer, self._attachment, self._watch = optimizer, attachment, watch
        self._pace = Pace(len(optimizer.problem.space))
        self._waiting: deque[int] = deque()
        self._changed = asyncio.Event()

    async def run(self, toolbox: Toolbox, slots: int) -> None:
        evaluators, name = [Evaluator(toolbox) for _ in range(slots)], self._optimizer.problem.objective
        tasks: list[asyncio.Task[None]] = []
        try:
            await asyncio.gather(*(evaluator.start() for evaluator in evaluators))
            if name not in evaluators[0].objectives:
                raise Refused(
                    f"there is no objective {name!r}; give it with --objective {name}=MODULE:FUNCTION or --command"
                    f" {name}=COMMAND. There are: {', '.join(evaluators[0].objectives)}"
                )
            fingerprint = evaluators[0].objectives[name]
            self._waiting.extend(self._optimizer.ask()[0].tolist())
            tasks = [asyncio.create_task(self._work(evaluator, fingerprint, slots)) for evaluator in evaluators]
            await next(asyncio.as_completed(tasks))
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            for evaluator in evaluators:
                evaluator.stop()

    async def _work(self, evaluator: Evaluator, fingerprint: str, slots: int) -> None:
        optimizer, waiting, problem_json = self._optimizer, self._waiting, self._optimizer.problem.to_json()
        attachment = hashlib.sha256(self._attachment).hexdigest() if self._attachment else ""
        while not optimizer.ending:
            if not waiting:
                self._changed.clear()
                await self._changed.wait()
                continue
            numbers = [waiting.popleft() for _ in range(min(self._pace.size(len(waiting), slots), len(waiting)))]
            batch = batch_of(optimizer, numbers)
            batch.problem_json, batch.fingerprint, batch.attachment = problem_json, fingerprint, attachment
            await evaluator.evaluate(batch, self._attachment, self._tell)
            if evaluator.objectives.get(batch.objective) != fingerprint:
                raise Refused(f"the code of the objective {batch.objective!r} was changed during the run")
            waiting.extendleft(number for number in numbers[::-1] if not optimizer.history.told[number])
            self._changed.set()

    async def _tell(self, evaluations: Evaluations, seconds: float) -> None:
        self._pace.observe(evaluations, seconds)
        self.results.keep_logs(evaluations)
        self._optimizer.tell(*unpacked(evaluations))
        self._waiting.extend(self._optimizer.ask()[0].tolist())
        self._changed.set()
        self._watch(self._optimizer.history)
