"""Which coefficients the measured sections determine, from how the fitted stenosis responds to each."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.progress import Progress

_STEP = 0.02
_RANGE_VARIANCE = 1 / 12
_NARROWED = 0.5
"""A coefficient is determined if the data cut its standard deviation to this share of its range's."""


def responses(stenosis_pct: Callable[[Array], Array], genes: Array, progress: Progress) -> Array:
    """The change at each section (rows) for a whole range of each coefficient, by central differences."""
    columns = []
    for step in progress(list(_STEP * np.eye(len(genes))), "Testing each coefficient"):
        above, below = np.minimum(genes + step, 1), np.maximum(genes - step, 0)
        columns.append((stenosis_pct(above) - stenosis_pct(below)) / (above - below).sum())
    return np.column_stack(columns)


def judge(names: Sequence[str], response_pct: Array, noise_pct: float) -> tuple[dict[str, dict[str, Any]], int]:
    """A verdict for each coefficient, and how many combinations of them are determined.

    The model is taken as linear near the fit, the errors as independent, and each range as a Gaussian of its variance.
    """
    information = response_pct.T @ response_pct / noise_pct**2 * _RANGE_VARIANCE
    covariance = np.linalg.inv(information + np.eye(len(names)))
    left, alone = np.sqrt(np.diag(covariance)), 1 / np.sqrt(1 + np.diag(information))
    ties = np.abs(covariance) / np.outer(left, left) - 2 * np.eye(len(names))
    verdicts = {}
    for place, name in enumerate(names):
        status = "determined" if left[place] < _NARROWED else "confounded" if alone[place] < _NARROWED else "no effect"
        partners = [
            names[other] for other in np.argsort(-ties[place])[:3] if other != place and ties[place, other] > 0.1
        ]
        verdicts[name] = {
            "status": status,
            "uncertainty_left": float(left[place]),
            "effect_pct": float(np.sqrt(np.mean(response_pct[:, place] ** 2))),
            "trades_with": partners if status == "confounded" else [],
        }
    return verdicts, int(np.sum(1 + np.linalg.eigvalsh(information) > _NARROWED**-2))
