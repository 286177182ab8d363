"""Pictures of the error landscape: the rows, the ravine, its table, nested level sets and slices."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from morava.learn.landscape import Landscape
from morava.learn.sampling import spread_out
from morava.reports.tables.figures import BLUE, RED, Figure, axes, axis, dots, label, line

MAX_ROWS = 5_000
_SLICED_PAIRS = 5
_SHADES = {"colorscale": "Viridis", "reversescale": True}


def landscape_figures(landscape: Landscape, features: Sequence[str], classes: Sequence[str]) -> list[Figure]:
    """A large table's errors are counted on 5,000 evenly spaced rows."""
    kept = spread_out(len(landscape.points), MAX_ROWS)
    landscape = replace(landscape, points=landscape.points[kept], positive=landscape.positive[kept])
    names = [*(f"weight of {name}" for name in features), "intercept"]
    figures = [_rows(landscape, features, classes)] if len(features) == 2 else []
    figures += [_surface(landscape, names), _profiles(landscape, features), _table(landscape, names)]
    if len(names) > 2:
        figures.append(_level_sets(landscape, names))
        figures += [_slices(landscape, names, held) for held in range(2, max(3, min(len(features), 2 + _SLICED_PAIRS)))]
    return figures


def _rows(landscape: Landscape, features: Sequence[str], classes: Sequence[str]) -> Figure:
    points, (first, second, intercept) = landscape.points[:, :2], landscape.weights
    traces = [
        dots(points[own, 0], points[own, 1], classes[side], color=colour, size=5, opacity=0.6)
        for side, (own, colour) in enumerate([(~landscape.positive, BLUE), (landscape.positive, RED)])
    ]
    ends = np.array([points.min(axis=0), points.max(axis=0)]) + [[-0.04], [0.04]] * np.ptp(points, axis=0)
    if abs(first) * np.ptp(points[:, 0]) < abs(second) * np.ptp(points[:, 1]):
        plane = ends[:, 0], -(intercept + first * ends[:, 0]) / second
    else:
        plane = -(intercept + second * ends[:, 1]) / (first or np.nan), ends[:, 1]
    layout = {"xaxis": axis(features[0], range=ends[:, 0]), "yaxis": axis(features[1], range=ends[:, 1])}
    return Figure("The rows and the plane", [*traces, line(*plane, line={"color": "black"})], layout)


def _surface(landscape: Landscape, names: Sequence[str]) -> Figure:
    grid = {weight: landscape.axis(weight, 61) for weight in (0, 1)}
    trace = {"type": "surface", "x": grid[0], "y": grid[1], "z": landscape.counts(grid).T, "showscale": False}
    best = _best(landscape.weights[0], landscape.weights[1], landscape.errors)
    return Figure("The ravine", [trace | _SHADES, best], _scene([*names[:2], "errors"]), "Drag to turn it.")


def _profiles(landscape: Landscape, features: Sequence[str]) -> Figure:
    traces = [
        line(np.linspace(-1, 1, 201), landscape.counts({weight: landscape.axis(weight, 201)}), name)
        for weight, name in enumerate(features)
    ]
    return Figure("One weight at a time", traces, axes("the weight's move across the ravine", "errors"))


def _table(landscape: Landscape, names: Sequence[str]) -> Figure:
    grid = {weight: landscape.axis(weight, 81)[30:51] for weight in (0, 1)}
    counts = landscape.counts(grid).T
    trace = {"type": "heatmap", "x": grid[0], "y": grid[1], "z": np.log1p(counts), "text": counts, "showscale": False}
    look = {"texttemplate": "%{text}", "hovertemplate": "%{x}, %{y}: %{text}<extra></extra>", "xgap": 1, "ygap": 1}
    caption = "The count of errors close to the best plane, which is the middle cell."
    return Figure("The table of errors", [trace | look | _SHADES], axes(*names[:2]), caption, wide=True)


def _level_sets(landscape: Landscape, names: Sequence[str]) -> Figure:
    grid = {weight: landscape.axis(weight, 25) for weight in (0, 1, 2)}
    counts = landscape.counts(grid).ravel()
    places = dict(zip("xyz", (each.ravel() for each in np.meshgrid(*grid.values(), indexing="ij")), strict=True))
    levels = np.unique(np.quantile(counts, [0.008, 0.05, 0.2], method="lower"))
    traces = [
        {"type": "isosurface", "value": counts, "isomin": level + 0.5, "isomax": level + 0.6, "surface": {"count": 1}}
        | {"caps": {side: {"show": False} for side in "xyz"}, "colorscale": [[0, colour], [1, colour]]}
        | {"name": f"up to {level} errors", "showlegend": True, "showscale": False, "opacity": opacity}
        | places
        for level, colour, opacity in zip(levels, (RED, "#e9a93a", BLUE), (1, 0.4, 0.15), strict=False)
    ]
    caption = "Each shell encloses the weights with no more than so many errors. Drag to turn them."
    return Figure("Nested level sets", [*traces, _best(*landscape.weights[:3])], _scene(names[:3]), caption)


def _slices(landscape: Landscape, names: Sequence[str], held: int) -> Figure:
    grid = {0: landscape.axis(0, 41), 1: landscape.axis(1, 41), held: landscape.axis(held, 9)}
    counts = landscape.counts(grid).T
    scale = {"zmin": counts.min(), "zmax": counts.max(), "colorbar": {"title": {"text": "errors"}, "thickness": 12}}
    traces = [
        {"type": "heatmap", "x": grid[0], "y": grid[1], "z": layer, "visible": place == 4} | scale | _SHADES
        for place, layer in enumerate(counts)
    ]
    steps = [
        {"method": "restyle", "label": f"{value:.3g}", "args": ["visible", np.arange(9) == place]}
        for place, value in enumerate(grid[held])
    ]
    slider = {"active": 4, "steps": steps, "currentvalue": {"prefix": label(f"{names[held]} = ")}, "pad": {"t": 60}}
    return Figure(f"Slices along the {names[held]}", traces, axes(*names[:2]) | {"sliders": [slider]})


def _best(x: float, y: float, z: float) -> dict[str, Any]:
    marker = {"color": "black", "size": 4}
    return {
        "type": "scatter3d",
        "mode": "markers",
        "x": [x],
        "y": [y],
        "z": [z],
        "marker": marker,
        "name": "the best plane",
    }


def _scene(names: Sequence[str]) -> dict[str, Any]:
    scene: dict[str, Any] = {
        f"{side}axis": {"title": {"text": label(name)}} for side, name in zip("xyz", names, strict=True)
    }
    scene |= {"aspectmode": "cube", "camera": {"eye": {"x": 1.6, "y": -1.95, "z": 0.9}, "center": {"z": -0.2}}}
    return {"scene": scene, "margin": dict.fromkeys("lrtb", 0)}
