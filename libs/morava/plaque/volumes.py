"""Monotone finite volumes on a tube's grid: along the vessel, round it (periodic), and across the wall.

Every matrix here is an M-matrix, so sources that are not negative give concentrations that are not negative.
"""

from dataclasses import dataclass
from typing import Self

import numba
import numpy as np
from scipy.special import exprel

from morava.arrays import Array

ALONG, ROUND, ACROSS = range(3)
_MOST_SWEEPS = 20_000


class Unsettled(ArithmeticError):
    """An iteration did not converge."""


@dataclass(frozen=True)
class Fluxes:
    """From each cell to the next along an axis flows `forward * c - backward * c_next`. Both are (3, *cells).

    They are zero at the last cell along and across, where boundaries act through sinks and sources instead.
    """

    forward: Array
    backward: Array

    @classmethod
    def diffusive(cls, conductances: Array) -> Self:
        return cls(conductances, conductances)

    def solve(self, sink: Array, source: Array, start: Array, tolerance: float = 1e-7) -> Array:
        """The `c` at which each cell's outflow, and `sink * c`, balance its `source`."""
        values = np.array(start, float, order="C")
        if not _sweep(self.forward, self.backward, sink, source, values, tolerance):
            raise Unsettled("the transport equations did not converge")
        return values


def fitted(conductance: Array, flow: Array) -> tuple[Array, Array]:
    """Forward and backward weights that are exact in one dimension (Allen and Southwell; Scharfetter and Gummel).

    They are central differences where diffusion rules, and upwind ones where the flow does.
    """
    peclet = np.minimum(np.abs(flow) / np.maximum(conductance, 1e-100), 300)
    diffusion = conductance / exprel(peclet)
    return diffusion + np.maximum(flow, 0), diffusion + np.maximum(-flow, 0)


def in_series(halves: Array, axis: int) -> Array:
    """The conductance from each cell to the next, from the `halves`: those between a cell's centre and its face."""
    joined = 1 / (1 / halves + 1 / np.roll(halves, -1, axis))
    if axis != ROUND:
        joined.swapaxes(0, axis)[-1] = 0
    return joined


def graded(count: int, stretch: float) -> Array:
    """The faces of `count` cells from 0 to 1, which widen by the factor exp(stretch) from one end to the other."""
    return np.expm1(stretch * np.linspace(0, 1, count + 1)) / np.expm1(stretch)


@numba.njit(cache=True, error_model="numpy")
def _sweep(forward: Array, backward: Array, sink: Array, source: Array, c: Array, tolerance: float) -> bool:
    """Gauss-Seidel over whole columns across the wall, where the coupling is strong, to and fro in turn."""
    along, around, across = c.shape
    pivots, carried = np.empty_like(c), np.empty(across)
    for i in range(along):
        for j in range(around):
            for k in range(across):
                pivot = sink[i, j, k] + forward[0, i, j, k] + forward[1, i, j, k] + forward[2, i, j, k]
                pivot += backward[0, i - 1, j, k] + backward[1, i, j - 1, k]
                if k:
                    pivot += backward[2, i, j, k - 1] * (1 - forward[2, i, j, k - 1] * pivots[i, j, k - 1])
                pivots[i, j, k] = 1 / pivot
    for sweep in range(_MOST_SWEEPS):
        change = largest = 0.0
        for place in range(along * around):
            i, j = divmod(along * around - 1 - place if sweep % 2 else place, around)
            before, after, left, right = (i - 1) % along, (i + 1) % along, (j - 1) % around, (j + 1) % around
            inflow = 0.0
            for k in range(across):
                inflow += source[i, j, k]
                inflow += forward[0, before, j, k] * c[before, j, k] + backward[0, i, j, k] * c[after, j, k]
                inflow += forward[1, i, left, k] * c[i, left, k] + backward[1, i, j, k] * c[i, right, k]
                carried[k] = inflow * pivots[i, j, k]
                inflow = forward[2, i, j, k] * carried[k]
            value = 0.0
            for k in range(across - 1, -1, -1):
                value = carried[k] + backward[2, i, j, k] * pivots[i, j, k] * value
                change, largest = max(change, abs(value - c[i, j, k])), max(largest, abs(value))
                c[i, j, k] = value
        if change <= tolerance * largest:
            return bool(np.isfinite(c).all())
    return False
