"""Plasma pressed through the endothelium (J_v = L_p dp) and on through the wall (Darcy's law)."""

from dataclasses import dataclass

import numpy as np

from morava.arrays import Array
from morava.plaque.volumes import ACROSS, ALONG, ROUND, Fluxes
from morava.plaque.wall import Wall

MOBILITY_MM2_PA_S = 8e-10
"""The wall's Darcy permeability over plasma's viscosity: 1e-12 mm2 over 1.25e-3 Pa s."""


@dataclass(frozen=True)
class Filtration:
    """Flows in mm3/s: `entering` and `leaving` each column, and `flows` from each cell to the next (3, *cells)."""

    pressure_pa: Array
    entering: Array
    flows: Array
    leaving: Array


def filtrate(wall: Wall, lumen_pressure_pa: Array, conductivity_mm_s_pa: float) -> Filtration:
    """Pressures count from that outside the vessel. The segment's cut ends are sealed."""
    conductances = MOBILITY_MM2_PA_S * wall.conductances_mm
    membrane, first = conductivity_mm_s_pa * wall.areas_mm2[..., 0], MOBILITY_MM2_PA_S * wall.inner_conductance_mm
    inner, outer = membrane * first / (membrane + first), MOBILITY_MM2_PA_S * wall.outer_conductance_mm
    sink, source = np.zeros((2, *wall.volumes_mm3.shape))
    sink[..., 0], source[..., 0] = inner, inner * lumen_pressure_pa
    sink[..., -1] += outer
    pressure = Fluxes.diffusive(conductances).solve(sink, source, np.zeros_like(sink))
    drops = np.stack([pressure - np.roll(pressure, -1, axis) for axis in (ALONG, ROUND, ACROSS)])
    entering = inner * (lumen_pressure_pa - pressure[..., 0])
    return Filtration(pressure, entering, conductances * drops, outer * pressure[..., -1])
