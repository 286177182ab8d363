"""The thesis's seven classifiers, fitted by scikit-learn after selection and SMOTE, and kept as Scorers."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.nodes import sklearn_nodes
from morava.learn.rankings import ranked
from morava.learn.scorer import Scorer, Weights

SELECTED_FEATURES = 25

ESTIMATORS: dict[str, Callable[[int], Any]] = {
    "naive-bayes": lambda seed: GaussianNB(),
    "logistic": lambda seed: LogisticRegression(max_iter=1000),
    "svm": lambda seed: SVC(C=0.5, gamma=0.25 / SELECTED_FEATURES),
    "knn": lambda seed: KNeighborsClassifier(25),
    "tree": lambda seed: DecisionTreeClassifier(criterion="entropy", min_samples_leaf=0.02, random_state=seed),
    "forest": lambda seed: RandomForestClassifier(100, min_samples_leaf=0.004, random_state=seed),
    "mlp": lambda seed: MLPClassifier((6,), "logistic", solver="lbfgs", alpha=10, random_state=seed),
}


def fit_scorers(names: Sequence[str], features: Array, labels: Array, seed: int = 0) -> dict[str, Scorer]:
    """Selection, scaling, SMOTE and each named classifier, from these rows alone. `labels` is bool."""
    if unknown := set(names) - set(ESTIMATORS):
        raise Refused(f"there is no classifier {unknown.pop()!r}; choose from {', '.join(ESTIMATORS)}")
    rarer = int(min(labels.sum(), (~labels).sum()))
    if rarer < 2 or len(labels) < 25:
        raise Refused(
            f"{labels.sum()} positive and {(~labels).sum()} negative cases are too few to learn from; add images"
        )
    columns = np.flatnonzero(ranked("rank-sum", features.astype(float), labels)[1] <= SELECTED_FEATURES)
    scaler = StandardScaler().fit(features[:, columns])
    smote = SMOTE(k_neighbors=min(5, rarer - 1), random_state=seed)
    rows, classes = smote.fit_resample(scaler.transform(features[:, columns]), labels.astype(int))
    scorers = {}
    for name in names:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            form, weights = export(ESTIMATORS[name](seed).fit(rows, classes), rows, classes)
        scorers[name] = Scorer(form, columns, scaler.mean_, scaler.scale_, weights)
    return scorers


def platt(log_odds: Array, labels: Array) -> tuple[float, float]:
    """The slope and intercept that calibrate held-out log-odds."""
    fitted = LogisticRegression().fit(log_odds[:, None], labels)
    return float(fitted.coef_[0, 0]), float(fitted.intercept_[0])


def export(fitted: Any, rows: Array, classes: Array) -> tuple[str, Weights]:
    """A Scorer's form and weights, from an estimator that was fitted to `rows` and `classes` of 0 and 1."""
    match fitted:
        case GaussianNB():
            return "gaussian", {
                "means": fitted.theta_,
                "variances": fitted.var_,
                "priors": fitted.class_prior_,
            }
        case LogisticRegression():
            return "linear", {"slopes": fitted.coef_[0], "intercept": fitted.intercept_[0]}
        case SVC():
            output = {"slopes": fitted.dual_coef_[0], "intercept": fitted.intercept_[0]}
            return "kernel", output | {"rows": fitted.support_vectors_, "gamma": np.array(fitted.gamma)}
        case KNeighborsClassifier():
            return "neighbours", {"rows": rows, "labels": classes, "count": np.array(fitted.n_neighbors)}
        case DecisionTreeClassifier():
            return "trees", _node_table([fitted.tree_])
        case RandomForestClassifier():
            return "trees", _node_table([tree.tree_ for tree in fitted.estimators_])
        case MLPClassifier(activation="logistic", coefs_=[hidden, slopes]):
            output = {"slopes": slopes[:, 0], "intercept": fitted.intercepts_[1][0]}
            return "perceptron", output | {
                "hidden_slopes": hidden,
                "hidden_intercepts": fitted.intercepts_[0],
            }
    raise TypeError(f"{type(fitted).__name__} has no form as plain arrays")


def _node_table(trees: Sequence[Any]) -> Weights:
    nodes = sklearn_nodes(trees)
    shares = nodes.pop("value")
    return nodes | {"share": shares[:, 1]}
