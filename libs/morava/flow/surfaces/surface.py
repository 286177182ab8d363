"""A patient's vessel: its wall in millimetres, and its numbered openings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from morava.errors import Refused
from morava.flow.surfaces.caps import uncapped
from morava.flow.surfaces.files import read_triangles
from morava.flow.surfaces.shell import Shell, enclosed, mended, place, unit

UNITS_MM = {"mm": 1.0, "cm": 10.0, "m": 1000.0}
MAX_OPENINGS = 100

# What a human artery can measure: its widest opening, and its longest side.
_WIDEST_MM, _LONGEST_MM = (1.0, 55.0), 700.0
_BALLS = 20_000


@dataclass(frozen=True)
class Opening:
    """Numbered from 1, widest first. `axis` is the vessel's own direction there, outward, however it was cut.

    `rim` indexes the wall's points, in the order of its triangles' edges.
    """

    number: int
    centre_mm: np.ndarray
    axis: np.ndarray
    diameter_mm: float
    rim: np.ndarray


@dataclass(frozen=True)
class Surface:
    """`wall` is open at each opening, with outward normals. `unit` is that of the file."""

    wall: Shell
    openings: tuple[Opening, ...]
    unit: str

    def opening(self, number: int) -> Opening:
        if not 1 <= number <= len(self.openings):
            known = "; ".join(f"{o.number}: {o.diameter_mm:.3g} mm wide at {place(o.centre_mm)}" for o in self.openings)
            raise Refused(f"there is no opening {number}; the surface has {known}")
        return self.openings[number - 1]

    @cached_property
    def radii_mm(self) -> np.ndarray:
        """At each point of the wall, the radius of the largest ball inside that touches there, smoothed."""
        # Every point round a ball is nearly the nearest, so a search is slow, and slower still in a balanced tree.
        tree = KDTree(self.wall.points, balanced_tree=False, compact_nodes=False)
        some = slice(None, None, tree.n // _BALLS + 1)
        points, normals = self.wall.points[some], self.wall.point_normals[some]
        radii, shrinking = np.full(len(points), 2 * self.openings[0].diameter_mm), np.arange(len(points))
        for _ in range(20):
            centres = points[shrinking] - radii[shrinking, None] * normals[shrinking]
            chords = points[shrinking] - tree.data[tree.query(centres, eps=0.05)[1]]
            lengths, depths = np.linalg.norm(chords, axis=1), np.vecdot(chords, normals[shrinking])
            # A chord that only grazes the wall comes from its roughness, and not from its other side.
            smaller = (depths > 0.3 * lengths) & (lengths**2 < 1.98 * depths * radii[shrinking])
            shrinking = shrinking[smaller]
            radii[shrinking] = lengths[smaller] ** 2 / (2 * depths[smaller])
        nearest = KDTree(points).query(self.wall.points)[1]
        ends, others = nearest[self.wall.half_edges.T]
        neighbours = coo_array((np.ones(len(ends)), (ends, others)), shape=(len(points),) * 2).tocsr()
        for _ in range(2):  # Roughness only ever makes a ball too small.
            np.maximum.at(radii, ends, radii[others])
        for _ in range(4):
            radii = neighbours @ radii / neighbours.sum(axis=1)
        return radii[nearest]


def read_surface(data: bytes, suffix: str, unit: str | None = None) -> Surface:
    """From an STL, VTP or OBJ file, open or capped. Without a `unit`, only one may give an artery's size."""
    if unit is not None and unit.lower() not in UNITS_MM:
        raise Refused(f"the unit {unit!r} is none of {', '.join(UNITS_MM)}")
    wall = uncapped(mended(*read_triangles(data, suffix)))
    widest = _openings(wall)[0].diameter_mm
    unit = unit.lower() if unit else _only_unit(widest, np.ptp(wall.points, axis=0).max())
    wall = Shell(wall.points * UNITS_MM[unit], wall.triangles)
    return Surface(wall, _openings(wall), unit)


def _openings(wall: Shell) -> tuple[Opening, ...]:
    rims = wall.rims()
    if not 2 <= len(rims) <= MAX_OPENINGS:
        raise Refused(
            f"the surface has {len(rims)} openings, and a vessel needs from 2 to {MAX_OPENINGS};"
            " cut each end across with a plane, open or flat-capped, and close any other hole"
        )
    found = []
    for rim in rims:
        ends = wall.half_edges[rim, 0]
        loop = wall.points[ends]
        lengths, facing = np.linalg.norm(np.roll(loop, -1, axis=0) - loop, axis=1), -enclosed(loop)
        centre = (lengths + np.roll(lengths, 1)) @ loop / (2 * lengths.sum())
        normals = unit(wall.area_vectors[rim // 3])
        # The normals round a tube's end all lie across its axis; those round a hole all point one way.
        axis = np.linalg.eigh(normals.T * lengths @ normals)[1][:, 0]
        if np.linalg.norm(lengths @ normals) > 0.75 * lengths.sum() or abs(axis @ unit(facing)) < 0.3:
            raise Refused(f"the surface is broken: it has a hole in its wall at {place(centre)}; close it")
        found.append((centre, axis * np.sign(axis @ facing), float(2 * np.sqrt(abs(axis @ facing) / np.pi)), ends))
    found.sort(key=lambda each: (-float(f"{each[2]:.5g}"), *each[0]))
    return tuple(Opening(number, *each) for number, each in enumerate(found, 1))


def _only_unit(widest: float, longest: float) -> str:
    low, high = _WIDEST_MM
    likely = [name for name, mm in UNITS_MM.items() if low <= widest * mm <= high and longest * mm <= _LONGEST_MM]
    if len(likely) != 1:
        raise Refused(
            f"the surface's unit is not clear: it is {longest:.3g} long and its widest opening {widest:.3g} across,"
            f" which is an artery's size in {' and in '.join(likely) or 'none of mm, cm and m'};"
            " state the unit (--unit, or `unit` in a plaque case)"
        )
    return likely[0]
