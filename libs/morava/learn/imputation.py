"""Filling blanks from the training rows alone (thesis 3.1)."""

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.choices import check_choice
from morava.learn.preparation import filled

IMPUTERS = ("median", "mean", "constant", "per-class", "predicted")


def impute(
    rows: Array, labels: Array | None = None, strategy: str = "median", constant: float = 0.0
) -> tuple[Array, Array, Array]:
    """The rows without blanks, and the fill and slopes with which `filled` does the same for new rows.

    `predicted` is by a ridge regression on the other columns. `per-class` gives each of these rows its own class's
    median. A new row's class is unknown, so it gets the overall median.
    """
    check_choice("imputer", strategy, IMPUTERS)
    fill = np.full(rows.shape[1], float(constant))
    if strategy != "constant":
        fill = _typical(rows, fill, median=strategy in ("median", "per-class"))
    slopes = _regressions(rows, fill) if strategy == "predicted" else np.zeros((0, 0))
    if strategy == "per-class":
        if labels is None:
            raise Refused("per-class imputation needs the classes")
        rows = rows.copy()
        for own in (labels == label for label in np.unique(labels)):
            rows[own] = filled(rows[own], _typical(rows[own], fill, median=True), slopes)
    return filled(rows, fill, slopes), fill, slopes


def _typical(rows: Array, otherwise: Array, median: bool) -> Array:
    """The lower median is a value that occurs, so a yes/no column is filled with a yes or a no."""
    known = np.count_nonzero(~np.isnan(rows), axis=0)
    if median:
        typical = np.sort(rows.T)[np.arange(rows.shape[1]), np.maximum(known - 1, 0) // 2]
    else:
        typical = np.nansum(rows, axis=0) / np.maximum(known, 1)
    return np.where(known > 0, typical, otherwise)


def _regressions(rows: Array, means: Array) -> Array:
    """(from, to): every column's ridge regression on all the others, read off the inverse correlation matrix."""
    centred = np.nan_to_num(rows - means)
    scale = np.where(centred.std(axis=0) > 1e-12 * np.abs(means), centred.std(axis=0), np.inf)
    standard = centred / scale
    precision = np.linalg.inv(standard.T @ standard / len(rows) + 0.05 * np.eye(len(means)))
    slopes = np.eye(len(means)) - precision / precision.diagonal()
    return slopes / scale[:, None] * np.nan_to_num(scale, posinf=0)
