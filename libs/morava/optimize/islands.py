"""The island model: populations that evolve apart and exchange a few members now and then."""

import numpy as np

from morava.arrays import Array
from morava.optimize.breeding import Breeder, Population
from morava.optimize.genetic import next_generation, population_size
from morava.optimize.strategy import Search, Steps, together


def islands(search: Search) -> Steps[str]:
    breeder, options = Breeder(search), search.options
    size = population_size(breeder, options.islands)
    populations = yield from together([breeder.founders(size) for _ in range(options.islands)])
    while not (ending := breeder.ending()):
        populations = yield from together([next_generation(population, breeder) for population in populations])
        if breeder.generation % options.interval == 0:
            populations = migrate(populations, breeder.generation // options.interval, search)
    return ending


def migrate(populations: list[Population], turn: int, search: Search) -> list[Population]:
    """Clones replace an island's worst; those that move take the places of those that left."""
    options, size = search.options, len(populations[0])
    count = min(options.migrants, size // 2)
    ranked = [population.ranked() for population in populations]
    leaving = [
        np.arange(count) if options.emigrants == "best" else search.rng.permutation(size)[:count] for _ in ranked
    ]
    settled = []
    for own, source in enumerate(_sources(len(ranked), turn, search)):
        replaced = leaving[own] if options.migration == "move" else np.arange(size - count, size)
        staying = ranked[own][np.delete(np.arange(size), replaced)]
        settled.append(ranked[own] if source == own else staying + ranked[source][leaving[source]])
    return settled


def _sources(count: int, turn: int, search: Search) -> Array:
    """The island from which each one receives. One with several neighbours takes them in turn."""
    sources, neighbour = np.arange(count), 1 + turn % (count - 1)
    match search.options.topology:
        case "ring":
            return np.roll(sources, 1)
        case "complete":
            return np.roll(sources, neighbour)
        case "star":
            sources[[0, neighbour]] = neighbour, 0
        case "random":
            order = search.rng.permutation(count)
            sources[order] = np.roll(order, 1)
    return sources
