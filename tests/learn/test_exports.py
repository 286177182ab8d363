"""A model kept as plain arrays predicts what scikit-learn's did."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from morava.errors import Refused
from morava.learn.classifiers import ESTIMATORS, export, fit_scorers
from morava.learn.export import VOTE_FLOOR, formula_of
from morava.learn.forest import ForestClassifier, ForestRegressor
from morava.learn.formula import softmax
from morava.learn.methods import candidates
from morava.learn.scorer import Scorer

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_scorer_agrees_with_scikit_learn_after_saving(name, problems):
    rows, labels = problems[2]
    fitted, unseen = ESTIMATORS[name](0).fit(rows[::2], labels[::2]), rows[1::2]
    form, weights = export(fitted, rows[::2], labels[::2])
    scorer = Scorer.from_bytes(Scorer(form, np.arange(30), np.zeros(30), np.ones(30), weights).to_bytes())
    expected = expit(fitted.decision_function(unseen)) if name == "svm" else fitted.predict_proba(unseen)[:, 1]
    if form in ("trees", "neighbours"):
        expected = (expected + 0.01) / 1.02
    assert scorer.probability(unseen) == pytest.approx(expected, abs=1e-9)


def test_scorers_are_refused_for_too_few_cases(random):
    with pytest.raises(Refused, match="too few"):
        fit_scorers(["logistic"], random.normal(size=(30, 4)), np.arange(30) == 0)


def fitted_and_formula(name, problems, classes):
    rows, targets = problems[classes]
    fitted = candidates(name, {}, len(rows), rows.shape[1], classes)[0].estimator(classes, 0)
    fitted.fit(rows[::2], targets[::2])
    return fitted, formula_of(fitted, rows[::2], targets[::2]).scores(rows[1::2]), rows[1::2]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["logistic", "knn", "boosting"])
def test_a_formula_gives_scikit_learns_probabilities(name, classes, problems):
    fitted, scores, unseen = fitted_and_formula(name, problems, classes)
    found = np.exp(scores) - VOTE_FLOOR if name == "knn" else softmax(scores)
    assert found == pytest.approx(fitted.predict_proba(unseen), abs=1e-7)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["linear", "svm"])
def test_a_formula_gives_scikit_learns_classes(name, classes, problems):
    fitted, scores, unseen = fitted_and_formula(name, problems, classes)
    assert (scores.argmax(axis=1) == fitted.predict(unseen)).all()
    if classes == 2:
        assert scores[:, 1] == pytest.approx(fitted.decision_function(unseen))


@pytest.mark.parametrize("name", ["linear", "svm", "knn", "tree", "boosting"])
def test_a_formula_gives_scikit_learns_numbers(name, problems):
    fitted, scores, unseen = fitted_and_formula(name, problems, 0)
    assert scores[:, 0] == pytest.approx(fitted.predict(unseen), abs=1e-7)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_forest_is_scikit_learns_tree_for_tree(classes, problems):
    rows, targets = problems[classes]
    settings = {"n_estimators": 10, "min_samples_leaf": 2, "max_features": 0.3, "max_samples": 80, "random_state": 5}
    kinds = (ForestClassifier, RandomForestClassifier) if classes else (ForestRegressor, RandomForestRegressor)
    ours, theirs = (kind(**settings).fit(rows[::2], targets[::2]) for kind in kinds)
    if classes:
        assert np.exp(ours.formula_.scores(rows)) - VOTE_FLOOR == pytest.approx(theirs.predict_proba(rows), abs=1e-9)
    else:
        assert ours.predict(rows) == pytest.approx(theirs.predict(rows))


def test_running_a_stored_model_needs_only_numpy():
    code = "import sys, morava.learn.scorer, morava.learn.reliability, morava.learn.predictor; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "scipy", "numba", "pandas"} & set(loaded)
