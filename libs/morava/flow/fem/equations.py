"""The discrete equations on one mesh under one set of conditions.

They have no dimensions: lengths are in inlet diameters D, velocities in the mean inflow U, and pressures in mu U / D.
A state is the space's unknowns, and then the pressure behind each outlet.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.flow.conditions import Conditions, reynolds_number
from morava.flow.fem import elements, geometry, reference, stabilisation
from morava.flow.fem.frontal import Factor
from morava.flow.fem.inflow import developed_speeds
from morava.flow.fem.space import space_of
from morava.flow.mesh import INLET, Mesh


@dataclass(frozen=True, eq=False)
class Inverse:
    """Nearly the inverse of the equations' derivative at some state, on some mesh of their topology."""

    factor: Factor
    # Outlets x unknowns: how the flow answers a pressure behind each outlet. Empty where all are do-nothing.
    answers: Array


class Equations:
    def __init__(self, mesh: Mesh, conditions: Conditions, stabilised: bool = False) -> None:
        if folded := int(mesh.inverted().sum()):
            raise Refused(f"the mesh has {folded} inverted elements")
        self.space = space = space_of(mesh)
        area_mm2 = mesh.area_mm2(INLET)
        self.diameter_mm = math.sqrt(4 * area_mm2 / math.pi)
        self.speed_mm_s = conditions.inflow_mm_s(area_mm2)
        self.stress_pa = conditions.viscosity_pa_s * self.speed_mm_s / self.diameter_mm
        self.reynolds = reynolds_number(
            conditions.density_kg_m3, self.speed_mm_s, self.diameter_mm, conditions.viscosity_pa_s
        )
        self.inflow = math.pi / 4 / mesh.copies
        points = mesh.points_mm / self.diameter_mm
        constants = stabilisation.element_constants(points, space.tets if stabilised else space.tets[:0])
        self._form = elements.Form(space.tets, geometry.metrics(points, space.tets), *constants)
        self._imposed = np.zeros((len(points), 4))
        self._impose_inflow(mesh, points, conditions)
        self._outlet_areas = reference.area_vectors(points, space.outlet_faces)
        self._outlet_loads = reference.TRIANGLE_VALUES.T @ self._outlet_areas
        self._set_outlet_laws(mesh, conditions)
        # Weighted so, a correction's norm is the root mean square over the nodes, with pressures on a like scale.
        weights = np.where(space.slots % 4 < 3, 1, 0.1 / (100 + self.reynolds)) / math.sqrt(len(points))
        self.weights = np.append(weights, np.zeros(len(self._fluxes))).astype(np.float32)

    def _impose_inflow(self, mesh: Mesh, points: Array, conditions: Conditions) -> None:
        nodes, faces = np.unique(mesh.topology.faces(INLET), return_inverse=True)
        on_wall = np.isin(nodes, mesh.topology.wall_nodes)
        if on_wall.all():
            raise Refused("the mesh is too coarse for blood to pass the inlet; raise the level")
        if conditions.profile is None:
            speeds = developed_speeds(points[nodes], faces, on_wall)
        else:
            speeds = np.where(on_wall, 0, conditions.profile(mesh.points_mm[nodes]))
        areas = reference.area_vectors(points[nodes], faces)
        outwards = areas.sum(axis=(0, 1))
        flux = (speeds[faces] @ reference.TRIANGLE_VALUES.T * (areas @ outwards)).sum()
        self._imposed[nodes, :3] = np.outer(speeds, outwards) * (-self.inflow / flux)

    def _set_outlet_laws(self, mesh: Mesh, conditions: Conditions) -> None:
        """Each outlet obeys by_flow Q - by_pressure P = target."""
        outlets = mesh.topology.outlets
        given = len(conditions.flow_split or conditions.resistances_pa_s_ml)
        if given not in (0, outlets):
            raise Refused(f"the vessel has {outlets} outlets, but {given} shares or resistances were given")
        self._by_flow, self._by_pressure, self._target = np.zeros(outlets), np.ones(outlets), np.zeros(outlets)
        if conditions.flow_split:
            # The last outlet takes the rest, and fixes the level of pressure.
            self._by_flow[:-1], self._by_pressure[:-1] = 1, 0
            self._target[:-1] = np.array(conditions.shares[:-1]) * self.inflow
        elif given:
            unit_ml_s = self.speed_mm_s * self.diameter_mm**2 * mesh.copies / 1000
            self._by_flow = np.array(conditions.resistances_pa_s_ml) * unit_ml_s / self.stress_pa
        loads = np.zeros((outlets if given else 0, *self._imposed.shape))
        if given:
            np.add.at(loads[..., :3], (self.space.outlet_numbers[:, None], self.space.outlet_faces), self._outlet_loads)
        self._fluxes = loads.reshape(len(loads), self._imposed.size)[:, self.space.slots]

    def rest(self) -> Array:
        return np.zeros(len(self.space.slots) + len(self._fluxes))

    def table(self, state: Array) -> Array:
        """Nodes x (u, v, w, p). Mid-edge nodes have no pressure of their own."""
        table = self._imposed.copy()
        table.ravel()[self.space.slots] = state[: len(self.space.slots)]
        return table

    def outflows(self, table: Array) -> Array:
        through = (self._outlet_loads * table[self.space.outlet_faces, :3]).sum(axis=(1, 2))
        return np.bincount(self.space.outlet_numbers, through)

    def reactions(self, table: Array, reynolds: float) -> Array:
        """The weak form for each node's test functions: where velocity is imposed, the force on the fluid."""
        out = np.zeros_like(table)
        elements.residual(table, self._form, reynolds, out)
        velocities, drag = self._backflow(table, reynolds)
        if drag.any():
            np.add.at(out[:, :3], self.space.outlet_faces, reference.TRIANGLE_VALUES.T @ (drag[..., None] * velocities))
        return out

    def imbalance(self, state: Array) -> float:
        """The residual over the forces at the boundary: a check of convergence that trusts no inverse."""
        reactions, slots = self.reactions(self.table(state), self.reynolds), self.space.slots
        unmet = reactions.ravel()[slots] + state[len(slots) :] @ self._fluxes
        return float(np.linalg.norm(unmet) / np.linalg.norm(reactions))

    def _backflow(self, table: Array, reynolds: float) -> tuple[Array, Array]:
        """Blood that enters by an outlet meets a drag of rho |u.n| / 2, which takes away the energy that it brings."""
        velocities = reference.TRIANGLE_VALUES @ table[self.space.outlet_faces, :3]
        return velocities, -reynolds / 2 * np.minimum((velocities * self._outlet_areas).sum(axis=2), 0)

    def invert(self, state: Array, reynolds: float, rate: float = 0.0) -> Inverse:
        """A `rate` makes it the inverse for an implicit step in time, of 1 / rate."""
        table, space = self.table(state), self.space
        # Pressure outgrows velocity with the Reynolds number, and the factor's rounding would drown the smaller.
        speeds = np.zeros(len(table))
        np.maximum.at(speeds, space.tets[:, :4], np.linalg.norm(table[:, :3], axis=1)[space.tets].max(axis=1)[:, None])
        balance = (20 + reynolds * (speeds + rate / 10)).astype(np.float32)
        matrices = self._derivatives(table, reynolds, rate, balance)
        factor = Factor(space.fronts, matrices, np.where(space.slots % 4 < 3, 1, balance[space.slots // 4]))
        return Inverse(factor, np.array([factor.solve(flux) for flux in self._fluxes]))

    def _derivatives(self, table: Array, reynolds: float, rate: float, balance: Array) -> Iterator[Array]:
        space, values = self.space, reference.TRIANGLE_VALUES
        drag = self._backflow(table, reynolds)[1]
        entered = np.flatnonzero(drag.any(axis=1))
        batches, lanes = np.divmod(space.outlet_elements, geometry.LANES)
        matrices = np.empty((geometry.LANES, 34, 34), np.float32)
        for batch in range(len(self._form.metrics)):
            elements.derivatives(table, self._form, reynolds, batch, matrices)
            if rate:
                matrices[:, range(30), range(30)] += reynolds * rate * self._node_shares[batch, :, None]
            for face in entered[batches[entered] == batch]:
                rows = (3 * space.outlet_places[face, :, None] + np.arange(3)).ravel()
                matrices[lanes[face]][np.ix_(rows, rows)] += np.kron(values.T * drag[face] @ values, np.eye(3))
            corners = balance[space.tets[batch * geometry.LANES : (batch + 1) * geometry.LANES, :4]]
            matrices[: len(corners), 30:] *= corners[:, :, None]
            matrices[: len(corners), :, 30:] *= corners[:, None]
            yield matrices

    @cached_property
    def _node_shares(self) -> Array:
        """Batches x lanes: a tenth of each element's volume."""
        return self._form.metrics[:, :, 9].sum(axis=1) / 10

    @cached_property
    def masses(self) -> Array:
        """Lumped, for each unknown. Only the path to the steady state depends on them."""
        tets, slots = self.space.tets, self.space.slots
        nodal = np.bincount(tets.ravel(), np.repeat(self._node_shares.ravel()[: len(tets)], 10))
        return nodal[slots // 4] * (slots % 4 < 3)

    def correction(self, state: Array, reynolds: float, inverse: Inverse, inertia: Array | float = 0.0) -> Array:
        """Newton's step, as far as `inverse` is true."""
        residual = self.reactions(self.table(state), reynolds).ravel()[self.space.slots] + inertia
        if not len(self._fluxes):
            return -inverse.factor.solve(residual)
        unknowns, pressures = np.split(state, [len(residual)])
        step = -inverse.factor.solve(residual + pressures @ self._fluxes)
        unmet = self._by_flow * (self._fluxes @ (unknowns + step)) - self._by_pressure * pressures - self._target
        coupling = self._by_flow[:, None] * (self._fluxes @ inverse.answers.T) + np.diag(self._by_pressure)
        rise = np.linalg.solve(coupling, unmet)
        return np.append(step - rise @ inverse.answers, rise)
