"""Searching for a subset of attributes: by correlation (Hall's CFS), or by a learner's own held-out error."""

import heapq
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.estimator import Supervised, check_choice, class_numbers
from morava.learn.folds import Validation
from morava.learn.rankings import unit_columns
from morava.learn.selection import binned_columns, mutual_information

MAX_WRAPPED_COLUMNS, MAX_WRAPPED_ROWS = 40, 5_000
SEARCHES = {"hill-climbing": 1, "best-first": 5}
"""How many expansions in a row may bring no improvement."""

Subset = tuple[int, ...]


def best_subset(merit: Callable[[Subset], float], width: int, search: str, direction: str) -> Array:
    """A mask. From no features `forward` or from all `backward`, one at a time; of equals, the smaller wins."""
    check_choice("search", search, SEARCHES)
    check_choice("direction", direction, ("forward", "backward"))
    start = tuple(range(width)) if direction == "backward" else ()
    best = (-merit(start) if start else np.inf, len(start), start)
    waiting, seen, stale = [best], {start, ()}, 0
    while waiting and stale < SEARCHES[search]:
        subset, stale = heapq.heappop(waiting)[2], stale + 1
        for feature in subset if start else set(range(width)) - set(subset):
            if (child := tuple(sorted(set(subset) ^ {feature}))) not in seen:
                seen.add(child)
                heapq.heappush(waiting, found := (-round(merit(child), 9), len(child), child))
                if found[:2] < best[:2]:
                    best, stale = found, 0
    return np.isin(np.arange(width), best[2])


class _SubsetSelector(SelectorMixin, Supervised):  # type: ignore[misc]
    support_: Array

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_


class CorrelationSelector(_SubsetSelector):
    """Features that go with the target and not with each other: by symmetric uncertainty, or for floats by Pearson."""

    def __init__(self, search: str = "best-first", direction: str = "forward") -> None:
        self.search = search
        self.direction = direction

    def fit(self, X: Array, y: Array) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        if y.dtype.kind == "f":
            units = unit_columns(np.column_stack([X, y]))
            links = np.abs(units.T @ units[:, :-1])
        else:
            binned, labels = binned_columns(X), class_numbers(y)[1]
            shared = np.array([mutual_information(binned, column) for column in (*binned.T, labels)])
            shares = np.bincount(labels) / len(labels)
            entropy = np.append(shared.diagonal(), -shares @ np.log2(shares))
            links = 2 * shared / np.maximum(entropy[:, None] + entropy[:-1], 1e-12)
        np.fill_diagonal(links, 1)

        def merit(subset: Subset) -> float:
            return links[-1, subset].sum() / np.sqrt(links[np.ix_(subset, subset)].sum())

        self.support_ = best_subset(merit, X.shape[1], self.search, self.direction)
        return self


class WrapperSelector(_SubsetSelector):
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
        check_wrappable(*X.shape)
        classes = is_classifier(self.estimator)
        y = class_numbers(y)[1] if classes else y.astype(float)
        splits = [split for split in Validation(self.folds).splits(y, groups, 0) if np.ptp(y[split[0]])]

        def merit(subset: Subset) -> float:
            rows, error = X[:, subset], 0.0
            for train, test in splits:
                error += _error(clone(self.estimator).fit(rows[train], y[train]).predict(rows[test]), y[test], classes)
            return -error / (1 if classes else y.var() or 1)

        self.support_ = best_subset(merit, X.shape[1], self.search, self.direction)
        return self


def check_wrappable(rows: int, columns: int) -> None:
    if rows > MAX_WRAPPED_ROWS or columns > MAX_WRAPPED_COLUMNS:
        raise Refused(
            f"a wrapper takes up to {MAX_WRAPPED_ROWS:,} rows and {MAX_WRAPPED_COLUMNS} inputs, "
            f"not {rows:,} and {columns}; select by cfs or a ranking"
        )


def _error(predicted: Array, truth: Array, classes: bool) -> float:
    return float((predicted != truth).sum() if classes else ((predicted - truth) ** 2).sum())
