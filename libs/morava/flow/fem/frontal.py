"""A multifrontal block LU factorisation in single precision, summed straight from element matrices.

A front [[A, B], [C, D]] is stored as inv(A), C transposed and inv(A) B, and hands D - C inv(A) B to its parent.
Pivoting stays within A. A solve is three matrix-vector products a front and runs at the speed of memory, so each
stored row is rounded to 16-bit integers and a scale. The iteration round it makes up for that.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from morava.arrays import Array
from morava.flow.fem.compiled import kernel
from morava.flow.fem.dissection import Fronts


class Factor:
    def __init__(self, fronts: Fronts, batches: Iterator[Array], balance: Array) -> None:
        """`batches` yields the element matrices in the fronts' order, any number at a time.

        Each unknown's row and column come multiplied by its `balance`, which must bring their entries to like sizes.
        """
        self._fronts, self._balance = fronts, balance.astype(np.float32)
        pivots, borders = np.diff(fronts.pivots_from), np.diff(fronts.borders_from)
        self._stored_from = np.append(0, np.cumsum(pivots * (_padded(pivots) + 2 * _padded(borders))))
        self._stored = np.zeros(self._stored_from[-1], np.int16)
        self._scales = np.empty(3 * pivots.sum(), np.float32)
        waiting: dict[int, list[tuple[Array, Array]]] = {}
        matrices = np.empty((0, 0, 0), np.float32)
        for front, (k, m) in enumerate(zip(pivots.tolist(), borders.tolist(), strict=True)):
            a, b, c, d = (np.zeros(shape, np.float32) for shape in ((k, k), (k, m), (m, k), (m, m)))
            places = fronts.in_front[fronts.elements_from[front] : fronts.elements_from[front + 1]]
            while len(places):
                if not len(matrices):
                    matrices = next(batches)
                taken = min(len(places), len(matrices))
                _add_elements(matrices[:taken], places[:taken], a, b, c, d)
                matrices, places = matrices[taken:], places[taken:]
            for update, rows in waiting.pop(front, ()):
                _add_update(update, rows, a, b, c, d)
            # LAPACK sees the transposes, which are in its own order, and so works in place.
            lu, exchanges, _ = lapack.sgetrf(a.T, overwrite_a=True)
            lapack.sgetri(lu, exchanges, lwork=64 * k, overwrite_lu=True)
            if m:
                b = blas.sgemm(1.0, b.T, a.T).T
                blas.sgemm(-1.0, b.T, c.T, beta=1.0, c=d.T, overwrite_c=True)
                rows = fronts.in_parent[fronts.borders_from[front] : fronts.borders_from[front + 1]]
                waiting.setdefault(fronts.parents[front], []).append((d, rows))
            stored, scales = self._stored[self._stored_from[front] :], self._scales[3 * fronts.pivots_from[front] :]
            _store((a, c.T.copy(), b), stored, scales)

    def solve(self, right: Array) -> Array:
        """Unknowns are numbered in order of elimination."""
        x, fronts = np.multiply(right, self._balance, dtype=np.float32), self._fronts
        _substitute(
            x, self._stored, self._scales, self._stored_from, fronts.pivots_from, fronts.borders_from, fronts.borders
        )
        return x * self._balance


@kernel
def _add_elements(matrices: Array, places: Array, a: Array, b: Array, c: Array, d: Array) -> None:
    k, size = len(a), places.shape[1]
    sources, targets = np.empty((2, size), np.uint32), np.empty((2, size), np.uint32)
    for element in range(len(places)):
        counts = [0, 0]
        for j, place in enumerate(places[element]):
            if place >= 0:
                side = int(place >= k)
                sources[side, counts[side]], targets[side, counts[side]] = j, place - side * k
                counts[side] += 1
        for side in range(2):
            left, right = (c, d) if side else (a, b)
            for i in range(counts[side]):
                source, row = sources[side, i], targets[side, i]
                for j in range(counts[0]):
                    left[row, targets[0, j]] += matrices[element, source, sources[0, j]]
                for j in range(counts[1]):
                    right[row, targets[1, j]] += matrices[element, source, sources[1, j]]


@kernel
def _add_update(update: Array, places: Array, a: Array, b: Array, c: Array, d: Array) -> None:
    split = (places < len(a)).sum()
    early, late = places[:split], places[split:] - np.uint32(len(a))
    for i in range(len(places)):
        left, right = (a[early[i]], b[early[i]]) if i < split else (c[late[i - split]], d[late[i - split]])
        head, tail = update[i, :split], update[i, split:]
        for j in range(len(early)):
            left[early[j]] += head[j]
        for j in range(len(late)):
            right[late[j]] += tail[j]


@kernel
def _padded(length: Any) -> Any:
    """Stored rows are whole vectors long, so that no loop over one has a scalar tail."""
    return (length + 15) // 16 * 16


@kernel
def _store(blocks: tuple[Array, Array, Array], stored: Array, scales: Array) -> None:
    at = row = 0
    for block in blocks:
        bits = block.view(np.int32)
        for i in range(len(block)):
            # Magnitudes order as their bits do, and a maximum of integers vectorises.
            largest = np.int32(1 << 24)
            for j in range(block.shape[1]):
                largest = max(largest, np.int32(bits[i, j] & 0x7FFFFFFF))
            scales[row] = np.int32(largest).view(np.float32) / np.float32(32767) + np.float32(1e-30)
            target, factor = stored[at : at + block.shape[1]], np.float32(1) / scales[row]
            for j in range(len(target)):
                target[j] = np.int32(np.rint(block[i, j] * factor))
            at, row = at + _padded(len(target)), row + 1


@kernel
def _multiply(matrix: Array, scales: Array, vector: Array, out: Array) -> None:
    """Four rows at a time, one from each quarter of the matrix, so that memory is read in four unbroken streams."""
    n, last, quarter = len(vector), len(out) - 1, (len(out) + 3) // 4
    for i in range(quarter):
        j, k, m = min(i + quarter, last), min(i + 2 * quarter, last), min(i + 3 * quarter, last)
        a, b, c, d = np.uint64(i * n), np.uint64(j * n), np.uint64(k * n), np.uint64(m * n)
        p = q = r = s = np.float32(0)
        for column in range(np.uint64(n)):
            x = vector[column]
            p, q = p + np.float32(matrix[a + column]) * x, q + np.float32(matrix[b + column]) * x
            r, s = r + np.float32(matrix[c + column]) * x, s + np.float32(matrix[d + column]) * x
        out[i], out[j], out[k], out[m] = p * scales[i], q * scales[j], r * scales[k], s * scales[m]


@kernel
def _combine(matrix: Array, weights: Array, out: Array) -> None:
    """Add the weighted rows to `out`."""
    n, last, quarter = len(out), len(weights) - 1, (len(weights) + 3) // 4
    for i in range(quarter):
        j, k, m = i + quarter, i + 2 * quarter, i + 3 * quarter
        a, b = np.uint64(i * n), np.uint64(min(j, last) * n)
        c, d = np.uint64(min(k, last) * n), np.uint64(min(m, last) * n)
        p, q = weights[i], weights[j] if j <= last else np.float32(0)
        r, s = weights[k] if k <= last else np.float32(0), weights[m] if m <= last else np.float32(0)
        for column in range(np.uint64(n)):
            out[column] += (
                p * np.float32(matrix[a + column])
                + q * np.float32(matrix[b + column])
                + r * np.float32(matrix[c + column])
                + s * np.float32(matrix[d + column])
            )


@kernel
def _substitute(
    x: Array, stored: Array, scales: Array, stored_from: Array, pivots_from: Array, borders_from: Array, borders: Array
) -> None:
    early, late, count = np.zeros(len(x) + 16, np.float32), np.zeros(len(x) + 16, np.float32), len(stored_from) - 1
    for step in range(2 * count):
        front = min(step, 2 * count - 1 - step)
        own = x[pivots_from[front] : pivots_from[front + 1]]
        border = borders[borders_from[front] : borders_from[front + 1]]
        k, m = len(own), len(border)
        blocks, rows = stored[stored_from[front] :], scales[3 * pivots_from[front] :]
        if step < count:
            for i in range(k):
                early[i] = own[i]
            _multiply(blocks, rows, early[: _padded(k)], own)
            for i in range(k):
                early[i] = own[i] * rows[k + i]
            late[: _padded(m)] = 0
            _combine(blocks[k * _padded(k) :], early[:k], late[: _padded(m)])
            for i in range(m):
                x[border[i]] -= late[i]
        else:
            for i in range(m):
                late[i] = x[border[i]]
            _multiply(blocks[k * (_padded(k) + _padded(m)) :], rows[2 * k :], late[: _padded(m)], early[:k])
            for i in range(k):
                own[i] -= early[i]
