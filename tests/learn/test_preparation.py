import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency
from sklearn.impute import SimpleImputer

from morava.learn.discretisation import DISCRETISERS, chi_merge, cut_points
from morava.learn.recipe import Recipe
from morava.learn.transformers import Discretiser, Imputer
from rigs.weka import weka, write_arff


@pytest.mark.parametrize("strategy", ["mean", "median", "constant"])
def test_plain_imputers_agree_with_scikit_learn(random, strategy):
    rows, unseen = random.normal(size=(40, 3)), np.full((1, 3), np.nan)
    rows[:9] = np.nan
    assert Imputer(strategy).fit(rows).transform(unseen) == pytest.approx(
        SimpleImputer(strategy=strategy).fit(rows).transform(unseen)
    )


def test_per_class_imputation_uses_the_class_for_training_rows_only():
    rows, labels = np.array([[1.0], [1], [1], [np.nan], [9], [9], [np.nan]]), np.array([0, 0, 0, 0, 1, 1, 1])
    imputer = Imputer("per-class")
    assert imputer.fit_transform(rows, labels)[[3, 6], 0].tolist() == [1, 9]
    assert imputer.transform(rows)[[3, 6], 0].tolist() == [1, 1]


def test_a_predicted_blank_follows_the_other_columns(random):
    first = random.normal(50, 10, 500)
    rows = np.column_stack([first, 3 - 2 * first, np.ones(500)])
    rows[:20, 1] = np.nan
    assert Imputer("predicted").fit_transform(rows)[:20, 1] == pytest.approx(3 - 2 * first[:20], abs=5)


def test_dropping_learns_from_complete_rows_and_still_predicts_the_rest(random):
    rows, labels = random.normal(size=(30, 2)), np.arange(30) % 2
    rows[:10, 0] = np.nan
    preparation, kept, _ = Recipe(impute="drop").prepare(rows, labels, np.arange(30))
    assert (kept == rows[10:]).all()
    assert np.isfinite(preparation.prepared(rows)).all()


def test_smote_balances_the_classes_and_keeps_yes_no_columns_so(random):
    rows, labels = np.column_stack([random.normal(size=60), random.integers(0, 2, 60)]), (np.arange(60) < 9) * 1
    _, mixed, taught = Recipe(smote=True).prepare(rows, labels, np.arange(60))
    assert np.bincount(taught).tolist() == [51, 51]
    assert set(mixed[:, 1]) == {0, 1}


def test_the_mdl_cuts_are_wekas(tmp_path, problems):
    rows, labels = problems[3]
    printed = weka("filters.supervised.attribute.Discretize", "-c", "last", "-i", write_arff(tmp_path, rows, labels))
    declared = re.findall(r"@attribute x\d+ (.*)", printed)
    for ours, theirs in zip(Discretiser("mdl").fit(rows, labels).cuts_, declared, strict=True):
        assert ours[np.isfinite(ours)] == pytest.approx([*map(float, re.findall(r"\((-?[\d.]+)-", theirs))], abs=1e-5)


def test_one_r_cuts_after_six_of_a_class_and_merges_like_intervals():
    labels = np.array([0] * 7 + [1] + [0] * 6 + [1] * 8)
    assert cut_points(np.arange(22.0), labels, "1r").tolist() == [13.5]


def test_chi_merge_leaves_only_neighbours_that_differ(random):
    counts = random.poisson(np.repeat([[9, 1], [1, 9], [5, 5]], 10, axis=0)) + 1
    starts = chi_merge(counts)
    merged = np.add.reduceat(counts, [0, *starts])
    assert {10, 20} <= set(starts)
    assert all(chi2_contingency(merged[at : at + 2], correction=False).pvalue <= 0.05 for at in range(len(starts)))


@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(0, 2)), min_size=2, max_size=60),
    st.sampled_from([*DISCRETISERS]),
)
def test_cuts_rise_and_fall_between_values(pairs, method):
    column, labels = np.array([*pairs, (0, 0), (0, 1)]).T
    cuts = cut_points(column * 1.0, labels, method)
    assert (np.diff(cuts) > 0).all()
    assert all(column.min() < cut < column.max() and cut not in column for cut in cuts)
