"""Choosing features by information gain, ReliefF, mRMR, and the sum of their ranks (thesis 5.76)."""

from collections.abc import Callable

import numpy as np

from morava.arrays import Array
from morava.learn.sampling import in_blocks

_BINS = 8
_RELIEF_CASES_A_CLASS = 250


def information_gain(features: Array, labels: Array) -> Array:
    """Bits of the label that each feature explains, once cut into equally filled bins."""
    return mutual_information(binned_columns(features), np.unique(labels, return_inverse=True)[1])


def mrmr_order(features: Array, labels: Array, quotient: bool = False) -> Array:
    """Feature indices, each next one with the most relevance less mean redundancy (MID), or over it (MIQ)."""
    binned = binned_columns(features)
    return greedy_order(
        information_gain(features, labels), lambda j: mutual_information(binned, binned[:, j]), quotient
    )


def greedy_order(relevance: Array, redundancy_with: Callable[[int], Array], quotient: bool) -> Array:
    redundancy = np.zeros(len(relevance))
    order: list[int] = []
    for taken in range(len(relevance)):
        mean = redundancy / max(taken, 1)
        merit = relevance / (mean + 1e-4) if quotient else relevance - mean
        merit[order] = -np.inf
        order.append(int(merit.argmax()))
        redundancy += redundancy_with(order[-1])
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
            nearest = nearest_rows(cases, other, skip + neighbours)[:, skip:]
            if nearest.size:
                difference = np.abs(cases[:, None] - other[nearest]).mean(axis=(0, 1))
                weights += -difference if other is own else difference * len(other) / (len(labels) - len(own))
    return weights / len(classes)


def rank_sums(features: Array, labels: Array) -> Array:
    by_mrmr = mrmr_order(features, labels).argsort() + 1
    return by_mrmr + mean_ranks(-relieff(features, labels)) + mean_ranks(-information_gain(features, labels))


def mean_ranks(values: Array) -> Array:
    """From 1, ties sharing theirs. SciPy's `rankdata` would take most of a second to load."""
    _, places, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (sizes.cumsum() - (sizes - 1) / 2)[places]


def nearest_rows(cases: Array, rows: Array, count: int) -> Array:
    """(cases, up to `count`): the rows nearest to each case by city blocks, in order; of equals, the first."""
    from scipy.spatial.distance import cdist

    count, rows = min(count, len(rows)), np.ascontiguousarray(rows)

    def among(some: Array) -> Array:
        distances = cdist(some, rows, "cityblock")
        case, row = np.nonzero(distances <= np.partition(distances, count - 1, axis=1)[:, count - 1, None])
        in_order = row[np.lexsort((distances[case, row], case))]
        return in_order[case.searchsorted(np.arange(len(some)))[:, None] + np.arange(count)]

    return in_blocks(among, cases, len(rows))


def binned_columns(features: Array) -> Array:
    """Each value's place among eight equally filled bins."""
    return ((np.array([*map(mean_ranks, features.T)]).T - 0.5) * _BINS / len(features)).astype(np.intp)


def mutual_information(binned: Array, other: Array) -> Array:
    """In bits, between each column of `binned` and the small integers of `other`."""
    columns, kinds = binned.shape[1], int(other.max()) + 1
    cells = (np.arange(columns) * _BINS + binned) * kinds + other[:, None]
    joint = np.bincount(cells.ravel("K"), minlength=columns * _BINS * kinds).reshape(columns, _BINS, kinds) / len(other)
    independent = joint.sum(axis=2, keepdims=True) * joint.sum(axis=1, keepdims=True)
    return (joint * np.log2(np.divide(joint, independent, out=np.ones_like(joint), where=joint > 0))).sum(axis=(1, 2))
