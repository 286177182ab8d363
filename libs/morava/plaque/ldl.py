"""LDL in the lumen and in the wall, solved as one system with the Kedem-Katchalsky flux between them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from morava.arrays import Array
from morava.plaque.coefficients import Coefficients
from morava.plaque.filtration import Filtration
from morava.plaque.layer import Layer
from morava.plaque.volumes import ACROSS, Fluxes, Unsettled, fitted
from morava.plaque.wall import Wall

USUAL_STRESS_PA = 66_660.0
"""Of 100 mmHg in a vessel of 1.5 mm radius and a wall of 0.3 mm."""

_SETTLED = 1e-4


@dataclass(frozen=True)
class Ldl:
    """As shares of the blood's concentration. `layer` ends with the endothelium's lumen side; `inside` is its other.

    `uptake_mm3_s` passes the endothelium of each column.
    """

    layer: Array
    inside: Array
    wall: Array
    uptake_mm3_s: Array


def permeability_mm_s(wss_pa: Array, stress_pa: Array, of: Coefficients) -> Array:
    by_shear = np.log1p(of.shear_scale_pa / (wss_pa + of.shear_offset_pa))
    return of.permeability_mm_s * by_shear * (stress_pa / USUAL_STRESS_PA) ** of.stress_exponent


def transport(
    wall: Wall, layer: Layer, filtration: Filtration, permeability: Array, of: Coefficients, near: Ldl | None = None
) -> Ldl:
    """Steady, as LDL settles in hours. `near` is a solution to start from."""
    surface = layer.from_core.shape[ACROSS] - 1
    inside = surface + 1
    shape = (*wall.lengths_mm.shape, inside + 1 + wall.volumes_mm3.shape[ACROSS])
    (forward, backward), (sink, source) = np.zeros((2, 3, *shape)), np.zeros((2, *shape))
    lumen, tissue = np.s_[..., :inside], np.s_[..., inside + 1 :]

    forward[lumen], backward[lumen] = layer.fluxes.forward, layer.fluxes.backward
    sink[lumen], source[lumen] = layer.to_core, layer.from_core

    diffusivity, lag = of.wall_diffusivity_mm2_s, of.solute_lag
    first = fitted(diffusivity * wall.inner_conductance_mm, lag * filtration.entering)
    forward[ACROSS, ..., inside], backward[ACROSS, ..., inside] = first
    forward[tissue], backward[tissue] = fitted(diffusivity * wall.conductances_mm, lag * filtration.flows)
    sink[tissue] = of.ldl_consumption_per_s * wall.volumes_mm3
    sink[..., -1] += lag * filtration.leaving

    # The logarithmic mean is a share of the lumen's side. With that share lagged, the system is linear and monotone.
    leak = backward[ACROSS, ..., surface] = permeability * wall.areas_mm2[..., 0]
    drag = (1 - of.reflection) * np.maximum(filtration.entering, 0)
    c = np.concatenate([near.layer, near.inside[..., None], near.wall], -1) if near else np.ones(shape)
    share = _log_mean_share(c[..., surface], c[..., inside]) if near else np.full_like(leak, 0.3)
    for _ in range(100):
        push = forward[ACROSS, ..., surface] = leak + drag * share
        c = Fluxes(forward, backward).solve(sink, source, c)
        share, lagged = _log_mean_share(c[..., surface], c[..., inside]), share
        if np.abs(share - lagged).max() < _SETTLED:
            return Ldl(c[lumen], c[..., inside], c[tissue], push * c[..., surface] - leak * c[..., inside])
    raise Unsettled("the flux across the endothelium did not converge")


def _log_mean_share(lumen: Array, wall: Array) -> Array:
    return exprel(np.log(np.maximum(wall, 1e-30) / np.maximum(lumen, 1e-30)))
