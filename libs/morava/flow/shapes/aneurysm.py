"""A fusiform aneurysm halfway along an aorta, whose centreline is a circular arch from the origin to x = length.

Each section is the circle through the inner and the outer wall, which swell as a raised cosine along the sac.
"""

import math
from collections.abc import Mapping

import numpy as np

from morava.errors import Refused
from morava.flow.mesh import Mesh
from morava.flow.shapes.grading import graded
from morava.flow.tubes import graded_rings, tube_layout

# For each level: rings, edges in a quarter turn, and layers before, along and after the sac.
_LEVELS = ((3, 4, (5, 18, 7)), (4, 5, (7, 28, 10)), (6, 8, (10, 42, 15)), (8, 10, (14, 56, 20)))


def mesh(parameters: Mapping[str, float], level: int) -> Mesh:
    chord, height, sac = (parameters[f"{name}_mm"] for name in ("length", "arch_height", "sac_length"))
    height = max(height, 1e-9 * chord)
    aorta, inner, outer = (
        parameters["aorta_diameter_mm"] / 2,
        parameters["inner_radius_mm"],
        parameters["outer_radius_mm"],
    )
    bend, turn = (chord**2 / 4 + height**2) / (2 * height), 2 * math.atan2(2 * height, chord)
    neck = bend * turn - sac / 2
    if neck < aorta / 2:
        raise Refused(f"the sac leaves no aorta on a centreline of {2 * bend * turn:.4g} mm; lower sac_length_mm")
    if max(inner, aorta) >= bend or (turn > math.pi / 2 and chord <= 2 * aorta):
        raise Refused(f"the wall meets itself inside an arch of radius {bend:.4g} mm; lower arch_height_mm")
    rings, edges, (before, within, after) = _LEVELS[level]
    even = np.linspace(-1, 1, 2 * within + 1)
    # Stations draw together at the sac's two necks, where the wall turns fastest.
    in_sac = sac / 2 * (even + np.sin(np.pi * even) / (2 * np.pi))
    first = sac / 2
    upstream = -sac / 2 - graded(neck, before, first * before / within, 3.5)[:0:-1]
    downstream = sac / 2 + graded(neck, after, first * after / within, 4.5)[1:]
    distances = np.concatenate([upstream, in_sac, downstream])
    swelling = np.cos(np.pi * np.clip(distances / sac, -0.5, 0.5)) ** 2
    inside, outside = aorta + (inner - aorta) * swelling, aorta + (outer - aorta) * swelling
    section, topology = tube_layout(graded_rings(rings, edges, 0.55), True, len(distances))
    x, z = np.multiply.outer((inside + outside) / 2, section.points).transpose(2, 0, 1)
    outwards, angles = x + ((outside - inside) / 2)[:, None], distances[:, None] / bend
    along = chord / 2 + (bend + outwards) * np.sin(angles)
    up = height + outwards * np.cos(angles) - 2 * bend * np.sin(angles / 2) ** 2
    return Mesh(np.stack([along, up, z], axis=2).reshape(-1, 3), topology)
