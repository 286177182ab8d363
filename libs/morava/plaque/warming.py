"""Compiles the plaque model's kernel into numba's cache: `python -m morava.plaque.warming`."""

import numpy as np

from morava.plaque.volumes import Fluxes

if __name__ == "__main__":
    Fluxes.diffusive(np.zeros((3, 2, 2, 2))).solve(*np.ones((3, 2, 2, 2)))
