"""A flow in figures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from morava.arrays import Array
from morava.flow.conditions import ML_MIN_PER_MM3_S, Conditions
from morava.flow.fem import reference
from morava.flow.mesh import INLET, OUTLET, Mesh

if TYPE_CHECKING:
    from morava.flow.solver import Flow

LOW_SHEAR_PA = 0.4


def wall_figures(
    mesh: Mesh, wss_pa: Array, low_shear_pa: float = LOW_SHEAR_PA, counted: Array | None = None
) -> dict[str, Any]:
    """The mean and the percentile are by area. `counted` picks the wall nodes that the figures are about."""
    points, faces = mesh.points_mm[mesh.topology.wall_nodes], mesh.topology.wall_faces
    if counted is not None:
        faces = faces[counted[faces].all(axis=1)]
    areas = np.linalg.norm(reference.area_vectors(points, faces), axis=2).ravel() * mesh.copies
    values = (wss_pa[faces] @ reference.TRIANGLE_VALUES.T).ravel()
    peak, low = faces.flat[wss_pa[faces].argmax()], areas[values < low_shear_pa].sum()
    return {
        "wss_max_pa": float(wss_pa[peak]),
        "wss_max_at_mm": points[peak].round(6).tolist(),
        "wss_p99_pa": float(min(np.quantile(values, 0.99, weights=areas, method="inverted_cdf"), wss_pa[peak])),
        "wss_mean_pa": float(values @ areas / areas.sum()),
        "low_shear_below_pa": low_shear_pa,
        "low_shear_area_mm2": float(low),
        "low_shear_share": float(low / areas.sum()),
        "wall_area_mm2": float(areas.sum()),
    }


def mean_pressure_pa(mesh: Mesh, pressure_pa: Array, label: int) -> float:
    faces = mesh.topology.faces(label)
    areas = np.linalg.norm(reference.area_vectors(mesh.points_mm, faces), axis=2)
    return float(np.average(pressure_pa[faces] @ reference.TRIANGLE_VALUES.T, weights=areas))


def boundary_conditions(conditions: Conditions, speed_mm_s: float, inflow_ml_min: float) -> dict[str, Any]:
    laws: dict[str, Any] = {"outlets": "do-nothing"}
    if conditions.flow_split:
        laws = {"outlets": "flow split", "flow_split": list(conditions.shares)}
    elif conditions.resistances_pa_s_ml:
        laws = {"outlets": "resistance", "resistances_pa_s_ml": list(conditions.resistances_pa_s_ml)}
    return {
        "inlet": "fully developed" if conditions.profile is None else "given profile",
        "mean_velocity_mm_s": speed_mm_s,
        "flow_ml_min": inflow_ml_min,
        "wall": "rigid, no slip",
        **laws,
    }


def flow_figures(flow: Flow, outlets: Sequence[str]) -> dict[str, Any]:
    """`outlets` names them, in the mesh's order."""
    mesh, conditions = flow.mesh, flow.conditions
    speed_mm_s = flow.inflow_ml_min / ML_MIN_PER_MM3_S / mesh.area_mm2(INLET)
    return {
        "reynolds": flow.reynolds,
        "flow_split": dict(zip(outlets, (flow.outflows_ml_min / flow.inflow_ml_min).tolist(), strict=True)),
        "outflows_ml_min": dict(zip(outlets, flow.outflows_ml_min.tolist(), strict=True)),
        "inlet_pressure_pa": mean_pressure_pa(mesh, flow.pressure_pa, INLET),
        "outlet_pressures_pa": {
            name: mean_pressure_pa(mesh, flow.pressure_pa, label) for label, name in enumerate(outlets, OUTLET)
        },
        "mass_imbalance": float(abs(flow.outflows_ml_min.sum() / flow.inflow_ml_min - 1)),
        "boundary_conditions": boundary_conditions(conditions, speed_mm_s, flow.inflow_ml_min),
        "velocity_nodes": len(mesh.points_mm),
        "elements": len(mesh.topology.tets),
        "mirrored": mesh.copies > 1,
        "stabilised": flow.stabilised,
        "iterations": flow.iterations,
        "factorisations": flow.factorisations,
    }
