"""A vessel's flow as a picture, and what a surrogate has learned."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import TriMesh
from matplotlib.colors import Normalize
from matplotlib.tri import Triangulation

from morava.arrays import Array
from morava.flow.fem.reference import FLAT_TRIANGLES
from morava.flow.fields import Fields, Piece
from morava.flow.mesh import SYMMETRY
from morava.reports.pictures import png, titled

_WSS = "Wall shear stress (Pa)"


def flow_picture(fields: Fields) -> bytes:
    """A PNG. A shape shows its wall and its plane of symmetry; a patient's vessel, its wall from three sides."""
    summary, wall, mesh = fields.summary, fields.wall(), fields.mesh
    figure = titled(_caption(summary), 13, 8)
    shear = ScalarMappable(Normalize(0, summary["wss_p99_pa"]), "turbo")
    if mesh.copies > 1:
        panels = figure.subplots(2, 2).ravel()
        for axes, view in zip(panels[:2], (np.eye(3), np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])), strict=True):
            _wall(axes, wall, view, shear, summary)
        figure.colorbar(shear, ax=panels[:2], label=_WSS, extend="max", shrink=0.8)
        plane = Triangulation(
            mesh.points_mm[:, 0], mesh.points_mm[:, 1], mesh.topology.faces(SYMMETRY)[:, FLAT_TRIANGLES].reshape(-1, 3)
        )
        speeds, pressures = np.linalg.norm(fields.in_lumen["velocity_mm_s"], axis=1), fields.in_lumen["pressure_pa"]
        for axes, values, label in zip(panels[2:], (speeds, pressures), ("Speed (mm/s)", "Pressure (Pa)"), strict=True):
            figure.colorbar(axes.tripcolor(plane, values, shading="gouraud"), label=label, shrink=0.8)
        for axes, up in zip(panels, "yzyy", strict=True):
            axes.set(xlabel="x (mm)", ylabel=f"{up} (mm)", aspect="equal", adjustable="datalim")
    else:
        longest, wide, thin = np.linalg.svd(np.cov(wall.points_mm.T))[2]
        panels = figure.subplots(1, 3)
        for axes, across, title in zip(panels, (wide, thin, -wide), ("Front", "Side", "Back"), strict=True):
            _wall(axes, wall, np.array([across, longest, np.cross(across, longest)]), shear, summary)
            axes.set(title=title, xlabel="mm", aspect="equal", adjustable="datalim")
        figure.colorbar(shear, ax=panels, label=f"{_WSS}; flow extensions in grey", extend="max", shrink=0.7)
    return png(figure)


def _caption(summary: Mapping[str, Any]) -> str:
    conditions = summary["boundary_conditions"]
    return (
        f"{'Predicted peak' if 'surrogate' in summary else 'Peak'} {summary['wss_max_pa']:.3g} Pa (ringed), "
        f"99th percentile {summary['wss_p99_pa']:.3g} Pa, mean {summary['wss_mean_pa']:.3g} Pa\n"
        f"Reynolds number {summary['reynolds']:.0f}; inflow {conditions['mean_velocity_mm_s']:.4g} mm/s, "
        f"{conditions['flow_ml_min']:.4g} mL/min; {conditions['outlets']} outlets"
        + ("; OUTSIDE THE TRAINED RANGE" if summary.get("in_range") is False else "")
    )


def _wall(axes: Axes, wall: Piece, view: Array, shear: ScalarMappable, summary: Mapping[str, Any]) -> None:
    """`view`'s rows point right, up and at the viewer. Far triangles are painted first."""
    points = wall.points_mm @ view.T
    corners = points[wall.cells]
    normals = np.zeros_like(points)
    np.add.at(normals, wall.cells, np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, None])
    colours = np.asarray(shear.to_rgba(wall.values["wss_pa"]))
    if "on_patient" in wall.values:
        colours[~wall.values["on_patient"], :3] = 0.8
    colours[:, :3] *= 0.6 + 0.4 * np.abs(normals[:, 2:]) / np.linalg.norm(normals, axis=1, keepdims=True)
    ordered = wall.cells[corners[..., 2].sum(axis=1).argsort()]
    axes.add_collection(TriMesh(Triangulation(points[:, 0], points[:, 1], ordered), facecolors=colours), autolim=False)
    axes.update_datalim(points[:, :2])
    axes.autoscale_view()
    axes.plot(*(view @ summary["wss_max_at_mm"])[:2], "o", markersize=13, fillstyle="none", color="magenta")
    for opening in summary.get("openings", ()):
        is_inlet = opening["role"] == "inlet"
        box = {"boxstyle": "round", "facecolor": "gold" if is_inlet else "white", "alpha": 0.85}
        label = f"{opening['number']}{': inlet' if is_inlet else ''}"
        axes.annotate(label, (view @ opening["centre_mm"])[:2], (12, 0), textcoords="offset points", bbox=box)


def explanation_picture(shape: str, values: Mapping[str, Array], contributions: Mapping[str, Array]) -> bytes:
    """For each parameter, the mean and spread of its contribution to the peak against its value (thesis 4.2.5)."""
    names = sorted(contributions, key=lambda name: -np.abs(contributions[name]).mean())
    rows = -(-len(names) // 4)
    title = f"What moves the {shape}'s peak wall shear stress: Shapley contributions, with mean and spread"
    figure = titled(title, 12, 2.3 * rows + 0.7, dpi=90)
    figure.supylabel("Contribution (Pa)", fontsize=10)
    panels = figure.subplots(rows, 4, sharey=True, squeeze=False).ravel()
    for axes, name in zip(panels, names, strict=False):
        x, y = values[name], contributions[name]
        bins = np.array_split(x.argsort(), min(8, len(x)))
        axes.axhline(0, color="grey", linewidth=0.6)
        axes.plot(x, y, ".", markersize=2, alpha=0.5)
        axes.errorbar(
            [x[b].mean() for b in bins], [y[b].mean() for b in bins], [y[b].std() for b in bins], color="black"
        )
        axes.set_xlabel(name)
    for axes in panels[len(names) :]:
        axes.set_visible(False)
    return png(figure)
