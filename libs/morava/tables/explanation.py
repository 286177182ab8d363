"""A model as a whole: for each value of each attribute, the mean and spread of its contribution (thesis 4.2.5)."""

from typing import Any

import numpy as np

from morava.arrays import Array
from morava.learn.sampling import spread_out
from morava.tables.inputs import Input
from morava.tables.model import TableModel
from morava.tables.prediction import SAMPLES, Cases, shapley
from morava.tables.table import Table

MAX_ROWS = 200
_LEVELS = 8


def explain(model: TableModel, table: Table, samples: int = SAMPLES) -> dict[str, Any]:
    """From up to 200 evenly spaced rows, the weightiest attribute first.

    Contributions are to the number, or to the probability of the positive class; of several classes, the commonest.
    """
    cases, rows, classes = Cases.of(model, table), spread_out(len(table), MAX_ROWS), model.outcome.classes
    inputs, parts, base = shapley(model, cases.viewed[rows], samples)
    about = 1 if len(classes) == 2 else int(base.argmax())
    weights = np.abs(parts).mean(axis=(0, 2))
    attributes = [
        {
            "name": model.inputs[inputs[place]].name,
            "importance": float(weights[place]),
            "values": _by_value(model.inputs[inputs[place]], cases.values[inputs[place]][rows], parts[:, place, about]),
        }
        for place in np.argsort(-weights, kind="stable")
        if weights[place] > 1e-12
    ]
    contributions_to = f"the probability of {classes[about]}" if classes else model.outcome.name
    found = {"contributions_to": contributions_to, "base": float(base[about]), "explained_rows": len(rows)}
    return found | {"attributes": attributes} | model.rulebook.paper()


def _by_value(of: Input, values: Array, parts: Array) -> list[dict[str, Any]]:
    known = np.sort(values[~np.isnan(values)])
    tops = np.unique(known)
    if not of.labels and len(tops) > _LEVELS:
        tops = np.unique(known[np.arange(1, _LEVELS + 1) * len(known) // _LEVELS - 1])
    levels, found = tops.searchsorted(values), []
    for own in (levels == level for level in np.unique(levels)):
        ends = dict.fromkeys(of.text(end) or "blank" for end in (values[own].min(), values[own].max()))
        spread = {"mean": float(parts[own].mean()), "sd": float(parts[own].std())}
        found.append({"value": " to ".join(ends), "rows": int(own.sum())} | spread)
    return found
