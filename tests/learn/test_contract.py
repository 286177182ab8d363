"""Everything that learns is a scikit-learn estimator."""

import pytest
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import check_estimator

from morava.learn.bayes import NaiveBayes
from morava.learn.c45 import C45Tree
from morava.learn.discretisation import DISCRETISERS
from morava.learn.extreme import InformationExtreme
from morava.learn.forest import ForestClassifier, ForestRegressor
from morava.learn.hyperplane import MinimumErrorHyperplane
from morava.learn.imputation import IMPUTERS
from morava.learn.logical import LogicalAnalysis
from morava.learn.networks import FeedForwardClassifier, FeedForwardRegressor, ProbabilisticNetwork
from morava.learn.rankings import RANKINGS
from morava.learn.recipe import Recipe
from morava.learn.transformers import CorrelationSelector, Discretiser, Imputer, RankSelector, WrapperSelector
from morava.learn.validated import ValidatedClassifier, ValidatedRegressor

ESTIMATORS = [
    NaiveBayes(),
    NaiveBayes("mdl"),
    C45Tree(),
    C45Tree("reduced-error"),
    FeedForwardClassifier(epochs=40),
    FeedForwardRegressor((4, 3), epochs=60),
    ProbabilisticNetwork(),
    ForestClassifier(3),
    ForestRegressor(3),
    MinimumErrorHyperplane(),
    LogicalAnalysis(rules=6),
    LogicalAnalysis(voting="equal"),
    InformationExtreme(passes=1),
    InformationExtreme(alternatives=3, passes=1),
    *map(Imputer, IMPUTERS),
    *map(Discretiser, DISCRETISERS),
    *(RankSelector(method, 2) for method in RANKINGS),
    CorrelationSelector(),
    WrapperSelector(Ridge(), folds=2),
    ValidatedClassifier(Recipe("naive-bayes", {"discretise": None})),
    ValidatedRegressor(Recipe("linear", {"alpha": 1.0})),
    pytest.param(ValidatedClassifier(), marks=pytest.mark.soak),
    pytest.param(ValidatedRegressor(), marks=pytest.mark.soak),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: repr(estimator)[:50])
def test_it_passes_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 30
    assert {each["check_name"]: repr(each["exception"])[:300] for each in results if each["status"] == "failed"} == {}
