"""A run under way: its algorithm, fed from its journal, and the evaluations that wait for a worker."""

import json
from collections.abc import Iterable
from itertools import islice

import numpy as np

from morava.errors import Refused
from morava.optimize.optimizer import Optimizer
from morava.optimize.problem import Problem
from morava_api.v1.optimizer_pb2 import Run
from morava_api.v1.optimizer_worker_pb2 import Batch, Evaluations
from morava_services.fleet.batches import Pace
from morava_services.fleet.results import batch_of, points_of, unpacked
from morava_services.optimizer.ledger import Ledger


class LiveRun:
    """`sequence` is the journal's last entry that it has read. The queue keeps `spent`, in seconds of workers' time."""

    def __init__(self, record: Run) -> None:
        self.record, self.optimizer = record, Optimizer(Problem.from_json(record.problem_json))
        dimensions = len(self.optimizer.problem.space)
        self.ledger, self._pace = Ledger(record.fingerprint, dimensions), Pace(dimensions)
        self.sequence, self.spent, self._asked = 0, 0.0, 0
        # Ordered sets of numbers: for a first attempt, and for a second.
        self._fresh: dict[int, None] = {}
        self._retries: dict[int, None] = {}
        self._ask()

    @property
    def has_work(self) -> bool:
        return bool(self._fresh or self._retries) and not self.optimizer.ending

    @property
    def backlog(self) -> int:
        """Evaluations that wait or are being worked on."""
        return self._asked - len(self.ledger.decided)

    def apply(self, sequence: int, entry: bytes) -> None:
        """Raises Refused if the journal's points are not those that the algorithm asks for."""
        self.sequence = sequence
        report = self.ledger.read(entry, self._asked)
        if report is None or not self._recognises(report.evaluations):
            return
        self._pace.observe(report.evaluations, report.seconds)
        decided = self.ledger.judge(report)
        self.withdraw(decided.numbers)
        if len(decided.numbers) < len(report.evaluations.numbers):
            attempt, suspects = (report.worker, report.slot, report.turn), self.ledger.suspects
            self.put_back([number for number in report.evaluations.numbers if suspects.get(number) == attempt])
        self.optimizer.tell(*unpacked(decided))
        self._ask()

    def take(self, worker: str, workers: set[str], slots: int) -> Batch | None:
        """A batch for one of the `workers` that may evaluate this run, which have so many `slots` in all."""
        numbers = [number for number in self._retries if self._may_retry(number, worker, workers)] or self._fresh
        if not numbers:
            return None
        batch = batch_of(self.optimizer, list(islice(numbers, self._pace.size(len(numbers), slots))))
        batch.run, batch.fingerprint, batch.alone = self.record.id, self.record.fingerprint, len(workers) == 1
        batch.attachment = self.record.attachment.sha256
        self.withdraw(batch.numbers)
        return batch

    def withdraw(self, numbers: Iterable[int]) -> None:
        for waiting in filter(None, (self._fresh, self._retries)):
            for number in numbers:
                waiting.pop(number, None)

    def withdraw_all(self) -> list[int]:
        numbers = [*self._retries, *self._fresh]
        self._fresh, self._retries = {}, {}
        return numbers

    def put_back(self, numbers: Iterable[int]) -> None:
        """Those that are still undecided."""
        for number in numbers:
            if number < self._asked and number not in self.ledger.decided:
                self._fresh.pop(number, None)
                (self._retries if number in self.ledger.suspects else self._fresh)[number] = None

    def update_record(self) -> None:
        summary, record = self.optimizer.history.summary(), self.record
        record.evaluations, record.failed, record.first_error = summary.evaluations, summary.failed, summary.first_error
        record.journal_end = self.sequence
        if summary.best_value is not None and summary.best_number is not None:
            record.best_value, record.best_number = summary.best_value, summary.best_number
            record.best_x_json = json.dumps(summary.best_x)

    def _ask(self) -> None:
        numbers = self.optimizer.ask()[0].tolist()
        self._fresh |= dict.fromkeys(numbers)
        self._asked += len(numbers)

    def _may_retry(self, number: int, worker: str, workers: set[str]) -> bool:
        """Best on another worker that is known to work, so that two broken ones cannot confirm each other."""
        others, proven = workers - {self.ledger.suspects[number][0]}, self.ledger.proven & workers
        if others & proven:
            return worker in others & proven
        first_attempts_are_out = self.backlog > len(self.ledger.suspects)
        return (worker in others and bool(proven or not first_attempts_are_out)) or not others

    def _recognises(self, evaluations: Evaluations) -> bool:
        """Another processor may round differently, but another algorithm would make nonsense of the values."""
        space = self.optimizer.problem.space
        told, asked = points_of(evaluations), self.optimizer.history.points[evaluations.numbers[:]]
        if (np.abs(told - asked) <= 1e-9 * (space.high - space.low)).all():
            return True
        if not self.optimizer.synchronous and self.sequence > self.record.journal_end:
            return False  # A late report on a child that was bred from results which the broker then lost.
        raise Refused(
            "this build asks for other points than the run's journal holds; its history can be fetched, and it can"
            " be resumed with the versions of Morava and numpy that started it"
        )
