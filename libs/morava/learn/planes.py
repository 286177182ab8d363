"""The search for the plane that parts two classes with the fewest errors.

A plane is `weights`, the intercept last; a row is positive where `row @ weights[:-1] + weights[-1] > 0`.
"""

from itertools import combinations

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.sampling import in_blocks

MAX_EXACT_POINTS = 5_000
MAX_ATTRIBUTES = 10
_SAME_ANGLE = 1e-9


def fewest_errors(rows: Array, positive: Array) -> tuple[Array, bool]:
    """The best plane found, and whether none is better: so in one dimension, and in two up to 5,000 distinct points."""
    width = rows.shape[1]
    if not 1 <= width <= MAX_ATTRIBUTES:
        raise Refused(f"a hyperplane takes 1 to {MAX_ATTRIBUTES} attributes, not {width}")
    centre, scale = rows.mean(axis=0), np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1)
    points = with_ones((rows - centre) / scale)
    exact = width == 1 or (width == 2 and len(np.unique(points, axis=0)) <= MAX_EXACT_POINTS)
    if exact:
        normal = _best_normal(points[:, :2], positive) if width == 2 else np.ones(1)
        planes = [_slide(points, positive, np.append(side * normal, 0), np.eye(width + 1)[-1]) for side in (1, -1)]
    else:
        starts = [np.linalg.lstsq(points, 2.0 * positive - 1)[0]]
        if width > 2:  # So that a further attribute never adds errors.
            starts.append(np.insert(fewest_errors(points[:, :-2], positive)[0], -1, 0))
        planes = [_descend(points, positive, start) for start in starts]
    best = planes[count_errors(points, positive, np.array(planes)).argmin()]
    best = best * 4 / (np.std(points @ best) or 1)  # About the scale of log-odds.
    slopes = best[:-1] / scale
    return np.append(slopes, best[-1] - slopes @ centre), exact


def with_ones(rows: Array) -> Array:
    return np.column_stack([rows, np.ones(len(rows))])


def count_errors(points: Array, positive: Array, planes: Array) -> Array:
    """For each of `planes`, on `points` that end in a column of ones."""
    return in_blocks(lambda some: np.count_nonzero((some @ points.T > 0) != positive, axis=1), planes, len(points))


def errors_along(points: Array, positive: Array, plane: Array, direction: Array) -> tuple[Array, Array]:
    """The rising steps t at which `plane + t direction` crosses rows, and the errors before, between and after them."""
    margins, speeds = points @ plane, points @ direction
    moving = np.abs(speeds) > 1e-12 * np.abs(speeds).max()
    steps = -margins[moving] / speeds[moving]
    ends_right = (speeds[moving] > 0) == positive[moving]
    first = ends_right.sum() + ((margins > 0) != positive)[~moving].sum()
    order = steps.argsort()
    steps, errors = steps[order], first + np.where(ends_right[order], -1, 1).cumsum()
    last_of_ties = np.diff(steps, append=np.inf) > 1e-13 * np.abs(steps)
    return steps[last_of_ties], np.append(first, errors[last_of_ties])


def _slide(points: Array, positive: Array, plane: Array, direction: Array) -> Array:
    """To the middle of the widest stretch with the fewest errors along a line."""
    steps, errors = errors_along(points, positive, plane, direction)
    if not len(steps):
        return plane
    edges = np.concatenate([[steps[0] - 1e-3], steps, [steps[-1] + 1e-3]])
    best = np.lexsort((-np.diff(edges), errors))[0]
    return plane + (edges[best] + edges[best + 1]) / 2 * direction


def _descend(points: Array, positive: Array, plane: Array) -> Array:
    """Coordinate descent, then ever finer grids on the axes of the ravine, which the rows next to the plane set."""
    offsets = np.stack(np.meshgrid(*[np.linspace(-1, 1, 7)] * 2), axis=-1).reshape(-1, 2)
    offsets = offsets[np.abs(offsets).sum(axis=1).argsort(kind="stable")]
    for reach in 0.5 ** np.arange(1, 9):
        for axis in np.eye(len(plane)):
            plane = _slide(points, positive, plane, axis)
        plane = plane / (np.std(points @ plane) or 1)
        near = points[np.abs(points @ plane).argsort()[: max(20, len(points) // 10)]]
        _, spreads, axes = np.linalg.svd(near, full_matrices=False)
        axes = axes * reach / np.maximum(spreads / np.sqrt(len(near)), 0.5)[:, None]
        for pair in combinations(axes, 2):
            grid = plane + offsets @ np.array(pair)
            plane = grid[count_errors(points, positive, grid).argmin()]
    return plane


def _best_normal(points: Array, positive: Array) -> Array:
    """Every split by a line is also made by one through a single point, so turn a line about each point."""
    points, place = np.unique(points, axis=0, return_inverse=True)
    surplus = np.bincount(place, 2.0 * positive - 1)
    count = positive.sum()

    def turn(pivots: Array) -> Array:
        across, up = (points[:, axis] - points[pivots, axis, None] for axis in (0, 1))
        # Each other point leaves or joins the line's left side once in half a turn.
        on_left = (up > 0) | ((up == 0) & (across > 0))
        side = np.where(on_left, 1, -1)
        angles = np.arctan2(np.abs(up), across * side + 0.0)
        change = -side * surplus
        change[np.arange(len(pivots)), pivots] = 0
        order = angles.argsort(axis=1)
        angles = np.take_along_axis(angles, order, axis=1)
        left = (on_left @ surplus)[:, None] + np.take_along_axis(change, order, axis=1).cumsum(axis=1)
        own = surplus[pivots, None]
        errors = count - np.maximum(left, surplus.sum() - own - left) - np.maximum(own, 0)
        gaps = np.diff(angles, axis=1, append=np.pi)
        cost = np.where(gaps > _SAME_ANGLE, errors - gaps / 4, np.inf)  # Of equals, the one with most room.
        best = np.arange(len(pivots)), cost.argmin(axis=1)
        return np.column_stack([cost[best], angles[best] + gaps[best] / 2])

    found = in_blocks(turn, np.arange(len(points)), 64 * len(points))
    angle = found[found[:, 0].argmin(), 1]
    return np.array([-np.sin(angle), np.cos(angle)])
