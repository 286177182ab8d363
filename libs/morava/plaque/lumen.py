"""The blood's flow through a lumen that plaque narrows, as the wall's columns feel it."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from morava.arrays import Array
from morava.errors import Refused
from morava.flow.conditions import Conditions
from morava.flow.fem.iteration import NotConverged
from morava.flow.mesh import Mesh
from morava.flow.solver import Flow, solve
from morava.flow.tubes import Rings, tube_layout, with_midpoints
from morava.plaque.case import Blood
from morava.plaque.vessel import Vessel

_TOLERANCE = 1e-4
_LEAD_IN, _LEAD_OUT = np.array([-2.5, -1.0]), np.array([1.0, 2.5])
"""The ends of the straight elements before and after the segment, in radii."""


@dataclass(frozen=True)
class Stream:
    """For each column: the shear stress along and round the vessel, and the pressure above the outlet's."""

    shear_pa: Array
    pressure_pa: Array
    flow: Flow

    @property
    def wss_pa(self) -> Array:
        return np.hypot(*self.shear_pa)


class Lumen:
    """One mesh, whose nodes follow the wall. The inlet lies upstream and never narrows, so the inflow is constant."""

    def __init__(self, vessel: Vessel, blood: Blood, along: int, rings: Rings) -> None:
        self._conditions = Conditions(blood.mean_velocity_mm_s, None, blood.density_kg_m3, blood.viscosity_pa_s)
        length, around = vessel.length_mm, 4 * rings[-1][1]
        ends = (
            _LEAD_IN * vessel.radii_mm[0],
            np.linspace(0, length, along + 1),
            length + _LEAD_OUT * vessel.radii_mm[-1],
        )
        stations = with_midpoints(np.concatenate(ends))
        section, self._topology = tube_layout(rings, False, len(stations))
        self._disc = section.points @ [1, 1j]
        self._centres, self._frames = vessel.centres(stations), vessel.frames(stations)
        self._radii = vessel.radii(stations)

        self.along_mm = (np.arange(along) + 0.5) * length / along
        self.angles = (np.arange(around) + 0.5) * 2 * np.pi / around
        held = np.vstack([np.zeros(along), np.eye(along), np.eye(along)[-1]])
        self._lengthwise = CubicSpline([stations[0], *self.along_mm, stations[-1]], held, bc_type="clamped")(stations)
        turn = [*self.angles, self.angles[0] + 2 * np.pi]
        self._roundwise = CubicSpline(turn, np.eye(around)[[*range(around), 0]], bc_type="periodic")(
            np.angle(self._disc)
        )

        rim = np.angle(self._disc[section.on_rim]) % (2 * np.pi)
        self._rim_order = np.argsort(rim)

    def mesh(self, shrinkage: Array) -> Mesh:
        """`shrinkage` is the share of its radius that each column has lost. The axis moves to the lumen's middle."""
        outline = (1 - shrinkage) * np.exp(1j * self.angles)
        middle = 2 / 3 * np.average(outline, axis=1, weights=np.abs(outline) ** 2)
        plane = self._disc * (1 - self._lengthwise @ shrinkage @ self._roundwise.T)
        plane += np.outer(self._lengthwise @ middle, 1 - np.abs(self._disc))
        across = np.stack([plane.real, plane.imag], -1) * self._radii[:, None, None]
        return Mesh((self._centres[:, None] + across @ self._frames[:, 1:]).reshape(-1, 3), self._topology)

    def stream(self, shrinkage: Array, near: Stream | None = None) -> Stream:
        try:
            flow = solve(self.mesh(shrinkage), self._conditions, near.flow.start if near else None, _TOLERANCE)
        except Refused as refusal:
            cause = "no steady flow was found" if isinstance(refusal, NotConverged) else str(refusal)
            raise Refused(
                f"{cause}: the lumen is too narrow or uneven for this resolution, or `mean_velocity_mm_s` too high"
            ) from None
        nodes = self._topology.wall_nodes
        points, traction = (self._on_wall(each) for each in (flow.mesh.points_mm[nodes], flow.traction_pa))
        onwards, sideways = np.gradient(points, axis=0), np.roll(points, -1, 1) - np.roll(points, 1, 1)
        onwards /= np.linalg.norm(onwards, axis=2, keepdims=True)
        sideways -= np.sum(sideways * onwards, axis=2, keepdims=True) * onwards
        sideways /= np.linalg.norm(sideways, axis=2, keepdims=True)
        shear = np.stack([self._on_columns(np.sum(traction * each, axis=2)) for each in (onwards, sideways)])
        return Stream(shear, self._on_columns(self._on_wall(flow.pressure_pa[nodes])), flow)

    def _on_wall(self, values: Array) -> Array:
        """As stations x angles."""
        return values.reshape(len(self._centres), len(self._rim_order), *values.shape[1:])[:, self._rim_order]

    def _on_columns(self, values: Array) -> Array:
        """The mean over the nine nodes under each, by the trapezoid rule."""
        values = values[2 * len(_LEAD_IN) : -2 * len(_LEAD_OUT)]
        values = (values[:-2:2] + 2 * values[1::2] + values[2::2]) / 4
        return (values[:, ::2] + 2 * values[:, 1::2] + np.roll(values[:, ::2], -1, 1)) / 4
