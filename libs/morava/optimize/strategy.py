"""An algorithm is a generator: it yields genes (points, variables) and is sent their costs, the lower the better.

Written so, the algorithms read as their textbook loops, and one can run another with `yield from`.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from morava.arrays import Array
from morava.optimize.options import Options
from morava.optimize.variables import Space

type Steps[T] = Generator[Array, Array, T]

WORST_VALUE = 1e100
"""Costs beyond it stand for broken constraints, and infinity for a failure."""


@dataclass
class Search:
    """What an algorithm knows. The optimizer keeps `spent`, `best_genes` and `best_cost` up to date."""

    space: Space
    options: Options
    rng: np.random.Generator
    budget: int
    parallelism: int = 1
    start: Array | None = None
    sign: float = 1
    """A cost is the objective's value times this."""
    spent: int = 0
    best_genes: Array | None = None
    best_cost: float = math.inf

    @property
    def dimensions(self) -> int:
        return len(self.space)

    def filled(self, count: int) -> int:
        """The least number of evaluations, from `count` up, that leaves no worker idle."""
        return -(-count // self.parallelism) * self.parallelism

    def scatter(self, count: int) -> Array:
        """A Latin hypercube. The first one drawn includes the problem's starting point."""
        strata = self.rng.permuted(np.tile(np.arange(count), (self.dimensions, 1)), axis=1).T
        genes = (strata + self.rng.random(strata.shape)) / count
        if self.start is not None:
            genes[0], self.start = self.start, None
        return genes


def together[T](strategies: Sequence[Steps[T]]) -> Steps[list[T]]:
    """Run strategies in step, so that their evaluations share each round."""
    results: dict[int, T] = {}
    asked = {at: next(strategy) for at, strategy in enumerate(strategies)}
    while asked:
        costs, first = (yield np.concatenate(list(asked.values()))), 0
        for at, genes in list(asked.items()):
            try:
                asked[at] = strategies[at].send(costs[first : first + len(genes)])
            except StopIteration as end:
                results[at] = end.value
                del asked[at]
            first += len(genes)
    return [results[at] for at in range(len(strategies))]


def limited[T](strategy: Steps[T], search: Search, evaluations: float) -> Steps[None]:
    """Cut a strategy short once it has used so many evaluations, or has long asked for none that is new."""
    limit, idle = search.spent + evaluations, 0
    try:
        genes = next(strategy)
        while (before := search.spent) < limit and idle < 200:
            genes = strategy.send((yield genes))
            idle = idle + 1 if search.spent == before else 0
    except StopIteration:
        return


def reflected(genes: Array) -> Array:
    """Mirror what lies outside the unit cube back into it."""
    return np.abs(genes - 2 * np.rint(genes / 2))
