"""Compiling the plaque kernels into numba's cache."""

import numpy as np

from morava.plaque.volumes import Fluxes


def compile_loops() -> None:
    Fluxes.diffusive(np.zeros((3, 2, 2, 2))).solve(*np.ones((3, 2, 2, 2)))
