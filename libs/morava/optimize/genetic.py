"""The generational genetic algorithm. With its evaluations on a fleet, it is the synchronous master-worker model."""

import numpy as np

from morava.optimize.breeding import Breeder, Population
from morava.optimize.selection import select
from morava.optimize.strategy import Search, Steps


def genetic(search: Search) -> Steps[str]:
    breeder = Breeder(search)
    population = yield from breeder.founders(population_size(breeder))
    while not (ending := breeder.ending()):
        population = yield from next_generation(population, breeder)
    return ending


def population_size(breeder: Breeder, islands: int = 1) -> int:
    """Of one island. Unless it is given, the least usual size at which all islands' children fill the fleet."""
    search = breeder.search
    if search.options.population:
        return max(search.options.population // islands, 4)
    size = max(breeder.usual_size // islands, 8)
    wanted = search.filled(islands * (size - _elite(size, search)))
    while islands * (size + 1 - _elite(size + 1, search)) <= wanted and size < 4 * wanted:
        size += 1
    return size


def next_generation(population: Population, breeder: Breeder) -> Steps[Population]:
    """The best mate, the elite lives on, and children take the other places."""
    search, population = breeder.search, population.ranked()
    if search.options.threshold is None:
        pool = _kept(len(population), search)
    else:
        pool = max(int(np.count_nonzero(population.costs <= search.sign * search.options.threshold)), 2)
    elite = _elite(len(population), search)
    if search.options.elite is None:
        elite = min(elite, pool)
    places = len(population) - elite
    mates = select(population.costs, pool, -(-places // 2), search)
    return population[:elite] + (yield from breeder.children(population[:pool], mates, places))


def _kept(size: int, search: Search) -> int:
    return max(int(size * search.options.keep), 2)


def _elite(size: int, search: Search) -> int:
    """Unless told otherwise, those that are kept for mating, up to half of all."""
    elite = search.options.elite
    return min(_kept(size, search), size // 2) if elite is None else min(elite, size - 2)
