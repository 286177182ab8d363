"""The blood next to the wall, the only part of the lumen where LDL differs from that at the inlet.

LDL's layer is some 12 micrometres thick, so the velocity in it is the wall's shear rate times the distance. The
velocity towards the wall is a millionth of the mean, far below the error of any finite-element field. It is therefore
taken from continuity, cell by cell, and the flows are free of divergence to the last digit.
"""

from dataclasses import dataclass

import numpy as np

from morava.arrays import Array
from morava.plaque.volumes import ALONG, ROUND, Fluxes, fitted, graded, in_series
from morava.plaque.wall import Wall

DIFFUSIVITY_MM2_S = 5e-6
DEPTH_MM = 0.15
_STRETCH = 4.5


@dataclass(frozen=True)
class Layer:
    """Each column runs from the core towards the wall; its last cell is the surface, which has no volume.

    `from_core` is what flows into each cell from outside the layer, per unit of the core's concentration, and
    `to_core` what flows out per unit of its own.
    """

    fluxes: Fluxes
    from_core: Array
    to_core: Array


def distances_mm(count: int) -> Array:
    """From the wall to the faces of the layer's cells, the farthest first."""
    return DEPTH_MM * graded(count, _STRETCH)[::-1]


def wall_layer(wall: Wall, shear_rate: Array, filtration_mm3_s: Array, count: int) -> Layer:
    """`shear_rate` (2, along, round) is in 1/s, along and round the vessel."""
    faces = distances_mm(count)
    heights, moments = -np.diff(faces), -np.diff(faces**2) / 2
    widths, lengths = wall.lumen_mm * wall.angle, wall.lengths_mm

    carried = shear_rate[ALONG] * widths
    along = np.concatenate([carried[:1], (carried[1:] + carried[:-1]) / 2, carried[-1:]])[..., None] * moments
    carried = shear_rate[ROUND] * lengths
    around = ((carried + np.roll(carried, -1, ROUND)) / 2)[..., None] * moments
    lost = np.diff(along, axis=ALONG) + around - np.roll(around, 1, ROUND)
    inwards = np.repeat(filtration_mm3_s[..., None], count + 1, -1)
    inwards[..., :-1] += np.cumsum(lost[..., ::-1], -1)[..., ::-1]

    gaps = -np.diff([faces[0], *(faces[1:] + faces[:-1]) / 2, 0])
    down, up = fitted(DIFFUSIVITY_MM2_S * wall.areas_mm2[..., :1] / gaps, inwards)
    flows = np.stack([along[1:], around])
    flows[ALONG, -1] = 0
    conductances = np.stack([in_series(2 * widths / lengths, ALONG), in_series(2 * lengths / widths, ROUND)])
    forward, backward = np.zeros((2, 3, *inwards.shape))
    forward[:2, ..., :-1], backward[:2, ..., :-1] = fitted(DIFFUSIVITY_MM2_S * conductances[..., None] * heights, flows)
    forward[2, ..., :-1], backward[2, ..., :-1] = down[..., 1:], up[..., 1:]

    from_core, to_core = np.zeros((2, *inwards.shape))
    from_core[..., 0], to_core[..., 0] = down[..., 0], up[..., 0]
    for end, entering in (0, along[0]), (-1, -along[-1]):
        from_core[end, :, :-1] += np.maximum(entering, 0)
        to_core[end, :, :-1] += np.maximum(-entering, 0)
    return Layer(Fluxes(forward, backward), from_core, to_core)
