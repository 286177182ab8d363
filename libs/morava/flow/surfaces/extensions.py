"""Straight pipes on a vessel's openings, so that the boundary conditions act away from the patient's wall."""

from dataclasses import dataclass

import numpy as np

from morava.flow.surfaces.shell import Shell, across
from morava.flow.surfaces.surface import Opening, Surface

_RINGS = 16


@dataclass(frozen=True)
class Extended:
    """An open wall whose first points and triangles are the patient's own, with the lumen's radius at each point.

    `ends` has, for each opening, the indices of the round, flat rim that its extension ends in.
    """

    wall: Shell
    radii_mm: np.ndarray
    ends: tuple[np.ndarray, ...]


def extended(surface: Surface, diameters: float) -> Extended:
    points, triangles, radii, ends = [surface.wall.points], [surface.wall.triangles], [surface.radii_mm], []
    for opening in surface.openings:
        rings = _rings(surface.wall.points[opening.rim], opening, diameters)
        new = sum(map(len, points)) + np.arange(rings.size // 3).reshape(rings.shape[:2])
        grid = np.vstack([opening.rim, new])
        onward = np.roll(grid, -1, axis=1)
        for corners in ((onward[:-1], grid[:-1], grid[1:]), (onward[:-1], grid[1:], onward[1:])):
            triangles.append(np.stack(corners, axis=-1).reshape(-1, 3))
        points.append(rings.reshape(-1, 3))
        radii.append(np.full(new.size, opening.diameter_mm / 2))
        ends.append(new[-1])
    return Extended(Shell(np.vstack(points), np.vstack(triangles)), np.concatenate(radii), tuple(ends))


def _rings(rim: np.ndarray, opening: Opening, diameters: float) -> np.ndarray:
    """(rings, rim points, 3). The rim turns into a circle of its own area over the first two thirds."""
    frame = across(opening.axis)
    heights, flat = (rim - opening.centre_mm) @ opening.axis, (rim - opening.centre_mm) @ (frame[0] + 1j * frame[1])
    sides = np.abs(flat - np.roll(flat, 1))
    circle = np.exp(-2j * np.pi * np.cumsum(sides) / sides.sum())
    circle *= opening.diameter_mm / 2 * np.exp(1j * np.angle(np.vdot(circle, flat)))
    along = np.linspace(0, 1, _RINGS + 1)[1:, None]
    blend = np.sin(np.pi / 2 * np.minimum(1.5 * along, 1)) ** 2
    sections = flat + blend * (circle - flat)
    heights = heights + along * (heights.max() + diameters * opening.diameter_mm - heights)
    return opening.centre_mm + np.stack([sections.real, sections.imag, heights], axis=-1) @ [*frame, opening.axis]
