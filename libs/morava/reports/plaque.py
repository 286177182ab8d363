"""Pictures of plaque growth, as PNG."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Patch

from morava.reports.pictures import png, titled

if TYPE_CHECKING:
    from morava.plaque.simulation import Simulation

_ALONG, _STENOSIS = "Along the vessel (mm)", "Stenosis (% of area)"
_MAPS = {
    "baseline_wss_pa": ("Baseline WSS (Pa)", "viridis"),
    "wss_pa": ("Last WSS (Pa)", "viridis"),
    "ldl_mg_dl": ("LDL at wall (mg/dL)", "cividis"),
    "plaque_growth_mm": ("New plaque (mm)", "YlOrRd"),
}
_STATUS_COLOURS = {"determined": "tab:green", "confounded": "tab:orange", "no effect": "silver"}
MOST_FORECASTS = 12


def simulation_pictures(simulation: Simulation) -> dict[str, bytes]:
    return {
        "stenosis.png": _stenosis(simulation.summary),
        "wall.png": _maps(simulation),
        "vessel.png": _vessel(simulation),
    }


def calibration_picture(result: Mapping[str, Any]) -> bytes:
    figure, sections, verdicts = titled(_title(result), 12, 5), result["sections"], result["identifiability"]
    fit, bars = figure.subplots(1, 2)
    fit.plot(sections["position_mm"], sections["simulated_pct"], "x-", label="calibrated")
    _measured(fit, sections)
    fit.set_title(f"Error {result['rms_error_pct']:.2f} points RMS")
    colours = [_STATUS_COLOURS[each["status"]] for each in verdicts.values()]
    bars.barh(list(verdicts), [100 * each["uncertainty_left"] for each in verdicts.values()], color=colours)
    bars.invert_yaxis()
    bars.set(xlabel="Uncertainty left (% of that of its range)", xlim=(0, 100))
    handles = [Patch(color=colour, label=status) for status, colour in _STATUS_COLOURS.items()]
    bars.legend(handles=handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return png(figure)


def fit_picture(summary: Mapping[str, Any]) -> bytes:
    figure = titled(f"Plaque model: {summary['model']}", 10, 5)
    measured = [row["measured"] for row in summary["predictions"]]
    panels = ("fitted", "Fitted", "fit_error"), ("held_out", "Left out", "held_out_error")
    for axes, (column, title, error) in zip(figure.subplots(1, 2), panels, strict=True):
        axes.axline((0, 0), slope=1, color="grey", linestyle=":")
        axes.plot(measured, [row[column] for row in summary["predictions"]], "o", alpha=0.7)
        title += f": error {summary[error]:.3g}; the mean's {summary['baseline_error']:.3g}"
        axes.set(xlabel="Measured (%)", ylabel="Predicted (%)", title=title)
        axes.grid(alpha=0.3)
    return png(figure)


def forecast_picture(records: Sequence[Mapping[str, Any]]) -> bytes:
    """Of the ODE model's first few forecasts."""
    shown, doubt = records[:MOST_FORECASTS], "" if records[0]["better_than_mean"] else "; no better than the mean"
    columns = min(len(shown), 3)
    rows = -(-len(shown) // columns)
    figure = titled(f"Forecast with its {records[0]['level']:.0%} band{doubt}", 2.5 + 3.5 * columns, 1 + 3 * rows)
    for place, record in enumerate(shown, start=1):
        course = record["course"]
        axes = figure.add_subplot(
            rows, columns, place, xlabel="Years", ylabel="Stenosis (%)", title=f"Row {record['row']}"
        )
        axes.fill_between(course["years"], course["low_pct"], course["high_pct"], alpha=0.2)
        axes.plot(course["years"], course["stenosis_pct"])
        axes.grid(alpha=0.3)
    return png(figure)


def _stenosis(summary: Mapping[str, Any]) -> bytes:
    figure, years = titled(_title(summary), 8, 5), summary["years"]
    axes, colours = figure.add_subplot(), ScalarMappable(Normalize(0, years[-1] or 1), "plasma")
    for at in np.unique(np.linspace(0, len(years) - 1, 7).round().astype(int)):
        axes.plot(summary["position_mm"], summary["stenosis_pct"][at], color=colours.to_rgba(years[at]))
    figure.colorbar(colours, ax=axes, label="Years")
    _measured(axes, summary["sections"])
    return png(figure)


def _measured(axes: Axes, sections: Mapping[str, Any]) -> None:
    axes.plot(sections["position_mm"], sections["baseline_pct"], "o", color="grey", fillstyle="none", label="baseline")
    if sections["follow_up_pct"]:
        label = f"follow-up, {sections['years']:.1f} years"
        axes.plot(sections["position_mm"], sections["follow_up_pct"], "o", color="black", label=label)
    axes.set(xlabel=_ALONG, ylabel=_STENOSIS)
    axes.grid(alpha=0.3)
    axes.legend()


def _maps(simulation: Simulation) -> bytes:
    """The endothelium, cut open and laid flat."""
    from morava.plaque.fields import endothelium

    figure, fields = titled(_title(simulation.summary), 9, 9), endothelium(simulation)
    vessel, along = simulation.artery.case.vessel, simulation.artery.lumen.along_mm
    bend = vessel.bend(along)
    bent = np.abs(bend) * vessel.radii(along) > 0.03
    for axes, (name, (label, colours)) in zip(figure.subplots(len(_MAPS), sharex=True), _MAPS.items(), strict=True):
        image = axes.imshow(
            fields[name].T, colours, aspect="auto", origin="lower", extent=(0, vessel.length_mm, 0, 360)
        )
        axes.plot(along[bent], np.angle(bend[bent], deg=True) % 360, "o", color="white", mec="black", markersize=4)
        axes.set(ylabel="Angle (degrees)", yticks=range(0, 361, 90))
        figure.colorbar(image, label=label)
    axes.set_xlabel(f"{_ALONG}; dots mark a bend's inner wall")
    return png(figure)


def _vessel(simulation: Simulation) -> bytes:
    from morava.plaque.fields import corners_mm

    figure, wall = titled(_title(simulation.summary), 8, 6), simulation.growth.walls[-1]
    points = corners_mm(simulation.artery.case.vessel, wall.radii_mm[..., :1])[:, :, 0]
    points = np.concatenate([points, points[:, :1]], axis=1)
    grown = simulation.artery.wall.lumen_mm - wall.lumen_mm
    scale = Normalize(0, max(grown.max(), 0.01))
    axes: Any = figure.add_subplot(projection="3d", xlabel="x (mm)", ylabel="y (mm)", zlabel="z (mm)")
    faces = colormaps["YlOrRd"](scale(grown))
    axes.plot_surface(*np.moveaxis(points, -1, 0), facecolors=faces, rstride=1, cstride=1)
    axes.text(*points[0, 0], "inlet")
    axes.set_aspect("equal")
    axes.locator_params(nbins=4)
    axes.view_init(35, 150)
    figure.colorbar(ScalarMappable(scale, "YlOrRd"), ax=axes, label="New plaque (mm)", shrink=0.7)
    return png(figure)


def _title(summary: Mapping[str, Any]) -> str:
    return summary["name"] + " (synthetic)" * summary["synthetic"]
