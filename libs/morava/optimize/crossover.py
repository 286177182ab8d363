"""Crossovers (the thesis's section 2.4).

Each takes the fitter and the weaker parents, (pairs, genes), and the pool that they came from, and
gives (children of a pair, pairs, genes).
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from morava.arrays import Array


def one_point(fitter: Array, weaker: Array, pool: Array, rng: Generator) -> Array:
    return _swapped(fitter, weaker, np.arange(fitter.shape[1]) >= _cuts(fitter, rng))


def two_point(fitter: Array, weaker: Array, pool: Array, rng: Generator) -> Array:
    places, first = np.arange(fitter.shape[1]), _cuts(fitter, rng)
    second = (first - 1 + _cuts(fitter, rng)) % len(places) + 1
    return _swapped(fitter, weaker, (places >= first) ^ (places >= second))


def uniform(fitter: Array, weaker: Array, pool: Array, rng: Generator) -> Array:
    return _swapped(fitter, weaker, rng.random(fitter.shape) < 0.5)


def arithmetic(fitter: Array, weaker: Array, pool: Array, rng: Generator) -> Array:
    shift = rng.random(fitter.shape) * (weaker - fitter)
    return np.array([fitter + shift, weaker - shift])


def linear(fitter: Array, weaker: Array, pool: Array, rng: Generator) -> Array:
    """Wright's three candidates, of which the best two live."""
    return np.array([(fitter + weaker) / 2, 1.5 * fitter - weaker / 2, 1.5 * weaker - fitter / 2])


def heuristic(fitter: Array, weaker: Array, pool: Array, rng: Generator) -> Array:
    """Michalewicz's: a step beyond the fitter parent, away from the weaker."""
    return fitter + rng.random((2, len(fitter), 1)) * (fitter - weaker)


def differential(fitter: Array, weaker: Array, pool: Array, rng: Generator) -> Array:
    """Differential evolution's: each parent takes genes from its mate, moved by a difference within the pool.

    Each child draws its own scale and share of genes, so neither needs tuning.
    """
    parents = np.array([fitter, weaker])
    ends = pool[rng.integers(len(pool), size=(2, 2, len(fitter)))]
    scale, share = rng.random((2, 2, len(fitter), 1))
    return binomial(parents, parents[::-1] + (0.3 + 0.6 * scale) * (ends[0] - ends[1]), share, rng)


def binomial(targets: Array, donors: Array, share: Array, rng: Generator) -> Array:
    """Each gene is the donor's with probability `share`, and at least one is."""
    draws = rng.random(targets.shape)
    return np.where(draws <= np.maximum(share, draws.min(axis=-1, keepdims=True)), donors, targets)


def _cuts(parents: Array, rng: Generator) -> Array:
    return rng.integers(1, max(parents.shape[1], 2), (len(parents), 1))


def _swapped(first: Array, second: Array, where: Array) -> Array:
    return np.array([np.where(where, second, first), np.where(where, first, second)])


CROSSOVERS: dict[str, Callable[[Array, Array, Array, Generator], Array]] = {
    "one-point": one_point,
    "two-point": two_point,
    "uniform": uniform,
    "arithmetic": arithmetic,
    "linear": linear,
    "heuristic": heuristic,
    "differential": differential,
}
