"""Measures of held-out predictions, with 95% intervals in which a patient, not a row, is the unit.

Each is a ratio of two sums or, like AUC, has a value of influence for each row. Summing those by patient gives the
standard error, as in Obuchowski's form of DeLong's test.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from morava.arrays import Array

_Z = 1.959964


@dataclass(frozen=True)
class Estimate:
    """All are NaN where the measure has no cases, such as the PPV of a model that never says yes."""

    value: float
    low: float
    high: float


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def share(hits: Array, among: Array, patients: Array) -> Estimate:
    """Wilson's interval, for the number of independent cases that the rows are worth. `patients` count from 0."""
    if not (total := among.sum()):
        return UNKNOWN
    value = hits.sum() / total
    return _wilson(value, _variance((hits - value * among) / total, patients), patients[among > 0])


def ratio(above: Array, below: Array, patients: Array) -> Estimate:
    """Of two sums of positive terms, with a t interval on its logarithm."""
    if not below.sum():
        return UNKNOWN
    value, count = above.sum() / below.sum(), max(len(np.unique(patients)), 2)
    error = np.sqrt(_variance((above - value * below) / (above.sum() or 1), patients) * count / (count - 1))
    factor = np.exp(stdtrit(count - 1, 0.975) * error)
    return Estimate(float(value), float(value / factor), float(value * factor))


def auc(probabilities: Array, labels: Array, patients: Array) -> Estimate:
    """With more than two classes, each against the rest, weighted by its size."""
    sizes = np.bincount(labels, minlength=probabilities.shape[1])
    if np.count_nonzero(sizes) < 2:
        return UNKNOWN
    value, influence = 0.0, np.zeros(len(labels))
    for label, weight in [(1, 1.0)] if len(sizes) == 2 else enumerate(sizes / len(labels)):
        if weight:
            own, scores = labels == label, probabilities[:, label]
            beaten, beating = _below(scores[own], scores[~own]), 1 - _below(scores[~own], scores[own])
            value += weight * beaten.mean()
            influence[own] += weight * (beaten - beaten.mean()) / len(beaten)
            influence[~own] += weight * (beating - beaten.mean()) / len(beating)
    variance = _variance(influence, patients)
    return _wilson(min(value, 1), variance, patients if variance else patients[labels != sizes.argmax()], capped=False)


def one_class_measures(truth: Array, named: Array, patients: Array) -> dict[str, Estimate]:
    """From whether each row is of the class, and whether it was said to be."""
    hits, passes = truth & named, ~truth & ~named
    return {
        "sensitivity": share(hits, truth, patients),
        "specificity": share(passes, ~truth, patients),
        "ppv": share(hits, named, patients),
        "npv": share(passes, ~named, patients),
        "f": share(hits, (1.0 * truth + named) / 2, patients),
    }


def class_measures(labels: Array, probabilities: Array, answers: Array, patients: Array) -> dict[str, Estimate]:
    """`brier` is half the summed squared error over the classes: the usual one for two."""
    each, classes = np.ones(len(labels)), probabilities.shape[1]
    return {
        "accuracy": share(answers == labels, each, patients),
        "auc": auc(probabilities, labels, patients),
        **(one_class_measures(labels == 1, answers == 1, patients) if classes == 2 else {}),
        "brier": ratio(((probabilities - np.eye(classes)[labels]) ** 2).sum(axis=1) / 2, each, patients),
    }


def number_measures(truth: Array, predicted: Array, trivial: Array, patients: Array) -> dict[str, Estimate]:
    """`relative_mse`, the thesis's "RMSE", is the squared error over that of predicting the training rows' mean."""
    each, errors = np.ones(len(truth)), np.abs(truth - predicted)
    mse = ratio(errors**2, each, patients)
    return {
        "relative_mse": ratio(errors**2, (truth - trivial) ** 2, patients),
        "mse": mse,
        "rmse": Estimate(mse.value**0.5, mse.low**0.5, mse.high**0.5),
        "mae": ratio(errors, each, patients),
    }


def correlation(estimates: Array, errors: Array) -> tuple[float, float]:
    """Pearson's r over the rows that have an estimate, and its two-sided t-test's p."""
    known = np.isfinite(estimates)
    estimates, errors, freedom = estimates[known], errors[known], known.sum() - 2
    if freedom < 1 or not np.ptp(estimates := estimates / (np.abs(estimates).max() or 1)) or not errors.std():
        return np.nan, np.nan
    r = np.corrcoef(estimates, errors)[0, 1]
    return float(r), float(2 * stdtr(freedom, -abs(r) * np.sqrt(freedom / max(1 - r**2, 1e-300))))


def _variance(influence: Array, patients: Array) -> float:
    return float((np.bincount(patients, influence) ** 2).sum())


def _wilson(value: float, variance: float, patients: Array, capped: bool = True) -> Estimate:
    cases = value * (1 - value) / variance if variance > 1e-20 else len(np.unique(patients))
    pull = _Z**2 / (min(cases, len(patients)) if capped else cases)
    reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low, high = np.clip((value + pull / 2 + np.array([-reach, reach])) / (1 + pull), 0, 1)
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def _below(scores: Array, others: Array) -> Array:
    """The share of `others` under each score, ties counting half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / (2 * len(others))
