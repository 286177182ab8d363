"""How a run's best value fell, as a picture file."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from morava import NOTICE
from morava.optimize.history import History

_MOST_DOTS = 20_000


def draw_convergence(history: History, path: Path) -> None:
    problem, best = history.problem, history.best_so_far()
    values, counts = history.values[history.told], np.arange(1, len(best) + 1)
    figure = Figure(figsize=(7, 4.5), dpi=130, layout="constrained")
    figure.supxlabel(NOTICE, fontsize=7, color="grey")
    axes = figure.add_subplot(xlabel="Evaluations", ylabel="Value")
    axes.set_title(f"{problem.objective}: {problem.algorithm}, seed {problem.seed}", parse_math=False)
    axes.grid(alpha=0.3)

    step = -(-len(values) // _MOST_DOTS) or 1
    axes.plot(counts[::step], values[::step], ".", color="silver", markersize=2, rasterized=True, label="evaluation")
    axes.plot(counts, best, drawstyle="steps-post", label="best so far")
    if len(failed := counts[np.isnan(values)]):
        at_top = axes.get_xaxis_transform()
        axes.plot(failed, np.full(len(failed), 0.98), "v", color="tab:red", transform=at_top, label="failed")
    positive = values[values > 0]
    if len(positive) and not (values < 0).any() and positive.max() > 100 * positive.min():
        axes.set_yscale("log")
    figure.legend(loc="outside right upper")
    figure.savefig(path)
