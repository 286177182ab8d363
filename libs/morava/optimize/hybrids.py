"""A genetic algorithm finds the valley, and Nelder-Mead its floor (the thesis's section 2.4.4)."""

from morava.optimize.breeding import Breeder, Population
from morava.optimize.genetic import next_generation, population_size
from morava.optimize.nelder_mead import polish, simplex_count
from morava.optimize.strategy import Search, Steps

_STALL = 15
_GENETIC_SHARE = 0.75


def hybrid(search: Search) -> Steps[str]:
    """Nelder-Mead takes over when the GA stalls, has had its generations, or has used its share of the budget."""
    breeder = Breeder(search, _STALL)
    population = yield from breeder.founders(population_size(breeder))
    while not breeder.ending() and search.spent < _GENETIC_SHARE * search.budget:
        population = yield from next_generation(population, breeder)
    yield from polish(breeder.genes(population.ranked().genomes[: simplex_count(search, 1)]), search)
    return "converged"


def memetic(search: Search) -> Steps[str]:
    """Every `interval` generations Nelder-Mead polishes the best few, and they return to the population."""
    breeder, options = Breeder(search), search.options
    population = yield from breeder.founders(population_size(breeder))
    while not (ending := breeder.ending()):
        population = yield from next_generation(population, breeder)
        if breeder.generation % options.interval == 0:
            population, count = population.ranked(), simplex_count(search, 2)
            steps = options.polish_steps or 10 * search.dimensions
            ends = yield from polish(breeder.genes(population.genomes[:count]), search, steps)
            population = Population(breeder.genomes(ends.genomes), ends.costs) + population[count:]
    return ending
