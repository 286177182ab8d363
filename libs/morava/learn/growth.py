"""Growing a C4.5 tree, compiled."""

import numba
import numpy as np

from morava.arrays import Array

MAX_DEPTH = 64


@numba.njit(cache=True)
def grow(
    columns: Array, order: Array, labels: Array, classes: int, min_leaf: int, nlogn: Array
) -> tuple[Array, Array, Array, Array]:
    """A node owns one stretch of every column's `order`. Its right child follows its left."""
    width, most = len(columns), 2 * len(labels)
    left, feature, split = np.full(most, -1), np.zeros(most, np.int64), np.zeros(most)
    counts, spans = np.zeros((most, classes), np.int64), np.zeros((most, 3), np.int64)
    spans[0, 1] = len(labels)
    gains, places, spare = np.zeros(width), np.zeros(width, np.int64), np.empty(len(labels), np.int32)
    node, made = -1, 1
    while (node := node + 1) < made:
        start, end, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        for at in range(start, end):
            counts[node, labels[order[0, at]]] += 1
        size = end - start
        if counts[node].max() == size or depth == MAX_DEPTH:
            continue
        least = max(min_leaf, min(25, size // (10 * classes)))
        total, useful = 0.0, 0
        for j in range(width):
            gains[j], places[j] = _best_cut(columns[j], order[j, start:end], labels, counts[node], least, nlogn)
            if gains[j] > 1e-9:
                total, useful = total + gains[j], useful + 1
        best, best_ratio = -1, 0.0
        for j in range(width):
            if gains[j] > 1e-9 and gains[j] >= total / useful - 1e-9:
                ratio = gains[j] / (nlogn[size] - nlogn[places[j]] - nlogn[size - places[j]])
                if ratio > best_ratio:
                    best, best_ratio = j, ratio
        if best < 0:
            continue
        middle = start + places[best]
        low, high = columns[best, order[best, middle - 1]], columns[best, order[best, middle]]
        left[node], feature[node], split[node] = made, best, (low + high) / 2 if (low + high) / 2 < high else low
        for j in range(width):
            kept, moved = start, 0
            for at in range(start, end):
                row = order[j, at]
                if columns[best, row] <= low:
                    order[j, kept], kept = row, kept + 1
                else:
                    spare[moved], moved = row, moved + 1
            for at in range(moved):
                order[j, middle + at] = spare[at]
        spans[made, 0], spans[made, 1], spans[made, 2] = start, middle, depth + 1
        spans[made + 1, 0], spans[made + 1, 1], spans[made + 1, 2] = middle, end, depth + 1
        made += 2
    return left[:made], feature[:made], split[:made], counts[:made]


@numba.njit(cache=True)
def _best_cut(values: Array, order: Array, labels: Array, counts: Array, least: int, nlogn: Array) -> tuple[float, int]:
    """The gain in nats over all rows, less the cost of choosing among the cuts (release 8), and the rows below."""
    size, below = len(order), np.zeros(len(counts), np.int64)
    best, place, cuts, purer = 0.0, 0, 0, 0.0
    for at in range(1, size - least + 1):
        label = labels[order[at - 1]]
        under, over = below[label], counts[label] - below[label]
        purer += nlogn[under + 1] - nlogn[under] + nlogn[over - 1] - nlogn[over]
        below[label] += 1
        if at >= least and values[order[at - 1]] < values[order[at]]:
            cuts += 1
            gain = purer + nlogn[size] - nlogn[at] - nlogn[size - at]
            if gain > best:
                best, place = gain, at
    return best - np.log(max(cuts, 1)), place
