"""Pictures of held-out predictions: ROC, calibration, the confusion matrix, and numbers against the truth."""

import numpy as np
from sklearn.metrics import roc_curve

from morava.arrays import Array
from morava.learn.metrics import share
from morava.learn.sampling import spread_out
from morava.reports.tables.figures import BLUE, Figure, Trace, axes, axis, diagonal, dots, label, line
from morava.tables.evaluation import Evaluation

_MOST_POINTS = 2_000
_MOST_CURVES = 6


def validation_figures(evaluation: Evaluation) -> list[Figure]:
    held, study = evaluation.held, evaluation.study
    truth, classes = study.targets[held.rows], study.outcome.classes
    if not classes:
        shown = spread_out(len(truth), _MOST_POINTS)
        traces = [diagonal(truth.min(), truth.max()), dots(held.answers[shown], truth[shown], color=BLUE, opacity=0.5)]
        return [Figure("Predicted and true", traces, axes(f"predicted {study.outcome.name}", study.outcome.name))]
    sizes = np.bincount(truth, minlength=len(classes))
    drawn = [1] if len(classes) == 2 else np.argsort(-sizes, kind="stable")[:_MOST_CURVES].tolist()
    roc, calibration = [diagonal(0, 1)], [diagonal(0, 1)]
    for each in (each for each in drawn if 0 < sizes[each] < len(truth)):
        false, true, _ = roc_curve(truth == each, held.outputs[:, each])
        shown = np.append(spread_out(len(false), _MOST_POINTS), -1)
        roc.append(line(false[shown], true[shown], f"{classes[each]}, AUC {np.trapezoid(true, false):.3f}"))
        calibration.append(_calibration(truth == each, held.outputs[:, each], study.patients[held.rows], classes[each]))
    return [
        Figure("ROC", roc, axes("1 - specificity", "sensitivity")),
        Figure(
            "Calibration",
            calibration,
            axes("predicted probability", "observed share"),
            "Rows are grouped by predicted probability. Bars are 95% intervals.",
        ),
        _confusion(np.array(evaluation.summary["confusion"]), [*map(label, classes)]),
    ]


def _calibration(truth: Array, probability: Array, patients: Array, name: str) -> Trace:
    fifths = (probability * 5).astype(int).clip(0, 4)
    # Fifths of the rows as well as of the scale, so that a rare outcome has more than one point.
    places = fifths + np.quantile(probability, [0.2, 0.4, 0.6, 0.8]).searchsorted(probability)
    groups = [places == place for place in np.unique(places)]
    seen = [share(truth & group, group, patients) for group in groups]
    bars = {"array": [s.high - s.value for s in seen], "arrayminus": [s.value - s.low for s in seen]}
    across = [probability[group].mean() for group in groups]
    error_y = bars | {"symmetric": False, "thickness": 1, "width": 0}
    return line(across, [each.value for each in seen], name, mode="lines+markers", error_y=error_y)


def _confusion(counts: Array, names: list[str]) -> Figure:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    trace = {"type": "heatmap", "x": names, "y": names, "z": shares, "text": counts, "texttemplate": "%{text}"}
    look = {"colorscale": [[0, "#f4f7fb"], [1, BLUE]], "zmin": 0, "zmax": 1, "showscale": False, "xgap": 2, "ygap": 2}
    layout = {"xaxis": axis("predicted", type="category"), "yaxis": axis("true", type="category", autorange="reversed")}
    return Figure("Confusion matrix", [trace | look], layout, "The shade is the share of the true class.")
