"""Where stations go along a curve."""

import numpy as np

from morava.arrays import Array


def graded(length: float, layers: int, first: float, folds: float) -> Array:
    """Distances of 2 layers + 1 stations, whose spacing grows e-fold `folds` times over the row, until it levels off.

    `first` is the spacing at the start, times `layers`: so the row is the same curve however finely it is cut.
    """
    rise = np.expm1(folds * np.linspace(0, 1, 2 * layers + 1))
    limits = length * np.geomspace(0.3, 30, 400)
    reaches = limits / folds * np.log1p(first / limits * rise[-1])
    limit = np.interp(length, reaches, limits)
    distances = np.log1p(first / limit * rise)
    return distances * (length / distances[-1])


def arc_lengths(curve: Array) -> Array:
    """Of points given as complex numbers."""
    return np.append(0, np.cumsum(np.abs(np.diff(curve))))


def along(curve: Array, layers: int, first: float, folds: float) -> Array:
    lengths = arc_lengths(curve)
    return np.interp(graded(lengths[-1], layers, first, folds), lengths, curve)
