"""What is done to a case before a Formula sees it, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from morava.arrays import Array
from morava.learn.formula import bins


@dataclass(frozen=True)
class Preparation:
    """Blanks are filled, `columns` taken, and values binned by `cuts`; `slopes` and `cuts` are empty if unused.

    `centre` and `scale` standardise the result, for the methods that need it and for distances between cases.
    """

    fill: Array
    slopes: Array
    columns: Array
    cuts: Array
    centre: Array
    scale: Array

    def prepared(self, cases: Array) -> Array:
        rows = filled(cases, self.fill, self.slopes)[:, self.columns]
        return bins(self.cuts, rows).astype(float) if len(self.cuts) else rows

    def standardised(self, prepared: Array) -> Array:
        return (prepared - self.centre) / self.scale


def filled(cases: Array, fill: Array, slopes: Array) -> Array:
    """Blanks take `fill`, moved by `slopes` (from, to) times the known values' distance from theirs."""
    blank = np.isnan(cases)
    rows = np.where(blank, fill, cases)
    return rows + blank * ((rows - fill) @ slopes) if len(slopes) else rows
