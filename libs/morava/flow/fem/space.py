"""The unknowns of a topology, in the order of their elimination."""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.flow.fem import reference
from morava.flow.fem.dissection import Fronts, dissect
from morava.flow.mesh import INLET, OUTLET, SYMMETRY, Mesh, Topology


@dataclass(frozen=True, eq=False)
class Space:
    """`slots` places each unknown in a flattened table of nodes x (u, v, w, p). `tets` are in the fronts' order."""

    tets: Array
    slots: Array
    fronts: Fronts
    outlet_faces: Array
    outlet_numbers: Array
    outlet_elements: Array
    outlet_places: Array

    @classmethod
    def of(cls, mesh: Mesh) -> Self:
        topology = mesh.topology
        free = np.zeros((len(mesh.points_mm), 4), bool)
        free[:, :3] = free[topology.tets[:, :4], 3] = True
        free[topology.wall_nodes, :3] = free[topology.faces(INLET), :3] = False
        free[topology.faces(SYMMETRY), mesh.mirror_axes[:, None]] = False
        for label in range(OUTLET, OUTLET + topology.outlets):
            if not free[topology.faces(label), :3].any():
                raise Refused(f"the mesh is too coarse for blood to pass outlet {label - OUTLET + 1}; raise the level")
        numbers = np.where(free, np.cumsum(free).reshape(free.shape) - 1, -1)
        unknowns = np.hstack([numbers[topology.tets, :3].reshape(-1, 30), numbers[topology.tets[:, :4], 3]])
        fronts = dissect(topology.tets[:, :4].astype(np.int64), unknowns)
        if (fronts.parents < 0).sum() > 1:
            raise Refused("the mesh is in several pieces")
        tets = topology.tets[fronts.element_order]
        is_outlet = topology.labels >= OUTLET
        elements = np.argsort(fronts.element_order)[topology.behind[is_outlet]]
        faces = topology.backing[is_outlet][:, reference.FACE_NODES]
        places = (faces[:, :, None] == tets[elements][:, None]).argmax(axis=2)
        slots = np.flatnonzero(free)[fronts.unknown_order]
        return cls(tets.astype(np.uint32), slots, fronts, faces, topology.labels[is_outlet] - OUTLET, elements, places)


_SPACES: WeakKeyDictionary[Topology, Space] = WeakKeyDictionary()


def space_of(mesh: Mesh) -> Space:
    """Worked out once for each topology."""
    if mesh.topology not in _SPACES:
        _SPACES[mesh.topology] = Space.of(mesh)
    return _SPACES[mesh.topology]
