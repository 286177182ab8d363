"""How far one two-class prediction can be trusted, judged by the training cases near it.

The formulas are reconstructed from the thesis's prose.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from morava.arrays import Array, pack_arrays, unpack_arrays
from morava.learn.scorer import squared_distances

CNK_NEIGHBOURS = 5
LCV_NEIGHBOURS = 20


@dataclass(frozen=True)
class Neighbourhood:
    """Standardised training `rows`, their bool `labels`, and the absolute `errors` made on them when held out."""

    rows: Array
    labels: Array
    errors: Array

    def estimates(self, cases: Array, probability: Array) -> dict[str, Array]:
        """Three estimates for each standardised case; the higher, the more reliable.

        - `cnk`: 1 less the mean Hellinger distance from the prediction to each neighbour's class.
        - `lcv`: 1 less the neighbours' held-out error, weighted by nearness.
        - `dens`: the Parzen density of the training rows, with a kernel that peaks at 1.
        """
        squared = squared_distances(cases, self.rows.astype(float))
        count = min(LCV_NEIGHBOURS, len(self.rows))
        nearest = squared.argpartition(count - 1, axis=1)[:, :count]
        nearest = np.take_along_axis(nearest, np.take_along_axis(squared, nearest, axis=1).argsort(axis=1), axis=1)

        labels = self.labels[nearest[:, :CNK_NEIGHBOURS]]
        agreement = np.where(labels, probability[:, None], 1 - probability[:, None])
        nearness = 1 / (np.sqrt(np.take_along_axis(squared, nearest, axis=1)) + 1e-6)
        # Scott's rule, as every column has unit spread.
        width = len(self.rows) ** (-1 / (self.rows.shape[1] + 4))
        return {
            "cnk": 1 - np.sqrt(1 - np.sqrt(agreement)).mean(axis=1),
            "lcv": 1 - (nearness * self.errors[nearest]).sum(axis=1) / nearness.sum(axis=1),
            "dens": np.exp(-squared / (2 * width**2)).mean(axis=1),
        }

    def to_bytes(self) -> bytes:
        return pack_arrays(vars(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**unpack_arrays(data))
