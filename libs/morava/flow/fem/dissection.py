"""The order in which a mesh's unknowns are eliminated: a tree of dense fronts, from nested dissection.

METIS orders the corner graph, which is a seventh the size of the node graph. An element is summed into the front
of its earliest corner, and an unknown is eliminated in the first front that has seen all of its elements.
"""

from dataclasses import dataclass

import numpy as np
import pymetis
from scipy import sparse

from morava.arrays import Array
from morava.flow.fem.compiled import kernel


@dataclass(frozen=True, eq=False)
class Fronts:
    """Children come before parents. Each `*_from` has one entry a front and one more, as a CSR matrix has.

    Front f sums the elements from `elements_from[f]` and eliminates the unknowns from `pivots_from[f]`. Its border
    is the later unknowns that it touches; `in_parent` and `in_front` are places among a front's pivots and border.
    """

    element_order: Array
    unknown_order: Array
    parents: Array
    elements_from: Array
    pivots_from: Array
    borders_from: Array
    borders: Array
    in_parent: Array
    in_front: Array


def dissect(corners: Array, unknowns: Array) -> Fronts:
    """`corners` is elements x 4. `unknowns` is each element's, numbered from 0, with -1 for an imposed value."""
    corners = np.unique(corners, return_inverse=True)[1]
    graph = sparse.csr_array(
        (np.ones(12 * len(corners), bool), (np.repeat(corners, 3), corners[:, _OTHERS].ravel())), dtype=bool
    )
    order, rank = map(
        np.asarray, pymetis.nested_dissection(adjacency=pymetis.CSRAdjacency(graph.indptr, graph.indices))
    )
    parents = _elimination_tree(
        graph.indptr.astype(np.int64), rank[graph.indices].astype(np.int64), order.astype(np.int64)
    )
    homes = rank[corners].min(axis=1).astype(np.int64)
    _, pivots, _, border_sizes = _reach(parents, homes, unknowns, False)
    merged, parents = _amalgamate(parents, pivots, border_sizes)
    homes = merged[homes]
    unknown_order, pivots, borders, border_sizes = _reach(parents, homes, unknowns, True)
    element_order = np.argsort(homes, kind="stable")
    starts = [np.append(0, np.cumsum(n)) for n in (np.bincount(homes, minlength=len(parents)), pivots, border_sizes)]
    numbers = np.append(np.argsort(unknown_order), -1)[unknowns[element_order]]
    places = _places(parents, starts[0], starts[1], starts[2], borders, numbers)
    return Fronts(element_order, unknown_order, parents, starts[0], starts[1], starts[2], borders, *places)


_OTHERS = [1, 2, 3, 0, 2, 3, 0, 1, 3, 0, 1, 2]


@kernel
def _elimination_tree(starts: Array, neighbours: Array, order: Array) -> Array:
    """Liu's algorithm, with path compression."""
    parents, ancestors = np.full(len(order), -1), np.full(len(order), -1)
    for late in range(len(order)):
        for early in neighbours[starts[order[late]] : starts[order[late] + 1]]:
            while 0 <= early < late:
                above = ancestors[early]
                ancestors[early] = late
                if above < 0:
                    parents[early] = late
                early = above
    return parents


@kernel
def _reach(parents: Array, homes: Array, unknowns: Array, listed: bool) -> tuple[Array, Array, Array, Array]:
    """The unknowns in order of elimination, each front's count of them, and the borders with their sizes."""
    count = unknowns.max() + 1
    owners = np.full(count, -1)
    starts = np.zeros(count + 2, np.int64)
    for element in range(len(homes)):
        for unknown in unknowns[element]:
            if unknown >= 0:
                starts[unknown + 2] += 1
                a, b = homes[element], owners[unknown]
                while b >= 0 and a != b:
                    a, b = parents[min(a, b)], max(a, b)
                owners[unknown] = a
    starts = np.cumsum(starts)
    met = np.empty(starts[-1], np.int32)
    for element in range(len(homes)):
        for unknown in unknowns[element]:
            if unknown >= 0:
                met[starts[unknown + 1]] = homes[element]
                starts[unknown + 1] += 1
    order = np.argsort(owners, kind="mergesort")
    sizes, offsets, borders = np.zeros(len(parents), np.int64), np.zeros(len(parents), np.int64), np.empty(0, np.uint32)
    for filling in range(1 + listed):
        if filling:
            offsets, borders = np.cumsum(sizes) - sizes, np.empty(sizes.sum(), np.uint32)
            sizes[:] = 0
        seen = np.full(len(parents), -1)
        for number, unknown in enumerate(order):
            for first in met[starts[unknown] : starts[unknown + 1]]:
                front = np.int64(first)
                while front != owners[unknown] and seen[front] != number:
                    seen[front] = number
                    if filling:
                        borders[offsets[front] + sizes[front]] = number
                    sizes[front] += 1
                    front = parents[front]
    return order, np.bincount(owners, minlength=len(parents)), borders, sizes


@kernel
def _nanoseconds(pivots: int, border: int) -> float:
    """A model of what a front costs: arithmetic, reading it in some twenty solves, passing it on, and calls."""
    flops = 2.0 * pivots * (3 * pivots**2 + pivots * border + border**2)
    return flops / 70 + 4.0 * pivots * (pivots + 2 * border) + 1.0 * border**2 + 40_000


@kernel
def _amalgamate(parents: Array, pivots: Array, borders: Array) -> tuple[Array, Array]:
    """Merge each front into its parent where that saves time. Returns each one's new number, and the new parents."""
    kept = np.ones(len(parents), np.bool_)
    for child, parent in enumerate(parents):
        if parent >= 0:
            apart = _nanoseconds(pivots[child], borders[child]) + _nanoseconds(pivots[parent], borders[parent])
            if pivots[child] == 0 or _nanoseconds(pivots[child] + pivots[parent], borders[parent]) < apart:
                kept[child] = False
                pivots[parent] += pivots[child]
    merged = np.cumsum(kept) - 1
    new_parents = np.full(kept.sum(), -1)
    for child in range(len(parents) - 1, -1, -1):
        if not kept[child]:
            merged[child] = merged[parents[child]]
        elif parents[child] >= 0:
            new_parents[merged[child]] = merged[parents[child]]
    return merged, new_parents


@kernel
def _places(
    parents: Array, elements_from: Array, pivots_from: Array, borders_from: Array, borders: Array, numbers: Array
) -> tuple[Array, Array]:
    in_parent, in_front = np.empty(len(borders), np.uint32), np.full(numbers.shape, -1, np.int32)
    place = np.empty(pivots_from[-1], np.int64)
    for front in range(len(parents)):
        pivots = pivots_from[front + 1] - pivots_from[front]
        for k in range(pivots):
            place[pivots_from[front] + k] = k
        for k in range(borders_from[front], borders_from[front + 1]):
            place[borders[k]] = pivots + k - borders_from[front]
        for element in range(elements_from[front], elements_from[front + 1]):
            for a, number in enumerate(numbers[element]):
                if number >= 0:
                    in_front[element, a] = place[number]
        for child in range(front):
            if parents[child] == front:
                for k in range(borders_from[child], borders_from[child + 1]):
                    in_parent[k] = place[borders[k]]
    return in_parent, in_front
