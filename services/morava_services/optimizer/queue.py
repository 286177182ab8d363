"""The evaluation queue: every run's waiting evaluations, given to workers' slots as they pull.

It is held here rather than in a JetStream consumer, since a batch must be chosen for the worker that
asks: by its fingerprints, its failures, and each run's share. Nothing in it needs storing, because
what waits is what a run has asked for and its journal does not hold.
"""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from morava_api.v1.optimizer_worker_pb2 import Orders, Pull
from morava_services.fleet.subjects import PULL_SECONDS
from morava_services.optimizer.run import LiveRun

Answer = tuple[str, bytes]
"""A subject to reply on, and the Orders."""


@dataclass(eq=False)
class Seat:
    """A worker's slot as the queue knows it. `orders` are kept until the slot shows that it has them."""

    worker: str
    turn: int
    objectives: dict[str, str] = field(default_factory=dict)
    briefed: str = ""
    silent_seconds: float = 0
    run: str = ""
    numbers: list[int] = field(default_factory=list)
    orders: bytes = b""
    since: float = 0


@dataclass
class _Doubt:
    """Evaluations that may be in hand or in the journal. They go back once it is read to `sequence`, or in time."""

    run: LiveRun
    numbers: list[int]
    sequence: float
    seconds_left: float


class EvaluationQueue:
    """A slot that is silent for `lost_seconds` has left. `active` holds the ids of all runs that have not ended."""

    def __init__(self, lost_seconds: float, active: set[str]) -> None:
        self._lost_seconds, self._active = lost_seconds, active
        self.runs: dict[str, LiveRun] = {}
        self.seats: dict[tuple[str, int], Seat] = {}
        self._idle: dict[Seat, str] = {}
        self._doubts: list[_Doubt] = []
        self._roll_call_seconds = lost_seconds
        self._clock = 0.0

    def add(self, run: LiveRun, inherited: bool) -> None:
        """An `inherited` run may have evaluations with workers that this queue has yet to hear from."""
        self.runs[run.record.id] = run
        if inherited and self._roll_call_seconds > 0:
            self._doubt(run, run.withdraw_all(), math.inf, self._roll_call_seconds)
        run.withdraw(self._held(run))

    def remove(self, run_id: str) -> None:
        self.runs.pop(run_id, None)

    def hear(self, pull: Pull, reply: str) -> Answer | None:
        key = pull.worker, pull.slot
        seat = self.seats.get(key) or self.seats.setdefault(key, Seat(pull.worker, pull.turn))
        if pull.turn < seat.turn:
            return None
        seat.objectives, seat.briefed, seat.silent_seconds = dict(pull.objectives), pull.briefed, 0
        if pull.turn > seat.turn or pull.leaving:
            self._release(seat, pull.reported)
            seat.turn = pull.turn
        if pull.leaving:
            self._dismiss(key)
        elif pull.run:
            if (seat.run, seat.numbers) != (pull.run, pull.numbers[:]):
                self._release(seat, 0)
                self._assign(seat, pull.run, pull.numbers[:])
            seat.orders = b""
            return reply, Orders(abandon=pull.run not in self._active).SerializeToString()
        elif seat.orders and seat.run in self._active:
            return reply, seat.orders
        else:
            self._release(seat, pull.reported)
            self._idle[seat] = reply
        return None

    def tick(self, seconds: float) -> None:
        """Time is counted in ticks, so that a stall of this process is never held against a worker."""
        self._roll_call_seconds -= seconds
        for doubt in self._doubts:
            doubt.seconds_left -= seconds
        for key, seat in list(self.seats.items()):
            seat.silent_seconds += seconds
            if seat.silent_seconds > self._lost_seconds:
                self._release(seat, 0)
                self._dismiss(key)
            elif seat.silent_seconds > 3 * PULL_SECONDS:
                self._idle.pop(seat, None)

    def offering(self, objective: str) -> list[Seat]:
        return [seat for seat in self.seats.values() if objective in seat.objectives]

    def fit_for(self, run: LiveRun) -> set[Seat]:
        objective, fingerprint, benched = run.record.objective, run.record.fingerprint, run.ledger.benched()
        return {
            seat
            for seat in self.seats.values()
            if seat.objectives.get(objective) == fingerprint and seat.worker not in benched
        }

    def dispatch(self) -> Iterator[Answer]:
        """Each idle slot serves the run that has the fewest slots and, among those, has had the least time."""
        self._settle_doubts()
        fit = {run: self.fit_for(run) for run in self.runs.values() if self._idle and run.has_work}
        if not fit:
            return
        workers = {run: {seat.worker for seat in seats} for run, seats in fit.items()}
        busy = Counter(seat.run for seat in self.seats.values())
        for seat, reply in list(self._idle.items()):
            choices = (run for run, seats in fit.items() if run.has_work and seat in seats)
            for run in sorted(choices, key=lambda run: (busy[run.record.id], run.spent)):
                if (batch := run.take(seat.worker, workers[run], len(fit[run]))) is not None:
                    # A run that was away cannot claim the time that it missed.
                    run.spent = self._clock = max(run.spent, self._clock)
                    busy[batch.run] += 1
                    batch.problem_json = "" if seat.briefed == _briefing(run) else run.record.problem_json
                    batch.briefing = _briefing(run)
                    self._assign(seat, batch.run, batch.numbers[:])
                    seat.orders = Orders(batch=batch).SerializeToString()
                    yield reply, seat.orders
                    break

    def _assign(self, seat: Seat, run_id: str, numbers: list[int]) -> None:
        seat.run, seat.numbers, seat.since = run_id, numbers, time.monotonic()
        self._idle.pop(seat, None)
        if run := self.runs.get(run_id):
            run.withdraw(numbers)

    def _release(self, seat: Seat, reported: int) -> None:
        if run := self.runs.get(seat.run):
            run.spent += time.monotonic() - seat.since
            self._doubt(run, seat.numbers, reported, self._lost_seconds)
        seat.run, seat.numbers, seat.orders = "", [], b""

    def _dismiss(self, key: tuple[str, int]) -> None:
        self._idle.pop(self.seats.pop(key), None)

    def _doubt(self, run: LiveRun, numbers: list[int], sequence: float, seconds: float) -> None:
        self._doubts.append(_Doubt(run, numbers, sequence, seconds))

    def _settle_doubts(self) -> None:
        doubts, self._doubts = self._doubts, []
        for doubt in doubts:
            run = doubt.run
            if _is_open(doubt, run):
                self._doubts.append(doubt)
            elif undecided := set(doubt.numbers) - run.ledger.decided:
                # Two slots can have had one evaluation: its failure is passed on before the first has done its batch.
                doubted = {number for other in doubts if _is_open(other, run) for number in other.numbers}
                run.put_back(sorted(undecided - self._held(run) - doubted))

    def _held(self, run: LiveRun) -> set[int]:
        return {number for seat in self.seats.values() if seat.run == run.record.id for number in seat.numbers}


def _is_open(doubt: _Doubt, run: LiveRun) -> bool:
    return doubt.run is run and run.sequence < doubt.sequence and doubt.seconds_left > 0


def _briefing(run: LiveRun) -> str:
    """An id can be used again once its run is deleted."""
    return f"{run.record.id} {run.record.started_seconds}"
