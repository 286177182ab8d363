"""Nothing about a held-out patient reaches the model that predicts them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from morava.errors import Refused
from morava.learn.assessment import held_out
from morava.learn.classifiers import ESTIMATORS
from morava.learn.folds import Validation
from morava.learn.methods import METHODS
from morava.learn.recipe import Recipe
from morava.learn.validation import held_out_log_odds, patient_folds

SCHEMES = [Validation(), Validation(3), Validation(hold_out=0.1), Validation(leave_one_out=True)]


def held_out_auc(recipe, rows, labels, patients=None, scheme=SCHEMES[1]):
    held = held_out(recipe, rows, labels, patients, scheme.splits(labels, patients, 0))
    return roc_auc_score(labels[held.rows], held.outputs[:, 1])


@given(st.lists(st.tuples(st.integers(0, 25), st.integers(0, 2)), min_size=1), st.sampled_from(SCHEMES), st.booleans())
def test_no_patient_is_on_both_sides_and_no_row_is_held_out_twice(visits, scheme, numeric):
    patients, labels = np.array(visits).T
    splits = scheme.splits(labels * 1.0 if numeric else labels, patients, 0)
    assert all(not set(patients[train]) & set(patients[test]) for train, test in splits)
    held = np.concatenate([test for _, test in splits])
    assert len(set(held)) == len(held) and (scheme.hold_out or len(held) == len(labels))


def test_folds_are_stratified_and_a_hold_out_has_its_share():
    labels = (np.arange(1000) < 50) * 1
    assert [np.bincount(labels[test]).tolist() for _, test in Validation().splits(labels, None, 1)] == [[95, 5]] * 10
    ((_, test),) = Validation(hold_out=0.2).splits(labels, None, 1)
    assert np.bincount(labels[test]).tolist() == [190, 10]


def test_image_folds_keep_a_patient_together_whatever_the_case_of_the_id(random):
    patients = [f"{'pP'[row % 2]}{row // 4}" for row in range(200)]
    folds = patient_folds(patients, random.random(200) < 0.3, 5)
    assert set(folds) == set(range(5)) and (np.ptp(folds.reshape(50, 4), axis=1) == 0).all()
    with pytest.raises(Refused, match="split by patient"):
        patient_folds(["", *patients[1:]], random.random(200) < 0.3, 5)


def test_selection_and_smote_of_the_mammography_classifiers_leak_nothing(random):
    rows, labels = random.normal(size=(240, 200)), np.arange(240) % 4 == 0
    found = held_out_log_odds(list(ESTIMATORS), rows, labels, patient_folds(np.arange(240), labels, 3))
    assert all(abs(roc_auc_score(labels, scores) - 0.5) < 0.12 for scores in found.values())


@pytest.mark.parametrize("model", [*METHODS, "auto"])
def test_on_shuffled_labels_every_model_scores_at_chance(cancer, random, model):
    rows, labels = cancer[0][:300].copy(), random.permutation(cancer[1])[:300]
    rows[random.random(rows.shape) < 0.3] = np.nan
    recipe = Recipe(model, impute="per-class", select="gain", keep=4, smote=True)
    assert held_out_auc(recipe, rows, labels) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    "steps",
    [
        {"impute": "per-class", "smote": True},
        {"impute": "predicted", "select": "cfs"},
        {"discretise": "chimerge", "select": "rank-sum"},
        {"select": "hill-climbing-forward"},
    ],
    ids=str,
)
def test_held_out_labels_change_no_prediction(cancer, random, steps):
    rows, labels = cancer[0][::3, :5].copy(), cancer[1][::3]
    rows[random.random(rows.shape) < 0.1] = np.nan
    ((train, test),) = splits = Validation(hold_out=0.3).splits(labels, None, 0)
    flipped = np.where(np.isin(np.arange(len(labels)), test), 1 - labels, labels)
    first, second = (held_out(Recipe("naive-bayes", **steps), rows, each, None, splits) for each in (labels, flipped))
    assert (first.outputs == second.outputs).all() and len(train) > len(test)


def test_repeat_visits_flatter_a_model_only_if_patients_are_ignored(random):
    patients = np.repeat(np.arange(150), 3)
    rows, labels = random.normal(size=(150, 8))[patients] + random.normal(0, 0.01, (450, 8)), patients % 2
    assert held_out_auc(Recipe("knn"), rows, labels) > 0.85
    assert held_out_auc(Recipe("knn"), rows, labels, patients) == pytest.approx(0.5, abs=0.12)


def test_leave_one_out_is_not_worse_than_chance_on_noise(random):
    rows, labels = random.normal(size=(60, 2)), np.arange(60) % 2
    recipe = Recipe("naive-bayes", {"discretise": "mdl"})
    assert held_out_auc(recipe, rows, labels, scheme=SCHEMES[3]) == pytest.approx(0.5, abs=0.15)
