"""Breiman's forest of scikit-learn's trees: the same as that library's own, which spends as long again on each
small tree in copying and checking it."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.estimator import FormulaClassifier, FormulaRegressor
from morava.learn.export import mean_of_trees
from morava.learn.formula import Formula


class _Forest:
    """Each tree learns from `max_samples` rows drawn with replacement, by default as many as there are."""

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        max_features: float | str | None = "sqrt",
        max_samples: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_samples = max_samples
        self.random_state = random_state

    def _grow(self, kind: Any, rows: Array, targets: Array) -> list[Any]:
        if not 1 <= self.n_estimators <= 10_000:
            raise Refused(f"a forest takes 1 to 10,000 trees, not {self.n_estimators}")
        random, rows, trees = np.random.RandomState(self.random_state), rows.astype(np.float32), list[Any]()
        limits = {name: getattr(self, name) for name in ("max_depth", "min_samples_leaf", "max_features")}
        tree = kind(**limits, random_state=random)
        for seed in random.randint(2**31 - 1, size=self.n_estimators):
            random.seed(seed)
            drawn = np.bincount(random.randint(0, len(rows), self.max_samples or len(rows)), minlength=len(rows))
            random.seed(seed)
            with config_context(skip_parameter_validation=bool(trees)):
                trees.append(tree.fit(rows, targets, drawn, check_input=not trees).tree_)
        return trees


class ForestClassifier(_Forest, FormulaClassifier):
    __doc__ = _Forest.__doc__

    def _learn(self, rows: Array, labels: Array) -> Formula:
        return mean_of_trees(self._grow(DecisionTreeClassifier, rows, labels), votes=True)


class ForestRegressor(_Forest, FormulaRegressor):
    __doc__ = _Forest.__doc__

    def _learn(self, rows: Array, targets: Array) -> Formula:
        return mean_of_trees(self._grow(DecisionTreeRegressor, rows, targets), votes=False)
