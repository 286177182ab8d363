"""The count of errors as a function of a hyperplane's weights, round the best plane."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from morava.arrays import Array
from morava.learn.planes import count_errors, errors_along, fewest_errors, with_ones


@dataclass(frozen=True)
class Landscape:
    """`points` end in a column of ones and `weights` in the intercept, which is scaled to 1 or -1 as in the paper."""

    points: Array
    positive: Array
    weights: Array
    exact: bool

    @classmethod
    def of(cls, rows: Array, positive: Array) -> Self:
        weights, exact = fewest_errors(rows, positive)
        size = abs(weights[-1]) if abs(weights[-1]) > 1e-9 else 1
        return cls(with_ones(rows), positive, weights / size, exact)

    @property
    def errors(self) -> int:
        return int(count_errors(self.points, self.positive, self.weights[None])[0])

    def leeway(self, weight: int) -> tuple[float, float]:
        """How far one weight may move, the others held, before the count of errors changes."""
        steps, errors = errors_along(self.points, self.positive, self.weights, np.eye(len(self.weights))[weight])
        changes = np.concatenate([[-np.inf], steps[np.diff(errors) != 0], [np.inf]])
        low, high = self.weights[weight] + changes[changes.searchsorted(0) - 1 :][:2]
        return float(low), float(high)

    def axis(self, weight: int, steps: int) -> Array:
        """An odd number of values round a weight, reaching far enough to show the ravine's walls."""
        size = np.sqrt(np.mean(self.points[:, weight] ** 2)) or 1
        reach = 1.5 * (np.std(self.points @ self.weights) or 1) / size
        return self.weights[weight] + np.linspace(-reach, reach, steps)

    def counts(self, axes: Mapping[int, Array]) -> Array:
        """The errors on the grid of these weights' values, with one dimension for each; the other weights are held."""
        grid = np.meshgrid(*axes.values(), indexing="ij")
        planes = np.tile(self.weights, (grid[0].size, 1))
        planes[:, list(axes)] = np.stack(grid, axis=-1).reshape(len(planes), -1)
        return count_errors(self.points, self.positive, planes).reshape(grid[0].shape)
