"""The cellular model: one individual in each cell of a torus, which mates only with its neighbours."""

import math

import numpy as np

from morava.arrays import Array
from morava.optimize.breeding import Breeder
from morava.optimize.selection import tournament
from morava.optimize.strategy import Search, Steps

_OFFSETS = {"von-neumann": [(-1, 0), (1, 0), (0, -1), (0, 1)]}
_OFFSETS["moore"] = [*_OFFSETS["von-neumann"], (-1, -1), (-1, 1), (1, -1), (1, 1)]


def cellular(search: Search) -> Steps[str]:
    breeder = Breeder(search)
    size = search.options.population or search.filled(breeder.usual_size)
    cells, around = np.arange(size), neighbours(size, search.options.neighbourhood)
    population = yield from breeder.founders(size)
    while not (ending := breeder.ending()):
        by_cost = np.argsort(population.costs[around], axis=1, kind="stable")
        mates = around[cells, by_cost[cells, tournament(around.shape[1], (size,), search)]]
        children = yield from breeder.children(population, np.array([cells, mates]), size)
        population = (population + children)[cells + size * (children.costs <= population.costs)]
    return ending


def neighbours(size: int, neighbourhood: str) -> Array:
    """(cells, neighbours). Each row runs on into the next, so that any number of cells makes a torus."""
    steps = np.array(_OFFSETS[neighbourhood]) @ [math.isqrt(size), 1]
    return (np.arange(size)[:, None] + steps) % size
