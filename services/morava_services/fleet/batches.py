"""How many evaluations travel together."""

import math
from collections.abc import Sequence

from morava_api.v1.optimizer_worker_pb2 import Evaluations

BATCH_SECONDS = 0.1
_WORTH_A_MESSAGE_SECONDS = 0.004
_MAX_NUMBERS = 20_000
"""Of a batch's points and results, which leaves room in a message for a problem or for notes."""


class Pace:
    """What an evaluation of one run costs, as last seen."""

    def __init__(self, dimensions: int) -> None:
        self._most = _MAX_NUMBERS // (dimensions + 3)
        self._seconds: float | None = None

    def observe(self, evaluations: Evaluations, seconds: float) -> None:
        """Failures are often quick, and say little about the rest."""
        if evaluations.values and math.isfinite(seconds) and not any(note.error for note in evaluations.notes):
            each = max(seconds / len(evaluations.values), 1e-7)
            self._seconds = each if self._seconds is None else (self._seconds + each) / 2

    def size(self, waiting: int, slots: int) -> int:
        """Batches shrink as a round drains, so that all slots end it together."""
        if self._seconds is None:
            return 1
        share = max(waiting / slots, _WORTH_A_MESSAGE_SECONDS / self._seconds)
        return max(min(math.ceil(share), int(BATCH_SECONDS / self._seconds), self._most), 1)


def only(evaluations: Evaluations, rows: Sequence[int]) -> Evaluations:
    if len(rows) == len(evaluations.numbers):
        return evaluations
    width, kept = len(evaluations.points) // len(evaluations.numbers), Evaluations()
    for row in rows:
        kept.numbers.append(evaluations.numbers[row])
        kept.points.extend(evaluations.points[row * width : (row + 1) * width])
        kept.values.append(evaluations.values[row])
        kept.violations.append(evaluations.violations[row])
    numbers = set(kept.numbers)
    kept.notes.extend(note for note in evaluations.notes if note.number in numbers)
    return kept
