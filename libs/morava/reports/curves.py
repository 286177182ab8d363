"""FROC and ROC curves as picture files."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from morava import NOTICE
from morava.arrays import Array
from morava.mammo.froc import Froc


def draw_froc(curve: Froc, title: str, path: Path) -> None:
    figure, axes = _plot(title, "False marks an image", "Share of masses found")
    axes.step([0, *curve.false_marks], [0, *curve.sensitivity], where="post")
    axes.plot(0.5, curve.sensitivity_at(0.5), "o", label=f"{curve.sensitivity_at(0.5):.2f} at 0.5 false marks")
    axes.set_xlim(0, 4.5)
    axes.legend(loc="lower right")
    figure.savefig(path)


def draw_roc(labels: Array, scores: Mapping[str, Array], title: str, path: Path) -> None:
    """One curve for each named set of scores; none where the labels are all alike."""
    figure, axes = _plot(title, "Share of false candidates marked", "Share of true candidates marked")
    axes.plot([0, 1], [0, 1], ":", color="grey", label="chance")
    for name, values in scores.items() if 0 < labels.sum() < len(labels) else ():
        false, true, _ = roc_curve(labels, values)
        axes.plot(false, true, label=f"{name}, AUC {auc(false, true):.3f}".replace("$", r"\$"))
    axes.set_xlim(0, 1)
    axes.legend(loc="lower right")
    figure.savefig(path)


def _plot(title: str, across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6, 5), dpi=130, layout="constrained")
    figure.supxlabel(NOTICE, fontsize=7, color="grey")
    axes = figure.add_subplot(xlabel=across, ylabel=up, ylim=(0, 1))
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    return figure, axes
