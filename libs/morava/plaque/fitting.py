"""Fitting a model to a cohort, and finding how it does on subjects that it has not seen."""

from typing import Any

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.folds import Validation
from morava.learn.metrics import ratio
from morava.plaque.cohort import Family
from morava.plaque.columns import BASELINE
from morava.plaque.fitted import Fitted
from morava.progress import Progress, quietly
from morava.tables.table import Table

MIN_SUBJECTS, MAX_ROWS = 5, 20_000
_ONE_BY_ONE, _FOLDS = 100, 20
_KEPT_MISSES = 500


def fit(family: Family, table: Table, progress: Progress = quietly) -> tuple[Fitted, dict[str, Any]]:
    """The model, and its summary with each row's predictions."""
    if len(table) > MAX_ROWS:
        raise Refused(f"the table has {len(table):,} rows, past the limit of {MAX_ROWS:,}")
    rows, measured, subjects = family.rows(table), family.outcome.of(table), family.subjects(table)
    if (count := int(subjects.max()) + 1) < MIN_SUBJECTS:
        raise Refused(f"a fit takes at least {MIN_SUBJECTS} {family.subject}s, and the table has {count}")
    if not np.ptp(measured):
        raise Refused(f"{family.outcome.name} is the same in every row, so there is nothing to fit")

    validation = Validation(leave_one_out=True) if count <= _ONE_BY_ONE else Validation(folds=_FOLDS)
    splits = validation.splits(measured, subjects, seed=0)
    start = BASELINE.of(table) if family.is_ode else np.zeros(len(rows))
    (held_out, mean, mean_growth), folds, others = np.empty((3, len(rows))), np.empty(len(rows), int), []
    for fold, (train, test) in enumerate(progress(splits, f"Leaving {family.subject}s out")):
        others.append(family.fit(rows[train], measured[train]))
        held_out[test], folds[test] = family.predict(others[-1], rows[test]), fold
        mean[test], mean_growth[test] = measured[train].mean(), start[test] + (measured - start)[train].mean()
    coefficients = family.fit(rows, measured)
    fitted = family.predict(coefficients, rows)

    unit = 100.0**2 if family.is_ode else np.sum((measured - measured.mean()) ** 2)
    predictions = {"fit_error": fitted, "held_out_error": held_out, "baseline_error": mean}
    predictions |= {"mean_growth_error": mean_growth, "no_growth_error": start} if family.is_ode else {}
    about = {
        "model": family.name,
        "rows": len(rows),
        "subjects": count,
        "measure": "sum of squared errors of stenosis as a fraction"
        if family.is_ode
        else "relative mean squared error",
        "validation": f"each {family.subject} left out" + (f", in {_FOLDS} groups" if count > _ONE_BY_ONE else ""),
        **{name: float(np.sum((each - measured) ** 2) / unit) for name, each in predictions.items()},
        **_verdict(family, (np.stack([held_out, mean, mean_growth]) - measured) ** 2, subjects),
    }
    misses = np.abs(held_out - measured) / family.span(rows)
    kept = np.argsort(misses, kind="stable")[np.linspace(0, len(rows) - 1, min(len(rows), _KEPT_MISSES)).astype(int)]
    ranges = np.stack([rows.min(0), rows.max(0)])
    each_row = zip(table.lines.tolist(), measured.tolist(), fitted.tolist(), held_out.tolist(), strict=True)
    return Fitted(family, coefficients, np.array(others), misses[kept], folds[kept], ranges, about), about | {
        "coefficients": dict(zip(family.coefficient_names, coefficients.tolist(), strict=True)),
        "predictions": [dict(zip(("row", "measured", "fitted", "held_out"), each, strict=True)) for each in each_row],
    }


def _verdict(family: Family, squares: Array, subjects: Array) -> dict[str, Any]:
    """Where baselines differ much, adding the mean growth to them is the harder rival."""
    own, mean, mean_growth = squares
    rival, what = (mean_growth, "the mean growth") if mean_growth.sum() < 0.9 * mean.sum() else (mean, "the mean")
    share = ratio(own + 1e-12, rival + 1e-12, subjects)
    better = bool(share.high < 1)
    standing = "better" if better else "no better, beyond chance," if share.value < 1 else "no better"
    return {
        "better_than_mean": better,
        "verdict": f"On {family.subject}s left out, this model is {standing} than predicting {what}: "
        f"its squared error is {share.value:.3g} times as large (95% interval {share.low:.3g} to {share.high:.3g}).",
    }
