"""The hyperplane with the fewest errors, on the attributes whose classes overlap least (Kolesin and others)."""

import numpy as np
from sklearn.utils import Tags

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.estimator import FormulaClassifier
from morava.learn.formula import Formula, two_sided
from morava.learn.planes import fewest_errors
from morava.learn.rankings import overlap


class MinimumErrorHyperplane(FormulaClassifier):
    """Takes the `count` attributes of least overlap. `weights_` and `exact_` are those of `fewest_errors`."""

    def __init__(self, count: int = 2) -> None:
        self.count = count

    def _learn(self, rows: Array, labels: Array) -> Formula:
        if labels.max() > 1:
            raise Refused("Only binary classification is supported. Name the positive classes to make two of them.")
        self.features_ = overlap(rows, labels).argsort(kind="stable")[: self.count]
        self.weights_, self.exact_ = fewest_errors(rows[:, self.features_], labels == 1)
        slopes = np.zeros((rows.shape[1], 1))
        slopes[self.features_, 0] = self.weights_[:-1]
        return Formula("linear", {"slopes": two_sided(slopes), "intercepts": two_sided(self.weights_[-1:])})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
