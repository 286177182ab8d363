"""The weak form on P2/P1 elements, without dimensions, and its derivative:

    (grad u, grad v) + reynolds (u . grad u, v) - (p, div v) - (div u, q)

Both go through the reference element, where the sums over nodes and quadrature points are matrix products.
An element's 34 unknowns are its nodes' velocities, node by node, and then its corners' pressures.
"""

from typing import NamedTuple

import numpy as np

from morava.arrays import Array
from morava.flow.fem import reference
from morava.flow.fem.compiled import kernel
from morava.flow.fem.geometry import LANES, POINTS, gather
from morava.flow.fem.stabilisation import CENTRE_VALUES, add_derivatives, centre_values

# Points x (three slopes, then the value) x nodes.
_BASIS = np.concatenate(
    [reference.slopes(reference.TET_POINTS), reference.values(reference.TET_POINTS)[:, None]], axis=1
)
_TRIAL = _BASIS.reshape(-1, 10)
_TEST = np.ascontiguousarray(_TRIAL.T)
_LINEAR = reference.TET_POINTS
_LINEAR_TEST = np.ascontiguousarray(_LINEAR.T)
_TRANSPORT = np.einsum("qra,qsb->qrsab", _BASIS, _BASIS[:, :3]).reshape(-1, 100).astype(np.float32)
_MASS = np.einsum("qa,qb->qab", _BASIS[:, 3], _BASIS[:, 3]).reshape(-1, 100).astype(np.float32)
_DIVERGENCE = np.einsum("qra,qc->qrac", _BASIS[:, :3], _LINEAR).reshape(-1, 40).astype(np.float32)
# In the derivative alone, this ties to its neighbours a pressure that no free velocity determines.
_PRESSURE_TIE = 1e-6


class Form(NamedTuple):
    """What the form needs of a mesh. `laplacians` and `sizes` are empty unless it is stabilised."""

    tets: Array
    metrics: Array
    laplacians: Array
    sizes: Array


@kernel
def _fluxes(state: Array, pressure: Array, m: Array, centres: Array | None, reynolds: float) -> None:
    """At one quadrature point, replace the slopes and values of u and p by what multiplies those of v and q."""
    n = LANES
    for e in range(n):
        xa, ya, za = m[e], m[n + e], m[2 * n + e]
        xb, yb, zb = m[3 * n + e], m[4 * n + e], m[5 * n + e]
        xc, yc, zc = m[6 * n + e], m[7 * n + e], m[8 * n + e]
        volume, p = m[9 * n + e], pressure[e]
        u, v, w = reynolds * state[9 * n + e], reynolds * state[10 * n + e], reynolds * state[11 * n + e]
        divergence = 0.0
        for i in range(3):
            for r in range(3):
                divergence += state[(3 * r + i) * n + e] * m[(3 * r + i) * n + e]
        if centres is not None:
            p -= centres[n + e] * divergence
        for i in range(3):
            a, b, c = state[i * n + e], state[(3 + i) * n + e], state[(6 + i) * n + e]
            x, y, z = a * xa + b * xb + c * xc, a * ya + b * yb + c * yc, a * za + b * zb + c * zc
            carried = u * x + v * y + w * z
            x, y, z = x - p * (i == 0), y - p * (i == 1), z - p * (i == 2)
            if centres is not None:
                unmet = carried - centres[(2 + i) * n + e]
                for r in range(3):
                    unmet += centres[(5 + r) * n + e] * m[(3 * r + i) * n + e]
                unmet *= centres[e]
                x, y, z = x + unmet * u, y + unmet * v, z + unmet * w
            state[i * n + e] = volume * (x * xa + y * ya + z * za)
            state[(3 + i) * n + e] = volume * (x * xb + y * yb + z * zb)
            state[(6 + i) * n + e] = volume * (x * xc + y * yc + z * zc)
            state[(9 + i) * n + e] = volume * carried
        pressure[e] = -volume * divergence


@kernel
def _nodal_values(
    table: Array, form: Form, reynolds: float, batch: int, local: Array, corners: Array, centres: Array
) -> None:
    own = slice(batch * LANES, (batch + 1) * LANES)
    gather(table, form.tets, batch, local)
    tets = form.tets[own]
    for e in range(len(tets)):
        for a in range(4):
            corners[a, e] = table[tets[e, a], 3]
    centre_values(local, corners, form.laplacians[own], form.sizes[own], reynolds, centres)


@kernel
def residual(table: Array, form: Form, reynolds: float, out: Array) -> None:
    """`table` is nodes x (u, v, w, p). Add the form to `out`, nodes x 4: three components of momentum, then mass."""
    local, state = np.empty((10, 3 * LANES)), np.empty((4 * POINTS, 3 * LANES))
    corners, pressures, centres = np.zeros((4, LANES)), np.empty((POINTS, LANES)), np.zeros((CENTRE_VALUES, LANES))
    states, maps = state.reshape(POINTS, -1), form.metrics.reshape(len(form.metrics), POINTS, -1)
    stabilised, flat_centres = len(form.sizes) > 0, centres.ravel()
    for batch in range(len(maps)):
        own = form.tets[batch * LANES : (batch + 1) * LANES]
        _nodal_values(table, form, reynolds, batch, local, corners, centres)
        np.dot(_TRIAL, local, state)
        np.dot(_LINEAR, corners, pressures)
        for q in range(POINTS):
            # numba compiles a separate kernel for None, without the stabilising terms.
            if stabilised:
                _fluxes(states[q], pressures[q], maps[batch, q], flat_centres, reynolds)
            else:
                _fluxes(states[q], pressures[q], maps[batch, q], None, reynolds)
        np.dot(_TEST, state, local)
        np.dot(_LINEAR_TEST, pressures, corners)
        for e in range(len(own)):
            for a in range(10):
                node = own[e, a]
                for i in range(3):
                    out[node, i] += local[a, i * LANES + e]
            for a in range(4):
                out[own[e, a], 3] += corners[a, e]


@kernel
def derivatives(table: Array, form: Form, reynolds: float, batch: int, out: Array) -> None:
    """Fill `out`, LANES x 34 x 34 in single precision, with one batch's element matrices."""
    local, corners, centres = np.empty((10, 3 * LANES)), np.zeros((4, LANES)), np.zeros((CENTRE_VALUES, LANES))
    _nodal_values(table, form, reynolds, batch, local, corners, centres)
    metrics = form.metrics
    state = (_TRIAL @ local).reshape(POINTS, 4, 3, LANES)
    transport = np.zeros((POINTS, 4, 3, LANES), np.float32)
    reaction = np.zeros((POINTS, 3, 3, LANES), np.float32)
    divergence = np.empty((POINTS, 3, 3, LANES), np.float32)
    for q in range(POINTS):
        m = metrics[batch, q]
        for r in range(3):
            for i in range(3):
                for e in range(LANES):
                    divergence[q, r, i, e] = -m[9, e] * m[3 * r + i, e]
                    transport[q, 3, r, e] += reynolds * m[9, e] * m[3 * r + i, e] * state[q, 3, i, e]
                for s in range(3):
                    for e in range(LANES):
                        transport[q, r, s, e] += m[9, e] * m[3 * r + i, e] * m[3 * s + i, e]
                        reaction[q, s, i, e] += reynolds * m[9, e] * m[3 * r + i, e] * state[q, r, s, e]
    same = (transport.reshape(-1, LANES).T @ _TRANSPORT).reshape(LANES, 10, 10)
    across = (reaction.reshape(POINTS, -1).T @ _MASS).reshape(3, 3, LANES, 10, 10)
    mixed = (divergence.reshape(-1, 3 * LANES).T @ _DIVERGENCE).reshape(3, LANES, 10, 4)
    for e in range(LANES):
        for a in range(10):
            for i in range(3):
                for b in range(10):
                    for j in range(3):
                        out[e, 3 * a + i, 3 * b + j] = across[i, j, e, a, b]
                    out[e, 3 * a + i, 3 * b + i] += same[e, a, b]
                for c in range(4):
                    out[e, 3 * a + i, 30 + c] = out[e, 30 + c, 3 * a + i] = mixed[i, e, a, c]
        tie = _PRESSURE_TIE * metrics[batch, 0, 9, e]
        for a in range(4):
            for b in range(4):
                out[e, 30 + a, 30 + b] = -3 * tie if a == b else tie
    add_derivatives(local, centres, metrics[batch], form.laplacians[batch * LANES : (batch + 1) * LANES], reynolds, out)
