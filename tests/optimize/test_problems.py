import csv
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from morava.errors import Refused
from morava.optimize import Problem, functions, minimize, read_problem, solve
from morava.reports.convergence import draw_convergence

BOX = {"bounds": [(-3, 3)] * 2}

expressions = st.recursive(
    st.sampled_from(["x1", "x2", "2", "0.5", "pi"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*"), inner).map(lambda parts: f"({' '.join(parts)})")
        | st.tuples(st.sampled_from(["abs({})", "-{}", "cos({})", "max({}, 1)", "({})^2"]), inner).map(
            lambda parts: parts[0].format(parts[1])
        )
    ),
    max_leaves=6,
)


@given(expressions, expressions, st.floats(-3, 3), st.floats(-3, 3))
def test_constraints_agree_with_pythons_arithmetic(left, right, x1, x2):
    names = {"x1": x1, "x2": x2, "pi": math.pi, "cos": math.cos}
    excess = eval(f"({left}) - ({right})".replace("^", "**"), names)
    for text in (f"{left} <= {right}", f"{right} >= {left}"):
        violation = Problem(**BOX, constraints=[text]).limits.violation(np.array([[x1, x2]]))
        assert violation[0] == pytest.approx(max(excess, 0), abs=1e-9)


def test_constraints_may_be_chained_or_strict_and_an_undefined_one_is_broken():
    limits = Problem(**BOX, constraints=["0 < x1 <= 2", "sqrt(x2) <= 1"]).limits
    assert (limits.violation(np.array([[2, 1], [0, 1], [3, 1], [1, -1.0]])) > 0).tolist() == [False, True, True, True]


@given(st.text(max_size=30) | st.text("x12 <=>+-*/()^.,[]e_", max_size=30))
def test_any_text_is_a_constraint_or_is_refused(text):
    try:
        problem = Problem(**BOX, constraints=[text])
    except Refused:
        return
    assert problem.limits.violation(np.zeros((1, 2)))[0] >= 0


@given(st.floats(1e-9, 1e9), st.floats(1, 1e6), st.booleans(), st.booleans(), st.floats(0, 1))
def test_genes_decode_within_bounds_and_encode_again(low, ratio, integer, log, gene):
    low, high = (math.ceil(low), math.ceil(low * ratio)) if integer else (low, low * ratio)
    space = Problem(variables={"v": {"low": low, "high": high, "integer": integer, "log": log}}).space
    point = space.decode(np.array([gene]))
    assert low <= point[0] <= high and (not integer or point[0].is_integer())
    assert space.decode(space.encode(point)) == pytest.approx(point, rel=1e-9)


def test_integers_are_equally_likely_and_a_log_scale_gives_each_decade_its_share():
    variables = {"n": {"low": 1, "high": 4, "integer": True}, "r": {"low": 1e-4, "high": 1, "log": True}}
    points = Problem(variables=variables).space.decode(np.tile(np.arange(0.5, 400)[:, None] / 400, 2))
    assert np.bincount(points[:, 0].astype(int))[1:].tolist() == [100] * 4
    assert np.histogram(points[:, 1], [1e-4, 1e-3, 1e-2, 0.1, 1])[0].tolist() == [100] * 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('objective = "beam"', "needs `variables` or `bounds`"),
        ("bounds = [[2, 1]]", r"the bounds \[2.0, 1.0\] must be a low and a high"),
        ("bounds = [[0, 1]]\nevaluation = 5", "`evaluation` is unknown; there are .*evaluations"),
        ("bounds = [[0, 1]]\nevaluations = 0", "`evaluations`: .* greater than or equal to 1, not 0"),
        ("bounds = [[0, 1]]\ndimensions = 1000\nevaluations = 1000000", "past the limit"),
        ("bounds = [[0, inf]]", "finite"),
        ("bounds = [[0, 1]]\nalgorithm = 'anneal'", "no algorithm 'anneal'; choose from auto, ga"),
        ("bounds = [[0, 1]]\nalgorithm = 'de'\noptions.elite = 2", "de has no option `elite`; it has population"),
        ("bounds = [[0, 1]]\nalgorithm = 'binary-ga'\noptions.crossover = 'linear'", "bits cannot take linear"),
        ("bounds = [[0, 1]]\nstart = [2]", "x1 is 2, outside its bounds"),
        ("bounds = [[0, 1]]\nconstraints = ['y < 1']", "`y` is no variable"),
        ("bounds = [[0, 1]]\nconstraints = ['x1 == 1']", "for an equality"),
        ("bounds = [[0, 1]]\nconstraints = ['open(x1) < 1']", r"`open\(x1\)` is not allowed"),
        ("variables.a = {low = 0, high = 1, log = true}", "`variables.a`: a log scale needs `low` above 0"),
        ("variables.a = {min = 0, high = 1}", "`variables.a.min` is unknown; there are low, high"),
        ("variables.a = {low = 0.5, high = 1, integer = true}", "whole bounds"),
        ("format = 2", "format 2.*upgrade Morava"),
        ("bounds = [[0, 1]]\nseed = ", "line 2|end of document"),
        ("#" * 300_000, "past the limit of 256 KiB"),
    ],
    ids=lambda part: part[-30:],
)
def test_a_wrong_problem_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "problem.toml").write_text(text)
    with pytest.raises(Refused, match=cause):
        read_problem(tmp_path / "problem.toml")


def test_a_file_from_windows_reads_the_same_and_survives_json(tmp_path):
    text = "algorithm = 'binary-ga'\n[options]\nelite = 1\n[variables]\nb = {choices = [1, 'a', 2.5, true]}\n"
    (tmp_path / "problem.toml").write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    problem = read_problem(tmp_path / "problem.toml", seed=3, options={"stall": 2})
    again = Problem.from_json(problem.to_json())
    assert again.to_json() == problem.to_json()
    assert list(map(type, again.variables["b"].choices)) == [int, str, float, bool]
    assert (again.seed, again.options.elite, again.options.stall, again.options.bits) == (3, 1, 2, 16)


@pytest.mark.parametrize(
    ("name", "at", "value"),
    [
        ("sphere", [0, 1], 0.5),
        ("rastrigin", [0.5, 1], 21.25),
        ("rosenbrock", [-1.2, 1], 24.2),
        ("ackley", [1, 1], 3.625384938440363),
        ("griewank", [0, math.pi * 2**0.5], 2 + math.pi**2 / 2000),
    ],
)
def test_the_standard_functions_have_their_known_values(name, at, value):
    assert getattr(functions, name)(np.array(at)) == pytest.approx(value)


@pytest.mark.parametrize(
    ("returned", "cause"), [(None, "None, which is no number"), (math.inf, "inf"), ({"loss": 1}, "`value` is None")]
)
def test_a_result_that_is_no_finite_number_is_a_failure_that_says_so(returned, cause):
    with pytest.raises(Refused, match=cause):
        minimize(lambda x: returned, **BOX)


def test_the_history_lists_every_evaluation_and_keeps_text_inert(tmp_path):
    def objective(x, seed, data):
        if x["value"] > 0.8:
            raise ValueError("too large")
        return {"value": x["value"], "constraints": [data["least"] - x["value"]], "seed": np.int64(seed)}

    variables = {"value": {"low": 0, "high": 1}, "=cell": {"choices": ["=1+1"]}}
    history = solve(objective, Problem(variables=variables, data={"least": 0.2}, evaluations=60)).history
    history.write_csv(tmp_path / "history.csv")
    rows = list(csv.DictReader((tmp_path / "history.csv").read_text().splitlines()))
    assert [int(row["number"]) for row in rows] == list(range(60)) and {row["'=cell"] for row in rows} == {"'=1+1"}
    for row in rows:
        x = float(row["variable value"])
        assert row["status"] == ("failed" if x > 0.8 else "infeasible" if x < 0.2 else "ok")
        assert (row["error"] or row["details"]) in ("ValueError: too large", f'{{"seed":{row["seed"]}}}')
    assert float(rows[-1]["best_value"]) == history.summary().best_value >= 0.2
    assert len({row["seed"] for row in rows}) == 60

    draw_convergence(history, tmp_path / "plot.png")
    assert {(31, 119, 180), (214, 39, 40)} <= set(
        map(tuple, np.array(Image.open(tmp_path / "plot.png"))[..., :3].reshape(-1, 3).tolist())
    )


def test_details_of_any_type_are_kept_and_fail_nothing():
    returned = {"value": 1.0, "file": Path("a.vtu"), "forces": np.arange(2), "steps": np.int64(3)}
    history = solve(lambda x: returned, Problem(bounds=[(0, 1)], evaluations=1)).history
    assert history.details == {0: '{"file":"a.vtu","forces":[0,1],"steps":3}'}
