"""A field over a mesh's nodes, as its overall size times a mean pattern and a few modes of variation (POD)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from morava.arrays import Array
from morava.flow.surrogates import learners
from morava.flow.surrogates.learners import Regression

COVERAGE = 0.9
# For each field: its modes, and the integers that they are stored as.
_MODES: dict[str, tuple[int, type[np.integer]]] = {
    "wss_pa": (100, np.int16),
    "velocity_mm_s": (40, np.int8),
    "pressure_pa": (20, np.int16),
}
# The thesis's learners need a model for each mode, and learn little of the later ones.
_THESIS_SHARE = 0.25


def conformal_bound(scores: Array) -> float:
    """What a new case's score stays within, with a probability of at least COVERAGE. Cases run along the first axis."""
    return float(np.quantile(scores, min(1, COVERAGE * (1 + 1 / len(scores))), method="higher"))


@dataclass(frozen=True, eq=False)
class FieldModel:
    """Without dimensions. `margin` is each node's half interval, for a size and a doubt of one."""

    size: Regression
    weights: Regression
    mean: Array
    modes: Array
    margin: Array

    @classmethod
    def fit(cls, name: str, learner: str, rows: Array, fields: Array, seed: int) -> tuple[Self, Array]:
        """`fields` is cases x values. Also returns held-out predictions for the last of the cases."""
        from sklearn.utils.extmath import randomized_svd

        count, kind = _MODES[name]
        sizes = np.linalg.norm(fields, axis=1, keepdims=True) / np.float32(np.sqrt(fields.shape[1]))
        patterns = fields / sizes
        kept = learners.kept_back(len(rows))
        patterns -= (mean := patterns[:-kept].mean(axis=0))
        count = min(round(count * (1 if learner == "gp" else _THESIS_SHARE)), len(rows) - kept - 1)
        modes = randomized_svd(patterns[:-kept], count, n_iter=3, random_state=seed)[2]
        modes = _unrounded(*_rounded(modes, kind))
        size, held_sizes = learners.fit(learner, rows, np.log(sizes, dtype=float), seed)
        weights, held_weights = learners.fit(learner, rows, (patterns @ modes.T).astype(float), seed)
        held_sizes = np.exp(held_sizes).astype(np.float32)
        held = held_sizes * (mean + held_weights.astype(np.float32) @ modes)
        errors = np.abs(held - fields[-len(held) :]) / held_sizes
        errors /= weights.doubt(rows[-len(held) :], own=True)[:, None]
        usual = errors.mean(axis=0)
        some = np.flatnonzero(usual)[:: max(1, len(usual) // 2000)]
        return cls(size, weights, mean, modes, usual * conformal_bound(errors[-kept:, some] / usual[some])), held

    def predict(self, cases: Array) -> Array:
        patterns = self.mean + self.weights.scores(cases).astype(np.float32) @ self.modes
        return patterns * np.exp(np.clip(self.size.scores(cases), -30, 30)).astype(np.float32)

    def margins(self, cases: Array) -> Array:
        return np.exp(np.clip(self.size.scores(cases), -30, 30)) * self.weights.doubt(cases)[:, None] * self.margin

    def arrays(self, name: str) -> dict[str, Array]:
        integers, steps = _rounded(self.modes, _MODES[name][1])
        parts = {"size": self.size, "weights": self.weights}
        learned = {f"{part}.{key}": own for part, model in parts.items() for key, own in model.arrays().items()}
        return learned | {"mean": self.mean, "modes": integers, "steps": steps, "margin": self.margin}

    @classmethod
    def of(cls, learner: str, rows: Array, arrays: Mapping[str, Array]) -> Self:
        size, weights = (learners.restored(learner, rows, learners.within(arrays, p)) for p in ("size", "weights"))
        return cls(size, weights, arrays["mean"], _unrounded(arrays["modes"], arrays["steps"]), arrays["margin"])


def _rounded(modes: Array, kind: type[np.integer]) -> tuple[Array, Array]:
    steps = np.abs(modes).max(axis=1, keepdims=True) / np.iinfo(kind).max
    return np.rint(modes / steps).astype(kind), steps


def _unrounded(integers: Array, steps: Array) -> Array:
    return integers * steps.astype(np.float32)
