"""The line along a vessel's middle between two openings, with its radii."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from morava.errors import Refused
from morava.flow.surfaces.shell import Shell, across, place, unit
from morava.flow.surfaces.surface import Opening, Surface

_RAYS = np.exp(2j * np.pi * (np.arange(32) + 0.3) / 32)
# From the nearest path between openings. A sac reaches about 3, and a rough wall 5.
_DEAD_END_RADII = 7


@dataclass(frozen=True)
class Centreline:
    """Points (n, 3), about half a radius apart. A radius is that of the circle with the cross-section's area."""

    points_mm: np.ndarray
    radii_mm: np.ndarray


def centreline(surface: Surface, start: int, end: int) -> Centreline:
    """From the opening numbered `start` to the one numbered `end`. Side branches are left out."""
    first, last = surface.opening(start), surface.opening(end)
    if start == end:
        raise Refused(f"a centreline needs two different openings, and both are {start}")
    wall, (centres, graph) = surface.wall, _middles(surface)
    line = np.c_[centres, surface.radii_mm][_paths(graph, first, [last])[::-1]]
    line[[0, -1]] = [[*opening.centre_mm, opening.diameter_mm / 2] for opening in (first, last)]
    middles = KDTree(wall.points[wall.triangles].mean(axis=1))
    reach_mm = np.linalg.norm(np.diff(wall.points[wall.half_edges], axis=1), axis=2).max()
    for _ in range(3):
        line = _evened(line)
        line[:, :3] = _smoothed(line[:, :3], 1.5)
        for station, tangent in zip(line[1:-1], unit(line[2:, :3] - line[:-2, :3]), strict=True):
            near = middles.query_ball_point(station[:3], 3 * station[3] + reach_mm)
            station[:] = _section(wall, np.array(near, int), station, tangent)
    return Centreline(_smoothed(line[:, :3], 1), line[:, 3])


def check_branches(surface: Surface) -> None:
    """A cap that was not recognised leaves a dead end, whose flow would go down the other branches."""
    wall, (_, graph) = surface.wall, _middles(surface)
    # On a rough wall the balls' centres jump about, by more than its edges are long.
    lengths = np.linalg.norm(wall.points[graph.row] - wall.points[graph.col], axis=1)
    graph.data = np.minimum(graph.data, lengths / surface.radii_mm[graph.row])
    distances = dijkstra(graph, False, _paths(graph, surface.openings[0], surface.openings[1:]), min_only=True)
    if distances.max() > _DEAD_END_RADII:
        raise Refused(
            f"the branch that ends at {place(wall.points[distances.argmax()])} mm is closed, but not by a flat"
            " cap; cut it across with a plane, or take it off the surface"
        )


def _middles(surface: Surface) -> tuple[np.ndarray, coo_array]:
    """The centre of each point's largest ball, and for each edge the distance between those, in radii."""
    wall, radii = surface.wall, surface.radii_mm
    centres = wall.points - radii[:, None] * wall.point_normals
    ends, others = wall.half_edges.T
    costs = (np.linalg.norm(centres[ends] - centres[others], axis=1) + 1e-3 * radii[ends]) / radii[ends]
    return centres, coo_array((costs, (ends, others)), shape=(len(radii),) * 2)


def _paths(graph: coo_array, start: Opening, ends: Sequence[Opening]) -> list[int]:
    """The points of the cheapest path from each end back to the start."""
    distances, previous, _ = dijkstra(graph, False, start.rim, return_predecessors=True, min_only=True)
    points = []
    for end in ends:
        points.append(end.rim[distances[end.rim].argmin()])
        while previous[points[-1]] >= 0:
            points.append(previous[points[-1]])
    return points


def _evened(line: np.ndarray) -> np.ndarray:
    steps = np.linalg.norm(np.diff(line[:, :3], axis=0), axis=1) / (line[1:, 3] + line[:-1, 3]) * 4
    along = np.r_[0, np.cumsum(steps)]
    stations = np.linspace(0, along[-1], max(round(along[-1]), 4) + 1)
    return np.stack([np.interp(stations, along, column) for column in line.T], axis=1)


def _smoothed(points: np.ndarray, width: float) -> np.ndarray:
    """The ends stay where they are."""
    padded = np.pad(points, [(8, 8), (0, 0)], "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, width, axis=0)[8:-8]


def _section(wall: Shell, near: np.ndarray, station: np.ndarray, tangent: np.ndarray) -> np.ndarray:
    """The centre and radius of the lumen that rays from a station see, in the plane across `tangent`."""
    frame = across(tangent)
    corners = wall.points[wall.triangles[near]] - station[:3]
    heights, flat = corners @ tangent, corners @ (frame[0] + 1j * frame[1])
    next_heights, next_flat = np.roll(heights, -1, axis=1), np.roll(flat, -1, axis=1)
    cut = (heights > 0) != (next_heights > 0)
    crossings = flat[cut] + (next_flat - flat)[cut] * heights[cut] / (heights - next_heights)[cut]
    a, b = crossings.reshape(-1, 2).T[:, None, :] / _RAYS[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        hits = (a.real * b.imag - b.real * a.imag) / (b.imag - a.imag)
    depths = np.where((a.imag * b.imag <= 0) & (hits > 0), hits, np.inf).min(axis=1, initial=np.inf)
    if not np.isfinite(usual := np.median(depths)):
        return station
    # A ray that runs far has gone down a side branch.
    outline = np.where(depths < 1.8 * usual, depths, usual) * _RAYS
    weights = np.abs(outline) ** 2
    centre = 2 / 3 * weights @ outline / weights.sum()
    return np.r_[station[:3] + [centre.real, centre.imag] @ frame, np.sqrt(weights.mean())]
