"""Even triangles of a wanted size on a wall, by splitting, collapsing and flipping edges (Botsch and Kobbelt).

Netgen can remesh a surface too, but the slivers in real files crash it.
"""

import numba
import numpy as np

from morava.flow.surfaces.projection import Projector
from morava.flow.surfaces.shell import Shell, unit

_ROUNDS = 7
_LONG, _SHORT = 4 / 3, 0.72
_FINEST, _GROWTH = 1 / 3, 0.3

# A row of `data` describes a point.
_PLACE, _NORMAL, _SIZE = slice(0, 3), slice(3, 6), 6


def remeshed(wall: Shell, project: Projector, size_in_radii: float) -> Shell:
    """`project` gives the lumen's radius. Edges are shorter where the wall bends more than the lumen does."""
    places, normals, radii = project(wall.points)
    data, triangles = np.c_[places, normals, size_in_radii * radii], wall.triangles
    data[:, _SIZE] /= 1.5  # The first round must not cut across the bends that the second will find.
    for _ in range(_ROUNDS):
        data, triangles = _collapsed(*_split(data, triangles))
        shell = _flipped(Shell(data[:, _PLACE], triangles), data[:, _NORMAL])
        for _ in range(3):
            shell = _relaxed(shell, data[:, _NORMAL], data[:, _SIZE])
        places, normals, radii = project(shell.points)
        shell = _flipped(Shell(places, shell.triangles), normals)
        data, triangles = np.c_[places, normals, _sizes(shell, normals, radii, size_in_radii)], shell.triangles
    return shell


def compile_loops() -> None:
    _collapsed(np.c_[np.eye(3), np.eye(3), np.ones(3)], np.array([[0, 1, 2]]))


def _sizes(shell: Shell, normals: np.ndarray, radii: np.ndarray, size_in_radii: float) -> np.ndarray:
    ends, others = shell.half_edges.T
    lengths = np.linalg.norm(shell.points[ends] - shell.points[others], axis=1)
    bends = lengths / np.maximum(np.linalg.norm(normals[ends] - normals[others], axis=1), 1e-9)
    sizes = size_in_radii * radii
    np.minimum.at(sizes, ends, np.maximum(1.5 * size_in_radii * bends, _FINEST * sizes[ends]))
    for _ in range(4):
        np.minimum.at(sizes, ends, sizes[others] + _GROWTH * lengths)
    return sizes


def _stretches(data: np.ndarray, shell: Shell) -> np.ndarray:
    """Each half-edge's length over the wanted one."""
    ends, others = data[shell.half_edges.T]
    return 2 * np.linalg.norm((ends - others)[:, _PLACE], axis=1) / (ends + others)[:, _SIZE]


def _foremost(shell: Shell, urges: np.ndarray) -> np.ndarray:
    """Half-edges with an urge above zero that is the strongest in both their triangles; one for each edge."""
    numbers = np.arange(len(urges))
    own = np.where(shell.twins < 0, numbers, np.minimum(numbers, shell.twins))
    ranks = urges[own] + 1e-13 * own  # No ties.
    leads = numbers % 3 == np.repeat(ranks.reshape(-1, 3).argmax(axis=1), 3)
    return np.flatnonzero((urges > 0) & (own == numbers) & leads & (leads[shell.twins] | (shell.twins < 0)))


def _corners(shell: Shell, half_edges: np.ndarray) -> np.ndarray:
    """(3, n): each half-edge's start and end, and the corner that faces it."""
    return shell.triangles[half_edges // 3, (half_edges + np.arange(3)[:, None]) % 3]


def _split(data: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    while len(edges := _foremost(shell := Shell(data[:, _PLACE], triangles), _stretches(data, shell) - _LONG)):
        middles, inner = len(data) + np.arange(len(edges)), shell.twins[edges] >= 0
        data = np.vstack([data, data[shell.half_edges[edges]].mean(axis=1)])
        edges, middles = np.r_[edges, shell.twins[edges[inner]]], np.r_[middles, middles[inner]]
        a, b, c = _corners(shell, edges)
        triangles = np.vstack([np.delete(triangles, edges // 3, axis=0), np.c_[a, middles, c], np.c_[middles, b, c]])
    return data, triangles


def _flipped(shell: Shell, normals: np.ndarray) -> Shell:
    """Towards Delaunay's triangles, as they look along the normal."""
    for _ in range(8):
        (a, b, c), count = _corners(shell, np.arange(len(shell.twins))), len(shell.points)
        d, points = c[shell.twins], shell.points
        up = unit(normals[a] + normals[b] + normals[c] + normals[d])
        sides = [points[end] - points[c] for end in (a, b)]
        sides = [side - np.vecdot(side, up)[:, None] * up for side in sides]
        angles = np.arccos(np.clip(np.vecdot(unit(sides[0]), unit(sides[1])), -1, 1))
        edges = _foremost(shell, (angles + angles[shell.twins] - np.pi - 0.05) * (shell.twins >= 0))
        keys = np.minimum(c, d)[edges] * count + np.maximum(c, d)[edges]
        keys, first = np.unique(keys, return_index=True)
        edges = edges[first[~np.isin(keys, np.minimum(a, b) * count + np.maximum(a, b), assume_unique=True)]]
        if not len(edges):
            break
        triangles = shell.triangles.copy()
        triangles[edges // 3], triangles[shell.twins[edges] // 3] = np.c_[a, d, c][edges], np.c_[b, c, d][edges]
        shell = Shell(points, triangles)
    return shell


def _relaxed(shell: Shell, normals: np.ndarray, sizes: np.ndarray) -> Shell:
    """Each point moves, along the wall, towards the middle of its triangles; a rim's, of its two neighbours."""
    weights = np.repeat(shell.areas / sizes[shell.triangles].mean(axis=1) ** 2 + 1e-12, 3)
    sums, corners = np.zeros_like(shell.points), shell.triangles.ravel()
    np.add.at(sums, corners, weights[:, None] * np.repeat(shell.points[shell.triangles].mean(axis=1), 3, axis=0))
    moves = sums / np.bincount(corners, weights)[:, None] - shell.points
    ends, others = shell.half_edges[shell.twins < 0].T
    moves[ends] = (shell.points[others] - shell.points[ends]) / 4
    moves[others] += (shell.points[ends] - shell.points[others]) / 4
    return Shell(shell.points + moves - np.vecdot(moves, normals)[:, None] * normals, shell.triangles)


def _collapsed(data: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    while True:
        shell = Shell(data[:, _PLACE], triangles)
        on_rim, stretches = np.zeros(len(data), bool), _stretches(data, shell)
        on_rim[shell.half_edges[shell.twins < 0]] = True
        short = np.flatnonzero((stretches < _SHORT) & ((shell.twins < 0) | ~on_rim[shell.half_edges[:, 0]]))
        short = short[np.argsort(stretches[short], kind="stable")]
        fans = np.argsort(triangles.ravel(), kind="stable") // 3
        starts = np.r_[0, np.cumsum(np.bincount(triangles.ravel(), minlength=len(data)))]
        merged = _merges(data, triangles, fans, starts, shell.half_edges[short], on_rim)[triangles]
        kept = merged[(merged != np.roll(merged, 1, axis=1)).all(axis=1)]
        used, renumbered = np.unique(kept, return_inverse=True)
        data, removed, triangles = data[used], len(triangles) - len(kept), renumbered.reshape(-1, 3)
        if removed < 0.002 * len(triangles):
            return data, triangles


@numba.njit(cache=True)
def _merges(
    data: np.ndarray, triangles: np.ndarray, fans: np.ndarray, starts: np.ndarray, edges: np.ndarray, on_rim: np.ndarray
) -> np.ndarray:
    """Where each point goes: an edge's start into its end, if no triangle then tears, folds or grows too long."""
    into, touched, beside = np.arange(len(data)), np.zeros(len(data), np.bool_), np.full(len(data), -1)
    for edge in range(len(edges)):
        gone, kept = edges[edge, 0], edges[edge, 1]
        if touched[gone] or touched[kept]:
            continue
        for triangle in fans[starts[kept] : starts[kept + 1]]:
            for point in triangles[triangle]:
                beside[point] = edge
        shared, sound = -2, True
        for triangle in fans[starts[gone] : starts[gone + 1]]:
            for corner in range(3):
                b, c = triangles[triangle, corner - 2], triangles[triangle, corner - 1]
                if beside[b] == edge:
                    shared, beside[b] = shared + 1, -1
                if triangles[triangle, corner] == gone and b != kept and c != kept:
                    upright = min(0.2, _uprightness(data, gone, b, c))
                    sound &= _uprightness(data, kept, b, c) >= upright
                    sound &= _distance(data, kept, b) < _LONG * (data[kept, _SIZE] + data[b, _SIZE]) / 2
        if sound and shared == 2 - on_rim[gone]:
            into[gone] = kept
            for triangle in fans[starts[gone] : starts[gone + 1]]:
                for point in triangles[triangle]:
                    touched[point] = True
    return into


@numba.njit(cache=True)
def _distance(data: np.ndarray, a: int, b: int) -> float:
    return ((data[a, 0] - data[b, 0]) ** 2 + (data[a, 1] - data[b, 1]) ** 2 + (data[a, 2] - data[b, 2]) ** 2) ** 0.5


@numba.njit(cache=True)
def _uprightness(data: np.ndarray, a: int, b: int, c: int) -> float:
    """The cosine between a triangle's normal and the wall's."""
    along = area = normal = 0.0
    for x in range(3):
        y, z = (x + 1) % 3, (x + 2) % 3
        own = (data[b, y] - data[a, y]) * (data[c, z] - data[a, z])
        own -= (data[b, z] - data[a, z]) * (data[c, y] - data[a, y])
        wall = data[a, 3 + x] + data[b, 3 + x] + data[c, 3 + x]
        along, area, normal = along + own * wall, area + own**2, normal + wall**2
    return along / ((area * normal) ** 0.5 + 1e-300)
