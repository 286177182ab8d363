"""Sampled Shapley contributions (Strumbelj and Kononenko; thesis 4.2.5)."""

from collections.abc import Callable

import numpy as np

from morava.arrays import Array
from morava.learn.sampling import in_blocks


def contributions(
    predict: Callable[[Array], Array], cases: Array, background: Array, owners: Array, samples: int, seed: int = 0
) -> tuple[Array, Array]:
    """Each attribute's part in each prediction (cases, attributes, outputs), and the base (outputs) that they add to.

    `owners` numbers each column's attribute from 0. A sample turns a background row into the case, an attribute
    at a time, in a random order or in the reverse of the last. All cases share the samples, so a case's
    contributions do not depend on its company.
    """
    random, attributes, pairs = np.random.default_rng(seed), int(owners.max()) + 1, (samples + 1) // 2
    # Rows from all along the range of predictions keep the base close to the mean prediction.
    ranked = predict(background)[:, -1].argsort(kind="stable")
    starts = background[ranked[((np.arange(pairs) + 0.5) * len(ranked) / pairs).astype(int)]]
    turns = random.permuted(np.tile(np.arange(attributes), (pairs, 1)), axis=1)
    base = predict(starts).mean(axis=0)
    total = np.zeros((len(cases), attributes, len(base)))
    for start, turn in zip(np.tile(starts, (2, 1)), np.vstack([turns, attributes - 1 - turns]), strict=True):
        total += _steps(predict, cases, start, turn[owners] < np.arange(attributes + 1)[:, None])[:, turn]
    return total / (2 * pairs), base


def _steps(predict: Callable[[Array], Array], cases: Array, start: Array, taken: Array) -> Array:
    """(cases, steps, outputs): the changes along the path, where `taken` (steps + 1, columns) are the case's own."""

    def along(some: Array) -> Array:
        path = np.where(taken, some[:, None], start)
        # Most yes/no attributes are alike in both rows, and those steps need no prediction.
        moved = np.ones(path.shape[:2], bool)
        moved[:, 1:] = (some != start) @ (taken[1:] & ~taken[:-1]).T.astype(np.float32) > 0
        return np.diff(predict(path[moved])[moved.cumsum().reshape(moved.shape) - 1], axis=1)

    return in_blocks(along, cases, taken.size)
