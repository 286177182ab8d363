"""Which result stands for each evaluation, and which workers can be trusted. It follows from the journal alone."""

import math
from collections import Counter

from google.protobuf.message import DecodeError

from morava_api.v1.optimizer_worker_pb2 import Evaluations, Report
from morava_services.fleet.batches import only

STRIKES = 3


class Ledger:
    """`suspects` have failed once and wait for a second attempt; each has the (worker, slot, turn) of its first."""

    def __init__(self, fingerprint: str, dimensions: int) -> None:
        self._fingerprint, self._dimensions = fingerprint, dimensions
        self.decided: set[int] = set()
        self.suspects: dict[int, tuple[str, int, int]] = {}
        self.proven: set[str] = set()
        self._attempts: Counter[str] = Counter()
        self._strikes: Counter[str] = Counter()

    def read(self, entry: bytes, asked: int) -> Report | None:
        """None for an entry that is no report on the first `asked` evaluations of this objective."""
        try:
            report = Report.FromString(entry)
        except DecodeError:
            return None
        found = report.evaluations
        sizes = {len(found.numbers), len(found.values), len(found.violations), len(found.points) / self._dimensions}
        whole = len(sizes) == 1 and max(found.numbers, default=asked) < asked
        return report if whole and report.fingerprint == self._fingerprint else None

    def judge(self, report: Report) -> Evaluations:
        """Those of a report's evaluations that it decides.

        A failure stands at the second attempt, or at the first if no other worker could make a
        second. A crash always gets one, since the process may have been killed from outside.
        """
        found, attempt, rows = report.evaluations, (report.worker, report.slot, report.turn), []
        crashed = {note.number for note in found.notes if note.crashed}
        self._attempts[report.worker] += len(found.numbers)
        for row, (number, value) in enumerate(zip(found.numbers[:], found.values[:], strict=True)):
            if number in self.decided or (first := self.suspects.get(number)) == attempt:
                continue
            if math.isfinite(value):
                self.proven.add(report.worker)
                if first and first[0] != report.worker:
                    self._strikes[first[0]] += 1
            elif not first and (number in crashed or not report.alone):
                self.suspects[number] = attempt
                continue
            if first:
                del self.suspects[number]
            self.decided.add(number)
            rows.append(row)
        return only(found, rows)

    def benched(self) -> set[str]:
        """Those whose failures succeed elsewhere far more often than the others' do, so that a
        flaky objective does not bench the fleet."""

        def stands_out(worker: str) -> bool:
            others = self.proven - {worker}
            strikes, attempts = (sum(tally[other] for other in others) for tally in (self._strikes, self._attempts))
            return self._strikes[worker] * (attempts + 2) > 3 * (strikes + 1) * self._attempts[worker]

        return {worker for worker, strikes in self._strikes.items() if strikes >= STRIKES and stands_out(worker)}
