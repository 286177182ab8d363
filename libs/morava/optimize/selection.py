"""Choosing mates (the thesis's section 2.4). Indices are into a pool that is sorted from best to worst."""

import numpy as np

from morava.arrays import Array
from morava.optimize.strategy import WORST_VALUE, Search


def rank_weights(count: int) -> Array:
    return np.arange(count, 0, -1) / (count * (count + 1) / 2)


def cost_weights(costs: Array, first_discarded: float) -> Array:
    """In proportion to each cost's lead over the best that was not kept; by rank where that has no meaning."""
    if not costs[0] < first_discarded <= WORST_VALUE:
        return rank_weights(len(costs))
    leads = first_discarded - costs
    return leads / leads.sum()


def tournament(pool: int, shape: tuple[int, ...], search: Search) -> Array:
    return search.rng.integers(pool, size=(search.options.tournament, *shape)).min(axis=0)


def select(costs: Array, pool: int, pairs: int, search: Search) -> Array:
    """(2, pairs) of mates from the first `pool` of the population's sorted `costs`."""
    match search.options.selection:
        case "top-down":
            return np.arange(2 * pairs).reshape(pairs, 2).T % pool
        case "random":
            return search.rng.integers(pool, size=(2, pairs))
        case "tournament":
            return tournament(pool, (2, pairs), search)
        case "roulette-rank":
            weights = rank_weights(pool)
        case "roulette-cost":
            weights = cost_weights(costs[:pool], costs[min(pool, len(costs) - 1)])
    return np.searchsorted(weights.cumsum()[:-1], search.rng.random((2, pairs)), side="right")
