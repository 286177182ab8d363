import numpy as np
import pytest
from scipy.stats import norm, rankdata
from sklearn.feature_selection import SequentialFeatureSelector, f_classif, f_regression
from sklearn.linear_model import Ridge
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeRegressor

from morava.errors import Refused
from morava.learn.rankings import f_test_order, overlap, rrelieff, variance_reduction
from morava.learn.selection import binned_columns, information_gain, mrmr_order, relieff
from morava.learn.subsets import best_subset
from morava.learn.transformers import CorrelationSelector, RankSelector, WrapperSelector
from rigs.weka import relief_weights, write_arff


def bits(first, second):
    return mutual_info_score(first, second) / np.log(2)


def greedy(relevance, redundancy, quotient):
    order = [int(np.argmax(relevance))]
    while rest := [j for j in range(len(relevance)) if j not in order]:
        means = np.array([np.mean([redundancy[j][k] for k in order]) for j in rest])
        order.append(rest[np.argmax(relevance[rest] / (means + 1e-4) if quotient else relevance[rest] - means)])
    return order


def test_information_gain_is_scikit_learns_mutual_information(problems):
    rows, labels = problems[3]
    assert information_gain(rows, labels) == pytest.approx([bits(each, labels) for each in binned_columns(rows).T])


@pytest.mark.parametrize("quotient", [False, True])
def test_mrmr_follows_its_definition(problems, quotient):
    rows, labels = problems[3]
    binned = binned_columns(rows).T
    relevance, redundancy = np.array([bits(a, labels) for a in binned]), [[bits(a, b) for b in binned] for a in binned]
    assert mrmr_order(rows, labels, quotient).tolist() == greedy(relevance, redundancy, quotient)


@pytest.mark.parametrize("quotient", [False, True])
@pytest.mark.parametrize(("classes", "test"), [(3, f_classif), (0, f_regression)])
def test_mrmr_for_numbers_uses_scikit_learns_f_statistic(problems, classes, test, quotient):
    rows, targets = problems[classes]
    expected = greedy(test(rows, targets)[0], np.abs(np.corrcoef(rows.T)), quotient)
    assert f_test_order(rows, targets, quotient).tolist() == expected


def test_relieff_gives_wekas_weights_on_classes_of_one_size(tmp_path, random):
    rows, labels = random.random((90, 4)), np.repeat([0, 1, 2], 30)
    rows[:, :2] += labels[:, None] * [0.5, 0.1]
    weights = relief_weights(write_arff(tmp_path, rows, labels))
    assert relieff(rows, labels) == pytest.approx(weights, abs=1e-4)


def test_rrelieff_gives_wekas_weights(tmp_path, random):
    rows = random.random((120, 4))
    targets = np.sin(6 * rows[:, 0]) + rows[:, 1]
    weights = relief_weights(write_arff(tmp_path, rows, targets))
    assert rrelieff(rows, targets) == pytest.approx(weights, abs=1e-4)


def test_relieff_finds_an_exclusive_or_that_gain_cannot(random):
    rows = random.random((400, 6))
    labels = (rows[:, 2] > 0.5) ^ (rows[:, 4] > 0.5)
    assert RankSelector("relieff", 2).fit(rows, labels).get_support(indices=True).tolist() == [2, 4]
    assert information_gain(rows, labels).max() < 0.05


def test_the_rank_sum_adds_the_three_ranks(problems):
    rows, labels = problems[3]
    sums = rankdata(-relieff(rows, labels)) + rankdata(-information_gain(rows, labels))
    sums[mrmr_order(rows, labels)] += np.arange(1, 14)
    assert set(RankSelector("rank-sum", 4).fit(rows, labels).get_support(indices=True)) == set(
        sums.argsort(kind="stable")[:4]
    )


def test_variance_reduction_is_a_stumps_r_squared(problems):
    rows, targets = problems[0]
    stumps = [DecisionTreeRegressor(max_depth=1).fit(c[:, None], targets).score(c[:, None], targets) for c in rows.T]
    assert variance_reduction(rows, targets) == pytest.approx(stumps)


def test_the_overlap_of_two_normal_classes_is_the_analytic_one(random):
    labels, gaps = np.arange(20_000) % 2, np.array([0, 1, 3])
    rows = random.normal(size=(20_000, 3)) + labels[:, None] * gaps
    assert overlap(rows, labels) == pytest.approx(2 * norm.cdf(-gaps / 2), abs=0.02)


@pytest.mark.parametrize("numeric", [False, True])
def test_cfs_drops_noise_and_a_copy(random, numeric):
    rows = random.normal(size=(1000, 6))
    rows[:, 5] = rows[:, 0]
    targets = rows[:, 0] + rows[:, 3]
    selector = CorrelationSelector().fit(rows, targets if numeric else (targets > 0).astype(int))
    assert selector.get_support(indices=True).tolist() == [0, 3]


@pytest.mark.parametrize("search", ["hill-climbing", "best-first"])
@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_a_wrapper_keeps_what_scikit_learns_does(random, search, direction):
    rows = random.normal(size=(200, 6))
    targets = rows[:, 1] - rows[:, 4]
    expected = SequentialFeatureSelector(Ridge(1e-9), n_features_to_select=2).fit(rows, targets).get_support()
    assert (WrapperSelector(Ridge(1e-9), search, direction).fit(rows, targets).get_support() == expected).all()


def test_best_first_crosses_a_dip_that_stops_hill_climbing():
    def merit(subset):
        return {(0,): 2, (0, 1): 1, (0, 1, 2): 3}.get(subset, 0)

    assert best_subset(merit, 4, "hill-climbing", "forward").tolist() == [True, False, False, False]
    assert best_subset(merit, 4, "best-first", "forward").tolist() == [True, True, True, False]


def test_a_wrapper_states_its_limit(random):
    with pytest.raises(Refused, match="40 inputs"):
        WrapperSelector(Ridge()).fit(random.random((20, 41)), random.random(20))
