"""Every way of ranking attributes (thesis 3.2; Kolesin and others)."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.sampling import spread_out
from morava.learn.selection import greedy_order, information_gain, mrmr_order, nearest_rows, rank_sums, relieff

_GRID = 512
_RELIEF_CASES = 500


def overlap(features: Array, labels: Array) -> Array:
    """The area that two classes' densities share, from 0 to 1; with more classes, its mean over the pairs.

    The densities are Gaussian kernel estimates with Silverman's width. Columns of few values are counted instead.
    """
    from scipy.ndimage import gaussian_filter1d

    members, areas = [labels == label for label in np.unique(labels)], []
    for column in features.T:
        values, cells = np.unique(column, return_inverse=True)
        if smooth := len(values) > 5:
            low, high = np.quantile(values, [0.002, 0.998], method="nearest")
            cells = ((column.clip(low, high) - low) / (high - low) * _GRID / 2 + _GRID / 4).astype(int)
        shares = [np.bincount(cells[own], minlength=_GRID) / own.sum() for own in members]
        if smooth:
            shares = [gaussian_filter1d(share, _width(cells[own])) for share, own in zip(shares, members, strict=True)]
        areas.append(np.mean([np.minimum(*pair).sum() for pair in combinations(shares, 2)]))
    return np.array(areas)


def variance_reduction(features: Array, targets: Array) -> Array:
    """The share of the target's variance that each feature's best cut removes."""
    centred, below, shares = targets - targets.mean(), np.arange(1, len(targets)), []
    for column in features.T:
        order = column.argsort()
        removed = centred[order].cumsum()[:-1] ** 2 / (below * below[::-1])
        shares.append(removed[np.diff(column[order]) > 0].max(initial=0))
    return np.array(shares) / (centred.var() or 1)


def rrelieff(features: Array, targets: Array, neighbours: int = 10) -> Array:
    """Robnik-Sikonja and Kononenko: how much more a feature differs between neighbours whose targets differ."""
    scaled = features / np.where(np.ptp(features, axis=0) > 0, np.ptp(features, axis=0), 1)
    cases = spread_out(len(scaled), _RELIEF_CASES)
    nearest = nearest_rows(scaled[cases], scaled, neighbours + 1)
    # A case is no neighbour of itself, and among many equal rows it may not have been found.
    nearest = np.take_along_axis(nearest, (nearest == cases[:, None]).argsort(axis=1, kind="stable")[:, :-1], axis=1)
    apart = np.abs(targets[cases, None] - targets[nearest]).ravel() / (np.ptp(targets) or 1)
    differs = np.abs(scaled[cases, None] - scaled[nearest]).reshape(len(apart), -1)
    return apart @ differs / (apart.sum() or 1) - (1 - apart) @ differs / ((1 - apart).sum() or 1)


def f_test_order(features: Array, targets: Array, quotient: bool) -> Array:
    """mRMR for numbers: the F statistic, less the mean absolute correlation (FCD) or over it (FCQ)."""
    units = unit_columns(features)
    if targets.dtype.kind == "f":
        explained, groups = (unit_columns(targets[:, None])[:, 0] @ units) ** 2, 2
    else:
        members = np.eye(targets.max() + 1)[targets]
        explained, groups = (1 / members.sum(axis=0)) @ (members.T @ units) ** 2, members.shape[1]
    statistic = explained / (groups - 1) / np.maximum(1 - explained, 1e-12) * (len(units) - groups)
    correlations = np.abs(units.T @ units)
    return greedy_order(statistic, correlations.__getitem__, quotient)


def unit_columns(features: Array) -> Array:
    """Centred and of length 1, so that their products are correlations. Constant ones are 0."""
    centred = features - features.mean(axis=0)
    return centred / np.where(np.ptp(features, axis=0) > 0, np.linalg.norm(centred, axis=0), np.inf)


def _width(cells: Array) -> float:
    quartiles = np.ptp(np.quantile(cells, [0.25, 0.75])) / 1.34
    return max(0.9 * min(cells.std(), quartiles or np.inf) * len(cells) ** -0.2, 0.5)


def _places(order: Callable[..., Array], quotient: bool, features: Array, targets: Array) -> Array:
    return order(features, targets, quotient).argsort() + 1.0


RANKINGS: dict[str, Callable[[Array, Array], Array]] = {
    "rank-sum": rank_sums,
    "gain": information_gain,
    "relieff": relieff,
    "overlap": overlap,
    "mrmr-mid": partial(_places, mrmr_order, False),
    "mrmr-miq": partial(_places, mrmr_order, True),
    "mrmr-fcd": partial(_places, f_test_order, False),
    "mrmr-fcq": partial(_places, f_test_order, True),
    "variance-reduction": variance_reduction,
    "rrelieff": rrelieff,
}
_HIGHER_IS_BETTER = {"gain", "relieff", "variance-reduction", "rrelieff"}
FOR_NUMBERS = ("rrelieff", "variance-reduction", "mrmr-fcd", "mrmr-fcq")


def ranked(method: str, features: Array, targets: Array) -> tuple[Array, Array]:
    """Each feature's own figure by one of RANKINGS, and its place from 1. Floats are a number, where it takes one."""
    if method in FOR_NUMBERS[:2] or (method in FOR_NUMBERS and targets.dtype.kind == "f"):
        targets = targets.astype(float)
    else:
        targets = np.unique(targets, return_inverse=True)[1]
    scores = RANKINGS[method](features, targets)
    return scores, (-scores if method in _HIGHER_IS_BETTER else scores).argsort(kind="stable").argsort() + 1


def check_ranking(method: str, classes: int) -> None:
    """`classes` is 0 for a number."""
    if not classes and method not in FOR_NUMBERS:
        raise Refused(f"{method} needs classes; for a number choose from {', '.join(FOR_NUMBERS)}")
    if classes > 2 and method in FOR_NUMBERS[:2]:
        raise Refused(f"{method} needs a number or two classes, and the target has {classes} classes")
