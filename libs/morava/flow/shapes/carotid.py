"""The carotid bifurcation's mesh: three half tubes whose first sections fold along a common hinge, parallel to z.

In the plane of symmetry each station is two rays, from a point on the limb's spine to its wall on either side.
The section's quarter discs stand on those rays and are stretched to the wall's height.
"""

import cmath
import math
from collections.abc import Mapping
from functools import cache

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.flow.mesh import Mesh, Topology
from morava.flow.shapes import carotid_wall as wall
from morava.flow.shapes.grading import along, arc_lengths
from morava.flow.tubes import Section, graded_rings, labelled

# The flow divider's radius at its tip, in common carotid diameters: 0.5 mm by default.
DIVIDER = 0.5 / 6.2
# For each level: rings, edges in a quarter turn, and layers in the common, internal and external carotid.
_LEVELS = ((3, 4, (6, 15, 11)), (4, 5, (8, 21, 16)), (6, 8, (12, 32, 24)), (8, 10, (16, 42, 32)))
# At the default level: the first layer's length at the divider and on the outer walls, in common carotid diameters,
# and the logarithm of each next one's growth.
_FIRST_INNER, _FIRST_OUTER, _GROWTH = 0.11 / 6.2, 0.3 / 6.2, 6 / 21
_CROWDING, _DIVIDER_CROWDING = 0.55, 0.57


@cache
def _layout(level: int) -> tuple[Section, Topology, Array]:
    """Also which of the three limbs' nodes are kept, since those at the fold belong to two."""
    rings, edges, layers = _LEVELS[level]
    section = Section.of(graded_rings(rings, edges, _CROWDING))
    size, left = len(section.points), section.points[:, 0] >= 0
    numbers = np.arange(size * sum(2 * n + 1 for n in layers)).reshape(-1, size)
    firsts = np.cumsum([0, *(2 * n + 1 for n in layers[:-1])])
    common, internal = numbers[firsts[:2]]
    # Looking away from the fold, each limb's left side is the next one's right.
    numbers[firsts[1], left] = internal[left] = common[section.mirror[left]]
    numbers[firsts[2], ~left] = common[section.mirror[~left]]
    numbers[firsts[2], left] = internal[section.mirror[left]]
    _, kept, numbers = np.unique(numbers, return_index=True, return_inverse=True)
    limbs = np.split(numbers, firsts[1:])
    tets = np.vstack([section.sweep(limb) for limb in limbs])
    return section, labelled(tets, numbers[:, section.on_rim], limbs[0][-1], [limbs[1][-1], limbs[2][-1]]), kept


def _branches(p: Mapping[str, float]) -> tuple[wall.Branch, wall.Branch]:
    for name in ("ica_angle_deg", "eca_angle_deg"):
        if not 5 <= p[name] <= 70:
            raise Refused(f"{name} must be from 5 to 70, not {p[name]:g}")
    if p["bulb_distance_mm"] >= p["ica_length_mm"]:
        raise Refused(f"the bulb, at {p['bulb_distance_mm']:g} mm, lies past the end of the ICA; raise ica_length_mm")
    a, b = math.radians(p["ica_angle_deg"]), math.radians(p["eca_angle_deg"])
    root, eca, eca_length = p["ica_root_diameter_mm"], p["eca_diameter_mm"], p["eca_length_mm"]
    if p["bifurcation_length_mm"] <= (least := max(root * math.sin(a), eca * math.sin(b))):
        raise Refused(f"the branches start inside the common carotid; raise bifurcation_length_mm past {least:.3g}")
    # The roots' outer ends lie equally far from the common carotid's axis.
    apex = complex(p["cca_length_mm"] + p["bifurcation_length_mm"], (eca * math.cos(b) - root * math.cos(a)) / 2)
    trunk = p["cca_diameter_mm"] / 2, p["cca_length_mm"]
    sinus = p["bulb_distance_mm"], p["bulb_diameter_mm"], p["ica_length_mm"], p["ica_end_diameter_mm"]
    return (
        wall.Branch(*trunk, apex, a, root, *sinus),
        wall.Branch(*trunk, apex.conjugate(), b, eca, eca_length / 2, eca, eca_length, eca),
    )


def mesh(parameters: Mapping[str, float], level: int) -> Mesh:
    internal, external = _branches(parameters)
    half_angle, tip = (internal.angle + external.angle) / 2, DIVIDER * parameters["cca_diameter_mm"]
    vessel = internal, external, 2 * tip * math.cos(half_angle) ** 2 / math.sin(half_angle)
    if min(internal.length, external.length) < (least := 1.5 * tip / math.tan(half_angle) ** 2):
        raise Refused(f"the branches end before they part; make each longer than {least:.3g} mm, or widen the angles")
    section, topology, kept = _layout(level)
    spine, left, right, crowding = _rays(vessel, _LEVELS[level][2])
    x, y = section.points.T
    radius, lean = np.hypot(x, y), x / np.maximum(np.hypot(x, y), 1e-9)
    # Near the divider, the rings draw closer to the wall on its side.
    stretch = 1 + np.maximum(crowding[:, None] * lean, 0) * np.abs(lean) * (1 - radius)
    across, up = np.abs(x) * stretch, y * stretch
    plan = spine[:, None] + across * (np.where(x >= 0, left[:, None], right[:, None]) - spine[:, None])
    squares = wall.squared_heights(*vessel, plan.ravel()).reshape(plan.shape)
    heights = up * np.sqrt(np.maximum(squares, 0) / np.maximum(1 - across**2, 1e-12))
    return Mesh(np.column_stack([plan.real.ravel(), plan.imag.ravel(), heights.ravel()])[kept], topology)


def _rays(vessel: tuple[wall.Branch, wall.Branch, float], layers: tuple[int, ...]) -> tuple[Array, ...]:
    """For every station of every limb: its spine, its left and right wall, and how far to crowd leftwards."""
    internal, external, blend = vessel
    bisector = cmath.exp(0.5j * (internal.angle - external.angle))
    root, trunk = (internal.root + external.root) / 2, 2 * internal.trunk_radius
    limbs, trunk_walls = [], []
    for limb, branch, side in ((1, internal, 1), (2, external, -1)):
        straight = branch.apex + cmath.exp(1j * branch.angle) * branch.length * np.linspace(0, 1, 80) ** 3
        straight, outer = (line.real + 1j * side * line.imag for line in (straight, wall.outer_wall(branch, 60)))
        inner = wall.edges(*vessel, straight, np.full(80, 4 * blend * bisector))
        hinge = inner[0] - 0.56 * root * bisector
        fold = hinge.real - 0.2 * trunk
        if fold < 0.1 * trunk:
            raise Refused("the bifurcation reaches the inlet; raise cca_length_mm or bifurcation_length_mm")
        cut = int(np.argmax(outer.real > fold))
        joint = np.interp(fold, outer.real[: cut + 1], outer[: cut + 1])
        trunk_walls.append(along(np.append(joint, outer[cut - 1 :: -1]), layers[0], 1.2 * trunk, 3))
        usual = _LEVELS[1][2][limb]
        walls = [
            along(curve, layers[limb], first * trunk * usual, _GROWTH * usual)
            for curve, first in ((np.append(joint, outer[cut:]), _FIRST_OUTER), (inner, _FIRST_INNER))
        ]
        limbs.append((walls[side < 0], walls[side > 0], -side))
    rays = []
    for left, right, towards in [(trunk_walls[1], trunk_walls[0], 0), *limbs]:
        middle = (left + right) / 2
        gone = arc_lengths(middle)
        fade = np.maximum(1 - gone / min(gone[-1], 1.5 * abs(left[0] - right[0])), 0) ** 2
        spine = middle + (hinge - middle[0]) * fade
        left, right = (wall.edges(*vessel, spine, 2 * (rim - spine)) for rim in (left, right))
        rays.append((spine, left, right, towards * _DIVIDER_CROWDING / (1 + (gone / root) ** 2)))
    return tuple(np.concatenate(part) for part in zip(*rays, strict=True))
