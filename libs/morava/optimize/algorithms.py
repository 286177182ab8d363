"""The algorithms by name, each with the options that it reads."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

from morava.arrays import Array
from morava.optimize.asynchronous import asynchronous
from morava.optimize.cellular import cellular
from morava.optimize.cma import restarted_cma
from morava.optimize.differential import restarted_differential
from morava.optimize.genetic import genetic
from morava.optimize.grid import grid
from morava.optimize.hybrids import hybrid, memetic
from morava.optimize.islands import islands
from morava.optimize.nelder_mead import nelder_mead
from morava.optimize.portfolio import portfolio
from morava.optimize.strategy import Search


@dataclass(frozen=True)
class Algorithm:
    """`steps` returns why it stopped. One that is `synchronous` waits for the whole of each round."""

    steps: Callable[[Search], Generator[Array, Any, str]]
    options: tuple[str, ...] = ()
    synchronous: bool = True


_VARYING = ("bits", "crossover", "mutation", "mutation_rate", "mutation_scale")
_BREEDING = ("population", "generations", "stall", "tournament", *_VARYING)
_GENERATIONAL = (*_BREEDING, "selection", "keep", "threshold", "elite")
_SIMPLEX = ("simplex", "step", "polished")

ALGORITHMS = {
    "auto": Algorithm(portfolio),
    "ga": Algorithm(genetic, _GENERATIONAL),
    "binary-ga": Algorithm(genetic, _GENERATIONAL),
    "async-ga": Algorithm(asynchronous, _BREEDING, synchronous=False),
    "island-ga": Algorithm(
        islands, (*_GENERATIONAL, "islands", "topology", "interval", "migrants", "emigrants", "migration")
    ),
    "cellular-ga": Algorithm(cellular, (*_BREEDING, "neighbourhood")),
    "nelder-mead": Algorithm(nelder_mead, _SIMPLEX),
    "hybrid": Algorithm(hybrid, (*_GENERATIONAL, *_SIMPLEX)),
    "memetic": Algorithm(memetic, (*_GENERATIONAL, *_SIMPLEX, "interval", "polish_steps")),
    "cma-es": Algorithm(restarted_cma, ("population",)),
    "de": Algorithm(restarted_differential, ("population",)),
    "grid": Algorithm(grid),
}
