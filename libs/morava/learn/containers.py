"""The information criterion, and the radii that maximise it, compiled."""

import numba
import numpy as np

from morava.arrays import Array


@numba.njit(cache=True)
def kullback(hit: float, beta: float, sigma: float, three: bool, floor: float) -> float:
    """The criterion over its value without errors, which `floor` keeps finite.

    `hit` is the share of a class in its container; `beta` and `sigma` are the shares there of its two closest rivals.
    """
    if three:
        s = beta + sigma
        odds = (2 * hit + 4 - 4 * s + floor) / (1 - hit + 2 * s + floor)
        return (hit + 1 - 2 * s) * np.log2(odds) / (2 * np.log2(6 / floor + 1))
    s = 1 - hit + beta
    return (1 - s) * np.log2((2 - s + floor) / (s + floor)) / np.log2(2 / floor + 1)


@numba.njit(cache=True)
def _merit(within: Array, own: int, inner: int, outer: int, three: bool, floor: float) -> float:
    """Of distances from `inner` to `outer`. Outside the working region it is below 0, and slopes towards it."""
    hit, beta, sigma = within[own, outer + 1] - within[own, inner], 0.0, 0.0
    for other in range(len(within)):
        share = within[other, outer + 1] - within[other, inner]
        if other != own and share > sigma:
            beta, sigma = max(beta, share), min(beta, share)
    if hit > 0.5 and beta + three * sigma < 0.5:
        return kullback(hit, beta, sigma, three, floor)
    return 0.01 * (hit - beta - 1)


@numba.njit(cache=True)
def best_containers(
    distances: Array, labels: Array, width: int, nested: bool, three: bool, floor: float
) -> tuple[float, Array, Array]:
    """The mean criterion, each container's greatest distance, and the criterion at every other one."""
    classes = distances.shape[1]
    sizes, radii = np.bincount(labels), np.zeros(classes, np.int64)
    reach = min(width, distances.max() + classes) + 1
    curves, within = np.full((classes, reach), -1.0), np.zeros((classes, reach + 1))
    totals, before = np.full((classes, reach), -np.inf), np.zeros((classes, reach), np.int64)
    for own in range(classes):
        within[:] = 0
        for row in range(len(labels)):
            within[labels[row], distances[row, own] + 1] += 1 / sizes[labels[row]]
        for other in range(classes):
            for distance in range(reach):
                within[other, distance + 1] += within[other, distance]
        for outer in range(reach):
            if not nested or own == 0:
                totals[own, outer] = curves[own, outer] = _merit(within, own, 0, outer, three, floor)
                continue
            for edge in range(outer):  # Shells share their edges, so the radii are chosen together.
                total = totals[own - 1, edge] + _merit(within, own, edge + 1, outer, three, floor)
                if total > totals[own, outer]:
                    totals[own, outer], before[own, outer] = total, edge
        radii[own] = totals[own].argmax()
    for own in range(classes - 1 if nested else 0, 0, -1):
        radii[own - 1] = before[own, radii[own]]
        for outer in range(radii[own - 1] + 1, reach):
            curves[own, outer] = _merit(within, own, radii[own - 1] + 1, outer, three, floor)
    mean = 0.0
    for own in range(classes):
        mean += curves[own, radii[own]] / classes
    return mean, radii, curves
