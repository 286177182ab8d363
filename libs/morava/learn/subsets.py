"""Searching for a subset of attributes: by correlation (Hall's CFS), or by a learner's own held-out error."""

import heapq
from collections.abc import Callable
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.choices import check_choice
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


def correlated_subset(rows: Array, targets: Array, search: str = "best-first", direction: str = "forward") -> Array:
    """Features that go with the target and not with each other: by symmetric uncertainty, or for floats by Pearson."""
    if targets.dtype.kind == "f":
        units = unit_columns(np.column_stack([rows, targets]))
        links = np.abs(units.T @ units[:, :-1])
    else:
        binned, labels = binned_columns(rows), np.unique(targets, return_inverse=True)[1]
        shared = np.array([mutual_information(binned, column) for column in (*binned.T, labels)])
        shares = np.bincount(labels) / len(labels)
        entropy = np.append(shared.diagonal(), -shares @ np.log2(shares))
        links = 2 * shared / np.maximum(entropy[:, None] + entropy[:-1], 1e-12)
    np.fill_diagonal(links, 1)

    def merit(subset: Subset) -> float:
        return links[-1, subset].sum() / np.sqrt(links[np.ix_(subset, subset)].sum())

    return best_subset(merit, rows.shape[1], search, direction)


def wrapped_subset(
    estimator: Any, rows: Array, targets: Array, patients: Array | None, search: str, direction: str, folds: int = 3
) -> Array:
    """The features on which `estimator` errs least in `folds` folds. Integer `targets` are classes."""
    from sklearn.base import clone

    check_wrappable(*rows.shape)
    numeric = targets.dtype.kind == "f"
    splits = [split for split in Validation(folds).splits(targets, patients, 0) if np.ptp(targets[split[0]])]

    def merit(subset: Subset) -> float:
        own, error = rows[:, subset], 0.0
        for train, test in splits:
            try:
                misses = clone(estimator).fit(own[train], targets[train]).predict(own[test]) - targets[test]
            except (TypeError, ValueError) as fault:
                raise Refused(f"the wrapped model cannot learn from {len(train)} rows: {fault}") from fault
            error += float((misses**2).sum() if numeric else np.count_nonzero(misses))
        return -error / (targets.var() or 1) if numeric else -error

    return best_subset(merit, rows.shape[1], search, direction)


def check_wrappable(rows: int, columns: int) -> None:
    if rows > MAX_WRAPPED_ROWS or columns > MAX_WRAPPED_COLUMNS:
        raise Refused(
            f"a wrapper takes up to {MAX_WRAPPED_ROWS:,} rows and {MAX_WRAPPED_COLUMNS} inputs, "
            f"not {rows:,} and {columns}; select by cfs or a ranking"
        )
