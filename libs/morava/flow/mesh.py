"""A vessel's lumen as curved quadratic tetrahedra, in millimetres, with a label on each boundary face."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.flow.fem import reference

# Outlet k has the label OUTLET + k. A symmetry face is normal to a coordinate axis.
WALL, INLET, SYMMETRY, OUTLET = range(4)
MAX_NODES = 500_000

Placement = Callable[[Array, Array, Array], Array]


@dataclass(frozen=True, eq=False)
class Topology:
    """What meshes that differ only in their points have in common.

    `tets` is elements x 10. `behind` is each boundary face's element, and `backing` that element's nodes,
    renumbered so that its first three corners are the face, with the normal pointing outwards.
    """

    tets: Array
    behind: Array
    backing: Array
    labels: Array

    @classmethod
    def of(cls, tets: Array, label: Callable[[Array], Array]) -> Self:
        """Find the boundary of positively oriented elements; `label` names its faces, given as faces x 3 corners."""
        corners = tets[:, reference.TET_FACES[:, :3]].reshape(-1, 3)
        _, first, counts = np.unique(_keys(corners), return_index=True, return_counts=True)
        if counts.max() > 2:
            raise Refused("the mesh has a face that belongs to more than two elements")
        element, side = np.divmod(np.sort(first[counts == 1]), 4)
        orders = np.array([reference.renumbered(face) for face in reference.TET_FACES])
        backing = tets[element[:, None], orders[side]]
        labels = np.asarray(label(backing[:, :3]))
        needed = {WALL, INLET, *range(OUTLET, max(labels.max(), OUTLET) + 1)}
        if not needed <= set(np.unique(labels)):
            raise Refused("the mesh needs a wall, an inlet, and outlets numbered without a gap")
        return cls(tets, element, backing, labels)

    @property
    def outlets(self) -> int:
        return int(self.labels.max()) - OUTLET + 1

    def faces(self, label: int) -> Array:
        """Faces x 6 nodes."""
        return self.backing[self.labels == label][:, reference.FACE_NODES]

    @cached_property
    def wall_nodes(self) -> Array:
        """In rising order. Every array over the wall follows it."""
        return np.unique(self.faces(WALL))

    @cached_property
    def wall_faces(self) -> Array:
        """Faces x 6 places in `wall_nodes`."""
        return np.searchsorted(self.wall_nodes, self.faces(WALL))

    @cached_property
    def wall_triangles(self) -> Array:
        """Four flat triangles for each wall face, as places in `wall_nodes`."""
        return self.wall_faces[:, reference.FLAT_TRIANGLES].reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class Mesh:
    points_mm: Array
    topology: Topology

    @classmethod
    def from_linear(
        cls, points_mm: Array, tets: Array, triangles: Array, labels: Array, place: Placement | None = None
    ) -> Self:
        """Add mid-edge nodes to straight elements. Tetrahedra and labelled triangles may have any orientation.

        `place(midpoints_mm, ends, on_wall)` returns where those nodes go; `ends` is edges x 2 rows of `points_mm`.
        """
        used, tets = np.unique(tets, return_inverse=True)
        corners = np.asarray(points_mm, float)[used]
        flipped = np.linalg.det(corners[tets[:, 1:]] - corners[tets[:, :1]]) < 0
        tets[flipped] = tets[flipped][:, [1, 0, 2, 3]]
        pairs = np.sort(tets[:, reference.TET_EDGES], axis=2)
        edges, middles = np.unique(pairs[..., 0] * len(used) + pairs[..., 1], return_inverse=True)
        ends = np.column_stack(np.divmod(edges, len(used)))
        if len(used) + len(ends) > MAX_NODES:
            raise Refused(f"the mesh has {len(used) + len(ends):,} nodes, past the limit of {MAX_NODES:,}")
        keys = _keys(np.searchsorted(used, triangles))
        order = np.argsort(keys)

        def label(faces: Array) -> Array:
            found = order[np.searchsorted(keys, _keys(faces), sorter=order) % len(keys)]
            if (keys[found] != _keys(faces)).any():
                raise Refused("part of the mesh's boundary has no label")
            return np.asarray(labels)[found]

        topology = Topology.of(np.hstack([tets, middles + len(used)]), label)
        midpoints = corners[ends].mean(axis=1)
        if place is not None:
            on_wall = np.isin(np.arange(len(ends)) + len(used), topology.wall_nodes)
            midpoints = place(midpoints, used[ends], on_wall)
        return cls(np.vstack([corners, midpoints]), topology)

    def moved(self, points_mm: Array) -> Mesh:
        return Mesh(points_mm, self.topology)

    def inverted(self) -> Array:
        """Whether each element is folded, at a node or a quadrature point."""
        return self._folded

    @cached_property
    def _folded(self) -> Array:
        from morava.flow.fem.geometry import folded

        return folded(self.points_mm, self.topology.tets)

    def area_mm2(self, label: int) -> float:
        """Of the whole vessel, mirror images included."""
        shares = reference.area_vectors(self.points_mm, self.topology.faces(label))
        return float(np.linalg.norm(shares, axis=2).sum()) * self.copies

    @cached_property
    def mirror_axes(self) -> Array:
        """For each symmetry face, the coordinate axis that is normal to it."""
        corners = self.points_mm[self.topology.faces(SYMMETRY)[:, :3]]
        return np.ptp(corners, axis=1).argmin(axis=1)

    @cached_property
    def copies(self) -> int:
        """How many such meshes make the whole vessel."""
        return 2 ** len(np.unique(self.mirror_axes))


def _keys(triangles: Array) -> Array:
    return np.sort(triangles, axis=1).astype(np.int64) @ np.array([1 << 42, 1 << 21, 1])
