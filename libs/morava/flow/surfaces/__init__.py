"""Patients' vessels, from surface files."""

from morava.flow.surfaces.centrelines import Centreline, centreline
from morava.flow.surfaces.meshing import Vessel, mesh_surface
from morava.flow.surfaces.surface import Opening, Surface, read_surface

__all__ = ["Centreline", "Opening", "Surface", "Vessel", "centreline", "mesh_surface", "read_surface"]
