import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morava.learn.formula import rules_met
from morava.learn.logical import LogicalAnalysis
from morava.learn.patterns import Literals, maximal_patterns, support_set


@pytest.fixture
def planted(random):
    rows = random.integers(0, 4, (600, 6)) * 1.0
    return rows, ((rows[:, 0] > 1) & (rows[:, 1] <= 0)) | ((rows[:, 2] > 2) & (rows[:, 3] > 1))


@pytest.mark.parametrize("settings", [{"voting": "equal", "allowed": 0}, {"smoothing": 0}])
def test_it_finds_planted_rules_and_uses_only_their_attributes(planted, settings):
    rows, labels = planted
    model = LogicalAnalysis(refit=True, **settings).fit(rows[:400], labels[:400])
    assert model.score(rows[400:], labels[400:]) == 1
    assert (model.feature_importances_ > 0).tolist() == [True] * 4 + [False] * 2


@pytest.mark.parametrize("voting", ["points", "equal"])
@pytest.mark.parametrize("classes", [2, 3])
def test_it_keeps_to_its_budget(problems, voting, classes):
    model = LogicalAnalysis(rules=7, conditions=2, voting=voting).fit(*problems[classes])
    count, longest = model.formula_.weights["feature"].shape
    assert count <= 7 and longest <= 2
    assert model.score(*problems[classes]) > 0.9


@pytest.mark.parametrize(("margin", "allowed"), [(1, 0), (1, 5), (2, 0), (2, 5)])
def test_patterns_differ_from_opposite_cases_by_the_margin(cancer, margin, allowed):
    truths, own = Literals.of(cancer[0], 5).truths(cancer[0]), cancer[1] == 1
    patterns = maximal_patterns(truths, own, 6, margin, allowed)
    assert len(patterns) > 5
    for pattern in patterns:
        broken = (1 - truths[:, pattern]).sum(axis=1)
        assert (broken[~own] < margin).sum() <= allowed
        assert (broken[own] == 0).any()


@pytest.mark.parametrize("margin", [1, 2])
def test_a_small_support_set_parts_all_opposite_cases(cancer, margin):
    truths, own = Literals.of(cancer[0], 7).truths(cancer[0]), cancer[1] == 1
    support = support_set(truths, own, margin)
    kept = truths[:, support[: len(support) // 2]]
    assert (kept[own][:, None] != kept[~own]).sum(axis=2).min() >= margin
    assert kept.shape[1] < 40


def test_equal_votes_are_the_difference_of_shares_and_no_pattern_means_abstaining(cancer):
    rows, labels = cancer
    model = LogicalAnalysis(rules=4, voting="equal", allowed=0).fit(rows, labels)
    met, positive = rules_met(model.formula_.weights, rows), model.formula_.weights["slopes"][:, 1] > 0
    expected = met[:, positive].mean(axis=1) - met[:, ~positive].mean(axis=1)
    assert model.formula_.scores(rows) @ [-1, 1] == pytest.approx(expected)
    assert model.abstains(rows).any()
    assert (model.abstains(rows) == ~met.any(axis=1)).all()


@pytest.mark.parametrize("voting", ["points", "equal"])
def test_a_weight_trades_specificity_for_sensitivity(cancer, voting):
    named = [LogicalAnalysis(voting=voting, weight=weight).fit(*cancer).predict(cancer[0]) for weight in (0.1, 10)]
    assert (named[1] >= named[0]).all() and named[1].sum() > named[0].sum()


@given(st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=8, unique=True))
def test_short_cut_points_part_each_value_from_the_next(values):
    cuts, values = Literals.of(np.array(values)[:, None], 7).cuts, np.sort(values)
    assert ((values[:-1] <= cuts) & (cuts < values[1:])).all()
