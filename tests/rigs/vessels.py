"""Made-up vessel surfaces."""

import meshio
import numpy as np


def tube(radius=2.0, length=20.0, bend=0.0, around=24, along=30, capped=False, slant=0.0):
    """Points and outward triangles. It starts along z, bends by `bend` radians towards x, and narrows by 2%.

    `slant` is the tangent of the angle at which its ends are cut.
    """
    share, angle = np.meshgrid(np.linspace(0, 1, along), np.arange(around) * 2 * np.pi / around, indexing="ij")
    x, y = (radius * (1 - 0.02 * share) * wave(angle) for wave in (np.cos, np.sin))
    z = length * share + slant * x
    if bend:
        arm, turn = length / bend - x, bend * z / length
        x, z = length / bend - arm * np.cos(turn), arm * np.sin(turn)
    points, grid = np.c_[x.ravel(), y.ravel(), z.ravel()], np.arange(along * around).reshape(along, around)
    onward = np.roll(grid, -1, axis=1)
    sides = (grid[:-1], onward[:-1], onward[1:]), (grid[:-1], onward[1:], grid[1:])
    triangles = [np.stack(corners, axis=-1).reshape(-1, 3) for corners in sides]
    for start, end in ((onward[0], grid[0]), (grid[-1], onward[-1])) if capped else ():
        triangles.append(np.c_[start, end, np.full(around, len(points))])
        points = np.vstack([points, points[start].mean(axis=0)])
    return points, np.vstack(triangles)


def saved(file, points, triangles, **options):
    """As STL or OBJ, by meshio."""
    meshio.write_points_cells(file, points, [("triangle", triangles)], **options)
    return file
