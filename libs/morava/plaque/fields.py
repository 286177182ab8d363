"""A simulation's last state as VTU files, for ParaView. Points are in mm, and values belong to cells."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import meshio
import numpy as np

from morava.arrays import Array
from morava.plaque.coefficients import UNIT_MG_DL
from morava.plaque.layer import distances_mm
from morava.plaque.simulation import Simulation
from morava.plaque.vessel import Vessel


def field_files(simulation: Simulation) -> dict[str, bytes]:
    case, wall, supply = simulation.artery.case, simulation.growth.walls[-1], simulation.last_supply
    blood_mg_dl, flow = case.settings.blood.ldl_mg_dl, supply.stream.flow
    oxidised, macrophages, cytokines = simulation.growth.amounts / wall.volumes_mm3
    tissue = {
        "ldl_mg_dl": blood_mg_dl * supply.ldl.wall,
        "oxidised_ldl_mg_dl": UNIT_MG_DL * oxidised,
        "macrophages": macrophages,
        "cytokines": cytokines,
        "pressure_pa": supply.filtration.pressure_pa,
        "swelling_ratio": wall.volumes_mm3 / simulation.artery.wall.volumes_mm3,
    }
    # The core, where LDL is as at the inlet, is one cell deep.
    layer = np.maximum(wall.lumen_mm[..., None] - distances_mm(supply.ldl.layer.shape[-1] - 1), 0)
    blood = {"ldl_mg_dl": blood_mg_dl * np.insert(supply.ldl.layer[..., :-1], 0, 1, axis=-1)}
    velocities = {"velocity_mm_s": flow.velocity_mm_s, "pressure_pa": flow.pressure_pa}
    meshes = {
        "wall.vtu": _grid(case.vessel, wall.radii_mm, tissue),
        "lumen.vtu": _grid(case.vessel, np.insert(layer, 0, 0, axis=-1), blood),
        "endothelium.vtu": _grid(case.vessel, wall.radii_mm[..., :1], endothelium(simulation)),
        "flow.vtu": meshio.Mesh(flow.mesh.points_mm, [("tetra10", flow.mesh.topology.tets)], velocities),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, mesh in meshes.items():
            mesh.write(Path(folder, name))
        return {name: Path(folder, name).read_bytes() for name in meshes}


def endothelium(simulation: Simulation) -> dict[str, Array]:
    """Each is (along, round)."""
    artery, supply = simulation.artery, simulation.last_supply
    blood_mg_dl, areas = artery.case.settings.blood.ldl_mg_dl, supply.wall.areas_mm2[..., 0]
    return {
        "plaque_growth_mm": artery.wall.lumen_mm - simulation.growth.walls[-1].lumen_mm,
        "baseline_wss_pa": artery.baseline_stream.wss_pa,
        "wss_pa": supply.stream.wss_pa,
        "ldl_mg_dl": blood_mg_dl * supply.ldl.layer[..., -1],
        "permeability_mm_s": supply.permeability_mm_s,
        "filtration_mm_s": supply.filtration.entering / areas,
        "ldl_flux_mg_dl_mm_s": blood_mg_dl * supply.ldl.uptake_mm3_s / areas,
    }


def corners_mm(vessel: Vessel, radii_mm: Array) -> Array:
    """(along + 1, round, faces, 3), from the radii (along, round, faces) at the columns' middles."""
    padded = np.concatenate([radii_mm[:1], radii_mm, radii_mm[-1:]])
    radii = (padded[1:] + padded[:-1]) / 2
    radii = (radii + np.roll(radii, 1, axis=1)) / 2
    along, angles = np.linspace(0, vessel.length_mm, len(radii)), np.arange(radii.shape[1]) * 2 * np.pi / radii.shape[1]
    return vessel.place(along[:, None, None], angles[:, None], radii)


def _grid(vessel: Vessel, radii_mm: Array, values: Mapping[str, Array]) -> meshio.Mesh:
    """Hexahedra between rising radii, or quadrilaterals on a single one."""
    points = corners_mm(vessel, radii_mm)
    nodes = np.arange(points[..., 0].size).reshape(points.shape[:-1])
    turned = np.roll(nodes, -1, axis=1)
    quads = np.stack([nodes[:-1], turned[:-1], turned[1:], nodes[1:]], axis=-1)
    cells = ("quad", quads.reshape(-1, 4))
    if radii_mm.shape[-1] > 1:
        cells = ("hexahedron", np.concatenate([quads[:, :, :-1], quads[:, :, 1:]], axis=-1).reshape(-1, 8))
    return meshio.Mesh(
        points.reshape(-1, 3), [cells], cell_data={name: [each.ravel()] for name, each in values.items()}
    )
