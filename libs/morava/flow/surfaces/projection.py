"""The nearest point on the smooth surface that a wall's triangles sample."""

import numpy as np

from morava.flow.surfaces.shell import Shell, unit


class Projector:
    """`values` has one number for each of the wall's points."""

    def __init__(self, wall: Shell, values: np.ndarray) -> None:
        from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
        from vtkmodules.vtkCommonCore import vtkPoints
        from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData, vtkStaticCellLocator

        self._wall, self._values = wall, values
        points, cells, self._data = vtkPoints(), vtkCellArray(), vtkPolyData()
        points.SetData(numpy_to_vtk(wall.points, deep=True))
        cells.SetData(3, numpy_to_vtkIdTypeArray(wall.triangles.ravel(), deep=True))
        self._data.SetPoints(points)
        self._data.SetPolys(cells)
        self._locator = vtkStaticCellLocator()
        self._locator.SetDataSet(self._data)
        self._locator.SetNumberOfCellsPerNode(1)
        self._locator.BuildLocator()

    def nearest(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest point of the flat triangles, and the triangle that it lies in."""
        from vtkmodules.vtkCommonCore import reference

        feet, triangles = points.tolist(), np.empty(len(points), int)
        triangle, part, distance = reference(0), reference(0), reference(0.0)
        for index, point in enumerate(points.tolist()):
            self._locator.FindClosestPoint(point, feet[index], triangle, part, distance)
            triangles[index] = triangle
        return np.array(feet), triangles

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Points on the surface, with its normal and its value at each."""
        feet, triangles = self.nearest(points)
        indices = self._wall.triangles[triangles]
        offsets, normals = feet[:, None] - self._wall.points[indices], self._wall.point_normals[indices]
        weights = np.linalg.norm(np.cross(offsets[:, [1, 2, 0]], offsets[:, [2, 0, 1]]), axis=2) + 1e-30
        weights /= weights.sum(axis=1, keepdims=True)
        # Half of the way to the corners' tangent planes is where a circle through them passes.
        feet -= np.einsum("pc,pcx->px", weights * np.vecdot(offsets, normals) / 2, normals)
        return feet, unit(np.einsum("pc,pcx->px", weights, normals)), np.vecdot(weights, self._values[indices])
