"""A whole Recipe, `auto` by default, as one scikit-learn estimator."""

from typing import Any, Self

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from morava.arrays import Array
from morava.learn.estimator import Supervised, class_numbers
from morava.learn.fitting import fit_predictor
from morava.learn.recipe import Recipe

_BLANKS_ALLOWED: dict[str, Any] = {"ensure_all_finite": "allow-nan"}


class _Validated(Supervised):
    def __init__(self, recipe: Recipe | None = None) -> None:
        self.recipe = recipe

    def _judge(self, X: Array) -> tuple[Array, Array, Array]:
        cases = self._cases(X, **_BLANKS_ALLOWED)
        return self.predictor_.judge(self.predictor_.view(cases))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ValidatedClassifier(ClassifierMixin, _Validated):  # type: ignore[misc]
    """Imputes, selects, tunes and calibrates by inner validation, in which rows of one of `groups` share a fold."""

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=3, **_BLANKS_ALLOWED)
        self.classes_, labels = class_numbers(y)
        self.predictor_ = fit_predictor(self.recipe or Recipe(), X, labels, groups)
        return self

    def predict_proba(self, X: Array) -> Array:
        return self._judge(X)[0]

    def predict(self, X: Array) -> Array:
        answers = self._judge(X)[1]
        return self.classes_[answers]


class ValidatedRegressor(RegressorMixin, _Validated):  # type: ignore[misc]
    """As ValidatedClassifier. `predictor_.choice.reach` is half the width of a 90% interval."""

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=3, **_BLANKS_ALLOWED)
        self.predictor_ = fit_predictor(self.recipe or Recipe(), X, y.astype(float), groups)
        return self

    def predict(self, X: Array) -> Array:
        return self._judge(X)[1]
