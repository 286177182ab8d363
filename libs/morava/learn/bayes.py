"""Naive Bayes for the mixture of numbers and yes/no columns that clinical tables are."""

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.choices import check_choice
from morava.learn.discretisation import DISCRETISERS, cut_table
from morava.learn.estimator import FormulaClassifier
from morava.learn.formula import Formula, bins


class NaiveBayes(FormulaClassifier):
    """Columns of two values are counted, with Laplace's correction. The rest are Gaussian, or cut by `discretise`.

    `smoothing` is the share of a column's variance that is added to each class's, so that none is zero.
    """

    def __init__(self, discretise: str | None = None, smoothing: float = 0.01) -> None:
        self.discretise = discretise
        self.smoothing = smoothing

    def _learn(self, rows: Array, labels: Array) -> Formula:
        check_choice("discretiser", self.discretise, (None, *DISCRETISERS))
        if self.smoothing < 0:
            raise Refused(f"the smoothing is {self.smoothing}; give 0 or more")
        sizes = np.bincount(labels)
        gaussian = ((rows > rows.min(axis=0)) & (rows < rows.max(axis=0))).any(axis=0) & (self.discretise is None)
        smooth, counted = rows[:, gaussian], rows[:, ~gaussian]
        members = [smooth[labels == label] for label in range(len(sizes))]
        cuts = cut_table(counted, labels, self.discretise or "mdl")
        shape = (len(cuts), cuts.shape[1] + 1, len(sizes))
        cells = (np.arange(shape[0]) * shape[1] + bins(cuts, counted)) * shape[2] + labels[:, None]
        counts = np.bincount(cells.ravel(), minlength=int(np.prod(shape))).reshape(shape)
        intervals = np.isfinite(cuts).sum(axis=1) + 1
        weights = {
            "gaussian": gaussian,
            "means": np.array([own.mean(axis=0) for own in members]),
            "variances": np.array([own.var(axis=0) for own in members]) + self.smoothing * smooth.var(axis=0),
            "cuts": cuts,
            "log_shares": np.log((counts + 1) / (sizes + intervals[:, None, None])),
            "log_priors": np.log(sizes / len(labels)),
        }
        return Formula("bayes", weights)
