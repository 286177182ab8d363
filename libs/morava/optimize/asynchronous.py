"""The asynchronous master-worker model: each result enters the population as it comes, and a child goes out for it."""

from collections.abc import Generator

import numpy as np

from morava.arrays import Array
from morava.optimize.breeding import Breeder, Population
from morava.optimize.selection import tournament
from morava.optimize.strategy import Search


def asynchronous(search: Search) -> Generator[Array, tuple[Array, Array], str]:
    """Unlike the other algorithms it is sent (genes, costs), of any that it has yielded and in any order."""
    breeder = Breeder(search)
    size = search.options.population or max(breeder.usual_size, search.parallelism)
    # With twice the fleet in flight, a worker finds its next evaluation waiting.
    in_flight = 2 * search.parallelism
    outstanding = max(size, in_flight)
    genomes = breeder.genomes(search.scatter(outstanding))
    population, arrivals = Population(genomes[:0], np.empty(0)), 0
    while True:
        genes, costs = yield breeder.genes(genomes) if len(genomes) else np.empty((0, search.dimensions))
        population = (population + Population(breeder.genomes(genes), costs)).ranked()[:size]
        outstanding, arrivals = outstanding - len(costs), arrivals + len(costs)
        while arrivals >= size:
            arrivals -= size
            if ending := breeder.ending():
                return ending
        wanted = max(in_flight - outstanding, 0)
        if wanted:
            broods = breeder.broods(population, tournament(len(population), (2, wanted), search))
            genomes = broods[search.rng.integers(len(broods), size=wanted), np.arange(wanted)]
        else:
            genomes = genomes[:0]
        outstanding += wanted
