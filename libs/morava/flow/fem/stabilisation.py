"""Streamline-upwind and grad-div terms, for meshes that are coarse for their flow. Both vanish for an exact solution:

    (tau reynolds u . grad v, reynolds u . grad u + grad p - laplace u) + (gamma div u, div v)

An element's tau, gamma and Laplacian are those at its centre.
"""

import numpy as np

from morava.arrays import Array
from morava.flow.fem import reference
from morava.flow.fem.compiled import kernel
from morava.flow.fem.geometry import LANES, POINTS

CENTRE_VALUES = 14
# Where convection rules, gamma is about 0.27 reynolds |u| h.
_GRAD_DIV = 0.2
_VALUES = reference.values(reference.TET_POINTS)
_SLOPES = reference.slopes(reference.TET_POINTS)
_CENTRE = np.full((1, 4), 0.25)
_MIDDLE = reference.values(_CENTRE)[0]
_CORNER_SLOPES = (np.eye(4)[1:] - np.eye(4)[0]).copy()
_CURVATURES = reference.slopes(_CENTRE + _CORNER_SLOPES) - reference.slopes(_CENTRE)


def element_constants(points: Array, tets: Array) -> tuple[Array, Array]:
    """Each element's Laplacian of its ten basis functions, and its 3 x 3 metric, which is 1 / h^2 along each axis."""
    nodes, slopes = points[tets], reference.slopes(_CENTRE)[0]
    inverse = np.linalg.inv(slopes @ nodes)
    flat = (inverse.swapaxes(1, 2) @ inverse).reshape(-1, 1, 9) @ _CURVATURES.reshape(9, 10)
    corners = inverse @ _CORNER_SLOPES
    return (flat - flat @ nodes @ inverse @ slopes).reshape(-1, 10), corners @ corners.swapaxes(1, 2) / 2


@kernel
def centre_values(
    velocity: Array, pressure: Array, laplacians: Array, sizes: Array, reynolds: float, out: Array
) -> None:
    """From one batch's nodal values, fill `out`, CENTRE_VALUES x LANES.

    Its rows are tau, gamma, laplace u (3), the slopes of p on the reference element (3), and the derivatives of
    log tau (3) and of gamma (3) by the velocity at the centre.
    """
    u, pulled = np.empty(3), np.empty(3)
    for e in range(len(sizes)):
        for i in range(3):
            u[i] = out[2 + i, e] = 0.0
            for a in range(10):
                u[i] += _MIDDLE[a] * velocity[a, i * LANES + e]
                out[2 + i, e] += laplacians[e, a] * velocity[a, i * LANES + e]
            out[5 + i, e] = pressure[i + 1, e] - pressure[0, e]
        convective = viscous = trace = 0.0
        for i in range(3):
            pulled[i] = 16 * reynolds**2 * (sizes[e, i, 0] * u[0] + sizes[e, i, 1] * u[1] + sizes[e, i, 2] * u[2])
            convective, trace = convective + pulled[i] * u[i], trace + sizes[e, i, i]
            viscous += 800 * (sizes[e, i, 0] ** 2 + sizes[e, i, 1] ** 2 + sizes[e, i, 2] ** 2)
        tau = 1 / np.sqrt(convective + viscous)
        out[0, e], out[1, e] = tau, _GRAD_DIV * tau * convective / trace
        for i in range(3):
            out[8 + i, e] = -(tau**2) * pulled[i]
            out[11 + i, e] = _GRAD_DIV * tau / trace * pulled[i] * (2 - convective * tau**2)


@kernel
def add_derivatives(
    velocity: Array, centres: Array, metrics: Array, laplacians: Array, reynolds: float, matrices: Array
) -> None:
    """Add the terms' derivatives to one batch's element matrices."""
    slopes, streamwise = np.empty((3, 10)), np.empty(10)
    u, unmet, gradient, linear = np.empty(3), np.empty(3), np.empty((3, 3)), np.empty((3, 4))
    # Each term is a sum of products, of a function of the test index and a function of the trial index.
    tests, trials = np.zeros((7 * POINTS + 2, 30), np.float32), np.zeros((7 * POINTS + 2, 34), np.float32)
    for e in range(len(laplacians)):
        tau, gamma = centres[0, e], centres[1, e]
        tests[-2:] = 0
        for q in range(POINTS):
            volume, k = metrics[q, 9, e], 7 * q
            for j in range(3):
                x, y, z = metrics[q, j, e], metrics[q, 3 + j, e], metrics[q, 6 + j, e]
                linear[j, 0], linear[j, 1], linear[j, 2], linear[j, 3] = -x - y - z, x, y, z
                unmet[j] = x * centres[5, e] + y * centres[6, e] + z * centres[7, e] - centres[2 + j, e]
                u[j] = 0.0
                for a in range(10):
                    slopes[j, a] = x * _SLOPES[q, 0, a] + y * _SLOPES[q, 1, a] + z * _SLOPES[q, 2, a]
                    u[j] += reynolds * _VALUES[q, a] * velocity[a, j * LANES + e]
            for i in range(3):
                for j in range(3):
                    gradient[i, j] = 0.0
                    for a in range(10):
                        gradient[i, j] += velocity[a, i * LANES + e] * slopes[j, a]
                    unmet[i] += u[j] * gradient[i, j]
            for a in range(10):
                streamwise[a] = u[0] * slopes[0, a] + u[1] * slopes[1, a] + u[2] * slopes[2, a]
            for a in range(10):
                for i in range(3):
                    n = 3 * a + i
                    for j in range(3):
                        trials[k + j, n] = reynolds * _VALUES[q, a] * gradient[j, i]
                        tests[k + 3 + j, n] = volume * tau * slopes[j, a] * unmet[i]
                    tests[k + i, n] = volume * tau * streamwise[a]
                    trials[k + i, n] += streamwise[a] - laplacians[e, a]
                    trials[k + 3 + i, n] = reynolds * _VALUES[q, a]
                    tests[k + 6, n], trials[k + 6, n] = volume * gamma * slopes[i, a], slopes[i, a]
                    tests[-2, n] += volume * tau * streamwise[a] * unmet[i]
                    tests[-1, n] += volume * (gradient[0, 0] + gradient[1, 1] + gradient[2, 2]) * slopes[i, a]
            for i in range(3):
                for a in range(4):
                    trials[k + i, 30 + a] = linear[i, a]
        for a in range(10):
            for i in range(3):
                trials[-2, 3 * a + i] = _MIDDLE[a] * centres[8 + i, e]
                trials[-1, 3 * a + i] = _MIDDLE[a] * centres[11 + i, e]
        matrices[e, :30] += tests.T @ trials
