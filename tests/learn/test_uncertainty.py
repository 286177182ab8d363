"""Intervals, calibration, reliability and Shapley contributions."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics as oracle
from sklearn.neighbors import KernelDensity, NearestNeighbors

from morava.learn.calibration import calibrate, calibrated
from morava.learn.fitting import fit_predictor
from morava.learn.metrics import auc, class_measures, correlation, number_measures, share
from morava.learn.recipe import Recipe
from morava.learn.reliability import NUDGES, Neighbourhood, sensitivity
from morava.learn.shapley import contributions


def test_measures_agree_with_scikit_learn(random):
    labels, each = random.integers(0, 2, 200), np.arange(200)
    chance = expit(labels + random.normal(size=200)).round(1)
    named = (chance > 0.6) * 1
    found = class_measures(labels, np.column_stack([1 - chance, chance]), named, each)
    assert {name: estimate.value for name, estimate in found.items()} == pytest.approx(
        {
            "accuracy": oracle.accuracy_score(labels, named),
            "auc": oracle.roc_auc_score(labels, chance),
            "sensitivity": oracle.recall_score(labels, named),
            "specificity": oracle.recall_score(labels, named, pos_label=0),
            "ppv": oracle.precision_score(labels, named),
            "npv": oracle.precision_score(labels, named, pos_label=0),
            "f": oracle.f1_score(labels, named),
            "brier": oracle.brier_score_loss(labels, chance),
        }
    )
    numbers = number_measures(labels * 1.0, chance, np.full(200, labels.mean()), each)
    assert numbers["relative_mse"].value == pytest.approx(1 - oracle.r2_score(labels, chance))
    assert numbers["rmse"].value == pytest.approx(oracle.root_mean_squared_error(labels, chance))
    assert numbers["mae"].value == pytest.approx(oracle.mean_absolute_error(labels, chance))
    three, chances = each % 7 % 3, random.dirichlet([1, 1, 1], 200)
    expected = oracle.roc_auc_score(three, chances, multi_class="ovr", average="weighted")
    assert auc(chances, three, each).value == pytest.approx(expected)


@pytest.mark.parametrize("hits", [0, 13, 40])
@pytest.mark.parametrize("visits", [1, 5])
def test_a_shares_interval_is_wilsons_on_the_patients(hits, visits):
    patients = np.repeat(np.arange(40), visits)
    found = share(patients < hits, np.ones(len(patients)), patients)
    assert (found.low, found.high) == pytest.approx(stats.binomtest(hits, 40).proportion_ci(method="wilson"), abs=1e-6)


def test_intervals_cover_the_truth_with_repeat_visits(random):
    patients, covered = np.repeat(np.arange(150), 3), []
    labels = (patients < 40) * 1
    for _ in range(400):
        noise = 0.8 * random.normal(size=150)[patients] + 0.6 * random.normal(size=450)
        area = auc(np.column_stack([0 * noise, labels + noise]), labels, patients)
        mse = number_measures(noise, 0 * noise, 0 * noise, patients)["mse"]
        covered.append([area.low < stats.norm.cdf(0.5**0.5) < area.high, mse.low < 1 < mse.high])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


def test_an_estimate_is_judged_by_pearsons_test(random):
    first, second = random.normal(size=(2, 30))
    assert correlation(np.append(first, np.nan), np.append(second, 1)) == pytest.approx(stats.pearsonr(first, second))


@pytest.mark.parametrize("recipe", [Recipe("naive-bayes"), Recipe("svm"), Recipe("logistic", smote=True)], ids=str)
def test_probabilities_are_calibrated(random, recipe):
    rows = np.tile(random.normal(size=(6000, 1)), 5)  # Five copies make naive Bayes five times too sure.
    chance = expit(1.5 * rows[:, 0] - 2)
    predictor = fit_predictor(recipe, rows[:1200], (random.random(1200) < chance[:1200]) * 1)
    found = predictor.outputs(predictor.view(rows[1200:]))[:, 1]
    assert found.mean() == pytest.approx(chance.mean(), abs=0.025)
    assert ((found - chance[1200:]) ** 2).mean() < (0.012 if recipe.model == "svm" else 0.002)


@pytest.mark.parametrize("strength", [0.5, 3, 6, 30])
@pytest.mark.parametrize("sizes", [(3000, 150), (3400, 190, 90, 2), (40, 40, 40)])
def test_calibration_keeps_what_good_scores_know_however_rare_a_class(random, sizes, strength):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    noisy = strength * np.eye(len(sizes))[labels] + random.normal(size=(len(labels), len(sizes)))
    true = strength * noisy + np.log(sizes)
    for scores in (true, np.log(softmax(true, axis=1) + 0.003)):
        found = calibrated(scores, calibrate(scores, labels))
        assert oracle.log_loss(labels, found) < oracle.log_loss(labels, softmax(true, axis=1)) + 0.04
        assert (found.argmax(axis=1) == labels).mean() > (true.argmax(axis=1) == labels).mean() - 0.03


def test_scores_that_point_the_wrong_way_give_the_prevalence():
    labels = (np.arange(400) < 100) * 1
    scores = -np.eye(2)[labels]
    assert calibrated(scores, calibrate(scores, labels))[:, 1] == pytest.approx(0.25, abs=0.01)


def test_a_numbers_interval_holds_nine_in_ten(random):
    rows = random.normal(size=(5000, 3))
    targets = 100 + 10 * rows[:, 0] + 5 * random.standard_t(3, 5000)
    predictor = fit_predictor(Recipe("knn"), rows[:1000], targets[:1000])
    errors = np.abs(predictor.judge(predictor.view(rows[1000:]))[1] - targets[1000:])
    assert (errors <= predictor.choice.reach).mean() == pytest.approx(0.9, abs=0.025)


def test_reliability_follows_its_formulas(random):
    rows, cases, errors = random.normal(size=(80, 3)), random.normal(size=(6, 3)), random.random(80)
    distances, nearest = NearestNeighbors(n_neighbors=20).fit(rows).kneighbors(cases)
    local = np.average(errors[nearest], axis=1, weights=1 / distances)
    width = 80 ** (-1 / 7)
    density = np.exp(KernelDensity(bandwidth=width).fit(rows).score_samples(cases)) * (2 * np.pi * width**2) ** 1.5

    labels, chances = random.integers(0, 3, 80), random.dirichlet([1, 1, 1], 6)
    hellinger = np.linalg.norm(np.sqrt(chances)[:, None] - np.eye(3)[labels[nearest[:, :5]]], axis=2) / np.sqrt(2)
    found = Neighbourhood.from_bytes(Neighbourhood(rows, labels, errors).to_bytes()).estimates(cases, chances)
    assert np.array([*found.values()]) == pytest.approx(
        np.array([1 - hellinger.mean(axis=1), 1 - local, density]), 1e-4
    )

    two, chance = Neighbourhood(rows, labels == 1, errors), chances[:, 0]
    assert two.estimates(cases, chance)["cnk"] == pytest.approx(two.estimates(cases, np.c_[1 - chance, chance])["cnk"])

    gap = rows[nearest[:, :5], 0].mean(axis=1) - chance
    found = Neighbourhood(rows, rows[:, 0], errors).numeric_estimates(cases, chance)
    assert np.array([*found.values()]) == pytest.approx(np.array([gap, np.abs(gap), local, density]), 1e-4)


def test_sensitivity_of_the_mean_and_of_the_maximum_is_analytic():
    rows, targets, nudge = np.zeros((9, 1)), np.arange(9.0), np.mean(NUDGES) * 8
    found = sensitivity(lambda rows, targets, case: targets.mean(), rows, targets, rows[0])
    assert found == pytest.approx({"sa_var": 2 * nudge / 10, "sa_bias": 0, "sa_bias_absolute": nudge / 10})
    found = sensitivity(lambda rows, targets, case: targets.max(), rows, targets, rows[0])
    assert found == pytest.approx({"sa_var": nudge, "sa_bias": nudge / 2, "sa_bias_absolute": nudge / 2})


def test_sampled_contributions_approach_the_exact_shapley_values_and_add_up(random):
    def predict(rows):
        return (rows[:, 0] * rows[:, 1] * rows[:, 3] + np.maximum(rows[:, 2], rows[:, 0]))[:, None]

    background, cases, owners = random.normal(size=(4, 5)), random.normal(size=(2, 5)), np.array([0, 1, 1, 2, 3])
    exact = np.zeros(4)
    for order in permutations(range(4)):
        worth = [predict(np.where(np.isin(owners, order[:taken]), cases[0], background)).mean() for taken in range(5)]
        exact[list(order)] += np.diff(worth) / 24
    parts, base = contributions(predict, cases, background, owners, 1000)
    assert parts[0, :, 0] == pytest.approx(exact, abs=0.03) and not parts[:, 3].any()
    assert parts.sum(axis=1) + base == pytest.approx(predict(cases))
    assert contributions(predict, cases[1:], background, owners, 1000)[0] == pytest.approx(parts[1:])


def test_a_linear_models_short_cut_gives_the_same_contributions():
    random = np.random.default_rng(0)
    rows, slopes, owners = random.normal(size=(30, 6)), random.normal(size=(6, 3)), np.array([2, 0, 0, 1, 3, 2])
    plain, _ = contributions(lambda cases: np.tanh(cases @ slopes), rows[:5], rows, owners, 8)
    assert contributions(np.tanh, rows[:5], rows, owners, 8, slopes=slopes)[0] == pytest.approx(plain)
