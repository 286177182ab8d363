"""Filling blanks from the training rows alone (thesis 3.1)."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.estimator import check_choice
from morava.learn.preparation import filled

IMPUTERS = ("median", "mean", "constant", "per-class", "predicted")


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fills blanks by the `median`, the `mean`, a `constant`, or as `predicted` by a ridge regression on the rest.

    `per-class` gives a training row its own class's median in `fit_transform`. A new row's class is unknown, so
    `transform` gives it the overall median.
    """

    def __init__(self, strategy: str = "median", constant: float = 0.0) -> None:
        self.strategy = strategy
        self.constant = constant

    def fit(self, X: Array, y: Array | None = None) -> Self:
        check_choice("imputer", self.strategy, IMPUTERS)
        X = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan")
        self.fill_ = np.full(X.shape[1], float(self.constant))
        if self.strategy != "constant":
            self.fill_ = _typical(X, self.fill_, median=self.strategy in ("median", "per-class"))
        self.slopes_ = _regressions(X, self.fill_) if self.strategy == "predicted" else np.zeros((0, 0))
        return self

    def transform(self, X: Array) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)
        return filled(X, self.fill_, self.slopes_)

    def fit_transform(self, X: Array, y: Array | None = None) -> Array:
        rows = validate_data(self.fit(X), X, dtype=float, ensure_all_finite="allow-nan", reset=False, copy=True)
        if self.strategy == "per-class":
            if y is None:
                raise Refused("per-class imputation needs the classes")
            labels = np.asarray(y)
            for own in (labels == label for label in np.unique(labels)):
                rows[own] = filled(rows[own], _typical(rows[own], self.fill_, median=True), self.slopes_)
        return filled(rows, self.fill_, self.slopes_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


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
