"""How well a surrogate does on cases that it has not seen."""

from typing import Any

import numpy as np

from morava.arrays import Array
from morava.flow.surrogates import groups
from morava.flow.surrogates.examples import Examples
from morava.flow.surrogates.learners import Columns
from morava.flow.surrogates.model import Surrogate
from morava.flow.surrogates.prediction import reliability
from morava.learn.metrics import correlation

# The five that the thesis adds to the carotid's parameters.
_RATIOS = (
    ("cca_diameter_mm", "ica_root_diameter_mm"),
    ("cca_diameter_mm", "eca_diameter_mm"),
    ("bulb_diameter_mm", "ica_root_diameter_mm"),
    ("bulb_diameter_mm", "ica_end_diameter_mm"),
    ("ica_root_diameter_mm", "eca_diameter_mm"),
)


def relative_mse(predicted: Array, truth: Array) -> float | None:
    """Against each node's own mean over these very cases, which is the hardest constant to beat."""
    spread = ((truth - truth.mean(axis=0)) ** 2).sum(dtype=float)
    return float(((predicted - truth) ** 2).sum(dtype=float) / spread) if spread else None


def evaluate(surrogate: Surrogate, unseen: Examples, brief: bool = False) -> dict[str, Any]:
    table, true_peaks = unseen.table, unseen.fields["wss_pa"].max(axis=1)
    fields = {name: surrogate.field(name, table) for name in unseen.fields}
    peaks, places = fields["wss_pa"].max(axis=1), unseen.places_mm(fields["wss_pa"].argmax(axis=1))
    errors = _peak_errors(np.column_stack([peaks, places]), unseen, "wss_max")
    errors |= {name: relative_mse(own, unseen.fields[name]) for name, own in fields.items()}
    if brief:
        return errors
    distances = np.linalg.norm(places - unseen.peaks_at_mm, axis=1)
    covered = {
        "wss_max": np.abs(np.log(peaks / true_peaks)) <= np.log(surrogate.peak_factors(table)),
        "wss_max_at": distances <= surrogate.position_margin * groups.unit(unseen.shape, table, "distance_mm"),
    }
    for name, own in fields.items():
        covered[name] = (np.abs(own - unseen.fields[name]) <= surrogate.margins(name, table))[:, own.any(axis=0)]
    estimates = [reliability(surrogate, row[None], peak) for row, peak in zip(table, peaks, strict=True)]
    judged = {}
    for name in estimates[0]:
        misses = true_peaks - peaks if name in ("cnk", "sa_bias") else np.abs(true_peaks - peaks)
        r, p = correlation(np.array([own[name] for own in estimates]), misses)
        judged[name] = {"r": r, "p": p} if np.isfinite(r) else None
    return {
        "cases": len(unseen),
        "relative_mse": errors,
        "median_peak_error": float(np.median(np.abs(peaks / true_peaks - 1))),
        "median_position_error_mm": float(np.median(distances)),
        "coverage": {name: float(own.mean()) for name, own in covered.items()},
        "reliability": judged,
    }


def direct_errors(learner: str, taught: Examples, unseen: Examples, seed: int) -> dict[str, float | None]:
    """The thesis's own way: a model each for the peak and its x and y, from the parameters as they are."""

    def attributes(table: Array) -> Array:
        columns = dict(zip(taught.shape.defaults, table.T, strict=True))
        return np.column_stack([table, *(columns[a] / columns[b] for a, b in _RATIOS if a in columns)])

    rows = attributes(taught.table)
    mean, spread = rows.mean(axis=0), np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1)
    model = Columns.fit(learner, (rows - mean) / spread, _peak_columns(taught), seed)
    return _peak_errors(model.scores((attributes(unseen.table) - mean) / spread), unseen, "direct")


def _peak_columns(examples: Examples) -> Array:
    return np.column_stack([examples.fields["wss_pa"].max(axis=1), examples.peaks_at_mm[:, :2]])


def _peak_errors(predicted: Array, unseen: Examples, name: str) -> dict[str, float | None]:
    truth = _peak_columns(unseen)
    return {name + part: relative_mse(predicted[:, k], truth[:, k]) for k, part in enumerate(("", "_x", "_y"))}
