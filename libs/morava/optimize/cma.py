"""CMA-ES from the `cmaes` library, restarted with a doubled population each time (Auger and Hansen's IPOP)."""

import functools
import importlib.machinery
import importlib.util
import math
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.optimize.strategy import Search, Steps, reflected

WIDE = 0.25
"""The first step size of a search from a random point, as a share of each range."""

_FULL_COVARIANCE_DIMENSIONS = 100
_LARGEST_POPULATION = 1024
_CHECK_EVERY = 10


def restarted_cma(search: Search, first_size: int | None = None) -> Steps[str]:
    size = first_size or search.options.population or search.filled(usual_size(search.dimensions))
    if search.start is not None:
        yield search.start[None]
    while True:
        yield from cma(search, search.scatter(1)[0], WIDE, size)
        size = 2 * size if size < _LARGEST_POPULATION else size


def usual_size(dimensions: int) -> int:
    return 4 + int(3 * math.log(max(dimensions, 2)))


def cma(search: Search, mean: Array, step: float, size: int, precision: float = 1e-12) -> Steps[None]:
    """One descent, until the population is no wider than `precision`, or is level, or has stopped improving."""
    kind = _from_library("CMA" if search.dimensions <= _FULL_COVARIANCE_DIMENSIONS else "SepCMA")
    strategy = kind(mean, step, population_size=size)
    patience = 100 + 100 * search.dimensions**1.5 / size
    record, record_generation, level = math.inf, 0, 0
    while True:
        samples = _sample(strategy, search.rng.standard_normal((size, search.dimensions)))
        genes = reflected(samples)
        costs = yield genes
        order = np.argsort(costs, kind="stable")
        # Told ranks, the library's absolute tolerance on values cannot end a search whose values are all small.
        strategy.tell(list(zip(samples[order], range(size), strict=True)))
        best, middle = float(costs[order[0]]), float(costs[order[size // 2]])
        level = level + 1 if middle <= best + 1e-13 * abs(best) else 0
        if middle < record:
            record, record_generation = middle, strategy.generation
        if level >= _CHECK_EVERY or strategy.generation - record_generation > patience:
            return
        if strategy.generation % _CHECK_EVERY == 0 and (
            np.ptp(genes, axis=0).max() < precision or strategy.should_stop()
        ):
            return


def _sample(strategy: Any, normal: Array) -> Array:
    """The library's `ask`, for a whole population at once.

    It takes the covariance's symmetric root, which does not depend on how a processor orients the eigenvectors.
    """
    if strategy.dim > _FULL_COVARIANCE_DIMENSIONS:
        return strategy._mean + strategy._sigma * normal * strategy._eigen_decomposition()
    axes, lengths = strategy._eigen_decomposition()
    return strategy._mean + strategy._sigma * normal @ (axes * lengths) @ axes.T


@functools.cache
def _from_library(name: str) -> Any:
    """Loads only the class's own file: `import cmaes` brings in scipy.stats, which takes longer than a whole run."""
    package = importlib.util.find_spec("cmaes")
    spec = package and importlib.machinery.PathFinder.find_spec(f"_{name.lower()}", package.submodule_search_locations)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name)
