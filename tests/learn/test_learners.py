import re

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KernelDensity

from morava.errors import Refused
from morava.learn.bayes import NaiveBayes
from morava.learn.c45 import C45Tree
from morava.learn.formula import ACTIVATIONS
from morava.learn.networks import FeedForwardClassifier, FeedForwardRegressor, ProbabilisticNetwork
from rigs.weka import weka, write_arff


def test_naive_bayes_is_gaussian_on_numbers_and_bernoulli_on_yes_no_columns(problems):
    rows, labels = problems[3]
    for ours, theirs, cases in ((NaiveBayes(smoothing=0), GaussianNB(), rows), (NaiveBayes(), BernoulliNB(), rows > 0)):
        expected = theirs.fit(cases, labels).predict_proba(cases)
        assert ours.fit(cases, labels).predict_proba(cases) == pytest.approx(expected, abs=1e-6)


def test_the_tree_splits_on_what_wekas_c45_does(tmp_path, problems):
    rows, labels = problems[3]
    printed = weka("classifiers.trees.J48", "-no-cv", "-t", write_arff(tmp_path, rows, labels))
    w = C45Tree().fit(rows, labels).formula_.weights

    def splits(node):
        left, right = w["left"][node], w["right"][node]
        return [] if left == node else [w["feature"][node], *splits(left), *splits(right)]

    assert splits(0) == [*map(int, re.findall(r"x(\d+) <=", printed))]


@pytest.mark.parametrize("pruning", ["pessimistic", "reduced-error"])
def test_pruning_leaves_a_noisy_step_better_predicted(random, pruning):
    rows = random.integers(0, 2, (3000, 9)) * 1.0
    labels = (rows[:, 0] > 0) ^ (random.random(3000) < 0.3)
    right = [C45Tree(how).fit(rows[:1000], labels[:1000]).score(rows, rows[:, 0] > 0) for how in (pruning, "none")]
    assert right[0] > right[1] + 0.02


def test_a_network_without_hidden_layers_is_logistic_regression(problems):
    rows, labels = problems[3]
    expected = LogisticRegression(C=0.1, tol=1e-8).fit(rows, labels).predict_proba(rows)
    assert FeedForwardClassifier(0, decay=10).fit(rows, labels).predict_proba(rows) == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_back_propagation_agrees_with_finite_differences(random, activation, classes):
    network, inputs = FeedForwardClassifier(activation=activation), random.normal(size=(3, 20))
    weights, wanted = [random.normal(size=shape) for shape in ((4, 4), (3, 5), (2, 4))], np.eye(2)[:, np.arange(20) % 2]
    way = [random.normal(size=layer.shape) for layer in weights]
    ahead, behind = (
        network._error([layer + step * own for layer, own in zip(weights, way, strict=True)], inputs, wanted, classes)[
            0
        ]
        for step in (1e-6, -1e-6)
    )
    slopes = network._error(weights, inputs, wanted, classes)[1]
    assert sum(map(np.vdot, slopes, way, strict=True)) == pytest.approx((ahead - behind) / 2e-6, rel=1e-4)


@pytest.mark.parametrize("hidden", [8, (8, 4)])
def test_hidden_layers_learn_an_exclusive_or(random, hidden):
    rows = random.normal(size=(400, 2))
    labels = rows.prod(axis=1) > 0
    assert FeedForwardClassifier(hidden, decay=0.1).fit(rows, labels).score(rows, labels) > 0.95


def test_the_adaptive_rate_recovers_from_one_that_diverges(problems):
    rows, targets = problems[0]
    assert FeedForwardRegressor(rate=100.0).fit(rows, 50 + 9 * targets).score(rows, 50 + 9 * targets) > 0.45
    with pytest.raises(Refused, match="diverged"):
        FeedForwardRegressor(rate=100.0, adaptive=False).fit(rows, targets)


@pytest.mark.parametrize("priors", ["observed", "equal", [0.7, 0.2, 0.1]])
def test_the_probabilistic_network_is_bayes_rule_on_parzen_densities(problems, priors):
    rows, labels = problems[3]
    densities = np.exp([KernelDensity(bandwidth=2).fit(rows[labels == c]).score_samples(rows + 0.3) for c in range(3)])
    joint = densities.T * {"observed": np.bincount(labels), "equal": 1}.get(str(priors), priors)
    found = ProbabilisticNetwork(2, priors).fit(rows, labels).predict_proba(rows + 0.3)
    assert found == pytest.approx(joint / joint.sum(axis=1, keepdims=True), abs=1e-3)
