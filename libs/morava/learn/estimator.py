"""scikit-learn's interface round a Formula, for the learners that no library has."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.formula import Formula, softmax


class Supervised(BaseEstimator):  # type: ignore[misc]
    """An estimator whose `fit` needs targets."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _cases(self, X: Array, **checks: Any) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False, **checks)


class FormulaClassifier(ClassifierMixin, Supervised):  # type: ignore[misc]
    def fit(self, X: Array, y: Array) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        self.classes_, labels = class_numbers(y)
        self.formula_ = self._learn(X, labels)
        return self

    def predict_proba(self, X: Array) -> Array:
        """Not calibrated; `ValidatedClassifier` calibrates any method."""
        cases = self._cases(X)
        return softmax(self.formula_.scores(cases))

    def predict(self, X: Array) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def abstains(self, X: Array) -> Array:
        """Where `predict` gives only the nearest class, as the method's own rule gives none."""
        cases = self._cases(X)
        return self.formula_.undecided(cases)

    def _learn(self, rows: Array, labels: Array) -> Formula:
        """`labels` count the classes from 0."""
        raise NotImplementedError


class FormulaRegressor(RegressorMixin, Supervised):  # type: ignore[misc]
    def fit(self, X: Array, y: Array) -> Self:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        self.formula_ = self._learn(X, y.astype(float))
        return self

    def predict(self, X: Array) -> Array:
        cases = self._cases(X)
        return self.formula_.scores(cases)[:, 0]

    def _learn(self, rows: Array, targets: Array) -> Formula:
        raise NotImplementedError


def class_numbers(targets: Array) -> tuple[Array, Array]:
    """The classes, and each row's place among them."""
    check_classification_targets(targets)
    classes, labels = np.unique(targets, return_inverse=True)
    if len(classes) < 2:
        raise Refused("the rows hold only one class, so there is nothing to tell apart")
    return classes, labels
