"""The four regressions of plaque size on time, shear and blood lipids (the thesis's equations 6.23 to 6.26)."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from morava.arrays import Array
from morava.plaque.columns import Quantity

INPUTS = (
    Quantity("weeks", 0, 5200),
    Quantity("wss_pa", 0, 1000),
    Quantity("cholesterol_mmol_l", 0, 200),
    Quantity("hdl_mmol_l", 0, 200),
    Quantity("ldl_mmol_l", 0, 200),
    Quantity("triglycerides_mmol_l", 0, 200),
)
OUTCOME = Quantity("plaque_pct", 0, 100)

SQUARES = tuple((place, place) for place in range(len(INPUTS)))
PRODUCTS = tuple(combinations(range(len(INPUTS)), 2))


@dataclass(frozen=True)
class Regression:
    """A constant, the six inputs, and the product of each of the `pairs`. Coefficients are in the table's units."""

    pairs: tuple[tuple[int, int], ...]
    ridge: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        inputs = [each.name for each in INPUTS]
        return "intercept", *inputs, *(f"{inputs[first]} * {inputs[second]}" for first, second in self.pairs)

    def predict(self, coefficients: Array, rows: Array) -> Array:
        return coefficients[0] + self._terms(rows) @ coefficients[1:]

    def fit(self, rows: Array, plaque_pct: Array) -> Array:
        """Least squares on standardised inputs; where many fits are exact, the one with the smallest weights."""
        centre, spread = rows.mean(0), rows.std(0)
        spread = np.where(spread > 1e-9 * centre, spread, np.inf)
        terms = self._terms((rows - centre) / spread)
        if self.ridge:
            from sklearn.linear_model import RidgeCV

            weights = RidgeCV(np.logspace(-3, 4, 29)).fit(terms, plaque_pct).coef_
        else:
            weights = np.linalg.lstsq(terms - terms.mean(0), plaque_pct - plaque_pct.mean(), rcond=1e-10)[0]
        slopes, products = weights[: len(INPUTS)] / spread, []
        for (first, second), weight in zip(self.pairs, weights[len(INPUTS) :], strict=True):
            products.append(weight / (spread[first] * spread[second]))
            slopes[first] -= products[-1] * centre[second]
            slopes[second] -= products[-1] * centre[first]
        weights = np.concatenate([slopes, products])
        return np.concatenate([[np.mean(plaque_pct - self._terms(rows) @ weights)], weights])

    def _terms(self, rows: Array) -> Array:
        return np.column_stack([rows, *(rows[:, first] * rows[:, second] for first, second in self.pairs)])
