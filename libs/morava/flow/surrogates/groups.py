"""Similarity: without dimensions, a flow depends only on the shape's proportions and the Reynolds number.

A table of parameters is cases x the shape's defaults, in their order.
"""

import numpy as np

from morava.arrays import Array
from morava.flow.conditions import reynolds_number
from morava.flow.shapes.catalogue import Shape


def _column(shape: Shape, table: Array, name: str) -> Array:
    return table[:, list(shape.defaults).index(name)]


def reynolds(shape: Shape, table: Array) -> Array:
    names = "density_kg_m3", "mean_velocity_mm_s", shape.inlet, "viscosity_pa_s"
    return reynolds_number(*(_column(shape, table, name) for name in names))


def groups(shape: Shape, table: Array) -> Array:
    """The logarithms of the angles, of the lengths in inlet diameters, and of the Reynolds number."""
    diameter = _column(shape, table, shape.inlet)
    names = [name for name in shape.geometry if name != shape.inlet]
    ratios = [_column(shape, table, name) / (diameter if name.endswith("_mm") else 1) for name in names]
    return np.log(np.maximum(np.column_stack([*ratios, reynolds(shape, table)]), 1e-3))


def unit(shape: Shape, table: Array, quantity: str) -> Array:
    """Each case's own unit for a quantity whose name ends in _mm, _mm_s or _pa."""
    diameter, speed = _column(shape, table, shape.inlet), _column(shape, table, "mean_velocity_mm_s")
    if quantity.endswith("_pa"):
        return _column(shape, table, "viscosity_pa_s") * speed / diameter
    return diameter if quantity.endswith("_mm") else speed
