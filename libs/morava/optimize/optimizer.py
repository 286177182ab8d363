"""Ask for points, evaluate them anywhere, and tell the values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from morava.arrays import Array
from morava.errors import Refused
from morava.optimize.algorithms import ALGORITHMS
from morava.optimize.history import BROKEN_BY_POINT, History, Summary, broken
from morava.optimize.objective import Objective, Outcome, bind
from morava.optimize.problem import Problem
from morava.optimize.strategy import Search

GIVE_UP_AFTER = 30
"""Evaluations, if every one of them has failed."""

_IDLE_ROUNDS, _IDLE_POINTS = 2000, 200_000


class Optimizer:
    """The points depend only on the problem and on the values told; for `async-ga`, on their order too.

    No point is asked for twice, and none that breaks the problem's constraints. `ending` is None
    while the search goes on; `error` says why an ended one has no result.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.history = problem, History(problem)
        self.ending: str | None = None
        space, algorithm = problem.space, ALGORITHMS[problem.algorithm]
        start = None if problem.start_point is None else space.encode(problem.start_point)
        rng, sign = np.random.default_rng(problem.seed), -1 if problem.maximise else 1
        self._search = Search(space, problem.options, rng, problem.evaluations, problem.parallelism, start, sign)
        self.synchronous, self._steps = algorithm.synchronous, algorithm.steps(self._search)
        self._numbers: dict[bytes, int] = {}
        self._handed_out = 0
        # What the algorithm has proposed and not yet been sent: genes, their numbers, and their violations.
        self._open: tuple[Array, ...] = np.empty((0, len(space))), np.empty(0, int), np.empty(0)
        self._propose(next(self._steps))
        self._advance()

    @property
    def error(self) -> str | None:
        summary = self.history.summary()
        if self.ending is None or summary.best_value is not None:
            return None
        if summary.failed == summary.evaluations > 0:
            return f"all {summary.failed} evaluations failed; the first error: {summary.first_error}"
        return "no point was found that meets the constraints"

    def ask(self) -> tuple[Array, Array]:
        """The numbers and points (count, variables) that are new since the last call; none while it waits."""
        first, self._handed_out = self._handed_out, self._handed_out if self.ending else self._search.spent
        return np.arange(first, self._handed_out), self.history.points[first : self._handed_out].copy()

    def tell(
        self,
        numbers: ArrayLike,
        values: ArrayLike,
        violations: ArrayLike | None = None,
        errors: Mapping[int, str] | None = None,
        details: Mapping[int, str] | None = None,
    ) -> None:
        """Any of the evaluations that were asked for, in any order. NaN is a failure, and ranks last."""
        told, results = np.array(numbers, int, ndmin=1), np.array(values, float, ndmin=1)
        excesses = np.zeros(len(told)) if violations is None else np.array(violations, float, ndmin=1)
        if not told.shape == results.shape == excesses.shape == (len(told),):
            raise Refused(f"{len(told)} numbers were told with values of shape {results.shape}")
        listed = told.tolist()
        if not listed or self.ending:
            return
        if min(listed) < 0 or max(listed) >= self._handed_out:
            raise Refused("an evaluation was told that was never asked for")
        if len(set(listed)) < len(listed) or self.history.told[told].any():
            raise Refused("an evaluation was told twice")
        self.history.record(told, results, excesses, errors or {}, details or {})
        self._advance()

    def _advance(self) -> None:
        search, history, idle_rounds, idle_points = self._search, self.history, 0, 0
        while not self.ending:
            waiting = history.evaluations < search.spent
            if waiting and self.synchronous:
                return
            self.ending = self._reason_to_stop()
            if self.ending or search.spent == search.budget:
                return
            genes, costs = self._take_finished()
            if not len(costs):
                return
            best = int(costs.argmin())
            if costs[best] < search.best_cost:
                search.best_genes, search.best_cost = genes[best].copy(), float(costs[best])
            before = search.spent
            try:
                self._propose(self._steps.send(costs if self.synchronous else (genes, costs)))
            except StopIteration as end:
                self.ending = end.value
            if search.spent == before:
                idle_rounds, idle_points = idle_rounds + 1, idle_points + len(costs)
                if idle_rounds > _IDLE_ROUNDS or idle_points > _IDLE_POINTS:
                    self.ending = None if waiting else "exhausted"
                    return

    def _reason_to_stop(self) -> str | None:
        history, target = self.history, self.problem.target
        if target is not None and history.best_cost <= self._search.sign * target:
            return "target"
        if history.failed == history.evaluations >= GIVE_UP_AFTER:
            return "failures"
        return "evaluations" if history.evaluations == self._search.budget else None

    def _propose(self, genes: Array) -> None:
        """Number the points that are new and allowed, as far as the budget goes. The others get -1."""
        search, known = self._search, self._numbers
        points = search.space.decode(genes)
        violations = self.problem.limits.violation(points)
        data, width = points.tobytes(), points.shape[1] * points.itemsize
        numbers, new = [-1] * len(points), []
        for row in np.flatnonzero(violations == 0).tolist():
            count = len(known)
            if count == search.budget:
                break
            numbers[row] = known.setdefault(data[row * width : (row + 1) * width], count)
            if numbers[row] == count:
                new.append(row)
        self.history.place(np.arange(search.spent, len(known)), points[new])
        search.spent = len(known)
        proposed = genes, np.array(numbers, int), violations
        self._open = (
            proposed if self.synchronous else tuple(map(np.concatenate, zip(self._open, proposed, strict=True)))
        )

    def _take_finished(self) -> tuple[Array, Array]:
        genes, numbers, violations = self._open
        if not self.synchronous:
            finished = numbers < 0
            finished[~finished] = self.history.told[numbers[~finished]]
            self._open = genes[~finished], numbers[~finished], violations[~finished]
            genes, numbers, violations = genes[finished], numbers[finished], violations[finished]
        if not violations.any():
            return genes, self.history.costs[numbers]
        costs = broken(BROKEN_BY_POINT, violations)
        costs[numbers >= 0] = self.history.costs[numbers[numbers >= 0]]
        return genes, costs


def drive(
    optimizer: Optimizer, objective: Objective, attachment: bytes = b"", watch: Callable[[History], None] | None = None
) -> None:
    """Evaluate in this process until the search ends. `watch` is called after each round."""
    evaluate = bind(objective, optimizer.problem, attachment)
    while not optimizer.ending:
        numbers, points = optimizer.ask()
        listed = numbers.tolist()
        outcomes: Sequence[Outcome] = list(map(evaluate, listed, points, strict=True))
        values, violations, errors, details, _ = zip(*outcomes, strict=True)
        notes = ({n: text for n, text in zip(listed, texts, strict=True) if text} for texts in (errors, details))
        optimizer.tell(numbers, values, violations, *notes)
        if watch:
            watch(optimizer.history)


def solve(objective: Objective, problem: Problem, attachment: bytes = b"") -> Optimizer:
    """The optimizer of a problem, once it has ended."""
    if problem.timeout_seconds:
        raise Refused("a timeout needs a process that can be killed; run the problem with `morava optimize`")
    drive(optimizer := Optimizer(problem), objective, attachment)
    return optimizer


def minimize(objective: Objective, /, **problem: Any) -> Summary:
    """The keywords are the fields of a Problem. Raises Refused if no evaluation gave a result."""
    optimizer = solve(objective, Problem(**problem))
    if optimizer.error:
        raise Refused(optimizer.error)
    return optimizer.history.summary()
