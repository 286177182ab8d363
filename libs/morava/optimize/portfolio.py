"""The default: algorithms with different strengths take turns. docs/optimisation.md gives the evidence."""

from morava.optimize.cma import WIDE, cma, restarted_cma, usual_size
from morava.optimize.differential import differential, restarted_differential
from morava.optimize.hybrids import hybrid
from morava.optimize.strategy import Search, Steps, limited

_MODEST, _AMPLE = 150, 1000
"""Evaluations for each variable: enough for CMA-ES to learn a covariance, and enough to divide."""

_ROUGHLY = 1e-4


def portfolio(search: Search) -> Steps[str]:
    dimensions, budget = search.dimensions, search.budget
    if any(variable.choices for variable in search.space.variables):
        return (yield from restarted_differential(search))  # Choices have no order for a covariance to follow.
    if budget < _MODEST * dimensions:
        yield from hybrid(search)
    if budget < _AMPLE * dimensions:
        return (yield from restarted_cma(search))
    if search.start is not None:
        yield search.start[None]
    # A large population sees the trend under ripples, however the variables are coupled.
    size = search.filled(max(5 * dimensions, 10))
    yield from limited(cma(search, search.scatter(1)[0], WIDE, size, _ROUGHLY), search, 0.4 * budget)
    # Changing few genes at a time finds the best valley of each variable that acts on its own.
    separate = differential(search, search.filled(max(min(3 * dimensions, 60), 20)), 0.1, _ROUGHLY)
    yield from limited(separate, search, 0.4 * budget)
    if search.best_genes is not None:
        yield from cma(search, search.best_genes, 0.002, search.filled(2 * usual_size(search.dimensions)))
    return (yield from restarted_cma(search, size))
