"""Every evaluation of a run, by its number."""

import csv
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.optimize.problem import Problem
from morava.optimize.strategy import WORST_VALUE
from morava.optimize.variables import Value
from morava.spreadsheets import inert

BROKEN_BY_RESULT, BROKEN_BY_POINT = 1e150, 1e250


@dataclass(frozen=True)
class Summary:
    """The best is None until an evaluation has succeeded within the constraints."""

    best_value: float | None
    best_x: list[Value] | None
    best_number: int | None
    evaluations: int
    failed: int
    first_error: str


def broken(band: float, violations: Array) -> Array:
    """Costs that rank by violation, behind every value and ahead of failures."""
    return band * np.clip(violations, 1e-40, 1e40)


def costs_of(values: Array, violations: Array, maximise: bool) -> Array:
    costs = np.minimum(np.maximum(-values if maximise else values, -WORST_VALUE), WORST_VALUE)
    if violations.any():
        costs = np.where(violations > 0, broken(BROKEN_BY_RESULT, violations), costs)
    return np.where(np.isfinite(values), costs, np.inf)


class History:
    """Nothing in it depends on the order in which results arrive. The arrays have spare rows at the end."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.points = np.empty((0, len(problem.space)))
        self.values, self.violations, self.costs = np.empty(0), np.empty(0), np.empty(0)
        self.told = np.empty(0, bool)
        self.errors: dict[int, str] = {}
        self.details: dict[int, str] = {}
        self.evaluations = self.failed = 0
        self._best = (np.inf, 0)

    def place(self, numbers: Array, points: Array) -> None:
        if (missing := int(numbers.max(initial=-1)) + 1 - len(self.told)) > 0:
            room = max(missing, len(self.told), 256)
            for name in ("points", "values", "violations", "costs", "told"):
                rows = getattr(self, name)
                setattr(self, name, np.concatenate([rows, np.zeros((room, *rows.shape[1:]), rows.dtype)]))
        self.points[numbers] = points

    def record(
        self, numbers: Array, values: Array, violations: Array, errors: Mapping[int, str], details: Mapping[int, str]
    ) -> None:
        """Results of points that were placed. A value that is not finite is a failure."""
        costs = costs_of(values, violations, self.problem.maximise)
        self.values[numbers], self.violations[numbers], self.costs[numbers] = values, violations, costs
        self.told[numbers] = True
        for number in numbers[costs == np.inf].tolist():
            self.errors[number] = errors.get(number) or f"the objective returned {self.values[number]}"
            self.values[number] = np.nan
        if details:
            self.details |= {number: details[number] for number in numbers.tolist() if number in details}
        self.evaluations, self.failed = self.evaluations + len(numbers), len(self.errors)
        if len(numbers) and (least := costs.min()) <= self._best[0]:
            self._best = min(self._best, (float(least), int(numbers[costs == least].min())))

    @property
    def best_cost(self) -> float:
        return self._best[0]

    def summary(self) -> Summary:
        first_error = self.errors[min(self.errors)] if self.errors else ""
        if self.best_cost > WORST_VALUE:
            return Summary(None, None, None, self.evaluations, self.failed, first_error)
        best = self._best[1]
        best_x = self.problem.space.values(self.points[best])
        return Summary(float(self.values[best]), best_x, best, self.evaluations, self.failed, first_error)

    def best_so_far(self) -> Array:
        """After each finished evaluation, in order of number; NaN until there is one."""
        values = np.where(self.violations > 0, np.nan, self.values)[self.told]
        return (np.fmax if self.problem.maximise else np.fmin).accumulate(values)

    def write_csv(self, path: Path) -> None:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([_cell(part) for part in row] for row in self._rows())

    def _rows(self) -> Iterator[list[Any]]:
        space = self.problem.space
        own = ["number", "status", "value", "best_value", "violation", "seed", "error", "details"]
        yield [*own[:4], *(f"variable {name}" if name in own else name for name in space.names), *own[4:]]
        for number, best in zip(np.flatnonzero(self.told).tolist(), self.best_so_far().tolist(), strict=True):
            value, violation = float(self.values[number]), float(self.violations[number])
            status = "failed" if number in self.errors else "infeasible" if violation else "ok"
            notes = self.problem.seed_of(number), self.errors.get(number, ""), self.details.get(number, "")
            yield [number, status, value, best, *space.values(self.points[number]), violation, *notes]


def _cell(part: Any) -> Any:
    """NaN as a blank, and text so that no spreadsheet takes it for a formula."""
    if isinstance(part, str):
        return inert(part)
    return part if part == part else ""
