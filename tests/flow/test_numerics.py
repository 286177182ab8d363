from math import factorial, prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import Delaunay

from morava.flow.conditions import Conditions
from morava.flow.fem import reference, stabilisation
from morava.flow.fem.dissection import dissect
from morava.flow.fem.equations import Equations
from morava.flow.fem.frontal import Factor
from morava.flow.shapes.catalogue import SHAPES
from morava.flow.solver import solve


@given(st.lists(st.integers(0, 5), min_size=4, max_size=4).filter(lambda powers: sum(powers) <= 5))
def test_the_quadrature_is_exact_to_degree_five(powers):
    exact = prod(map(factorial, powers)) / factorial(sum(powers) + 3)
    assert (reference.TET_POINTS**powers).prod(axis=1) @ reference.TET_WEIGHTS == pytest.approx(exact, rel=1e-12)


@settings(max_examples=15)
@given(st.integers(6, 300), st.integers(0, 1000))
def test_the_factor_solves_what_superlu_does(count, seed):
    random = np.random.default_rng(seed)
    corners = Delaunay(random.random((count, 3))).simplices.astype(np.int64)
    free = random.random((count, 3)) < 0.8
    unknowns = np.where(free, np.cumsum(free).reshape(free.shape) - 1, -1)[corners].reshape(-1, 12)
    matrices = (random.normal(size=(len(corners), 12, 12)) + 6 * np.eye(12)).astype(np.float32)
    whole = sparse.csc_array((matrices.ravel(), (np.repeat(unknowns + 1, 12), np.tile(unknowns + 1, 12).ravel())))[
        1:, 1:
    ]
    fronts, right = dissect(corners, unknowns), random.normal(size=free.sum())
    factor = Factor(fronts, iter(np.array_split(matrices[fronts.element_order], 2)), np.ones(len(right)))
    wanted = spsolve(whole, right)[fronts.unknown_order]
    assert factor.solve(right[fronts.unknown_order]) == pytest.approx(wanted, abs=1e-3 * np.abs(wanted).max())


@pytest.mark.parametrize(("stabilised", "speed_mm_s"), [(False, 100), (True, 600)])
def test_one_correction_undoes_a_small_change(stabilised, speed_mm_s):
    """So the derivative is the residual's own, and it survives the factor's rounding."""
    mesh, conditions = SHAPES["carotid"].mesh(level=0), Conditions(speed_mm_s, resistances_pa_s_ml=(100, 300))
    equations, state = (
        Equations(mesh, conditions, stabilised),
        solve(mesh, conditions, stabilised=stabilised).start.state,
    )
    inverse, change = equations.invert(state, equations.reynolds), np.random.default_rng(0).normal(0, 1e-4, len(state))
    before, after = (equations.correction(x, equations.reynolds, inverse) for x in (state, state + change))
    assert np.linalg.norm((after - before + change) * equations.weights) < 0.02 * np.linalg.norm(
        change * equations.weights
    )


def test_an_elements_laplacian_allows_for_its_curves():
    random = np.random.default_rng(0)
    straight = reference.nodes(4) @ random.normal(size=(4, 3))
    curved, tets = straight + random.normal(0, 0.02, (10, 3)), np.arange(10)[None]
    assert stabilisation.element_constants(straight, tets)[0] @ (straight**2).sum(axis=1) == pytest.approx(6)
    assert stabilisation.element_constants(curved, tets)[0] @ curved == pytest.approx(0, abs=1e-9)
