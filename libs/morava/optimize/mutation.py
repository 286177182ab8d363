"""Mutations (the thesis's section 2.4). Each gives new values for the genes that were picked.

`progress` runs from 0 to 1 over the search.
"""

from collections.abc import Callable

import numpy as np

from morava.arrays import Array
from morava.optimize.strategy import Search

_NARROWING = 5


def bit_flip(genes: Array, progress: float, search: Search) -> Array:
    return ~genes


def boundary(genes: Array, progress: float, search: Search) -> Array:
    return search.rng.integers(2, size=genes.shape).astype(float)


def uniform(genes: Array, progress: float, search: Search) -> Array:
    return search.rng.random(genes.shape)


def non_uniform(genes: Array, progress: float, search: Search) -> Array:
    """Michalewicz's: part of the way to either bound, and an ever smaller part."""
    part = 1 - np.power(search.rng.random(genes.shape), (1 - progress) ** _NARROWING)
    return genes + part * (boundary(genes, progress, search) - genes)


def gaussian(genes: Array, progress: float, search: Search) -> Array:
    return search.rng.normal(genes, search.options.mutation_scale)


MUTATIONS: dict[str, Callable[[Array, float, Search], Array]] = {
    "bit-flip": bit_flip,
    "boundary": boundary,
    "uniform": uniform,
    "non-uniform": non_uniform,
    "gaussian": gaussian,
}
