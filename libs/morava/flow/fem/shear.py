"""The rate of shear on the wall, from the velocity's gradient in the elements behind it."""

import numpy as np

from morava.arrays import Array
from morava.flow.fem import reference
from morava.flow.fem.compiled import kernel

_SLOPES = reference.slopes(reference.nodes(4)[reference.FACE_NODES])


@kernel
def shear_rates(points: Array, velocity: Array, backing: Array, faces: Array) -> Array:
    """Wall nodes x 3, along the flow beside the wall: the mean over the faces round each node.

    The velocity is zero along a face, so only its slope towards the element's fourth corner counts.
    """
    rates = np.zeros((faces.max() + 1, 3))
    counts = np.zeros((len(rates), 1))
    t, slope, normal = np.empty((3, 3)), np.empty(3), np.empty(3)
    for face in range(len(faces)):
        for k in range(6):
            t[:], slope[:] = 0.0, 0.0
            for a in range(10):
                for i in range(3):
                    slope[i] += _SLOPES[k, 2, a] * velocity[backing[face, a], i]
                    for r in range(3):
                        t[r, i] += _SLOPES[k, r, a] * points[backing[face, a], i]
            for i in range(3):
                normal[i] = t[0, (i + 1) % 3] * t[1, (i + 2) % 3] - t[0, (i + 2) % 3] * t[1, (i + 1) % 3]
            square = depth = through = 0.0
            for i in range(3):
                square += normal[i] ** 2
                depth -= normal[i] * t[2, i]
                through += normal[i] * slope[i]
            for i in range(3):
                rates[faces[face, k], i] += (slope[i] - through * normal[i] / square) * np.sqrt(square) / depth
            counts[faces[face, k], 0] += 1
    return rates / counts
