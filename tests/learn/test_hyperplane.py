from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import RidgeClassifier

from morava.learn.hyperplane import MinimumErrorHyperplane
from morava.learn.landscape import Landscape
from morava.learn.planes import fewest_errors


def errors(rows, positive, weights):
    return ((rows @ weights[:-1] + weights[-1] > 0) != positive).sum()


def by_brute_force(rows, positive):
    """Every direction that is a hair to either side of the line through two points, with every threshold."""
    best = len(rows)
    for (first, second), hair, side in product(combinations([*rows, (9, 0), (0, 9)], 2), (-1e-4, 1e-4), (0, np.pi)):
        angle = np.arctan2(*np.subtract(first, second)) + hair + side
        along = rows @ [-np.cos(angle), np.sin(angle)]
        best = min(best, *(((along > cut) != positive).sum() for cut in [-np.inf, *along]))
    return best


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.booleans()), min_size=2, max_size=14))
def test_the_search_in_two_dimensions_is_exact_even_on_repeated_and_collinear_points(points):
    rows, positive = np.array(points, float)[:, :2], np.array(points)[:, 2] == 1
    weights, exact = fewest_errors(rows, positive)
    assert exact
    assert errors(rows, positive, weights) == by_brute_force(rows, positive)


def test_on_wdbc_it_takes_the_papers_two_attributes_and_makes_28_errors(cancer):
    rows, labels = cancer
    plane = MinimumErrorHyperplane().fit(rows, labels)
    assert plane.features_.tolist() == [22, 27]  # Worst perimeter and worst concave points.
    assert (plane.predict(rows) != labels).sum() == 28


def test_further_attributes_add_no_errors_and_beat_least_squares(cancer):
    rows, labels = cancer
    planes = [MinimumErrorHyperplane(count).fit(rows, labels) for count in (1, 2, 3, 5)]
    scores = [plane.score(rows, labels) for plane in planes]
    assert scores == sorted(scores)
    five = rows[:, planes[-1].features_]
    assert scores[-1] > RidgeClassifier(1e-9).fit(five, labels).score(five, labels)


@pytest.mark.parametrize("columns", [[22, 27], [22, 27, 21]])
def test_the_landscape_counts_errors_and_its_leeway_ends_where_they_change(cancer, columns):
    rows, positive = cancer[0][:, columns], cancer[1] == 1
    landscape = Landscape.of(rows, positive)
    for weight in range(len(columns)):
        low, high = landscape.leeway(weight)
        hair = (high - low) * 1e-6
        counts = landscape.counts({weight: np.array([low - hair, low + hair, high - hair, high + hair])})
        assert (counts == landscape.errors).tolist() == [False, True, True, False]
    corner = [landscape.axis(0, 3)[0], landscape.axis(1, 5)[1], *landscape.weights[2:]]
    grid = landscape.counts({0: landscape.axis(0, 3), 1: landscape.axis(1, 5)})
    assert grid[0, 1] == errors(rows, positive, np.array(corner))
    assert grid[1, 2] == landscape.errors
