"""Fitted scikit-learn estimators as Formulas."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.learn.formula import Formula, two_sided
from morava.learn.nodes import node_table, sklearn_nodes

VOTE_FLOOR = np.array(0.003)


def formula_of(fitted: Any, rows: Array, targets: Array) -> Formula:
    """For an estimator that was fitted to `rows` and `targets`."""
    classes = hasattr(fitted, "classes_")
    votes = {"floor": VOTE_FLOOR} if classes else {}
    sides = two_sided if classes else np.asarray
    match type(fitted).__name__:  # By name, so that only the estimator in use is loaded.
        case "LogisticRegression" | "RidgeClassifier" | "Ridge":
            slopes, intercepts = np.atleast_2d(fitted.coef_).T, np.atleast_1d(fitted.intercept_)
            return Formula("linear", {"slopes": sides(slopes), "intercepts": sides(intercepts)})
        case "SVR":
            return Formula("kernel", _kernel(fitted, fitted.dual_coef_.T, fitted.intercept_))
        case "SVC":
            return Formula("duels", _duels(fitted))
        case "KNeighborsClassifier" | "KNeighborsRegressor":
            outputs = (targets[:, None] == fitted.classes_).astype(float) if classes else targets[:, None]
            count, weighted = np.array(min(int(fitted.n_neighbors), len(rows))), np.array(fitted.weights == "distance")
            weights = {"rows": rows, "outputs": outputs, "count": count, "weighted": weighted}
            return Formula("neighbours", weights | votes)
        case "DecisionTreeRegressor":
            return mean_of_trees([fitted.tree_], votes=False)
        case "HistGradientBoostingClassifier" | "HistGradientBoostingRegressor":
            nodes = _boosted_nodes(fitted)
            total = {"value": sides(nodes["value"]), "intercepts": sides(fitted._baseline_prediction[0])}
            return Formula("trees", nodes | total | {"single": np.array(False)})
    return fitted.formula_


def mean_of_trees(trees: Sequence[Any], votes: bool) -> Formula:
    """From the `tree_` of each of scikit-learn's trees, whose leaves hold `votes` or numbers."""
    nodes = sklearn_nodes(trees)
    mean = {"value": nodes["value"] / len(trees), "intercepts": np.array(0.0), "single": np.array(True)}
    return Formula("trees", nodes | mean | ({"floor": VOTE_FLOOR} if votes else {}))


def _kernel(fitted: Any, slopes: Array, intercepts: Array) -> dict[str, Array]:
    gamma = np.array(float(fitted.gamma))
    return {"rows": fitted.support_vectors_, "gamma": gamma, "slopes": slopes, "intercepts": intercepts}


def _duels(fitted: Any) -> dict[str, Array]:
    count = len(fitted.classes_)
    owner = np.repeat(np.arange(count), fitted.n_support_)
    duals = fitted.dual_coef_
    slopes = [duals[b - 1] * (owner == a) + duals[a] * (owner == b) for a, b in combinations(range(count), 2)]
    sign = -1 if count == 2 else 1  # scikit-learn turns a lone pair round.
    return _kernel(fitted, sign * np.transpose(slopes), sign * fitted.intercept_) | {"classes": np.array(count)}


def _boosted_nodes(fitted: Any) -> dict[str, Array]:
    """scikit-learn has no public view of these trees; a test holds the export to its predictions."""
    trees, depth = [], 0
    for stage in fitted._predictors:
        for output, tree in zip(np.eye(len(stage)), stage, strict=True):
            nodes = tree.nodes
            left = np.where(nodes["is_leaf"], -1, nodes["left"].astype(int))
            value = np.outer(nodes["value"], output)
            trees.append((left, nodes["right"].astype(int), nodes["feature_idx"], nodes["num_threshold"], value))
            depth = max(depth, int(nodes["depth"].max()))
    return node_table(trees, depth)
