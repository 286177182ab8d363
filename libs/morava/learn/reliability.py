"""How far one prediction can be trusted, judged by the training cases near it.

The formulas are reconstructed from the thesis's prose.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from morava.arrays import Array, pack_arrays, unpack_arrays
from morava.learn.sampling import in_blocks

CNK_NEIGHBOURS = 5
LCV_NEIGHBOURS = 20
NUDGES = (0.01, 0.1, 0.5, 1, 2)


@dataclass(frozen=True)
class Neighbourhood:
    """Standardised training `rows`, their `labels`, and the absolute `errors` made on them when held out.

    The labels are bools, class numbers, or the values of a numeric target.
    """

    rows: Array
    labels: Array
    errors: Array

    def estimates(self, cases: Array, probability: Array) -> dict[str, Array]:
        """Three estimates for each standardised case; the higher, the more reliable.

        `probability` is that of the label True, or (cases, classes).

        - `cnk`: 1 less the mean Hellinger distance from the prediction to each neighbour's class.
        - `lcv`: 1 less the neighbours' held-out error, weighted by nearness.
        - `dens`: the Parzen density of the training rows, with a kernel that peaks at 1.
        """
        labels, error, density = self._surroundings(cases)
        if probability.ndim == 1:
            probability = np.column_stack([1 - probability, probability])
        agreement = np.take_along_axis(probability, labels.astype(int), axis=1)
        return {"cnk": 1 - np.sqrt(1 - np.sqrt(agreement)).mean(axis=1), "lcv": 1 - error, "dens": density}

    def numeric_estimates(self, cases: Array, predicted: Array) -> dict[str, Array]:
        """For a number. `cnk` is the neighbours' mean less the prediction and `lcv` their error, in its units."""
        labels, error, density = self._surroundings(cases)
        gap = labels.mean(axis=1) - predicted
        return {"cnk": gap, "cnk_absolute": np.abs(gap), "lcv": error, "dens": density}

    def _surroundings(self, cases: Array) -> tuple[Array, Array, Array]:
        """The nearest rows' labels, their weighted error, and the density."""
        rows, count = self.rows.astype(float), min(LCV_NEIGHBOURS, len(self.rows))
        width = len(rows) ** (-1 / (rows.shape[1] + 4))  # Scott's rule, as every column has unit spread.
        # With these further columns, one product gives the squared distances.
        left = np.column_stack([-2 * cases, (cases**2).sum(axis=1), np.ones(len(cases))])
        right = np.vstack([rows.T, np.ones(len(rows)), (rows**2).sum(axis=1)])

        def around(some: Array) -> Array:
            squared = some @ right
            nearest = squared.argpartition(count - 1, axis=1)[:, :count]
            nearest = np.take_along_axis(nearest, np.take_along_axis(squared, nearest, axis=1).argsort(axis=1), axis=1)
            gaps = np.take_along_axis(squared, nearest, axis=1)
            squared *= -1 / (2 * width**2)
            return np.column_stack([nearest, gaps, np.exp(squared, out=squared).mean(axis=1)])

        found = in_blocks(around, left, 8 * len(rows))
        nearest, nearness = found[:, :count].astype(int), 1 / (np.sqrt(found[:, count:-1].clip(0)) + 1e-6)
        error = (nearness * self.errors[nearest]).sum(axis=1) / nearness.sum(axis=1)
        return self.labels[nearest[:, :CNK_NEIGHBOURS]], error, found[:, -1]

    def to_bytes(self) -> bytes:
        return pack_arrays(vars(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**unpack_arrays(data))


def sensitivity(
    refitted: Callable[[Array, Array, Array], float], rows: Array, targets: Array, case: Array
) -> dict[str, float]:
    """SAvar and SAbias: how a predicted number moves when the case joins the training rows with a nudged label.

    `refitted(rows, targets, case)` learns afresh and predicts the case. It is called eleven times.
    """
    predicted, joined = refitted(rows, targets, case), np.vstack([rows, case])
    up, down = (
        np.array([refitted(joined, np.append(targets, predicted + side * e * np.ptp(targets)), case) for e in NUDGES])
        - predicted
        for side in (1, -1)
    )
    return {
        "sa_var": float((up - down).mean()),
        "sa_bias": float((up + down).mean() / 2),
        "sa_bias_absolute": float((np.abs(up) + np.abs(down)).mean() / 2),
    }
