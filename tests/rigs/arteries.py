"""Made-up cases for the plaque model."""

import numpy as np

from morava.plaque.artery import Artery
from morava.plaque.case import CaseFile
from morava.plaque.coefficients import Coefficients
from morava.plaque.layer import DIFFUSIVITY_MM2_S
from morava.plaque.reading import Case

RADIUS_MM = 1.5


def centreline(length=18.0, bend_radius=np.inf, narrowing=0.0):
    """Rows of x, y, z and radius. It bends towards y after 3 mm, and loses `narrowing` of its area at 6 mm."""
    along = np.arange(0, length + 0.25, 0.5)
    radii = RADIUS_MM * np.sqrt(1 - narrowing * np.exp(-(((along - 6) / 2) ** 2)))
    steps = 0.5 * np.exp(1j * np.maximum(along[1:] - 3.25, 0) / bend_radius)
    plane = np.concatenate([[0], np.cumsum(steps)])
    return np.column_stack([plane.real, plane.imag, 0 * along, radii]).tolist()


def case(line=None, velocity=100, **fields):
    return Case.of(
        CaseFile(vessel={"centreline": line or centreline()}, blood={"mean_velocity_mm_s": velocity}, **fields)
    )


def polarisation(resolution="calibration"):
    """The wall's LDL excess in a straight pipe over the analytic one, at each column, for filtration at 1e-6 mm/s."""
    artery = Artery(case(centreline(30), resolution=resolution))
    sealed = Coefficients(permeability_mm_s=0, reflection=1, hydraulic_conductivity_mm_s_pa=7.7e-11)
    supply = artery.supply(artery.wall, sealed)
    speed = supply.filtration.entering.sum() / artery.wall.areas_mm2[..., 0].sum()
    assert abs(speed / 1e-6 - 1) < 0.01
    shear_rate = 4 * 100 / RADIUS_MM
    analytic = 1.536 * speed * np.cbrt(artery.lumen.along_mm / (shear_rate * DIFFUSIVITY_MM2_S**2))
    return artery.lumen.along_mm, (supply.ldl.layer[..., -1] - 1) / analytic[:, None]
