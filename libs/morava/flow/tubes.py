"""Structured meshes: a triangulated cross-section, swept through a row of stations.

The nodes of such a mesh are exactly the section's nodes at each station and halfway between each two,
so a shape is meshed by placing an array of (2 layers + 1) x section nodes x 3.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from morava.arrays import Array
from morava.flow.fem import reference
from morava.flow.mesh import INLET, OUTLET, SYMMETRY, WALL, Mesh, Topology

# From the axis outwards: each ring's radius, and its edges in a quarter turn.
Rings = tuple[tuple[float, int], ...]
COARSE: Rings = ((0.45, 2), (0.8, 3), (1.0, 3))


def graded_rings(count: int, edges: int, crowding: float) -> Rings:
    """Rings that draw together towards the wall as `crowding` goes from 0 to 1, with `edges` there."""
    even = np.arange(1, count + 1) / count
    radii = even + crowding * even * (1 - even)
    return (*((float(r), min(edges, 2 * k + 2 + k // 2)) for k, r in enumerate(radii[:-1])), (1.0, edges))


@dataclass(frozen=True, eq=False)
class Section:
    """Quadratic triangles on the unit disc, or its half with y >= 0. The quarters are mirror images.

    `triangles` is n x 6, with rising corners. `mirror` is each node's image in x = 0.
    """

    points: Array
    triangles: Array
    mirror: Array
    half: bool

    @classmethod
    def of(cls, rings: Rings, half: bool = True) -> Self:
        radii, angles, triangles = [0.0], [0.0], []
        inner = [0]
        for radius, edges in rings:
            outer = list(range(len(radii), len(radii) + edges + 1))
            radii += [radius] * (edges + 1)
            angles += list(np.linspace(0, np.pi / 2, edges + 1))
            triangles += _stitch(inner, outer)
            inner = outer
        corners = np.array(triangles)
        r, angle = np.array(radii)[corners], np.array(angles)[corners]
        a, b = reference.TRIANGLE_EDGES.T
        middle = np.where(r[:, a] * r[:, b] > 0, (angle[:, a] + angle[:, b]) / 2, angle[:, a] + angle[:, b])
        quarter = np.hstack([r, (r[:, a] + r[:, b]) / 2]) * np.exp(1j * np.hstack([angle, middle]))
        # Polar curves between rings misjudge Poiseuille's shear at the corners, and straight lines at the midpoints.
        # Halfway between the two, the error is even and half as large.
        halfway = quarter[:, 3:] / 2 + (quarter[:, a] + quarter[:, b]) / 4
        quarter[:, 3:] = np.where(r[:, a] != r[:, b], halfway, quarter[:, 3:])
        nodes = np.vstack([quarter, -quarter.conj()] + ([] if half else [-quarter, quarter.conj()]))
        keys, first, numbers = np.unique(np.round(nodes, 9), return_index=True, return_inverse=True)
        points = nodes.ravel()[first]
        mirror = np.searchsorted(keys, np.round(-points.conj(), 9))
        xy = np.column_stack([points.real, points.imag])
        return cls(np.where(np.abs(xy) < 1e-12, 0, xy), numbers, mirror, half)

    @property
    def on_rim(self) -> Array:
        return np.hypot(*self.points.T) > 1 - 1e-9

    def sweep(self, nodes: Array) -> Array:
        """Elements x 10 through `nodes`, stations x section nodes: positive if (x, y, onwards) is right-handed.

        Each prism is cut into three by the order of its corners, so that neighbours cut their common side alike.
        """
        between = np.array([[0, 3, 5], [3, 1, 4], [5, 4, 2]])
        a, b, c = (self.points[self.triangles[:, k]] @ [1, 1j] for k in range(3))
        clockwise = ((b - a).conj() * (c - a)).imag < 0
        ends = np.vstack([np.repeat(np.arange(4)[:, None], 2, axis=1), reference.TET_EDGES])
        bases = 2 * np.arange(len(nodes) // 2)[:, None, None]
        tets = []
        for corner, level in _STAIRCASE:
            across = self.triangles[:, between[corner[ends[:, 0]], corner[ends[:, 1]]]]
            part = nodes[bases + level[ends].sum(axis=1), across]
            part[:, clockwise] = part[:, clockwise][..., reference.renumbered(np.array([1, 0, 2, 3]))]
            tets.append(part)
        return np.stack(tets, axis=2).reshape(-1, 10)


# A prism's three tetrahedra: which corner of the triangle each of their corners is, and whether at the far station.
_STAIRCASE = np.array([[(0, 1, 2, 2), (0, 0, 0, 1)], [(0, 1, 2, 1), (0, 0, 1, 1)], [(0, 1, 2, 0), (0, 1, 1, 1)]])


def _stitch(inner: Sequence[int], outer: Sequence[int]) -> list[tuple[int, int, int]]:
    """Triangles between two arcs, advancing on whichever is behind."""
    triangles, i, j, m, n = [], 0, 0, len(inner) - 1, len(outer) - 1
    while i < m or j < n:
        if i == m or (j < n and (2 * j + 1) * m <= (2 * i + 1) * n):
            triangles.append((inner[i], outer[j], outer[j + 1]))
            j += 1
        else:
            triangles.append((inner[i], inner[i + 1], outer[j]))
            i += 1
    return triangles


def labelled(tets: Array, wall: Array, inlet: Array, outlets: Sequence[Array]) -> Topology:
    """Label each boundary face by the set of nodes that holds its corners. What is left lies on a mirror."""

    def label(faces: Array) -> Array:
        labels = np.full(len(faces), SYMMETRY)
        for value, nodes in [(WALL, wall), (INLET, inlet), *enumerate(outlets, OUTLET)]:
            labels[np.isin(faces, nodes).all(axis=1)] = value
        return labels

    return Topology.of(tets, label)


def with_midpoints(stations: Array) -> Array:
    return np.interp(np.arange(2 * len(stations) - 1) / 2, np.arange(len(stations)), stations)


@cache
def tube_layout(rings: Rings, half: bool, stations: int) -> tuple[Section, Topology]:
    section = Section.of(rings, half)
    nodes = np.arange(stations * len(section.points)).reshape(stations, -1)
    return section, labelled(section.sweep(nodes), nodes[:, section.on_rim], nodes[0], [nodes[-1]])


def tube(centres_mm: Array, radii_mm: Array, rings: Rings = COARSE, half: bool = False) -> Mesh:
    """Circles round a centreline of an odd number of points, every second of which is an element's middle.

    Node k of station s is node s * (section nodes) + k, and calls with equal counts share one topology.
    A half tube keeps z >= 0, and needs a centreline in the plane z = 0.
    """
    section, topology = tube_layout(rings, half, len(centres_mm))
    onwards = np.gradient(centres_mm, axis=0, edge_order=2)
    onwards /= np.linalg.norm(onwards, axis=1, keepdims=True)
    ups = np.empty_like(onwards)
    up = np.eye(3)[2 if abs(onwards[0, 2]) < 0.9 else 1]
    for station, direction in enumerate(onwards):
        up = up - up @ direction * direction
        ups[station] = up = up / np.sqrt(up @ up)
    frames = np.stack([np.cross(ups, onwards), ups], axis=1) * np.asarray(radii_mm)[:, None, None]
    return Mesh((centres_mm[:, None] + section.points @ frames).reshape(-1, 3), topology)
