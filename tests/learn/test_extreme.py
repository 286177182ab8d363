import numpy as np
import pytest

from morava.errors import Refused
from morava.learn.containers import kullback
from morava.learn.extreme import InformationExtreme


@pytest.fixture
def graded(random):
    """Normal, worse and worst: none, a third and two thirds of the attributes are far out."""
    labels = np.repeat([0, 1, 2], 60)
    out = random.permuted(np.arange(12) < 4 * labels[:, None], axis=1)
    return 50 + random.normal(size=(180, 12)) + out * random.choice([-9, 9], (180, 12)), labels


def test_the_criteria_are_the_papers_over_their_values_without_errors():
    two, three = 0.7 * np.log2(1.7 / 0.3), (0.9 + 1 - 0.5) / 3 * np.log2((1.8 + 4 - 1) / (0.1 + 0.5))
    assert kullback(0.9, 0.2, 0.05, False, 1e-9) == pytest.approx(two / np.log2(2e9))
    assert kullback(0.9, 0.2, 0.05, True, 1e-9) == pytest.approx(three / (2 / 3 * np.log2(6e9)))
    assert [kullback(1.0, 0.0, 0.0, three, 0.1) for three in (False, True)] == pytest.approx([1, 1])


@pytest.mark.parametrize("alternatives", [2, 3])
def test_ordered_classes_are_nested_shells_round_one_centre(graded, alternatives):
    rows, labels = graded
    names = np.array(["normal", "worse", "bad"])
    model = InformationExtreme(alternatives, order=names.tolist()).fit(rows[::2], names[labels[::2]])
    w = model.formula_.weights
    assert (w["centres"] == w["centres"][0]).all()
    assert w["outer"][1] < w["outer"][2] < w["outer"][0]  # The classes are sorted: bad, normal, worse.
    assert model.progress_[-1] == pytest.approx(1)
    assert model.score(rows[1::2], names[labels[1::2]]) > 0.8


def test_membership_is_one_less_distance_over_radius_and_the_search_only_climbs(problems):
    rows, labels = problems[3]
    model = InformationExtreme(symmetric=True).fit(rows, labels)
    w = model.formula_.weights
    assert (w["low"] + w["high"]) / 2 == pytest.approx(rows[labels == 1].mean(axis=0))
    distances = (((w["low"] <= rows) & (rows <= w["high"]))[:, None] != w["centres"]).sum(axis=2)
    assert model.formula_.scores(rows) == pytest.approx(1 - distances / w["outer"], abs=1e-8)
    assert (model.abstains(rows) == (distances >= w["outer"]).all(axis=1)).all()
    assert (np.diff(model.progress_) > -1e-12).all() and model.progress_[-1] > model.progress_[0]
    assert model.radius_curves_.max(axis=1).mean() == pytest.approx(model.progress_[-1])


def test_an_order_must_name_every_class(graded):
    with pytest.raises(Refused, match="every class once"):
        InformationExtreme(order=[0, 1]).fit(*graded)
