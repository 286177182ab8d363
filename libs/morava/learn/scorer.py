"""A fitted two-class classifier as plain arrays: it runs on numpy alone and outlives scikit-learn's versions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from morava.arrays import Array, pack_arrays, unpack_arrays

Weights = Mapping[str, Array]


@dataclass(frozen=True)
class Scorer:
    """Takes `columns` of the features, standardises them, and scores them by the formula that `form` names.

    `calibration` is the slope and intercept that turn the formula's log-odds into true ones.
    """

    form: str
    columns: Array
    centre: Array
    scale: Array
    weights: Weights
    calibration: tuple[float, float] = (1.0, 0.0)

    def standardised(self, features: Array) -> Array:
        return (features[:, self.columns] - self.centre) / self.scale

    def log_odds(self, features: Array) -> Array:
        slope, intercept = self.calibration
        return slope * _FORMS[self.form](self.weights, self.standardised(features)) + intercept

    def probability(self, features: Array) -> Array:
        return sigmoid(self.log_odds(features))

    def to_bytes(self) -> bytes:
        own = {name: value for name, value in vars(self).items() if name != "weights"}
        return pack_arrays(own | {f"weights.{name}": value for name, value in self.weights.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        saved = unpack_arrays(data)
        if str(saved["form"]) not in _FORMS:
            raise ValueError(f"unknown classifier form {str(saved['form'])!r}")
        weights = {name.partition(".")[2]: value for name, value in saved.items() if name.startswith("weights.")}
        slope, intercept = saved["calibration"].tolist()
        return cls(str(saved["form"]), saved["columns"], saved["centre"], saved["scale"], weights, (slope, intercept))


def sigmoid(log_odds: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def squared_distances(cases: Array, rows: Array) -> Array:
    """(cases, rows)."""
    return np.maximum((cases**2).sum(axis=1)[:, None] - 2 * cases @ rows.T + (rows**2).sum(axis=1), 0)


def _logit(share: Array) -> Array:
    """Votes can be unanimous; a hundredth either way keeps their odds finite and their order whole."""
    return np.log((share + 0.01) / (1.01 - share))


def _linear(w: Weights, cases: Array) -> Array:
    return cases @ w["slopes"] + w["intercept"]


def _gaussian(w: Weights, cases: Array) -> Array:
    deviance = ((cases[:, None] - w["means"]) ** 2 / w["variances"] + np.log(w["variances"])).sum(axis=2)
    return (np.log(w["priors"]) - deviance / 2) @ [-1, 1]


def _kernel(w: Weights, cases: Array) -> Array:
    return _linear(w, np.exp(-w["gamma"] * squared_distances(cases, w["rows"])))


def _neighbours(w: Weights, cases: Array) -> Array:
    nearest = squared_distances(cases, w["rows"]).argpartition(w["count"] - 1, axis=1)[:, : w["count"]]
    return _logit(w["labels"][nearest].mean(axis=1))


def _trees(w: Weights, cases: Array) -> Array:
    """All trees share one node table, in which a leaf is its own child."""
    cases = cases.astype(np.float32)  # As when the splits were chosen.
    nodes, case = np.tile(w["roots"], (len(cases), 1)), np.arange(len(cases))[:, None]
    for _ in range(w["depth"]):
        nodes = np.where(cases[case, w["feature"][nodes]] <= w["split"][nodes], w["left"][nodes], w["right"][nodes])
    return _logit(w["share"][nodes].mean(axis=1, dtype=float))


def _perceptron(w: Weights, cases: Array) -> Array:
    return _linear(w, sigmoid(cases @ w["hidden_slopes"] + w["hidden_intercepts"]))


_FORMS: dict[str, Callable[[Weights, Array], Array]] = {
    "linear": _linear,
    "gaussian": _gaussian,
    "kernel": _kernel,
    "neighbours": _neighbours,
    "trees": _trees,
    "perceptron": _perceptron,
}
