"""One prediction in full: its fields, intervals, reliability and explanation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.flow.conditions import ML_MIN_PER_MM3_S, Conditions
from morava.flow.fem import reference
from morava.flow.fields import Fields
from morava.flow.mesh import INLET, OUTLET, Mesh
from morava.flow.studies import FIELDS
from morava.flow.summary import boundary_conditions, mean_pressure_pa, wall_figures
from morava.flow.surrogates import groups
from morava.flow.surrogates.model import Surrogate
from morava.flow.surrogates.modes import COVERAGE
from morava.flow.surrogates.process import LOCAL_ROWS
from morava.learn.reliability import sensitivity
from morava.learn.shapley import contributions


def predict(surrogate: Surrogate, parameters: Mapping[str, float], explained: bool = True) -> Fields:
    """The peak and the other figures are read off the predicted fields, on the shape's own mesh."""
    shape, table = surrogate.shape, surrogate.table(parameters)
    values = shape.completed(parameters)
    mesh, case = shape.mesh(values, surrogate.level), dict(zip(shape.defaults, table[0].tolist(), strict=True))
    wss, velocity, pressure = (surrogate.field(name, table)[0] for name in FIELDS)
    wss_margin, velocity_margin, pressure_margin = (surrogate.margins(name, table)[0] for name in FIELDS)
    velocity, summary = velocity.reshape(-1, 3), wall_figures(mesh, wss)
    factor = float(surrogate.peak_factors(table)[0])
    wall_mm = mesh.points_mm[mesh.topology.wall_nodes]
    next_node_mm = np.sort(np.linalg.norm(wall_mm - wall_mm[wss.argmax()], axis=1))[1]
    inflow_ml_min = case["mean_velocity_mm_s"] * np.pi / 4 * case[shape.inlet] ** 2 * ML_MIN_PER_MM3_S
    summary |= {
        "wss_max_interval_pa": [summary["wss_max_pa"] / factor, summary["wss_max_pa"] * factor],
        "wss_max_within_mm": max(surrogate.position_margin * case[shape.inlet], float(next_node_mm)),
        "interval_coverage": COVERAGE,
        "reynolds": float(groups.reynolds(shape, table)[0]),
        "flow_split": _flow_split(mesh, velocity, shape.outlets),
        "inlet_pressure_pa": mean_pressure_pa(mesh, pressure, INLET),
        "boundary_conditions": boundary_conditions(Conditions.among(values), case["mean_velocity_mm_s"], inflow_ml_min),
        **(_explanation(surrogate, table, summary["wss_max_pa"]) if explained else {}),
        **_range_check(surrogate, case, table),
        "surrogate": surrogate.learner,
        "shape": shape.name,
        "parameters": values,
    }
    in_lumen = {
        "velocity_mm_s": velocity,
        "velocity_margin_mm_s": np.linalg.norm(velocity_margin.reshape(-1, 3), axis=1),
        "pressure_pa": pressure,
        "pressure_margin_pa": pressure_margin,
    }
    return Fields(summary, mesh, {"wss_pa": wss, "wss_margin_pa": wss_margin}, in_lumen)


def reliability(surrogate: Surrogate, table: Array, peak_pa: float) -> dict[str, float]:
    """The thesis's estimates for one case's peak. All but the density are in pascals."""
    peaks, row = surrogate.peaks, surrogate.inputs.rows(table)
    unit = float(groups.unit(surrogate.shape, table, "wss_pa")[0])
    near = ((peaks.rows - row) ** 2).sum(axis=1).argsort()[:LOCAL_ROWS]
    estimates = {name: float(own[0]) for name, own in peaks.numeric_estimates(row, np.array([peak_pa / unit])).items()}
    estimates |= sensitivity(surrogate.models["wss_pa"].size.refitted, peaks.rows[near], peaks.labels[near], row[0])
    return {name: value * (1 if name == "dens" else unit) for name, value in estimates.items()}


def global_explanation(surrogate: Surrogate, cases: int = 160) -> tuple[dict[str, Array], dict[str, Array]]:
    """For each parameter that was varied: its values in some training cases, and its contributions to their peaks."""
    table = surrogate.inputs.table[:cases]
    parts, _ = _contributions(surrogate, table)
    varied = {name: k for k, name in enumerate(surrogate.shape.defaults) if np.ptp(table[:, k])}
    return {name: table[:, k] for name, k in varied.items()}, {name: parts[:, k] for name, k in varied.items()}


def _explanation(surrogate: Surrogate, table: Array, peak_pa: float) -> dict[str, object]:
    parts, base = _contributions(surrogate, table)
    named = zip(surrogate.shape.defaults, parts[0].tolist(), strict=True)
    return {
        "reliability": reliability(surrogate, table, peak_pa),
        "base_pa": base,
        "contributions": dict(sorted(named, key=lambda part: -abs(part[1]))),
    }


def _contributions(surrogate: Surrogate, table: Array) -> tuple[Array, float]:
    def peaks(cases: Array) -> Array:
        return surrogate.field("wss_pa", cases).max(axis=1, keepdims=True).astype(float)

    background = surrogate.inputs.background
    parts, base = contributions(peaks, table, background, np.arange(table.shape[1]), 2 * len(background))
    return parts[..., 0], float(base[0])


def _flow_split(mesh: Mesh, velocity: Array, outlets: tuple[str, ...]) -> dict[str, float]:
    flows = {}
    for label, name in enumerate(outlets, OUTLET):
        faces = mesh.topology.faces(label)
        flows[name] = (
            reference.TRIANGLE_VALUES @ velocity[faces] * reference.area_vectors(mesh.points_mm, faces)
        ).sum()
    return {name: float(flow / sum(flows.values())) for name, flow in flows.items()}


def _range_check(surrogate: Surrogate, case: Mapping[str, float], table: Array) -> dict[str, Any]:
    spans = {name: (case[name], *span) for name, span in surrogate.ranges.items()}
    trained = groups.reynolds(surrogate.shape, surrogate.inputs.table)
    spans["reynolds"] = float(groups.reynolds(surrogate.shape, table)[0]), float(trained.min()), float(trained.max())
    outside = {
        name: {"value": value, "low": low, "high": high}
        for name, (value, low, high) in spans.items()
        if not low * (1 - 1e-6) <= value <= high * (1 + 1e-6)
    }
    if not outside:
        return {"in_range": True, "outside_range": {}, "note": None}
    causes = "; ".join(f"{n} is {s['value']:.4g}, not {s['low']:.4g} to {s['high']:.4g}" for n, s in outside.items())
    settings = "".join(f" --set {n}={v:.10g}" for n, v in case.items() if v != surrogate.shape.defaults[n])
    note = (
        f"Outside the trained range ({causes}), so the prediction and its intervals may be far off. "
        f"Solve it: morava flow solve {surrogate.shape.name}{settings}"
    )
    return {"in_range": False, "outside_range": outside, "note": note}
