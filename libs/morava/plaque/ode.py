"""The growth of one plaque from baseline values (the thesis's section 6.1.2, reconstructed).

    dx/dt = clip(f, 0, top) / (1 + (WSS / w)^n), once Q > Q0;    dQ/dt = ln(1 + 1 Pa / (WSS + 0.2 Pa)) LDL

`x` is the stenosis as a fraction, `t` is in years, and `f` is linear in the five blood values. They and WSS stay at
their baseline, so the solution is a broken line, and a fit sees nothing that a forecast lacks.
"""

import numpy as np

from morava.arrays import Array
from morava.plaque.columns import BASELINE, DAYS, YEAR_DAYS, Quantity

MARKERS = (
    Quantity("icam_ng_ml", 0, 1e4),
    Quantity("vcam_ng_ml", 0, 1e4),
    Quantity("ldl_mg_dl", 0, 2000),
    Quantity("chol_hdl_ratio", 0, 100),
    Quantity("e_selectin_ng_ml", 0, 1e4),
)
INPUTS = (*MARKERS, Quantity("wss_t0_pa", 0, 1000), BASELINE, DAYS)
"""The columns of `rows`, in order."""

_SHAPE = {"half_rate_wss_pa": (0.1, 10), "steepness": (1, 12), "uptake_threshold": (0, 3)}
NAMES = ("intercept", *(each.name for each in MARKERS), *_SHAPE, "top_rate")

_RIDGE = 0.1
"""Errors of 1.5 points over weights of 5 points a year, squared. Else a patient in high shear could get any rate."""


def predict(coefficients: Array, rows: Array) -> Array:
    """The stenosis at the follow-up, in percent."""
    rate = np.clip(coefficients[0] + rows[:, :5] @ coefficients[1:6], 0, coefficients[9])
    return np.minimum(rows[:, 6] + 100 * rate * _growing_years(rows, *coefficients[6:9]), 100)


def fit(rows: Array, stenosis_pct: Array) -> Array:
    """Least squares from ten starts, as the error has several valleys.

    `top` is the fastest growth in the table, so that unusual blood values cannot forecast an occlusion.
    """
    from scipy.optimize import leastsq

    centre, spread = rows[:, :5].mean(0), rows[:, :5].std(0)
    spread = np.where(spread > 1e-9 * centre, spread, np.inf)
    terms = np.column_stack([np.ones(len(rows)), (rows[:, :5] - centre) / spread])
    growth, (lows, highs) = (stenosis_pct - rows[:, 6]) / 100, np.array([*_SHAPE.values()]).T
    top = max(np.max(growth * YEAR_DAYS / rows[:, 7]), 0)
    uptake, log_wss, ridge = _uptake(rows), np.log(np.maximum(rows[:, 5], 1e-9)), _RIDGE**0.5 * np.eye(6, 9)

    def shape_of(trial: Array) -> Array:
        """MINPACK knows no bounds, so it moves angles."""
        return lows + (highs - lows) * np.sin(trial[6:]) ** 2

    def errors(trial: Array) -> Array:
        grown = np.clip(terms @ trial[:6], 0, top) * _growing_years(rows, *shape_of(trial))
        return np.concatenate([grown - growth, ridge @ trial])

    def slopes(trial: Array) -> Array:
        half_pa, steepness, _ = shape = shape_of(trial)
        free, years = terms @ trial[:6], _growing_years(rows, *shape)
        rate, share = np.clip(free, 0, top), 1 / (1 + (rows[:, 5] / half_pa) ** steepness)
        damped = years * (1 - share)
        by_shape = damped * steepness / half_pa, damped * (np.log(half_pa) - log_wss), (years > 0) * -share / uptake
        by_angle = np.column_stack(by_shape) * rate[:, None] * (highs - lows) * np.sin(2 * trial[6:])
        return np.vstack([np.hstack([terms * (years * (free == rate))[:, None], by_angle]), ridge])

    def start(half_pa: float, steepness: float) -> Array:
        shape = np.array([half_pa, steepness, 0.1])
        timed = terms * _growing_years(rows, *shape)[:, None]
        weights = np.linalg.solve(timed.T @ timed + _RIDGE * np.eye(6), growth @ timed)
        return np.concatenate([weights, np.arcsin(np.sqrt(np.clip((shape - lows) / (highs - lows), 1e-3, 0.999)))])

    halves = np.clip(np.quantile(rows[:, 5], [0.1, 0.3, 0.5, 0.7, 0.9]), *_SHAPE["half_rate_wss_pa"])
    ends = [
        leastsq(errors, start(half, steepness), Dfun=slopes, full_output=True, ftol=1e-5, maxfev=60, diag=np.ones(9))[0]
        for half in halves
        for steepness in (3, 10)
    ]
    best = min(ends, key=lambda end: np.sum(errors(end) ** 2))
    weights = best[1:6] / spread
    return np.concatenate([[best[0] - weights @ centre], weights, shape_of(best), [top]])


def _uptake(rows: Array) -> Array:
    """Per year. LDL counts in 100 mg/dL."""
    return np.log1p(1 / (rows[:, 5] + 0.2)) * np.maximum(rows[:, 2], 1e-9) / 100


def _growing_years(rows: Array, half_pa: float, steepness: float, threshold: float) -> Array:
    """The time since the uptake passed its threshold, weighed by shear."""
    return np.maximum(rows[:, 7] / YEAR_DAYS - threshold / _uptake(rows), 0) / (1 + (rows[:, 5] / half_pa) ** steepness)
