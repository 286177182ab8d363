"""The Gaussian process and the thesis's five learners, behind one interface."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.flow.surrogates.process import Process
from morava.learn.formula import Formula

THESIS: dict[str, dict[str, Any]] = {
    "knn": {"n_neighbors": 8, "weights": "distance"},
    "linear": {"alpha": 1e-3},
    "forest": {"n_estimators": 30, "min_samples_leaf": 3, "max_features": 0.5},
    "svm": {"C": 10.0, "gamma": 0.03, "epsilon": 0.03},
    "mlp": {"hidden": (24,), "epochs": 2000, "decay": 0.02},
}
LEARNERS = ("gp", *THESIS)


def check_learner(name: str) -> None:
    if name not in LEARNERS:
        raise Refused(f"there is no learner {name!r}; choose from {', '.join(LEARNERS)}")


@dataclass(frozen=True, eq=False)
class Columns:
    """One of the thesis's learners, with a model for each standardised output."""

    learner: str
    formulas: tuple[Formula, ...]
    means: Array
    spreads: Array

    @classmethod
    def fit(cls, learner: str, rows: Array, targets: Array, seed: int) -> Self:
        from morava.learn.export import formula_of
        from morava.learn.methods import Candidate

        means, spreads = targets.mean(axis=0), targets.std(axis=0) + 1e-30
        formulas = tuple(
            formula_of(Candidate(learner, THESIS[learner]).estimator(0, seed).fit(rows, column), rows, column)
            for column in ((targets - means) / spreads).T
        )
        return cls(learner, formulas, means, spreads)

    def scores(self, cases: Array) -> Array:
        return np.hstack([formula.scores(cases) for formula in self.formulas]) * self.spreads + self.means

    def doubt(self, cases: Array, own: bool = False) -> Array:
        return np.ones(len(cases))

    def refitted(self, rows: Array, targets: Array, case: Array) -> float:
        return float(self.fit(self.learner, rows, targets[:, None], 0).scores(case[None])[0, 0])

    def arrays(self) -> dict[str, Array]:
        weights = {f"{k}.{name}": w for k, formula in enumerate(self.formulas) for name, w in formula.weights.items()}
        return weights | {"form": np.array(self.formulas[0].form), "means": self.means, "spreads": self.spreads}

    @classmethod
    def of(cls, learner: str, arrays: Mapping[str, Array]) -> Self:
        formulas = tuple(Formula(str(arrays["form"]), within(arrays, str(k))) for k in range(len(arrays["means"])))
        return cls(learner, formulas, arrays["means"], arrays["spreads"])


Regression = Process | Columns


def kept_back(cases: int) -> int:
    """How many of the last cases set the intervals, and so shape no mode or metric. A 90% bound takes nine."""
    return max(9, cases // 5)


def fit(learner: str, rows: Array, targets: Array, seed: int) -> tuple[Regression, Array]:
    """Also held-out predictions for the last rows: all of them for the process, those kept back for the others."""
    taught = len(rows) - kept_back(len(rows))
    if learner == "gp":
        return Process.fit(rows, targets, taught)
    columns = Columns.fit(learner, rows[:taught], targets[:taught], seed)
    return columns, columns.scores(rows[taught:])


def restored(learner: str, rows: Array, arrays: Mapping[str, Array]) -> Regression:
    return Process.of(rows, arrays) if learner == "gp" else Columns.of(learner, arrays)


def within(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    return {name.removeprefix(f"{prefix}."): own for name, own in arrays.items() if name.startswith(f"{prefix}.")}
