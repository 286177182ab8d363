"""Keeping the work on a large table bounded: a block of rows at a time, or an even sample of them."""

from collections.abc import Callable

import numpy as np

from morava.arrays import Array

_CELLS_AT_ONCE = 2**21


def in_blocks(compute: Callable[[Array], Array], cases: Array, breadth: int) -> Array:
    """`compute(cases)`, a few cases at a time, where each takes `breadth` cells of memory."""
    size = max(1, _CELLS_AT_ONCE // max(breadth, 1))
    return np.concatenate([compute(cases[start : start + size]) for start in range(0, max(len(cases), 1), size)])


def spread_out(count: int, most: int) -> Array:
    """At most `most` evenly spaced indices below `count`."""
    return np.arange(min(count, most)) * count // max(min(count, most), 1)


def class_sample(labels: Array, most: int) -> Array:
    """The indices of at most `most` rows of each class."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return np.concatenate([own[spread_out(len(own), most)] for own in members])
