"""A vessel's segment as a smooth centreline with radii."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from morava.arrays import Array
from morava.errors import Refused

MAX_DIAMETERS = 60
_SAMPLES_A_RADIUS = 6


@dataclass(frozen=True)
class Vessel:
    """Points (n, 3) that are evenly spaced along the centreline, and the lumen's radius at each."""

    points_mm: Array
    radii_mm: Array

    @classmethod
    def cut(cls, points_mm: Array, radii_mm: Array, start_mm: float = 0, end_mm: float | None = None) -> Self:
        """From any spacing. The line is smoothed over half a radius, as noise in it would be taken for bends."""
        along = _distances(points_mm)
        apart = np.diff(along, prepend=-1) > 1e-9
        if apart.sum() < 2:
            raise Refused("a centreline needs at least two different points")
        along, radius = along[apart], PchipInterpolator(along[apart], radii_mm[apart])
        usual = float(np.mean(radius(np.linspace(0, along[-1], 100))))
        fine = np.linspace(0, along[-1], int(np.clip(_SAMPLES_A_RADIUS * along[-1] / usual, 16, 100_000)))
        points = np.pad(CubicSpline(along, points_mm[apart])(fine), [(12, 12), (0, 0)], "reflect", reflect_type="odd")
        points = gaussian_filter1d(points, _SAMPLES_A_RADIUS / 2, axis=0)[12:-12]
        along = _distances(points)
        end_mm = along[-1] if end_mm is None else end_mm
        if not start_mm < min(end_mm, along[-1]) or end_mm > 1.01 * along[-1]:
            raise Refused(
                f"{start_mm:g} to {end_mm:g} mm is no part of the centreline, which is {along[-1]:.1f} mm long"
            )
        count = max(round((end_mm - start_mm) / along[1]), 16)
        places = np.interp(np.linspace(start_mm, min(end_mm, along[-1]), count), along, fine)
        vessel = cls(CubicSpline(fine, points)(places), radius(places))
        if not 1 <= (diameters := vessel.length_mm / (2 * vessel.radii_mm.mean())) <= MAX_DIAMETERS:
            raise Refused(
                f"the segment is {diameters:.3g} diameters long, and must be 1 to {MAX_DIAMETERS}; "
                "see that all is in mm, or cut it with `start_mm` and `end_mm`"
            )
        return vessel

    @cached_property
    def _along(self) -> Array:
        return _distances(self.points_mm)

    @property
    def length_mm(self) -> float:
        return float(self._along[-1])

    @cached_property
    def _frames(self) -> Array:
        """The tangent and two directions across it, which turn as little as they can."""
        tangents = np.gradient(self.points_mm, self._along, axis=0, edge_order=2)
        tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
        firsts = [np.eye(3)[np.abs(tangents[0]).argmin()]]
        for tangent in tangents:
            first = firsts[-1] - firsts[-1] @ tangent * tangent
            firsts.append(first / np.linalg.norm(first))
        return np.stack([tangents, firsts[1:], np.cross(tangents, firsts[1:])], axis=1)

    def frames(self, along_mm: Array) -> Array:
        """(..., 3, 3): the tangent, and the directions of the angles 0 and 90 degrees."""
        return CubicSpline(self._along, self._frames)(np.clip(along_mm, 0, self.length_mm))

    def centres(self, along_mm: Array) -> Array:
        """Beyond its ends the vessel runs straight on."""
        within = np.clip(along_mm, 0, self.length_mm)
        beyond = (along_mm - within)[..., None] * self.frames(within)[..., 0, :]
        return CubicSpline(self._along, self.points_mm)(within) + beyond

    def radii(self, along_mm: Array) -> Array:
        return CubicSpline(self._along, self.radii_mm)(np.clip(along_mm, 0, self.length_mm))

    def place(self, along_mm: Array, angles: Array, radii_mm: Array) -> Array:
        """Points (..., 3), from cylindrical coordinates that broadcast together."""
        frames = self.frames(along_mm)
        outward = np.cos(angles)[..., None] * frames[..., 1, :] + np.sin(angles)[..., None] * frames[..., 2, :]
        return self.centres(along_mm) + radii_mm[..., None] * outward

    def bend(self, along_mm: Array) -> Array:
        """The curvature in 1/mm, as a complex number whose angle is that of the bend's inner wall."""
        turn = CubicSpline(self._along, self._frames[:, 0])(along_mm, 1)
        return np.einsum("nij,nj->ni", self.frames(along_mm)[:, 1:], turn) @ [1, 1j]


def _distances(points: Array) -> Array:
    return np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])
