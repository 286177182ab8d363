"""Patients' vessels, from surface files."""

from morava.flow.surfaces.centrelines import Centreline, centreline
from morava.flow.surfaces.surface import Opening, Surface, read_surface

__all__ = ["Centreline", "Opening", "Surface", "centreline", "read_surface"]
