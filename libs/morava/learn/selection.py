"""Choosing features by information gain, ReliefF, mRMR, and the sum of their ranks (thesis 5.76)."""

from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from morava.arrays import Array

_BINS = 8
_RELIEF_CASES_A_CLASS = 250


def information_gain(features: Array, labels: Array) -> Array:
    """Bits of the label that each feature explains, once cut into equally filled bins."""
    return _mutual_information(_binned(features), np.unique(labels, return_inverse=True)[1])


def mrmr_order(features: Array, labels: Array) -> Array:
    """Feature indices, each next one with the most relevance less mean redundancy (the MID form)."""
    binned, relevance = _binned(features), information_gain(features, labels)
    redundancy = np.zeros(len(relevance))
    order: list[int] = []
    for taken in range(len(relevance)):
        merit = relevance - redundancy / max(taken, 1)
        merit[order] = -np.inf
        order.append(int(merit.argmax()))
        redundancy += _mutual_information(binned, binned[:, order[-1]])
    return np.array(order)


def relieff(features: Array, labels: Array, neighbours: int = 10) -> Array:
    """Kononenko's weights: how much more a feature differs to near misses than to near hits.

    Each class counts alike, through evenly spaced cases, so that a rare class is not drowned.
    """
    spans = np.ptp(features, axis=0)
    scaled = features / np.where(spans > 0, spans, 1)
    classes = [scaled[labels == label] for label in np.unique(labels)]
    weights = np.zeros(features.shape[1])
    for own in classes:
        cases = own[:: -(-len(own) // _RELIEF_CASES_A_CLASS)]
        for other in classes:
            skip = int(other is own)  # A case is its own nearest hit.
            nearest = cdist(cases, other, "cityblock").argsort(axis=1, kind="stable")[:, skip : skip + neighbours]
            if nearest.size:
                difference = np.abs(cases[:, None] - other[nearest]).mean(axis=(0, 1))
                weights += -difference if other is own else difference * len(other) / (len(labels) - len(own))
    return weights / len(classes)


class RankSumSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the `count` features whose ranks by mRMR, ReliefF and information gain have the least sum."""

    def __init__(self, count: int = 25) -> None:
        self.count = count

    def fit(self, X: Array, y: Array) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        by_mrmr = mrmr_order(X, y).argsort() + 1
        self.rank_sums_ = by_mrmr + rankdata(-relieff(X, y)) + rankdata(-information_gain(X, y))
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return rankdata(self.rank_sums_, method="ordinal") <= self.count

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _binned(features: Array) -> Array:
    return ((rankdata(features, axis=0) - 0.5) * _BINS / len(features)).astype(np.intp)


def _mutual_information(binned: Array, other: Array) -> Array:
    """In bits, between each column of `binned` and the small integers of `other`."""
    columns, kinds = binned.shape[1], int(other.max()) + 1
    cells = (np.arange(columns) * _BINS + binned) * kinds + other[:, None]
    joint = np.bincount(cells.ravel(), minlength=columns * _BINS * kinds).reshape(columns, _BINS, kinds) / len(other)
    independent = joint.sum(axis=2, keepdims=True) * joint.sum(axis=1, keepdims=True)
    return (joint * np.log2(np.divide(joint, independent, out=np.ones_like(joint), where=joint > 0))).sum(axis=(1, 2))
