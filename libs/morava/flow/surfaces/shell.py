"""A triangulated surface: its edges, its rims, and the repairs that exported files need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from morava.errors import Refused


@dataclass(frozen=True)
class Shell:
    """Half-edge 3t + k runs from corner k of triangle t to the next."""

    points: np.ndarray
    triangles: np.ndarray

    @cached_property
    def half_edges(self) -> np.ndarray:
        return self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)

    @cached_property
    def twins(self) -> np.ndarray:
        """For each half-edge, the other one along its edge; -1 on a rim."""
        keys = np.sort(self.half_edges, axis=1) @ [len(self.points), 1]
        order = np.argsort(keys)
        paired = np.flatnonzero(np.diff(keys[order]) == 0)
        if len(crowded := paired[:-1][np.diff(paired) == 1]):
            at = place(self.points[self.half_edges[order[crowded[0]], 0]])
            raise Refused(f"the surface is broken: three or more triangles share an edge at {at}")
        twins = np.full(len(keys), -1)
        twins[order[paired]], twins[order[paired + 1]] = order[paired + 1], order[paired]
        return twins

    @cached_property
    def area_vectors(self) -> np.ndarray:
        a, b, c = self.points[self.triangles.T]
        return np.cross(b - a, c - a) / 2

    @cached_property
    def areas(self) -> np.ndarray:
        return np.linalg.norm(self.area_vectors, axis=1)

    @cached_property
    def point_normals(self) -> np.ndarray:
        """With Max's weights, which are exact where the points lie on a sphere."""
        squares = np.square(np.diff(self.points[self.half_edges], axis=1)).sum(axis=(1, 2)).reshape(-1, 3)
        sums = np.zeros_like(self.points)
        np.add.at(sums, self.triangles, self.area_vectors[:, None] / (squares * np.roll(squares, 1, axis=1))[..., None])
        return unit(sums)

    def rims(self) -> list[np.ndarray]:
        """Each loop of unshared half-edges, in order."""
        loose = np.flatnonzero(self.twins < 0)
        starts, counts = np.unique(self.half_edges[loose, 0], return_counts=True)
        if (counts > 1).any():
            raise Refused(f"the surface is broken: it is torn at {place(self.points[starts[counts.argmax()]])}")
        leaving = dict(zip(self.half_edges[loose, 0].tolist(), loose.tolist(), strict=True))
        loops = []
        while leaving:
            loop = [leaving.popitem()[1]]
            while (onward := leaving.pop(self.half_edges[loop[-1], 1], None)) is not None:
                loop.append(onward)
            loops.append(np.array(loop))
        return loops

    def patches(self, joined: np.ndarray) -> np.ndarray:
        """A label for each triangle. `joined` marks the half-edges that may be crossed."""
        crossed = np.flatnonzero(joined & (self.twins >= 0))
        return _labels(len(self.triangles), crossed // 3, self.twins[crossed] // 3)

    def part(self, kept: np.ndarray) -> Shell:
        used, triangles = np.unique(self.triangles[kept], return_inverse=True)
        return Shell(self.points[used], triangles.reshape(-1, 3))

    def cut(self, levels: np.ndarray) -> Shell:
        """The part where `levels`, given at the points and linear between them, are not negative."""
        kept = levels[self.half_edges] >= 0
        crossed = kept[:, 0] != kept[:, 1]
        ends, numbers = np.unique(np.sort(self.half_edges[crossed], axis=1), axis=0, return_inverse=True)
        shares = np.clip(levels[ends[:, :1]] / -np.diff(levels[ends]), 0.01, 0.99)
        points = np.vstack([self.points, (1 - shares) * self.points[ends[:, 0]] + shares * self.points[ends[:, 1]]])
        # Round each triangle: a corner, the cut on the edge from it, and so on, with -1 for those that it lacks.
        rounds = np.where(kept & [True, False], self.half_edges, -1)
        rounds[crossed, 1] = len(self.points) + numbers
        rounds = rounds.reshape(-1, 6)
        polygons = np.take_along_axis(rounds, np.argsort(rounds < 0, axis=1, kind="stable"), axis=1)
        triangles = polygons[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        return Shell(points, triangles).part(triangles[:, 2] >= 0)


def mended(points: np.ndarray, triangles: np.ndarray) -> Shell:
    """One piece, with coincident points welded, repeats and specks dropped, and every normal outward."""
    points, index = np.unique(points, axis=0, return_inverse=True)
    near = KDTree(points).query(points, k=2)
    close = np.flatnonzero(near[0][:, 1] < 1e-6 * np.ptp(points, axis=0).max())
    groups = _labels(len(points), close, near[1][close, 1])
    triangles = np.unique(groups, return_index=True)[1][groups][index[triangles]]
    corners, first = np.unique(np.sort(triangles, axis=1), axis=0, return_index=True)
    shell = Shell(points, triangles).part(np.sort(first[(np.diff(corners, axis=1) > 0).all(axis=1)]))
    if not shell.areas.sum() > 0:
        raise Refused("the surface is broken: it has no area")

    pieces = shell.patches(shell.twins >= 0)
    areas = np.bincount(pieces, shell.areas)
    if areas.max() < 0.99 * areas.sum():
        raise Refused(f"the surface is in {len(areas)} separate pieces; keep the one vessel, with its pieces joined")
    return _outward(shell.part(pieces == areas.argmax()))


def _outward(shell: Shell) -> Shell:
    # Triangle t + n is t turned over. On a two-sided surface the two sides are then separate pieces.
    count, inner = len(shell.triangles), np.flatnonzero(shell.twins >= 0)
    other = shell.twins[inner]
    turned = count * (shell.half_edges[inner, 0] == shell.half_edges[other, 0])
    sides = _labels(
        2 * count, np.r_[inner // 3, inner // 3 + count], np.r_[other // 3 + turned, other // 3 + count - turned]
    )
    if sides[0] == sides[count]:
        raise Refused("the surface is broken: it is twisted, and has no inside")
    shell = Shell(
        shell.points, np.where((sides[:count] == sides[0])[:, None], shell.triangles, shell.triangles[:, ::-1])
    )
    centred = shell.points - shell.points.mean(axis=0)
    volume = np.vdot(centred[shell.triangles[:, 0]], shell.area_vectors)
    for rim in shell.rims():
        loop = centred[shell.half_edges[rim, 0]]
        volume -= loop.mean(axis=0) @ enclosed(loop)
    return shell if volume > 0 else Shell(shell.points, shell.triangles[:, ::-1])


def enclosed(loop: np.ndarray) -> np.ndarray:
    """The area vector of a closed polygon."""
    centred = loop - loop.mean(axis=0)
    return np.cross(centred, np.roll(centred, -1, axis=0)).sum(axis=0) / 2


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def across(axis: np.ndarray) -> np.ndarray:
    """Two unit vectors (2, 3) that make a right-handed frame with the unit vector `axis`."""
    first = unit(np.cross(axis, np.eye(3)[np.abs(axis).argmin()]))
    return np.array([first, np.cross(axis, first)])


def place(point: np.ndarray) -> str:
    return "(" + ", ".join(f"{coordinate:.4g}" for coordinate in point) + ")"


def _labels(count: int, ends: np.ndarray, others: np.ndarray) -> np.ndarray:
    graph = coo_array((np.ones(len(ends), bool), (ends, others)), shape=(count, count))
    return connected_components(graph, directed=False)[1]
