"""A solved or predicted flow, and the whole vessel that its mesh and the mirror images make."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.flow.fem import reference
from morava.flow.mesh import SYMMETRY, Mesh

_FLIPPED_TET = reference.renumbered(np.array([1, 0, 2, 3]))


@dataclass(frozen=True, eq=False)
class Piece:
    """Cells, with a number or a vector of each name at each point."""

    points_mm: Array
    cells: Array
    values: Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Fields:
    """`on_wall` follows the topology's wall nodes, and `in_lumen` all nodes."""

    summary: Mapping[str, Any]
    mesh: Mesh
    on_wall: Mapping[str, Array]
    in_lumen: Mapping[str, Array]

    def wall(self) -> Piece:
        """As flat triangles, with their normals outwards."""
        topology = self.mesh.topology
        piece = Piece(self.mesh.points_mm[topology.wall_nodes], topology.wall_triangles, self.on_wall)
        return self._whole(piece, topology.wall_nodes, np.array([1, 0, 2]))

    def lumen(self) -> Piece:
        """As quadratic tetrahedra. The wall's values are zero away from it."""
        points, topology, values = self.mesh.points_mm, self.mesh.topology, dict(self.in_lumen)
        for name, own in {**self.on_wall, "on_wall": np.ones(len(topology.wall_nodes))}.items():
            values[name] = np.zeros((len(points), *own.shape[1:]))
            values[name][topology.wall_nodes] = own
        return self._whole(Piece(points, topology.tets, values), np.arange(len(points)), _FLIPPED_TET)

    def vtu(self) -> bytes:
        import meshio

        lumen = self.lumen()
        values = {name: own.astype(np.float32) for name, own in lumen.values.items()}
        grid = meshio.Mesh(lumen.points_mm, [("tetra10", lumen.cells.astype(np.int32))], point_data=values)
        with tempfile.TemporaryDirectory() as folder:
            grid.write(path := Path(folder) / "flow.vtu", compression=None)
            return path.read_bytes()

    def _whole(self, piece: Piece, nodes: Array, flipped: Array) -> Piece:
        faces, axes = self.mesh.topology.faces(SYMMETRY), self.mesh.mirror_axes
        for axis in np.unique(axes):
            own = ~np.isin(nodes, faces[axes == axis])
            images = np.where(own, len(nodes) + np.cumsum(own) - 1, np.arange(len(nodes)))
            signs = np.where(np.arange(3) == axis, -1, 1)
            points = piece.points_mm[own] * signs + (1 - signs) * self.mesh.points_mm[faces[axes == axis][0, 0]]
            values = {
                name: np.concatenate([v, v[own] * signs if v.ndim > 1 else v[own]]) for name, v in piece.values.items()
            }
            cells = np.vstack([piece.cells, images[piece.cells[:, flipped]]])
            piece, nodes = Piece(np.vstack([piece.points_mm, points]), cells, values), np.append(nodes, nodes[own])
        return piece
