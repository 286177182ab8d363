"""The Nelder-Mead simplex (the thesis's section 2.3). SciPy's calls the objective itself, so it cannot be asked."""

import math

import numpy as np

from morava.arrays import Array
from morava.optimize.breeding import Population
from morava.optimize.strategy import Search, Steps, reflected, together

REFLECTION, EXPANSION, CONTRACTION, SHRINKAGE = 1.0, 2.0, 0.5, 0.5
_MOVES = np.array([REFLECTION, EXPANSION, CONTRACTION, -CONTRACTION])[:, None]
_REFLECT, _EXPAND, _OUTSIDE, _INSIDE = range(4)
_CONVERGED = 1e-10


def nelder_mead(search: Search) -> Steps[str]:
    """From the starting point, and from as many random ones as fill the fleet."""
    yield from polish(search.scatter(simplex_count(search, 1)), search)
    return "converged"


def simplex_count(search: Search, usual: int) -> int:
    return search.options.polished or max(usual, search.parallelism // len(_MOVES))


def polish(starts: Array, search: Search, steps: float = math.inf) -> Steps[Population]:
    """The best vertex of a simplex from each start. Workers to spare try all of a step's moves at once."""
    eager = search.parallelism >= len(_MOVES) * len(starts)
    ends = yield from together([descend(first_simplex(start, search), steps, eager) for start in starts])
    return Population(np.array([genes for genes, _ in ends]), np.array([cost for _, cost in ends]))


def first_simplex(start: Array, search: Search) -> Array:
    """A step along each axis: a share of the variable's range or, if `scaled`, of its value at the start."""
    space, step = search.space, search.options.step
    steps = np.full(len(start), step)
    if search.options.simplex == "scaled":
        scaled = np.abs(space.encode(space.decode(start) * (1 + step)) - space.encode(space.decode(start)))
        steps = np.where(scaled > 0, np.minimum(scaled, 0.5), step / 200)
    steps = np.maximum(steps, space.discrete * np.minimum(1 / (space.high - space.low + 1), 0.5))
    return np.vstack([start, start + np.diag(np.where(start + steps > 1, -steps, steps))])


def descend(simplex: Array, steps: float, eager: bool) -> Steps[tuple[Array, float]]:
    """A vertex beyond a bound is judged by its mirror image: one moved onto the bound would flatten the simplex."""
    costs = np.array((yield reflected(simplex)))
    while True:
        order = np.argsort(costs, kind="stable")
        simplex, costs = simplex[order], costs[order]
        if steps <= 0 or np.abs(simplex - simplex[0]).max() < _CONVERGED:
            return reflected(simplex[0]), float(costs[0])
        steps -= 1
        centre = simplex[:-1].mean(axis=0)
        moves = centre + _MOVES * (centre - simplex[-1])
        tried = dict(enumerate((yield reflected(moves if eager else moves[:1]))))
        if tried[_REFLECT] < costs[0]:
            move = _EXPAND
        elif tried[_REFLECT] < costs[-2]:
            move = _REFLECT
        else:
            move = _OUTSIDE if tried[_REFLECT] < costs[-1] else _INSIDE
        if move not in tried:
            (tried[move],) = yield reflected(moves[[move]])
        if move == _EXPAND and tried[_EXPAND] >= tried[_REFLECT]:
            move = _REFLECT
        if (move == _OUTSIDE and tried[move] > tried[_REFLECT]) or (move == _INSIDE and tried[move] >= costs[-1]):
            simplex[1:] = simplex[0] + SHRINKAGE * (simplex[1:] - simplex[0])
            costs[1:] = yield reflected(simplex[1:])
        else:
            simplex[-1], costs[-1] = moves[move], tried[move]
