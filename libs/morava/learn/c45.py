"""Quinlan's C4.5 with two-way splits: the gain ratio, then pessimistic or reduced-error pruning (thesis 3.3)."""

import numba
import numpy as np
from scipy.special import betaincinv, xlogy

from morava.arrays import Array
from morava.learn.estimator import FormulaClassifier, check_choice
from morava.learn.folds import deal_folds
from morava.learn.formula import Formula
from morava.learn.nodes import node_table

MAX_DEPTH = 64


class C45Tree(FormulaClassifier):
    """`pruning` is `pessimistic` (by the error's upper bound at `confidence`), `reduced-error` or `none`.

    Reduced-error pruning grows the tree on two thirds of the rows and prunes it on the rest.
    """

    def __init__(
        self, pruning: str = "pessimistic", confidence: float = 0.25, min_leaf: int = 2, random_state: int = 0
    ) -> None:
        self.pruning = pruning
        self.confidence = confidence
        self.min_leaf = min_leaf
        self.random_state = random_state

    def _learn(self, rows: Array, labels: Array) -> Formula:
        check_choice("pruning", self.pruning, ("pessimistic", "reduced-error", "none"))
        classes = int(labels.max()) + 1
        aside = (deal_folds(labels, None, 3, self.random_state) == 2) & (self.pruning == "reduced-error")
        columns, sizes = np.ascontiguousarray(rows[~aside].T), np.arange(len(rows) + 1.0)
        order = columns.argsort(axis=1).astype(np.int32)
        left, feature, split, counts = _grow(
            columns, order, labels[~aside], classes, max(1, int(self.min_leaf)), xlogy(sizes, sizes)
        )
        size = counts.sum(axis=1)
        if self.pruning == "pessimistic":
            wrong = size - counts.max(axis=1)
            _prune(left, size * betaincinv(wrong + 1, size - wrong, 1 - self.confidence))
        elif self.pruning == "reduced-error":
            _prune(left, _errors_by_node(left, feature, split, counts.argmax(axis=1), rows[aside], labels[aside]))
        shares = (counts + counts[0] / size[0]) / (size[:, None] + 1)  # One case's worth of the prior.
        nodes = node_table([(left, left + 1, feature, split, shares)], MAX_DEPTH)
        return Formula(
            "trees", nodes | {"intercepts": np.array(0.0), "single": np.array(False), "floor": np.array(1e-9)}
        )


def _errors_by_node(left: Array, feature: Array, split: Array, answer: Array, rows: Array, labels: Array) -> Array:
    errors, nodes, cases = np.zeros(len(left)), np.zeros(len(rows), int), np.arange(len(rows))
    while len(cases):
        errors += np.bincount(nodes, answer[nodes] != labels[cases], len(left))
        cases, nodes = cases[left[nodes] >= 0], nodes[left[nodes] >= 0]
        nodes = left[nodes] + (rows[cases, feature[nodes]] > split[nodes])
    return errors


def _prune(left: Array, errors: Array) -> None:
    """From the leaves up, a node becomes a leaf if as one it has no more `errors` than its subtree."""
    for node in np.flatnonzero(left >= 0)[::-1]:
        below = errors[left[node]] + errors[left[node] + 1]
        if errors[node] <= below:
            left[node] = -1
        else:
            errors[node] = below


@numba.njit(cache=True)
def _grow(
    columns: Array, order: Array, labels: Array, classes: int, min_leaf: int, nlogn: Array
) -> tuple[Array, Array, Array, Array]:
    """A node owns one stretch of every column's `order`. Its right child follows its left."""
    width, most = len(columns), 2 * len(labels)
    left, feature, split = np.full(most, -1), np.zeros(most, np.int64), np.zeros(most)
    counts, spans = np.zeros((most, classes), np.int64), np.zeros((most, 3), np.int64)
    spans[0, 1] = len(labels)
    gains, places, spare = np.zeros(width), np.zeros(width, np.int64), np.empty(len(labels), np.int32)
    node, made = -1, 1
    while (node := node + 1) < made:
        start, end, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        for at in range(start, end):
            counts[node, labels[order[0, at]]] += 1
        size = end - start
        if counts[node].max() == size or depth == MAX_DEPTH:
            continue
        least = max(min_leaf, min(25, size // (10 * classes)))
        total, useful = 0.0, 0
        for j in range(width):
            gains[j], places[j] = _best_cut(columns[j], order[j, start:end], labels, counts[node], least, nlogn)
            if gains[j] > 1e-9:
                total, useful = total + gains[j], useful + 1
        best, best_ratio = -1, 0.0
        for j in range(width):
            if gains[j] > 1e-9 and gains[j] >= total / useful - 1e-9:
                ratio = gains[j] / (nlogn[size] - nlogn[places[j]] - nlogn[size - places[j]])
                if ratio > best_ratio:
                    best, best_ratio = j, ratio
        if best < 0:
            continue
        middle = start + places[best]
        low, high = columns[best, order[best, middle - 1]], columns[best, order[best, middle]]
        left[node], feature[node], split[node] = made, best, (low + high) / 2 if (low + high) / 2 < high else low
        for j in range(width):
            kept, moved = start, 0
            for at in range(start, end):
                row = order[j, at]
                if columns[best, row] <= low:
                    order[j, kept], kept = row, kept + 1
                else:
                    spare[moved], moved = row, moved + 1
            for at in range(moved):
                order[j, middle + at] = spare[at]
        spans[made, 0], spans[made, 1], spans[made, 2] = start, middle, depth + 1
        spans[made + 1, 0], spans[made + 1, 1], spans[made + 1, 2] = middle, end, depth + 1
        made += 2
    return left[:made], feature[:made], split[:made], counts[:made]


@numba.njit(cache=True)
def _best_cut(values: Array, order: Array, labels: Array, counts: Array, least: int, nlogn: Array) -> tuple[float, int]:
    """The gain in nats over all rows, less the cost of choosing among the cuts (release 8), and the rows below."""
    size, below = len(order), np.zeros(len(counts), np.int64)
    best, place, cuts, purer = 0.0, 0, 0, 0.0
    for at in range(1, size - least + 1):
        label = labels[order[at - 1]]
        under, over = below[label], counts[label] - below[label]
        purer += nlogn[under + 1] - nlogn[under] + nlogn[over - 1] - nlogn[over]
        below[label] += 1
        if at >= least and values[order[at - 1]] < values[order[at]]:
            cuts += 1
            gain = purer + nlogn[size] - nlogn[at] - nlogn[size - at]
            if gain > best:
                best, place = gain, at
    return best - np.log(max(cuts, 1)), place
