"""Quinlan's C4.5 with two-way splits: the gain ratio, then pessimistic or reduced-error pruning (thesis 3.3)."""

import numpy as np
from scipy.special import betaincinv, xlogy

from morava.arrays import Array
from morava.learn.choices import check_choice
from morava.learn.estimator import FormulaClassifier
from morava.learn.folds import deal_folds
from morava.learn.formula import Formula
from morava.learn.nodes import node_table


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
        from morava.learn.growth import MAX_DEPTH, grow  # Only this learner needs numba.

        check_choice("pruning", self.pruning, ("pessimistic", "reduced-error", "none"))
        classes = int(labels.max()) + 1
        aside = (deal_folds(labels, None, 3, self.random_state) == 2) & (self.pruning == "reduced-error")
        columns, sizes = np.ascontiguousarray(rows[~aside].T), np.arange(len(rows) + 1.0)
        order = columns.argsort(axis=1).astype(np.int32)
        left, feature, split, counts = grow(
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
