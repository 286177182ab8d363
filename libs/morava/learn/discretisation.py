"""Cutting numbers into intervals by their classes: 1R, entropy with the MDL stop, and ChiMerge (thesis 3.1)."""

from collections.abc import Callable

import numpy as np

from morava.arrays import Array

MAX_START_INTERVALS = 256
"""A column with more distinct values starts from this many equally filled intervals."""


def one_r(counts: Array, least: int = 6) -> list[int]:
    """Holte: an interval ends once its majority has `least` cases and the next value leaves that class.

    Like the other two, it takes (values, classes) and gives the index of each value that starts an interval.
    """
    starts, majorities, held = [0], [], np.zeros(counts.shape[1])
    for index, row in enumerate(counts):
        if held.max() >= least and row[held.argmax()] < row.sum():
            starts.append(index)
            majorities.append(held.argmax())
            held = np.zeros(len(row))
        held = held + row
    majorities.append(held.argmax())
    return [start for start, before, own in zip(starts[1:], majorities, majorities[1:], strict=False) if before != own]


def entropy_mdl(counts: Array) -> list[int]:
    """Fayyad and Irani: split at the least entropy, for as long as the gain pays for describing the cut."""
    if len(counts) < 2:
        return []
    whole, below = counts.sum(axis=0), counts.cumsum(axis=0)[:-1]
    best = int((_bits(below) + _bits(whole - below)).argmin())
    parts = np.array([whole, below[best], whole - below[best]])
    bits, kinds = _bits(parts), (parts > 0).sum(axis=1)
    described = np.log2(3.0 ** kinds[0] - 2) - (kinds * bits / parts.sum(axis=1)) @ [1, -1, -1]
    if bits @ [1, -1, -1] <= np.log2(whole.sum() - 1) + described:
        return []
    cut = best + 1
    return [*entropy_mdl(counts[:cut]), cut, *(cut + later for later in entropy_mdl(counts[cut:]))]


def chi_merge(counts: Array, significance: float = 0.05) -> list[int]:
    """Kerber: merge the most alike neighbours, until all differ by the chi-squared test."""
    from scipy.special import chdtri

    starts, counts, threshold = np.arange(len(counts)), counts.astype(float), chdtri(counts.shape[1] - 1, significance)
    while len(counts) > 1:
        first, second = counts[:-1], counts[1:]
        sizes = first.sum(axis=1, keepdims=True), second.sum(axis=1, keepdims=True)
        gaps = (first * sizes[1] - second * sizes[0]) ** 2 / (sizes[0] * sizes[1] * np.maximum(first + second, 1))
        chi = gaps.sum(axis=1)
        if chi.min() >= threshold:
            break
        # Neighbours of one and the same mixture can all merge at once.
        merged = 1 + (np.flatnonzero(chi == 0) if chi.min() == 0 else chi.argmin())
        kept = np.delete(np.arange(len(counts)), merged)
        starts, counts = starts[kept], np.add.reduceat(counts, kept)
    return starts[1:].tolist()


DISCRETISERS: dict[str, Callable[[Array], list[int]]] = {"1r": one_r, "mdl": entropy_mdl, "chimerge": chi_merge}


def cut_points(column: Array, labels: Array, method: str) -> Array:
    """A column of two values is discrete already, and keeps its one cut."""
    values, places = np.unique(column, return_inverse=True)
    middles, classes = (values[:-1] + values[1:]) / 2, labels.max() + 1
    if len(values) <= 2:
        return middles
    counts = np.bincount(places * classes + labels, minlength=len(values) * classes).reshape(-1, classes)
    starts = np.arange(len(values))
    if len(values) > MAX_START_INTERVALS:
        sizes = counts.sum(axis=1)
        starts = np.unique((sizes.cumsum() - sizes) * MAX_START_INTERVALS // len(column), return_index=True)[1]
    return middles[starts[DISCRETISERS[method](np.add.reduceat(counts, starts))] - 1]


def cut_table(rows: Array, labels: Array, method: str) -> Array:
    """Each column's cut points: (columns, most), padded with infinity."""
    cuts = [cut_points(column, labels, method) for column in rows.T]
    table = np.full((len(cuts), max(map(len, cuts), default=0)), np.inf)
    for row, own in zip(table, cuts, strict=True):
        row[: len(own)] = own
    return table


def _bits(counts: Array) -> Array:
    """Entropy times size, along the last axis."""
    from scipy.special import xlogy

    sizes = counts.sum(axis=-1)
    return (xlogy(sizes, sizes) - xlogy(counts, counts).sum(axis=-1)) / np.log(2)
