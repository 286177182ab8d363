"""What every genetic algorithm here shares: genomes, their children, and when to stop."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from morava.arrays import Array
from morava.optimize.crossover import CROSSOVERS
from morava.optimize.mutation import MUTATIONS
from morava.optimize.strategy import Search, Steps, reflected

_PROGRESS = 1e-6
"""A smaller gain, as a share of the cost, counts as a stall."""


@dataclass(frozen=True)
class Population:
    genomes: Array
    costs: Array

    def __len__(self) -> int:
        return len(self.costs)

    def __getitem__(self, members: Array | slice) -> Self:
        return type(self)(self.genomes[members], self.costs[members])

    def __add__(self, other: Self) -> Self:
        return type(self)(np.concatenate([self.genomes, other.genomes]), np.concatenate([self.costs, other.costs]))

    def ranked(self) -> Self:
        return self[np.argsort(self.costs, kind="stable")]


class Breeder:
    """A genome is the genes themselves or, with the option `bits`, so many bits for each.

    They are in Gray code, in which neighbouring values are one flip apart.
    """

    def __init__(self, search: Search, stall: int | None = None) -> None:
        self.search, options = search, search.options
        self.generation = 0
        self._bits = options.bits
        self._cross = CROSSOVERS[options.crossover or ("uniform" if self._bits else "differential")]
        self._mutate = MUTATIONS[options.mutation or ("bit-flip" if self._bits else "non-uniform")]
        usual_rate = 1 / (search.dimensions * self._bits + 1) if self._bits else 0.5 / search.dimensions
        self._rate = usual_rate if options.mutation_rate is None else options.mutation_rate
        self._stall = options.stall or stall or math.inf
        self._record, self._record_generation = math.inf, 0

    @property
    def usual_size(self) -> int:
        """Of a population: more for more variables, yet few enough for some 30 generations."""
        return max(min(10 * self.search.dimensions, 100, self.search.budget // 15), 12)

    def genes(self, genomes: Array) -> Array:
        if not self._bits:
            return genomes
        places = 0.5 ** np.arange(1, self._bits + 1)
        digits = np.logical_xor.accumulate(genomes.reshape(len(genomes), -1, self._bits), axis=2)
        return (digits * places).sum(axis=2) + places[-1] / 2

    def genomes(self, genes: Array) -> Array:
        if not self._bits:
            return genes
        levels = np.minimum(genes * 2**self._bits, 2**self._bits - 1).astype(np.int64)
        return (
            ((levels ^ levels >> 1)[..., None] >> np.arange(self._bits)[::-1] & 1).astype(bool).reshape(len(genes), -1)
        )

    def judged(self, genomes: Array) -> Steps[Population]:
        return Population(genomes, (yield self.genes(genomes)))

    def founders(self, count: int) -> Steps[Population]:
        return self.judged(self.genomes(self.search.scatter(count)))

    def broods(self, pool: Population, mates: Array) -> Array:
        """(children of a pair, pairs, genome), from `mates` (2, pairs) of indices into the pool."""
        search = self.search
        fitter, weaker = np.where(pool.costs[mates[0]] <= pool.costs[mates[1]], mates, mates[::-1])
        children = self._cross(pool.genomes[fitter], pool.genomes[weaker], pool.genomes, search.rng)
        if not self._bits:
            children = reflected(children)
        picked = search.rng.random(children.shape) < self._rate
        progress = max(search.spent / search.budget, self.generation / (search.options.generations or math.inf))
        mutated = self._mutate(children[picked], min(progress, 1), search)
        children[picked] = mutated if self._bits else reflected(mutated)
        return children

    def children(self, pool: Population, mates: Array, count: int) -> Steps[Population]:
        """The first child of every pair, then the second, up to `count`. Of a larger brood, all are tried."""
        broods = self.broods(pool, mates)
        genomes = broods.reshape(-1, broods.shape[2])
        if len(broods) == 2:
            return (yield from self.judged(genomes[:count]))
        tried = yield from self.judged(genomes)
        pairs = mates.shape[1]
        places = np.argsort(tried.costs.reshape(-1, pairs), axis=0, kind="stable")
        return tried[(places * pairs + np.arange(pairs)).ravel()[:count]]

    def ending(self) -> str | None:
        """Call it before each generation. Gives the reason to stop, if there is one."""
        best = self.search.best_cost
        if best + _PROGRESS * abs(best) < self._record:
            self._record, self._record_generation = best, self.generation
        if self.generation == self.search.options.generations:
            return "generations"
        if self.generation - self._record_generation >= self._stall:
            return "stall"
        self.generation += 1
        return None
