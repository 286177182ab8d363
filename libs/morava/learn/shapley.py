"""Sampled Shapley contributions (Strumbelj and Kononenko; thesis 4.2.5)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from morava.arrays import Array
from morava.learn.sampling import in_blocks


def contributions(
    predict: Callable[[Array], Array],
    cases: Array,
    background: Array,
    owners: Array,
    samples: int,
    seed: int = 0,
    slopes: Array | None = None,
) -> tuple[Array, Array]:
    """Each attribute's part in each prediction (cases, attributes, outputs), and the base (outputs) that they add to.

    `owners` numbers each column's attribute from 0. A sample turns a background row into the case, an attribute
    at a time, in a random order or in the reverse of the last. All cases share the samples, so a case's
    contributions do not depend on its company.

    For a model that sees a case only as `case @ slopes`, give those, and a `predict` that takes the product.
    A step then costs one column, and not all of them.
    """
    steps = partial(_steps, predict, owners) if slopes is None else partial(_summed_steps, predict)
    if slopes is not None:
        cases, background = (_shares(rows, slopes, owners) for rows in (cases, background))

    def whole(rows: Array) -> Array:
        return predict(rows if slopes is None else rows.sum(axis=1))

    random, attributes, pairs = np.random.default_rng(seed), int(owners.max()) + 1, (samples + 1) // 2
    # Rows from all along the range of predictions keep the base close to the mean prediction.
    ranked = whole(background)[:, -1].argsort(kind="stable")
    starts = background[ranked[((np.arange(pairs) + 0.5) * len(ranked) / pairs).astype(int)]]
    turns = random.permuted(np.tile(np.arange(attributes), (pairs, 1)), axis=1)
    base = whole(starts).mean(axis=0)
    total = np.zeros((len(cases), attributes, len(base)))
    for start, turn in zip([*starts, *starts], np.vstack([turns, attributes - 1 - turns]), strict=True):
        total += steps(cases, start, turn)[:, turn]
    return total / (2 * pairs), base


def _steps(predict: Callable[[Array], Array], owners: Array, cases: Array, start: Array, turn: Array) -> Array:
    """(cases, steps, outputs): the changes along the path on which each attribute becomes the case's at its `turn`."""
    taken = turn[owners] < np.arange(len(turn) + 1)[:, None]

    def along(some: Array) -> Array:
        path = np.where(taken, some[:, None], start)
        # Most yes/no attributes are alike in both rows, and those steps need no prediction.
        moved = np.ones(path.shape[:2], bool)
        moved[:, 1:] = (some != start) @ (taken[1:] & ~taken[:-1]).T.astype(np.float32) > 0
        outputs = predict(path.reshape(-1, len(start)) if moved.all() else path[moved])
        return np.diff(outputs[moved.cumsum().reshape(moved.shape) - 1], axis=1)

    return in_blocks(along, cases, taken.size)


def _shares(rows: Array, slopes: Array, owners: Array) -> Array:
    """(rows, attributes, scores): each attribute's term in `rows @ slopes`."""
    return np.stack([rows[:, owners == own] @ slopes[owners == own] for own in range(owners.max() + 1)], axis=1)


def _summed_steps(predict: Callable[[Array], Array], shares: Array, start: Array, turn: Array) -> Array:
    def along(some: Array) -> Array:
        changes = (some - start)[:, turn.argsort()]
        path = start.sum(axis=0) + np.cumulative_sum(changes, axis=1, include_initial=True)
        outputs = predict(path.reshape(-1, path.shape[2]))
        return np.diff(outputs.reshape(len(some), len(turn) + 1, outputs.shape[1]), axis=1)

    return in_blocks(along, shares, 32 * start.size)
