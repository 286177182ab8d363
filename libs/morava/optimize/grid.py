"""Every combination of evenly spaced values."""

import itertools
import math

import numpy as np

from morava.optimize.strategy import Search, Steps

_ROUND = 4096


def grid(search: Search) -> Steps[str]:
    """Each variable has as many levels as the budget allows, and a discrete one no more than it has values."""
    space = search.space
    most = np.where(space.discrete | (space.low == space.high), space.high - space.low + 1, math.inf)
    levels, room = np.ones(len(space), int), search.budget
    for done, at in enumerate(np.argsort(most, kind="stable")):
        levels[at] = min(most[at], int(room ** (1 / (len(space) - done)) + 1e-9))
        room //= int(levels[at])
    axes = []
    for at, count in enumerate(levels):
        spaced = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
        if count == most[at] and space.variables[at].log:
            spaced = space.encode(np.linspace(space.low, space.high, count))[:, at]
        axes.append(spaced.tolist())
    for genes in itertools.batched(itertools.product(*axes), search.filled(_ROUND), strict=False):
        yield np.array(genes)
    return "exhausted"
