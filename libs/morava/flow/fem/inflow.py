"""The velocity imposed on an inlet."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from morava.arrays import Array
from morava.flow.fem import reference


def developed_speeds(points: Array, faces: Array, on_wall: Array) -> Array:
    """Fully developed flow through a flat opening of any outline: -laplace(w) = 1, with w = 0 on its rim."""
    tangents = reference.TRIANGLE_SLOPES @ points[faces][:, None]
    metric = tangents @ tangents.swapaxes(2, 3)
    areas = np.sqrt(np.linalg.det(metric)) * reference.TRIANGLE_WEIGHTS
    weighted = (np.linalg.inv(metric) * areas[..., None, None]) @ reference.TRIANGLE_SLOPES
    local = reference.TRIANGLE_SLOPES.reshape(-1, 6).T @ weighted.reshape(len(faces), -1, 6)
    stiffness = sparse.csr_array((local.ravel(), (np.repeat(faces, 6), np.tile(faces, 6).ravel())))
    load = np.bincount(faces.ravel(), (areas @ reference.TRIANGLE_VALUES).ravel())
    speeds = np.zeros(len(points))
    speeds[~on_wall] = spsolve(stiffness[~on_wall][:, ~on_wall], load[~on_wall])
    return speeds
