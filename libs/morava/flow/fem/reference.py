"""The quadratic tetrahedron and triangle, with their nodes in VTK's order, and quadrature on them."""

from itertools import permutations

import numpy as np

from morava.arrays import Array

TET_EDGES = np.array([(0, 1), (1, 2), (0, 2), (0, 3), (1, 3), (2, 3)])
TRIANGLE_EDGES = TET_EDGES[:3]
# Orders of the corners in which the first three are a face whose normal points out of the element.
TET_FACES = np.array([(0, 2, 1, 3), (0, 1, 3, 2), (0, 3, 2, 1), (1, 2, 3, 0)])
FACE_NODES = np.array([0, 1, 2, 4, 5, 6])
FLAT_TRIANGLES = np.array([(0, 3, 5), (3, 1, 4), (5, 4, 2), (3, 4, 5)])


def _edges(corners: int) -> Array:
    return TET_EDGES if corners == 4 else TRIANGLE_EDGES


def nodes(corners: int) -> Array:
    """The barycentric coordinates of an element's nodes."""
    unit = np.eye(corners)
    return np.vstack([unit, unit[_edges(corners)].mean(axis=1)])


def values(points: Array) -> Array:
    """The quadratic basis at barycentric points: points x nodes."""
    a, b = _edges(points.shape[1]).T
    return np.hstack([points * (2 * points - 1), 4 * points[:, a] * points[:, b]])


def slopes(points: Array) -> Array:
    """The basis's derivatives along the reference axes: points x axes x nodes."""
    unit = np.eye(points.shape[1])
    # Central differences are exact for a quadratic.
    return np.stack([(values(points + step) - values(points - step)) / 2 for step in unit[1:] - unit[0]], axis=1)


def renumbered(corners: Array) -> Array:
    """Where a tetrahedron's ten nodes are found once its corners are taken in another order."""
    own = nodes(4)
    return np.abs(own[:, None] - own[None][:, :, corners]).sum(axis=2).argmin(axis=1)


def _rule(*orbits: tuple[tuple[float, ...], float]) -> tuple[Array, Array]:
    weighted = [(point, weight) for first, weight in orbits for point in sorted(set(permutations(first)))]
    return np.array([point for point, _ in weighted]), np.array([weight for _, weight in weighted])


_A, _B, _C = 0.3108859192633006, 0.09273525031089123, 0.04550370412564965
# Exact to degree 5, which the convective term reaches on a straight element.
TET_POINTS, TET_WEIGHTS = _rule(
    ((_A, _A, _A, 1 - 3 * _A), 0.018781320953002642),
    ((_B, _B, _B, 1 - 3 * _B), 0.012248840519393658),
    ((_C, _C, 0.5 - _C, 0.5 - _C), 0.007091003462846911),
)
_D, _E = 0.445948490915965, 0.091576213509771
# Exact to degree 4.
TRIANGLE_POINTS, TRIANGLE_WEIGHTS = _rule(
    ((_D, _D, 1 - 2 * _D), 0.223381589678011 / 2), ((_E, _E, 1 - 2 * _E), 0.109951743655322 / 2)
)
TRIANGLE_VALUES = values(TRIANGLE_POINTS)
TRIANGLE_SLOPES = slopes(TRIANGLE_POINTS)


def area_vectors(points: Array, faces: Array) -> Array:
    """Each quadrature point's share of its face's area, along the normal: faces x points x 3."""
    corners = points[faces]
    return np.cross(TRIANGLE_SLOPES[:, 0] @ corners, TRIANGLE_SLOPES[:, 1] @ corners) * TRIANGLE_WEIGHTS[:, None]
