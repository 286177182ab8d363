"""Steady, incompressible, Newtonian flow in a rigid vessel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morava.arrays import Array
from morava.flow.conditions import ML_MIN_PER_MM3_S, Conditions
from morava.flow.fem import reference
from morava.flow.fem.equations import Equations, Inverse
from morava.flow.fem.iteration import TOLERANCE, NotConverged, Search
from morava.flow.fem.shear import shear_rates
from morava.flow.mesh import SYMMETRY, WALL, Mesh


@dataclass(frozen=True, eq=False)
class Start:
    """What one solve leaves for the next on the same topology. It holds a factor, which is most of a solve's memory."""

    state: Array
    inverse: Inverse


@dataclass(frozen=True, eq=False)
class Flow:
    """`velocity_mm_s` and `pressure_pa` are at every node. Flows are the whole vessel's, mirror images included."""

    mesh: Mesh
    conditions: Conditions
    velocity_mm_s: Array
    pressure_pa: Array
    reynolds: float
    inflow_ml_min: float
    outflows_ml_min: Array
    iterations: int
    factorisations: int
    stabilised: bool
    start: Start

    @cached_property
    def traction_pa(self) -> Array:
        """Wall shear stress as a vector, at `mesh.topology.wall_nodes`."""
        mesh, topology = self.mesh, self.mesh.topology
        backing = topology.backing[topology.labels == WALL]
        rates = np.zeros_like(self.velocity_mm_s)
        rates[topology.wall_nodes] = shear_rates(mesh.points_mm, self.velocity_mm_s, backing, topology.wall_faces)
        # The mirror image's faces would cancel this component.
        rates[topology.faces(SYMMETRY), mesh.mirror_axes[:, None]] = 0
        return self.conditions.viscosity_pa_s * rates[topology.wall_nodes]

    @cached_property
    def wss_pa(self) -> Array:
        return np.linalg.norm(self.traction_pa, axis=1)


def solve(
    mesh: Mesh,
    conditions: Conditions,
    start: Start | None = None,
    tolerance: float = TOLERANCE,
    stabilised: bool = False,
) -> Flow:
    """`start` is an earlier flow's, on this topology with the same kind of outlets. It changes the time taken.

    `tolerance` bounds the last correction: its root mean square over the nodes, as a share of the mean inflow.
    `stabilised` adds streamline-upwind and grad-div terms, which a mesh needs where it is coarse for its flow.
    """
    equations = Equations(mesh, conditions, stabilised)
    search, state = Search(equations, tolerance), None
    if start is not None:
        search.inverse = start.inverse
        state = search.settle(start.state)
    if state is None:
        state = search.from_rest()
    if search.factorisations and not equations.imbalance(state) < 100 * tolerance:
        raise NotConverged(
            "the iteration stalled short of a solution; the mesh is too coarse or distorted for this flow"
        )
    assert search.inverse is not None
    table = equations.table(state)
    pressure, tets = table[:, 3] * equations.stress_pa, mesh.topology.tets
    pressure[tets[:, 4:]] = (
        pressure[tets[:, reference.TET_EDGES[:, 0]]] + pressure[tets[:, reference.TET_EDGES[:, 1]]]
    ) / 2
    unit_ml_min = equations.speed_mm_s * equations.diameter_mm**2 * mesh.copies * ML_MIN_PER_MM3_S
    return Flow(
        mesh,
        conditions,
        table[:, :3] * equations.speed_mm_s,
        pressure,
        equations.reynolds,
        equations.inflow * unit_ml_min,
        equations.outflows(table) * unit_ml_min,
        search.iterations,
        search.factorisations,
        stabilised,
        Start(state, search.inverse),
    )


def solve_or_stabilise(
    mesh: Mesh, conditions: Conditions, start: Start | None = None, tolerance: float = TOLERANCE
) -> Flow:
    """Plain Galerkin where that converges, as it does on a shape's mesh in all but the fiercest jets."""
    try:
        return solve(mesh, conditions, start, tolerance)
    except NotConverged:
        return solve(mesh, conditions, None, tolerance, stabilised=True)


def anchored(mesh: Mesh, conditions: Conditions) -> Start:
    """The best start for many flows near this one: its factor is taken at the solution itself."""
    state, equations = solve(mesh, conditions).start.state, Equations(mesh, conditions)
    return Start(state, equations.invert(state, equations.reynolds))
