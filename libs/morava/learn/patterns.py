"""The paper's steps of logical analysis (Golovenkin and others): binarise, find a support set, grow and pick patterns.

`truths` is (rows, literals) of 0 and 1, and a pattern is a tuple of its literals' indices.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from morava.arrays import Array
from morava.learn.sampling import class_sample, spread_out

Pattern = tuple[int, ...]

_SUPPORT_ROWS_A_CLASS = 500
_SEEDS_A_CLASS = 300


@dataclass(frozen=True)
class Literals:
    """`value > cut` for each of `features` and `cuts`, followed by all their negations."""

    features: Array
    cuts: Array

    @classmethod
    def of(cls, rows: Array, cuts_a_feature: int) -> Self:
        """Cuts at evenly spaced quantiles, each the shortest number that parts the same two values."""
        features, cuts = [], []
        levels = np.arange(1, cuts_a_feature + 1) / (cuts_a_feature + 1)
        for feature, column in enumerate(np.sort(rows.T)):
            values = np.unique(column)
            below = np.arange(len(values) - 1)
            if len(below) > cuts_a_feature:
                below = np.unique(values.searchsorted(column[(levels * len(column)).astype(int)]).clip(0, below[-1]))
            features += [feature] * len(below)
            cuts += [_shortest(values[index], values[index + 1]) for index in below]
        return cls(np.array(features, int), np.array(cuts, float))

    def truths(self, rows: Array) -> Array:
        above = rows[:, self.features] > self.cuts
        return np.concatenate([above, ~above], axis=1).astype(np.float32)

    def bounds(self, patterns: list[Pattern]) -> dict[str, Array]:
        """The patterns as the conditions `low < value <= high` of a Formula."""
        shape = (len(patterns), max(map(len, patterns), default=1))
        feature, low, high = np.zeros(shape, int), np.full(shape, -np.inf), np.full(shape, np.inf)
        for rule, pattern in enumerate(patterns):
            for place, literal in enumerate(pattern):
                negated, index = divmod(literal, len(self.cuts))
                feature[rule, place] = self.features[index]
                (high if negated else low)[rule, place] = self.cuts[index]
        return {"feature": feature, "low": low, "high": high}


def support_set(truths: Array, positive: Array, margin: int) -> Array:
    """Literals, with their negations, taken until all pairs of opposite cases that can differ in `margin` do."""
    kept, half = class_sample(positive, _SUPPORT_ROWS_A_CLASS), truths.shape[1] // 2
    ones, others = truths[kept[positive[kept]], :half], truths[kept[~positive[kept]], :half]
    lacking, chosen = np.full((len(ones), len(others)), margin), list[int]()
    while len(chosen) < half:
        pairs = (lacking > 0).astype(np.float32)
        parted = pairs.sum(axis=1) @ ones + pairs.sum(axis=0) @ others - 2 * (ones * (pairs @ others)).sum(axis=0)
        parted[chosen] = 0
        if parted.max() < 0.5:
            break
        chosen.append(int(parted.argmax()))
        lacking -= ones[:, chosen[-1], None] != others[:, chosen[-1]]
    return np.array([*chosen, *(literal + half for literal in chosen)], int)


def maximal_patterns(truths: Array, own: Array, conditions: int, margin: int, allowed: int) -> list[Pattern]:
    """Through each case of the class `own`, a pattern grown greedily to cover most of the class.

    All but `allowed` opposite cases must break at least `margin` of its literals; a case with no such pattern has none.
    """
    friends, foes = truths[own], truths[~own]
    seeds = friends[spread_out(len(friends), _SEEDS_A_CLASS)]
    covered = np.ones((len(seeds), len(friends)), np.float32)
    lacking = np.full((len(seeds), len(foes)), margin, np.float32)
    literals, found = np.zeros((len(seeds), 0), int), set[Pattern]()
    for left in range(conditions, 0, -1):
        near = (lacking > 0).astype(np.float32)
        kept, broken = covered @ friends, near @ (1 - foes)
        finishes = near.sum(axis=1, keepdims=True) - (lacking == 1).astype(np.float32) @ (1 - foes) <= allowed
        # A literal that completes the pattern wins by its cover; until then, cover is traded for progress.
        progress = broken / np.maximum(near.sum(axis=1, keepdims=True), 1)
        merit = np.where(finishes, kept, kept * progress ** (1 + conditions / left) * (left > 1)) * seeds
        np.put_along_axis(merit, literals, 0, axis=1)
        best, each = merit.argmax(axis=1), np.arange(len(seeds))
        done, alive = finishes[each, best], merit[each, best] > 0
        literals = np.column_stack([literals, best])
        found |= {tuple(sorted(pattern)) for pattern in literals[done & alive].tolist()}
        covered, lacking = covered * friends[:, best].T, lacking - (1 - foes[:, best].T)
        seeds, covered, lacking, literals = (part[alive & ~done] for part in (seeds, covered, lacking, literals))
    return sorted(found)


def covering_subset(patterns: list[Pattern], truths: Array, most: int) -> list[Pattern]:
    """At most `most` patterns, each covering the most rows that those before it left."""
    covers, chosen = cover(patterns, truths).T, list[Pattern]()
    while len(chosen) < most and covers.any():
        best = covers.sum(axis=1).argmax()
        chosen.append(patterns[best])
        covers = covers[:, ~covers[best]]
    return chosen


def cover(patterns: list[Pattern], truths: Array) -> Array:
    """(rows, patterns)."""
    return np.array([truths[:, pattern].all(axis=1) for pattern in patterns], bool).reshape(-1, len(truths)).T


def _shortest(low: float, high: float) -> float:
    """A number from `low` up to, but not including, `high`, with as few digits as can be."""
    if low == round(low) and high == low + 1:
        return low
    for digits in range(-int(np.log10(max(abs(low), abs(high)))) - 1, 300):
        if low <= (cut := round(float(low + high) / 2, digits) + 0.0) < high:
            return cut
    return low
