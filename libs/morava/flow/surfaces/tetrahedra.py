"""Filling a closed, remeshed wall with tetrahedra."""

import numpy as np
from scipy.spatial import Delaunay, KDTree

from morava.errors import Refused
from morava.flow.surfaces.files import NEEDS_EXTRA
from morava.flow.surfaces.shell import Shell, across, unit


def cap(rim: np.ndarray, axis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """New points inside a flat, round rim, and triangles that face along `axis`. The rim's points count first."""
    frame, centre = across(axis), rim.mean(axis=0)
    edge = (rim - centre) @ (frame[0] + 1j * frame[1])
    rings = max(round(len(rim) / 5.5), 1)
    inner = [np.zeros(1, complex)]
    for ring in range(1, rings):
        count = round(len(rim) * ring / rings)
        inner.append(np.abs(edge).mean() * ring / rings * np.exp(2j * np.pi * (np.arange(count) + ring / 2) / count))
    flat = np.concatenate([edge, *inner]).view(float).reshape(-1, 2)
    return centre + flat[len(rim) :] @ frame, Delaunay(flat).simplices


def crossing(shell: Shell) -> np.ndarray | None:
    """A place where the surface passes through itself, if there is one."""
    corners = shell.points[shell.triangles]
    middles = corners.mean(axis=1)
    reaches = np.linalg.norm(corners - middles[:, None], axis=2).max(axis=1)
    near = KDTree(middles).query_ball_point(middles, 2 * reaches)
    own, other = np.repeat(np.arange(len(near)), list(map(len, near))), np.concatenate(near)
    apart = (shell.triangles[own, :, None] != shell.triangles[other, None, :]).all(axis=(1, 2))
    apart &= np.linalg.norm(middles[own] - middles[other], axis=1) < reaches[own] + reaches[other]
    pierced, piercing = np.r_[own[apart], other[apart]], np.r_[other[apart], own[apart]]
    heights = np.vecdot(corners[piercing] - middles[pierced, None], unit(shell.area_vectors)[pierced, None])
    after = np.roll(heights, -1, axis=1)
    pair, corner = np.nonzero((heights * after < 0) & (np.abs(heights - after) > 1e-6 * reaches[pierced, None]))
    start, end = corners[piercing[pair], corner], corners[piercing[pair], (corner + 1) % 3]
    hits = start + (end - start) * (heights[pair, corner] / (heights - after)[pair, corner])[:, None]
    spokes = corners[pierced[pair]] - hits[:, None]
    turns = np.vecdot(np.cross(spokes, np.roll(spokes, -1, axis=1)), shell.area_vectors[pierced[pair], None])
    return next(iter(hits[(turns > 0).all(axis=1)]), None)


def filled(shell: Shell) -> tuple[np.ndarray, np.ndarray]:
    """Points, of which the first are the shell's own, and tetrahedra (n, 4)."""
    try:
        import netgen.meshing as netgen
    except ImportError:
        raise Refused(NEEDS_EXTRA) from None

    mesh = netgen.Mesh(dim=3)
    mesh.Add(netgen.FaceDescriptor(surfnr=1, domin=1, domout=0, bc=1))
    mesh.AddPoints(shell.points)
    mesh.AddElements(dim=2, index=1, data=shell.triangles.astype(np.int32), base=0)
    try:
        mesh.GenerateVolumeMesh(netgen.MeshingParameters(grading=0.1, optsteps3d=2))
    except netgen.NgException as error:
        raise Refused(f"the vessel could not be filled with elements ({error}); smooth its surface") from None
    points, tetrahedra = np.array(mesh.Coordinates()), mesh.Elements3D().NumPy()["nodes"][:, :4].astype(np.int64) - 1
    volume = np.abs(np.linalg.det(points[tetrahedra[:, 1:]] - points[tetrahedra[:, :1]])).sum() / 6
    inside = np.vdot(shell.points[shell.triangles[:, 0]] - shell.points[0], shell.area_vectors) / 3
    if not np.isclose(volume, inside, rtol=1e-8, atol=0):
        raise Refused("the vessel could not be filled with elements; smooth its surface, and widen any slit in it")
    return _freed(points, tetrahedra, len(shell.points))


def _freed(points: np.ndarray, tetrahedra: np.ndarray, on_shell: int) -> tuple[np.ndarray, np.ndarray]:
    """Split each element with all its corners on the wall, which could leave a pressure with no free velocity."""
    stuck = (tetrahedra < on_shell).all(axis=1)
    centres = len(points) + np.arange(stuck.sum())
    parts = np.where(np.eye(4, dtype=bool), centres[:, None, None], tetrahedra[stuck][:, None]).reshape(-1, 4)
    return np.vstack([points, points[tetrahedra[stuck]].mean(axis=1)]), np.vstack([tetrahedra[~stuck], parts])
