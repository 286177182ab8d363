"""A Recipe's steps as scikit-learn transformers, for anyone's pipeline."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from morava.arrays import Array
from morava.learn.choices import check_choice
from morava.learn.discretisation import DISCRETISERS, cut_table
from morava.learn.estimator import Supervised, class_numbers
from morava.learn.formula import bins
from morava.learn.imputation import impute
from morava.learn.preparation import filled
from morava.learn.rankings import FOR_NUMBERS, RANKINGS, ranked
from morava.learn.subsets import correlated_subset, wrapped_subset


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fills blanks by the `median`, the `mean`, a `constant`, or as `predicted` by a ridge regression on the rest.

    `per-class` gives a training row its own class's median in `fit_transform`, and the overall one in `transform`.
    """

    def __init__(self, strategy: str = "median", constant: float = 0.0) -> None:
        self.strategy = strategy
        self.constant = constant

    def fit(self, X: Array, y: Array | None = None) -> Self:
        self._learn(X, None, "median" if self.strategy == "per-class" else self.strategy)
        return self

    def transform(self, X: Array) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)
        return filled(X, self.fill_, self.slopes_)

    def fit_transform(self, X: Array, y: Array | None = None) -> Array:
        return self._learn(X, None if y is None else np.asarray(y), self.strategy)

    def _learn(self, X: Array, labels: Array | None, strategy: str) -> Array:
        X = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan")
        rows, self.fill_, self.slopes_ = impute(X, labels, strategy, self.constant)
        return rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Discretiser(OneToOneFeatureMixin, TransformerMixin, Supervised):  # type: ignore[misc]
    """Replaces each number by its interval's index. `cuts_` is (columns, most), padded with infinity."""

    def __init__(self, method: str = "mdl") -> None:
        self.method = method

    def fit(self, X: Array, y: Array) -> Self:
        check_choice("discretiser", self.method, DISCRETISERS)
        X, y = validate_data(self, X, y, dtype=float)
        self.cuts_ = cut_table(X, class_numbers(y)[1], self.method)
        return self

    def transform(self, X: Array) -> Array:
        cases = self._cases(X)
        return bins(self.cuts_, cases).astype(float)


class _Selector(SelectorMixin, Supervised):  # type: ignore[misc]
    support_: Array

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_


class RankSelector(_Selector):
    """Keeps the `count` best features by one of RANKINGS. `scores_` are its own figures; `ranks_` count from 1."""

    def __init__(self, method: str = "gain", count: int = 10) -> None:
        self.method = method
        self.count = count

    def fit(self, X: Array, y: Array) -> Self:
        check_choice("ranking", self.method, RANKINGS)
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        self.scores_, self.ranks_ = ranked(self.method, X, y if self.method in FOR_NUMBERS else class_numbers(y)[1])
        self.support_ = self.ranks_ <= self.count
        return self


class CorrelationSelector(_Selector):
    """Hall's CFS: features that go with the target and not with each other. A target of floats is a number."""

    def __init__(self, search: str = "best-first", direction: str = "forward") -> None:
        self.search = search
        self.direction = direction

    def fit(self, X: Array, y: Array) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        targets = y if y.dtype.kind == "f" else class_numbers(y)[1]
        self.support_ = correlated_subset(X, targets, self.search, self.direction)
        return self


class WrapperSelector(_Selector):
    """The features on which `estimator` errs least in `folds` folds, which `groups` keeps by patient."""

    def __init__(
        self, estimator: Any, search: str = "hill-climbing", direction: str = "forward", folds: int = 3
    ) -> None:
        self.estimator = estimator
        self.search = search
        self.direction = direction
        self.folds = folds

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        targets = class_numbers(y)[1] if is_classifier(self.estimator) else y.astype(float)
        self.support_ = wrapped_subset(self.estimator, X, targets, groups, self.search, self.direction, self.folds)
        return self
