"""The map from the reference element to each curved one.

Elements go in batches of LANES, the last axis of every array here, so that the innermost loops vectorise.
"""

import numpy as np

from morava.arrays import Array
from morava.flow.fem import reference
from morava.flow.fem.compiled import kernel

LANES = 32
POINTS = len(reference.TET_POINTS)
_WEIGHTS = reference.TET_WEIGHTS
_SLOPES = reference.slopes(reference.TET_POINTS).reshape(-1, 10)
_CHECKED = reference.slopes(np.vstack([reference.TET_POINTS, reference.nodes(4)])).reshape(-1, 10)


@kernel
def gather(field: Array, tets: Array, batch: int, local: Array) -> None:
    """Fill `local`, 10 x (3 x LANES), from a field of nodes x 3. The last element pads the last batch."""
    for lane in range(LANES):
        element = min(batch * LANES + lane, len(tets) - 1)
        for a in range(10):
            node = tets[element, a]
            for i in range(3):
                local[a, i * LANES + lane] = field[node, i]


@kernel
def metrics(points: Array, tets: Array) -> Array:
    """Batches x POINTS x 10 x LANES: entry 3 r + i is d(reference r)/d(x i), and entry 9 the point's volume."""
    out = np.empty((-(-len(tets) // LANES), POINTS, 10, LANES))
    local = np.empty((10, 3 * LANES))
    for batch in range(len(out)):
        gather(points, tets, batch, local)
        tangents = (_SLOPES @ local).reshape(POINTS, 9, LANES)
        for q in range(POINTS):
            t, m = tangents[q], out[batch, q]
            for r in range(3):
                a, b = 3 * ((r + 1) % 3), 3 * ((r + 2) % 3)
                for i in range(3):
                    j, k = (i + 1) % 3, (i + 2) % 3
                    for e in range(LANES):
                        m[3 * r + i, e] = t[a + j, e] * t[b + k, e] - t[a + k, e] * t[b + j, e]
            for e in range(LANES):
                m[9, e] = t[0, e] * m[0, e] + t[1, e] * m[1, e] + t[2, e] * m[2, e]
            for entry in range(9):
                for e in range(LANES):
                    m[entry, e] /= m[9, e]
            for e in range(LANES):
                m[9, e] *= _WEIGHTS[q]
    return out


@kernel
def folded(points: Array, tets: Array) -> Array:
    batches = -(-len(tets) // LANES)
    out = np.zeros((batches, LANES), np.bool_)
    local = np.empty((10, 3 * LANES))
    for batch in range(batches):
        gather(points, tets, batch, local)
        for t in (_CHECKED @ local).reshape(-1, 9, LANES):
            for e in range(LANES):
                volume = (
                    t[0, e] * (t[4, e] * t[8, e] - t[5, e] * t[7, e])
                    + t[1, e] * (t[5, e] * t[6, e] - t[3, e] * t[8, e])
                    + t[2, e] * (t[3, e] * t[7, e] - t[4, e] * t[6, e])
                )
                out[batch, e] |= not volume > 0
    return out.ravel()[: len(tets)]
