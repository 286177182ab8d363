"""Differential evolution that learns its scale and share of genes from its successes (Tanabe and Fukunaga's SHADE)."""

import numpy as np

from morava.optimize.crossover import binomial
from morava.optimize.strategy import Search, Steps

_LEADERS = 0.2
_MEMORY = 5


def restarted_differential(search: Search) -> Steps[str]:
    size = search.options.population or search.filled(max(min(4 * search.dimensions, search.budget // 40, 100), 12))
    while True:
        yield from differential(search, size, 0.5)


def differential(search: Search, size: int, share: float, precision: float = 1e-12) -> Steps[None]:
    """Until the population is no wider than `precision`, or is level. `share` is the first crossover rate."""
    rng, members = search.rng, np.arange(size)
    genes = search.scatter(size)
    costs = np.array((yield genes))
    scales, shares, turn = np.full(_MEMORY, 0.5), np.full(_MEMORY, share), 0
    level = 0
    while level < 10 and np.ptp(genes, axis=0).max() > precision:
        recalled = rng.integers(_MEMORY, size=(size, 1))
        scale = np.minimum(np.abs(scales[recalled] + 0.1 * rng.standard_cauchy((size, 1))), 1)
        taken = np.clip(rng.normal(shares[recalled], 0.1), 0, 1)
        leaders = np.argsort(costs, kind="stable")[rng.integers(max(int(_LEADERS * size), 2), size=size)]
        first, second = (members + rng.integers(1, size, (2, size))) % size
        donors = genes + scale * (genes[leaders] - genes + genes[first] - genes[second])
        donors = np.where(donors < 0, genes / 2, np.where(donors > 1, (genes + 1) / 2, donors))
        trials = binomial(genes, donors, taken, rng)
        trial_costs = yield trials
        if (better := trial_costs < costs).any():
            scales[turn], shares[turn] = np.square(scale[better]).sum() / scale[better].sum(), taken[better].mean()
            turn = (turn + 1) % _MEMORY
        accepted = trial_costs <= costs
        genes, costs = np.where(accepted[:, None], trials, genes), np.minimum(costs, trial_costs)
        level = level + 1 if costs.min() == costs.max() else 0
