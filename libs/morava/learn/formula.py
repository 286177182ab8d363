"""A fitted model of any number of classes, or of a number, as plain arrays that outlive scikit-learn's versions."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from morava.arrays import Array
from morava.learn.sampling import in_blocks
from morava.learn.scorer import Weights, sigmoid, squared_distances

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "logistic": sigmoid,
    "relu": lambda total: np.maximum(total, 0),
    "linear": lambda total: total,
}


@dataclass(frozen=True)
class Formula:
    """`form` names the formula that `weights` fill in."""

    form: str
    weights: Weights

    def __post_init__(self) -> None:
        if self.form not in _FORMS:
            raise ValueError(f"unknown form {self.form!r}")

    def scores(self, cases: Array) -> Array:
        """(cases, classes), the higher the likelier and on about the scale of log-probabilities; or (cases, 1)."""
        breadth = max(len(self.weights.get("rows", ())), 16 * cases.shape[1])
        return in_blocks(lambda block: _FORMS[self.form](self.weights, block), cases, breadth)

    def undecided(self, cases: Array) -> Array:
        """Where the model's own rule abstains: no pattern is met, or no container holds the case."""
        if self.form == "rules":
            return rules_met(self.weights, cases).sum(axis=1) == 0
        if self.form == "containers":
            return self.scores(cases).max(axis=1) <= 0
        return np.zeros(len(cases), bool)


def softmax(scores: Array) -> Array:
    scores = np.asfortranarray(scores)  # numpy reduces many times faster over a few long columns.
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def two_sided(log_odds: Array) -> Array:
    """A last axis of one log-odds becomes the scores of two classes."""
    return np.concatenate([np.zeros_like(log_odds), log_odds], axis=-1) if log_odds.shape[-1] == 1 else log_odds


def bins(cuts: Array, cases: Array) -> Array:
    """How many of its column's `cuts` (columns, most; padded with infinity) each value is above."""
    found = np.empty(cases.shape, np.intp)
    for column, own in enumerate(cuts):
        found[:, column] = own.searchsorted(cases[:, column])
    return found


def rules_met(w: Weights, cases: Array) -> Array:
    """(cases, rules). A condition is `low < value <= high`, so unused ones are infinite both ways."""
    values = cases[:, w["feature"]]
    return np.logical_and.reduce((values > w["low"]) & (values <= w["high"]), axis=2)


def _votes(w: Weights, mean: Array) -> Array:
    """Votes can be unanimous; a floor keeps their logarithm finite."""
    return np.log(mean + w["floor"]) if "floor" in w else mean


def _linear(w: Weights, cases: Array) -> Array:
    return cases @ w["slopes"] + w["intercepts"]


def _bayes(w: Weights, cases: Array) -> Array:
    smooth, precision = cases[:, w["gaussian"]], 1 / w["variances"]
    squares = smooth**2 @ precision.T - 2 * smooth @ (w["means"] * precision).T
    deviance = squares + (w["means"] ** 2 * precision + np.log(w["variances"])).sum(axis=1)
    binned = bins(w["cuts"], cases[:, ~w["gaussian"]])
    return w["log_priors"] - deviance / 2 + w["log_shares"][np.arange(binned.shape[1]), binned].sum(axis=1)


def _kernel(w: Weights, cases: Array) -> Array:
    return _linear(w, np.exp(-w["gamma"] * squared_distances(cases, w["rows"])))


def _duels(w: Weights, cases: Array) -> Array:
    """One kernel machine for each pair of classes; a class scores its worst margin."""
    margins, scores = _kernel(w, cases), np.full((len(cases), int(w["classes"])), np.inf)
    for margin, (first, second) in zip(margins.T, combinations(range(scores.shape[1]), 2), strict=True):
        scores[:, first] = np.minimum(scores[:, first], margin)
        scores[:, second] = np.minimum(scores[:, second], -margin)
    return scores


def _neighbours(w: Weights, cases: Array) -> Array:
    squared = squared_distances(cases, w["rows"])
    nearest = squared.argpartition(w["count"] - 1, axis=1)[:, : w["count"]]
    nearness = (np.take_along_axis(squared, nearest, axis=1) + 1e-18) ** (-0.5 * w["weighted"])
    return _votes(w, np.einsum("cn,cno->co", nearness / nearness.sum(axis=1, keepdims=True), w["outputs"][nearest]))


def _parzen(w: Weights, cases: Array) -> Array:
    squared = squared_distances(cases, w["rows"])
    kernels = np.exp((squared.min(axis=1, keepdims=True) - squared) / (2 * w["sigma"] ** 2))
    density = kernels @ w["outputs"]
    return _votes(w, density / density.sum(axis=1, keepdims=True))


def _trees(w: Weights, cases: Array) -> Array:
    from morava.learn.walk import leaf_sums

    if w["single"]:  # As when the splits were chosen.
        cases = cases.astype(np.float32)
    nodes = (w[name] for name in ("roots", "left", "right", "feature", "split", "value"))
    return _votes(w, leaf_sums(np.ascontiguousarray(cases, float), *nodes) + w["intercepts"])


def _network(w: Weights, cases: Array) -> Array:
    for layer in range(w["layers"]):
        signal = ACTIVATIONS[str(w["activation"])](cases) if layer else cases
        cases = signal @ w[f"slopes{layer}"] + w[f"intercepts{layer}"]
    return cases


def _rules(w: Weights, cases: Array) -> Array:
    return _linear(w, rules_met(w, cases))


def _containers(w: Weights, cases: Array) -> Array:
    """Membership of the shell `inner < distance < outer`. A ball is that from -radius, which gives 1 - distance/radius.

    `ties` are tiny, at most 0, and favour the commoner class.
    """
    values = cases[:, w["columns"]]
    codes = (w["low"] <= values) & (values <= w["high"])
    distances = squared_distances(codes.astype(float), w["centres"].astype(float))
    return 1 - np.abs(2 * distances - w["outer"] - w["inner"]) / (w["outer"] - w["inner"]) + w["ties"]


_FORMS: dict[str, Callable[[Weights, Array], Array]] = {
    "linear": _linear,
    "bayes": _bayes,
    "kernel": _kernel,
    "duels": _duels,
    "neighbours": _neighbours,
    "parzen": _parzen,
    "trees": _trees,
    "network": _network,
    "rules": _rules,
    "containers": _containers,
}
