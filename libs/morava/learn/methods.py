"""The learners by name, each with the settings that inner validation chooses among."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from morava.errors import Refused
from morava.learn.choices import check_choice

_FOREST_ROWS_A_TREE = 10_000
_AUTO_KERNEL_ROWS = 2_000


@dataclass(frozen=True)
class Method:
    """Its estimators are named, as `module:class`, so that only those in use are loaded.

    `settable` limits a library estimator's settings to those that its Formula honours; None allows all.

    A method with `own_units` sees values unscaled, so that it can be printed. One with `own_rule` names the class by
    the paper's rule rather than by the calibrated probability.
    """

    classifier: str
    regressor: str | None = None
    settable: tuple[str, ...] | None = None
    own_units: bool = False
    own_rule: bool = False
    max_rows: int | None = None


METHODS = {
    "naive-bayes": Method("morava.learn.bayes:NaiveBayes"),
    "logistic": Method("sklearn.linear_model:LogisticRegression", settable=("C",)),
    "linear": Method("sklearn.linear_model:RidgeClassifier", "sklearn.linear_model:Ridge", ("alpha",)),
    "svm": Method("sklearn.svm:SVC", "sklearn.svm:SVR", ("C", "gamma", "epsilon"), max_rows=10_000),
    "knn": Method(
        "sklearn.neighbors:KNeighborsClassifier",
        "sklearn.neighbors:KNeighborsRegressor",
        ("n_neighbors", "weights"),
        max_rows=30_000,
    ),
    "tree": Method(
        "morava.learn.c45:C45Tree",
        "sklearn.tree:DecisionTreeRegressor",
        ("pruning", "confidence", "min_leaf", "max_depth", "min_samples_leaf", "max_leaf_nodes"),
        own_units=True,
    ),
    "forest": Method(
        "morava.learn.forest:ForestClassifier",
        "morava.learn.forest:ForestRegressor",
        ("n_estimators", "max_depth", "min_samples_leaf", "max_features"),
    ),
    "boosting": Method(
        "sklearn.ensemble:HistGradientBoostingClassifier",
        "sklearn.ensemble:HistGradientBoostingRegressor",
        ("max_iter", "learning_rate", "max_depth", "max_leaf_nodes", "min_samples_leaf"),
    ),
    "mlp": Method("morava.learn.networks:FeedForwardClassifier", "morava.learn.networks:FeedForwardRegressor"),
    "pnn": Method("morava.learn.networks:ProbabilisticNetwork", max_rows=30_000),
    "hyperplane": Method("morava.learn.hyperplane:MinimumErrorHyperplane", own_units=True, own_rule=True),
    "lad": Method("morava.learn.logical:LogicalAnalysis", own_units=True, own_rule=True),
    "info-extreme": Method("morava.learn.extreme:InformationExtreme", own_units=True, own_rule=True),
}


@dataclass(frozen=True)
class Candidate:
    method: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    def estimator(self, classes: int, seed: int) -> Any:
        """`classes` is 0 for a number."""
        method = METHODS[self.method]
        estimator = resolve_name(method.classifier if classes else str(method.regressor))(**self.settings)
        if hasattr(estimator, "random_state"):
            estimator.random_state = seed
        return estimator


def candidates(model: str, settings: Mapping[str, Any], rows: int, width: int, classes: int) -> list[Candidate]:
    """What `model` stands for on a table of this size, simplest first. `settings` override the tuned ones."""
    check_model(model, settings, rows, classes)
    if settings.get("alpha") == 0:  # Indicators add up to 1, so without any ridge the slopes would be arbitrary.
        settings = {**settings, "alpha": 1e-6}
    found = [
        Candidate(name, {**tuned, **settings})
        for name in (_auto(rows, classes) if model == "auto" else [model])
        for tuned in _grid(name, rows, width, classes)
    ]
    return [candidate for index, candidate in enumerate(found) if candidate not in found[:index]]


def check_model(model: str, settings: Mapping[str, Any], rows: int, classes: int) -> None:
    check_choice("model", model, ("auto", *METHODS))
    if model == "auto":
        if settings:
            raise Refused("auto chooses its own settings; name a model to set them")
        return
    method = METHODS[model]
    if not classes and not method.regressor:
        others = ", ".join(name for name, other in METHODS.items() if other.regressor)
        raise Refused(f"{model} predicts classes, and the target is a number; choose from auto, {others}")
    if model == "hyperplane" and classes > 2:
        raise Refused(f"a hyperplane parts two classes, and the target has {classes}; name the positive ones")
    if method.max_rows and rows > method.max_rows:
        raise Refused(f"{model} takes up to {method.max_rows:,} rows, not {rows:,}; choose auto, boosting or mlp")
    known = Candidate(model).estimator(classes, 0).get_params().keys() - {"random_state"}
    for name in settings:
        check_choice(f"setting of {model} named", name, sorted(known & set(method.settable or known)))


def _auto(rows: int, classes: int) -> list[str]:
    names = ["logistic", "naive-bayes", "tree"] if classes else ["linear", "tree"]
    if rows <= _AUTO_KERNEL_ROWS:
        return [*names, "knn", "svm", "forest", *([] if classes else ["mlp"])]
    return [*names, "mlp", "boosting", *(["forest"] if rows <= _FOREST_ROWS_A_TREE else [])]


def _grid(name: str, rows: int, width: int, classes: int) -> list[dict[str, Any]]:
    match name:
        case "naive-bayes":
            return [{"discretise": None}, {"discretise": "mdl"}]
        case "logistic":
            return [{"C": strength, "max_iter": 100, "tol": 1e-3} for strength in (0.03, 0.3, 3.0)]
        case "linear":
            return [{"alpha": alpha} for alpha in (1000.0, 100.0, 10.0, 1.0, 0.01)]
        case "svm":
            return [{"C": 1.0, "gamma": 1 / width}, {"C": 10.0, "gamma": 0.1 / width}]
        case "knn":
            return [{"n_neighbors": 21, "weights": "distance"}, {"n_neighbors": 5, "weights": "uniform"}]
        case "tree" if not classes:
            return [{"max_leaf_nodes": leaves, "min_samples_leaf": 5} for leaves in (4, 16, 256)]
        case "forest":
            bounded = {"max_samples": _FOREST_ROWS_A_TREE} if rows > 2 * _FOREST_ROWS_A_TREE else {}
            leaves = {"min_samples_leaf": 2} if classes else {"min_samples_leaf": 3, "max_features": 1 / 3}
            return [{"n_estimators": 100} | leaves | bounded]
        case "boosting":
            # Early stopping would hold out rows without regard to patients.
            fixed = {"early_stopping": False, "l2_regularization": 1.0, "min_samples_leaf": min(20, 1 + rows // 20)}
            return [fixed | ({"max_depth": 3} if rows <= _AUTO_KERNEL_ROWS else {"max_leaf_nodes": 15})]
        case "lad":
            return [{"smoothing": 0.85}, {"smoothing": 0.0}]
        case "info-extreme" if rows * width <= 20_000 and width <= 40:
            return [{"symmetric": True, "levels": 1}, *({"symmetric": False, "levels": levels} for levels in (1, 3))]
        case "info-extreme" if width > 40:
            return [{"symmetric": True, "passes": 2}]
        case "mlp" if rows * width <= 100_000:
            return [{"decay": decay} for decay in (6.0, 1.0)]
        case "pnn":
            return [{"sigma": round(share * width**0.25, 3)} for share in (1.0, 0.5, 0.25)]
    return [{}]
