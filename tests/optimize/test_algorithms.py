"""One contract for every algorithm, then what is particular to each."""

import math

import numpy as np
import pytest
import scipy.optimize

from morava.errors import Refused
from morava.optimize import Optimizer, Problem, functions, minimize, solve
from morava.optimize.algorithms import ALGORITHMS

SEARCHING = [name for name in ALGORITHMS if name != "grid"]
SYNCHRONOUS = [name for name, algorithm in ALGORITHMS.items() if algorithm.synchronous]
CUBE = [(-5, 5)] * 3
MIXED = {
    "width": {"low": 0, "high": 4},
    "layers": {"low": 1, "high": 9, "integer": True},
    "rate": {"low": 1e-6, "high": 1, "log": True},
    "metal": {"choices": ["steel", "tin", "lead"]},
}


def bowl(x):
    return float(np.square(x - [1, -2, 3]).sum())


def mixed(x):
    return (x["width"] - 3) ** 2 + (x["layers"] - 7) ** 2 + (math.log10(x["rate"]) + 4) ** 2 + (x["metal"] != "tin")


def rounds(problem, objective=bowl):
    optimizer, sizes = Optimizer(problem), []
    while not optimizer.ending:
        numbers, points = optimizer.ask()
        sizes.append(len(numbers))
        optimizer.tell(numbers, [objective(point) for point in points])
    return sizes


@pytest.mark.parametrize("algorithm", SEARCHING)
def test_it_finds_the_bottom_of_a_bowl_within_its_budget(algorithm):
    seen = []
    best = minimize(lambda x: seen.append(x) or bowl(x), bounds=CUBE, algorithm=algorithm, evaluations=1500)
    # Random search would reach about 0.3.
    assert best.best_value < 0.02 and best.best_value == bowl(np.array(best.best_x))
    assert best.evaluations == len(seen) == len({x.tobytes() for x in seen}) <= 1500
    assert np.abs(seen).max() <= 5


@pytest.mark.parametrize("algorithm", SYNCHRONOUS)
def test_the_order_in_which_results_come_changes_nothing(algorithm):
    problem, rng = Problem(bounds=CUBE, algorithm=algorithm, evaluations=300, seed=4), np.random.default_rng(0)
    shuffled = Optimizer(problem)
    while not shuffled.ending:
        numbers, points = shuffled.ask()
        for rows in np.array_split(rng.permutation(len(numbers)), 3):
            shuffled.tell(numbers[rows], [round(bowl(point), 1) for point in points[rows]])
    plain = solve(lambda x: round(bowl(x), 1), problem).history
    assert plain.summary() == shuffled.history.summary()
    assert np.array_equal(plain.points[plain.told], shuffled.history.points[shuffled.history.told])


@pytest.mark.parametrize("algorithm", SEARCHING)
def test_seeds_differ(algorithm):
    first, second = (Optimizer(Problem(bounds=CUBE, algorithm=algorithm, seed=seed)).ask()[1] for seed in (1, 2))
    assert not np.allclose(first, second)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_variables_of_every_kind_reach_the_objective_as_their_own_types(algorithm):
    seen = []
    best = minimize(lambda x: seen.append(x) or mixed(x), variables=MIXED, algorithm=algorithm, evaluations=1200)
    assert all(type(x["layers"]) is int and 1 <= x["layers"] <= 9 and 1e-6 <= x["rate"] <= 1 for x in seen)
    assert {x["metal"] for x in seen} <= {"steel", "tin", "lead"}
    if algorithm not in ("nelder-mead", "grid"):  # One may stay on a step of a staircase, and the other miss it.
        assert best.best_x[1::2] == [7, "tin"] and best.best_x[2] == pytest.approx(1e-4, rel=2)


@pytest.mark.parametrize("algorithm", SEARCHING)
def test_a_point_that_breaks_a_constraint_is_never_evaluated(algorithm):
    def objective(x):
        assert x[0] + x[1] >= 1
        return bowl(x)

    best = minimize(objective, bounds=CUBE, constraints=["x1 + x2 >= 1"], algorithm=algorithm, evaluations=1500)
    assert best.failed == 0 and 2 <= best.best_value < 2.5  # The plane is sqrt(2) from the bottom.


def test_constraints_that_only_the_objective_knows_are_met_as_scipy_meets_them():
    limit = scipy.optimize.NonlinearConstraint(lambda x: x @ x, 0, 4)
    expected = scipy.optimize.minimize(bowl, np.zeros(3), constraints=limit).fun
    best = minimize(lambda x: {"value": bowl(x), "constraints": [x @ x - 4]}, bounds=CUBE, evaluations=4000)
    assert best.best_value == pytest.approx(expected, abs=1e-3) and np.dot(best.best_x, best.best_x) <= 4


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_constraints_that_cannot_be_met_end_the_search(algorithm):
    with pytest.raises(Refused, match="no point was found that meets the constraints"):
        minimize(bowl, bounds=CUBE, constraints=["x1 > 6"], algorithm=algorithm, evaluations=100)


@pytest.mark.parametrize("algorithm", ["auto", "ga", "async-ga", "cma-es", "grid"])
def test_a_small_discrete_space_is_evaluated_once_and_then_the_search_ends(algorithm):
    variables = {"n": {"low": 1, "high": 4, "integer": True, "log": True}, "on": {"choices": [False, True]}}
    optimizer = solve(lambda x: x["n"] - x["on"], Problem(variables=variables, algorithm=algorithm, evaluations=99))
    assert optimizer.ending == "exhausted"
    assert optimizer.history.evaluations <= 8 and optimizer.history.summary().best_x == [1, True]


@pytest.mark.parametrize("algorithm", SEARCHING)
def test_failures_rank_last_and_are_counted(algorithm):
    failures = []

    def objective(x):
        if x[0] < -1 or x[1] > 3:
            failures.append(x)
            return math.nan if x[0] < -1 else 1 / 0
        return bowl(x)

    best = minimize(objective, bounds=CUBE, start=[0, 0, 0], algorithm=algorithm, evaluations=1500)
    assert best.failed == len(failures) and best.best_value < 0.05


@pytest.mark.parametrize("algorithm", SEARCHING)
def test_a_run_in_which_all_fail_stops_early_with_the_first_error(algorithm):
    calls = []

    def objective(x):
        calls.append(x)
        raise OSError(f"call {len(calls)} found no licence")

    with pytest.raises(Refused, match="the first error: OSError: call 1 found no licence"):
        minimize(objective, bounds=CUBE, algorithm=algorithm)
    assert len(calls) < 100


@pytest.mark.parametrize("algorithm", SEARCHING)
def test_the_starting_point_is_evaluated_first(algorithm):
    _, points = Optimizer(Problem(bounds=CUBE, start=[1, 2, 3], algorithm=algorithm)).ask()
    assert points[0] == pytest.approx([1, 2, 3], abs=1e-4)


@pytest.mark.parametrize("algorithm", [name for name in SEARCHING if name != "async-ga"])
def test_parallelism_keeps_a_fleet_of_that_size_busy(algorithm):
    problem = Problem(objective="rastrigin", dimensions=5, algorithm=algorithm, parallelism=64, evaluations=3000)
    sizes = rounds(problem, functions.rastrigin)
    assert sum(sizes) / sum(64 * math.ceil(size / 64) for size in sizes) > 0.8


def test_the_asynchronous_algorithm_answers_each_result_without_waiting_for_a_straggler():
    optimizer = Optimizer(Problem(bounds=CUBE, algorithm="async-ga", parallelism=8, evaluations=600))
    (straggler, _), *waiting = zip(*optimizer.ask(), strict=True)
    while waiting:
        number, point = waiting.pop(0)
        optimizer.tell(number, bowl(point))
        waiting += zip(*optimizer.ask(), strict=True)
    assert optimizer.history.evaluations == 599 and optimizer.history.summary().best_value < 0.05
    optimizer.tell(straggler, 99)
    assert optimizer.ending == "evaluations"


def test_a_search_stops_on_its_target_its_generations_or_a_stall():
    aimed = solve(lambda x: -bowl(x), Problem(bounds=CUBE, maximise=True, target=-1e-3))
    assert aimed.ending == "target" and -1e-3 <= aimed.history.summary().best_value < -1e-9
    assert len(rounds(Problem(bounds=CUBE, algorithm="ga", options={"generations": 7}))) == 1 + 7
    assert len(rounds(Problem(bounds=CUBE, algorithm="ga", options={"stall": 4}), lambda x: 1.0)) == 1 + 4


@pytest.mark.parametrize(("simplex", "parallelism"), [("axis", 1), ("scaled", 1), ("axis", 4)])
def test_nelder_mead_takes_the_steps_that_scipy_takes(simplex, parallelism):
    start, theirs = np.array([-1.2, 1.0, 0.7]), []
    first = {"initial_simplex": np.vstack([start, start + 0.5 * np.eye(3)])} if simplex == "axis" else {}
    start = np.abs(start) if simplex == "scaled" else start
    scipy.optimize.minimize(
        lambda x: theirs.append(x) or functions.rosenbrock(x), start, method="Nelder-Mead", options=first
    )
    fields = {"options": {"simplex": simplex}, "parallelism": parallelism, "start": start.tolist()}
    history = solve(functions.rosenbrock, Problem(bounds=CUBE, algorithm="nelder-mead", **fields)).history
    ours = history.points[history.told]
    assert all(np.abs(ours - point).max(axis=1).min() < 1e-9 for point in theirs[:120])
    assert history.summary().best_x == pytest.approx([1, 1, 1], abs=1e-6)


@pytest.mark.parametrize("algorithm", ["hybrid", "memetic"])
def test_a_hybrid_reaches_the_floor_of_a_valley_that_the_ga_only_finds(algorithm):
    found = {
        name: minimize(functions.rosenbrock, objective="rosenbrock", dimensions=4, algorithm=name, evaluations=4000)
        for name in ("ga", algorithm)
    }
    assert found[algorithm].best_value < 1e-6 < 1e-2 < found["ga"].best_value


@pytest.mark.parametrize(
    ("name", "limit"), [("rastrigin", 5e-4), ("ackley", 4e-3), ("rosenbrock", 0.69), ("griewank", 6e-3)]
)
def test_the_default_solves_the_standard_functions(name, limit):
    assert np.median([minimize(getattr(functions, name), objective=name, seed=s).best_value for s in range(3)]) < limit


def test_cma_es_does_not_depend_on_the_scale_of_the_values_and_handles_many_variables():
    fields = {"bounds": CUBE, "algorithm": "cma-es", "evaluations": 700}
    assert minimize(lambda x: 2.0**-80 * bowl(x), **fields).best_x == minimize(bowl, **fields).best_x
    many = minimize(functions.sphere, objective="sphere", dimensions=150, algorithm="cma-es", evaluations=8000)
    assert many.best_value < 0.01


def test_wrong_tells_are_refused_and_change_nothing():
    optimizer = Optimizer(Problem(bounds=CUBE))
    numbers, _ = optimizer.ask()
    optimizer.tell(0, 1.0)
    for told, values, cause in (([0], [2], "twice"), ([len(numbers)], [2], "never asked"), ([1, 2], [2], "shape")):
        with pytest.raises(Refused, match=cause):
            optimizer.tell(told, values)
    assert optimizer.history.evaluations == 1
