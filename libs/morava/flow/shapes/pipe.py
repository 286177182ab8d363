"""A straight pipe along x."""

from collections.abc import Mapping

import numpy as np

from morava.flow.mesh import Mesh
from morava.flow.tubes import graded_rings, tube

# For each level: rings, edges in a quarter turn, and layers.
_LEVELS = ((3, 6, 8), (4, 8, 14), (5, 12, 20), (7, 16, 28))


def mesh(parameters: Mapping[str, float], level: int) -> Mesh:
    rings, edges, layers = _LEVELS[level]
    centres = np.outer(np.linspace(0, parameters["length_mm"], 2 * layers + 1), (1, 0, 0))
    return tube(centres, np.full(len(centres), parameters["diameter_mm"] / 2), graded_rings(rings, edges, 0.2), True)
