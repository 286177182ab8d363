"""Pictures of a fitted model: the Kullback curves, a network's structure, and its attributes' contributions."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.learn.predictor import Predictor
from morava.learn.sampling import spread_out
from morava.reports.tables.figures import BLUE, GREY, RED, Figure, Trace, axes, axis, dots, label, line
from morava.tables.inputs import headings
from morava.tables.model import TableModel

_MOST_UNITS = 20
_PATTERN_UNITS = 18
_MOST_ATTRIBUTES = 15
_DETAILED = 5


def model_figures(model: TableModel) -> list[Figure]:
    predictor, names = model.predictor, headings(model.inputs)
    inputs, outputs = [names[c] for c in predictor.preparation.columns], model.outcome.classes or [model.outcome.name]
    match predictor.formula.form:
        case "containers":
            return _kullback(predictor, outputs)
        case "network":
            return [_feed_forward(predictor.formula.weights, inputs, outputs)]
        case "parzen":
            return [_probabilistic(predictor.formula.weights, inputs, outputs)]
    return []


def contribution_figures(explanation: Mapping[str, Any]) -> list[Figure]:
    attributes = explanation["attributes"][:_MOST_ATTRIBUTES]
    bars = {"x": [each["importance"] for each in attributes], "y": [label(each["name"]) for each in attributes]}
    layout = {"xaxis": axis("mean absolute contribution"), "yaxis": axis("", type="category", autorange="reversed")}
    figures = [Figure("Attributes", [{"type": "bar", "orientation": "h", "marker": {"color": BLUE}} | bars], layout)]
    for each in attributes[:_DETAILED]:
        values = each["values"]
        trace = dots(
            [label(value["value"]) for value in values], [value["mean"] for value in values], color=BLUE, size=8
        )
        trace["error_y"] = {"array": [value["sd"] for value in values], "thickness": 1, "color": GREY}
        layout = {"xaxis": axis("", type="category"), "yaxis": axis("contribution", zeroline=True)}
        figures.append(Figure(each["name"], [trace], layout, "The mean and standard deviation for each value."))
    return figures


def _kullback(predictor: Predictor, classes: Sequence[str]) -> list[Figure]:
    multiples, merits, working = predictor.traces["tolerance_curve"].T
    together = [
        line(multiples, merits, line={"color": GREY}),
        dots(multiples[working > 0], merits[working > 0], "working region", color=BLUE),
    ]
    across = axis("tolerance, in the base class's deviations", type="log")
    progress, curves = predictor.traces["progress"], predictor.traces["radius_curves"]
    radii = predictor.formula.weights["outer"] - 1
    by_radius = [
        line(np.arange(len(c)), c, name, mode="lines+markers") for name, c in zip(classes, curves, strict=True)
    ]
    by_radius.append(
        dots(radii, curves[np.arange(len(radii)), radii], "chosen", color="black", size=13, symbol="circle-open")
    )
    passes = [line(np.arange(len(progress)), progress, mode="lines+markers")]
    return [
        Figure("Kullback criterion by tolerance", together, {"xaxis": across, "yaxis": axis("mean criterion")}),
        Figure("Kullback criterion by pass", passes, axes("pass over the attributes, one by one", "mean criterion")),
        Figure(
            "Kullback criterion by radius", by_radius, axes("greatest Hamming distance in the container", "criterion")
        ),
    ]


def _feed_forward(w: Mapping[str, Array], inputs: Sequence[str], outputs: Sequence[str]) -> Figure:
    slopes = [w[f"slopes{layer}"] for layer in range(w["layers"])]
    hidden = [[""] * layer.shape[1] for layer in slopes[:-1]]
    titles = [f"{len(inputs)} inputs", *(f"{len(units)} {w['activation']} units" for units in hidden), "output"]
    return _network([inputs, *hidden, outputs], titles, slopes, "Red weights are positive and blue ones negative.")


def _probabilistic(w: Mapping[str, Array], inputs: Sequence[str], classes: Sequence[str]) -> Figure:
    owners = np.sort(w["outputs"].argmax(axis=1))
    drawn = np.sort(
        np.append(owners[spread_out(len(owners), _PATTERN_UNITS - min(len(classes), 16))], range(len(classes)))
    )
    links = [np.zeros((len(inputs), len(drawn))) + 1e-9, np.eye(len(classes))[drawn], np.ones((len(classes), 1))]
    titles = [f"{len(inputs)} inputs", f"{len(owners)} pattern units", "a sum for each class", "the greatest"]
    caption = f"Each training row is a Gaussian pattern unit, of width {float(w['sigma']):.3g}; a few are drawn."
    return _network([inputs, [""] * len(drawn), classes, [""]], titles, links, caption)


def _network(layers: Sequence[Sequence[str]], titles: Sequence[str], links: Sequence[Array], caption: str) -> Figure:
    """Of a long layer, the units with the strongest links."""
    strengths = [np.abs(link).sum(axis=1) for link in links] + [np.abs(links[-1]).sum(axis=0)]
    drawn = [np.sort(np.argsort(-strength, kind="stable")[:_MOST_UNITS]) for strength in strengths]
    heights = [1 - (np.arange(len(units)) + 0.5) / len(units) for units in drawn]
    traces: list[Trace] = []
    for depth, ((before, after), link) in enumerate(zip(pairwise(drawn), links, strict=True)):
        weights = link[np.ix_(before, after)]
        grades = np.sign(weights) * np.ceil(4 * np.abs(weights) / (np.abs(weights).max() or 1))
        for grade in sorted(set(grades.ravel()) - {0}, key=abs):
            starts, ends = np.nonzero(grades == grade)
            y = np.column_stack([heights[depth][starts], heights[depth + 1][ends], np.full(len(ends), np.nan)]).ravel()
            signed = (np.concatenate([each.ravel() for each in links]) < 0).any()
            look = {
                "color": (RED if grade > 0 else BLUE) if signed else GREY,
                "width": abs(grade) / 2 if signed else 0.6,
            }
            opacity = (abs(grade) / 4) ** 1.5 * 0.8
            traces.append(line([depth, depth + 1, None] * len(ends), y, line=look, opacity=opacity, hoverinfo="skip"))
    for depth, (names, units) in enumerate(zip(layers, drawn, strict=True)):
        nodes = dots([depth] * len(units), heights[depth], color="white", size=13, line={"color": "#222", "width": 1.5})
        text = {"text": [label(names[unit]) for unit in units], "textposition": "top right" if depth else "middle left"}
        traces.append(nodes | text | {"mode": "markers+text", "hoverinfo": "text", "cliponaxis": False})
    across = axis("", tickvals=[*range(len(layers))], ticktext=titles, showgrid=False, range=[-0.6, len(layers) - 0.5])
    more = f" Up to {_MOST_UNITS} units of a layer are drawn." * any(len(names) > _MOST_UNITS for names in layers)
    return Figure("The network", traces, {"xaxis": across, "yaxis": {"visible": False}}, caption + more, wide=True)
