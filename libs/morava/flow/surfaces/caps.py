"""Opening a vessel's capped ends."""

import numpy as np
from scipy.sparse import csr_array

from morava.flow.surfaces.shell import Shell, unit

# A rough cap has creases of its own, a slanted cut has a blunt side, and a smoothed edge has hardly a crease at all.
_CREASES_DEG = 50, 30, 20, 10, 5, 2, 1
# The mean fold round a cap's edge, where that has no bevel, and where the cap is taken off whatever lies behind it.
_SQUARE_DEG, _SHARP_DEG = 82, 65
# In the flat part's radii: how far behind it a bevelled cap is cut off, and how far from its middle the cut may reach.
_DEPTH, _REACH = 0.5, 2.2


def uncapped(shell: Shell) -> Shell:
    """A cap is a flat, round patch whose edge folds back into the wall. A bevel on that edge goes with it."""
    normals, faces = unit(shell.area_vectors), np.arange(len(shell.twins)) // 3
    sides = np.diff(shell.points[shell.half_edges], axis=1)[:, 0]
    lengths, beyond = np.linalg.norm(sides, axis=1), normals[shell.twins // 3]
    folds = np.degrees(
        np.arctan2(np.vecdot(np.cross(normals[faces], beyond), sides) / lengths, np.vecdot(normals[faces], beyond))
    ) * (shell.twins >= 0)
    fans = csr_array((np.ones(len(faces), bool), (shell.triangles.ravel(), faces)))
    is_cap, depths = np.zeros(len(normals), bool), np.ones(len(shell.points))
    for crease_deg in _CREASES_DEG:
        patches = shell.patches(np.abs(folds) < crease_deg)
        edge = (shell.twins < 0) | (patches[faces] != patches[shell.twins // 3])
        areas = np.bincount(patches, shell.areas)
        facing = np.linalg.norm([np.bincount(patches, part) for part in shell.area_vectors.T], axis=0)
        outlines, folded, corners = (np.bincount(patches[faces], edge * w) for w in (lengths, lengths * folds, 1))
        discs = (facing > 0.9 * areas) & (4 * np.pi * areas > 0.55 * outlines**2) & (folded > 0)
        members = csr_array((np.ones(len(patches), bool), (patches, np.arange(len(patches)))))
        for disc in np.flatnonzero(discs & ((corners > 7) | (folded > _SHARP_DEG * outlines))):
            own, fold = members.indices[members.indptr[disc] : members.indptr[disc + 1]], folded[disc] / outlines[disc]
            if is_cap[own[0]] or (depths[shell.triangles[own]] < 0).any():
                continue
            if fold < _SQUARE_DEG and (tip := _tip(shell, fans, own)):
                np.minimum.at(depths, *tip)
            elif fold > _SHARP_DEG:
                is_cap[own] = True
    return Shell(shell.points, shell.triangles[~is_cap]).cut(depths)


def _tip(shell: Shell, fans: csr_array, disc: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The points round a disc and their depths behind a cut, if that crosses a tube. `fans` is points x triangles."""
    facing, areas = shell.area_vectors[disc].sum(axis=0), shell.areas[disc]
    centre = areas @ shell.points[shell.triangles[disc]].mean(axis=1) / areas.sum()
    axis, radius = unit(facing), np.sqrt(np.linalg.norm(facing) / np.pi)
    near, count = disc, 0
    while len(near) > count:
        points, corners = np.unique(shell.triangles[near], return_inverse=True)
        offsets = (centre - shell.points[points]) / radius
        depths = offsets @ axis - _DEPTH
        if np.linalg.norm(offsets[depths < 0], axis=1).max(initial=0) > _REACH:
            return None
        near, count = np.union1d(near, fans[points[depths < 0]].indices), len(near)
    crossed = near[np.ptp(np.sign(depths[corners]), axis=1) > 0]
    is_tube = len(crossed) and np.mean(unit(shell.area_vectors[crossed]) @ axis) < 0.3
    return (points, depths) if is_tube else None
