"""A multifrontal block LU factorisation in single precision, summed straight from element matrices.

A front [[A, B], [C, D]] is stored as inv(A), C and inv(A) B, and hands D - C inv(A) B to its parent. So a solve is
three matrix-vector products a front, and reads each stored number once. Pivoting stays within A.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas, lapack

from morava.arrays import Array
from morava.flow.fem.compiled import kernel
from morava.flow.fem.dissection import Fronts


class Factor:
    def __init__(self, fronts: Fronts, batches: Iterator[Array]) -> None:
        """`batches` yields the element matrices in the fronts' order, any number at a time."""
        self._fronts = fronts
        pivots, borders = np.diff(fronts.pivots_from), np.diff(fronts.borders_from)
        self._stored_from = np.append(0, np.cumsum(pivots * (pivots + 2 * borders)))
        self._stored = np.zeros(self._stored_from[-1], np.float32)
        waiting: dict[int, list[tuple[Array, Array]]] = {}
        matrices = np.empty((0, 0, 0), np.float32)
        for front, (k, m) in enumerate(zip(pivots.tolist(), borders.tolist(), strict=True)):
            own = self._stored[self._stored_from[front] : self._stored_from[front + 1]]
            a, c, solved = own[: k * k].reshape(k, k), own[k * k : k * (k + m)].reshape(m, k), own[k * (k + m) :]
            b, d = np.zeros((k, m), np.float32), np.zeros((m, m), np.float32)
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
                right = solved.reshape(k, m).T
                blas.sgemm(1.0, b.T, a.T, c=right, overwrite_c=True)
                blas.sgemm(-1.0, right, c.T, beta=1.0, c=d.T, overwrite_c=True)
                rows = fronts.in_parent[fronts.borders_from[front] : fronts.borders_from[front + 1]]
                waiting.setdefault(fronts.parents[front], []).append((d, rows))

    def solve(self, right: Array) -> Array:
        """Unknowns are numbered in order of elimination."""
        x, fronts = right.astype(np.float32), self._fronts
        _substitute(x, self._stored, self._stored_from, fronts.pivots_from, fronts.borders_from, fronts.borders)
        return x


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
def _multiply(matrix: Array, vector: Array, out: Array) -> None:
    """Four rows at a time, which keeps enough reads in flight to run at the speed of memory."""
    n, last = len(vector), len(out) - 1
    for i in range(0, len(out), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a, b, c, d = matrix[i * n :], matrix[j * n :], matrix[k * n :], matrix[m * n :]
        p = q = r = s = np.float32(0)
        for column in range(n):
            x = vector[column]
            p, q, r, s = p + a[column] * x, q + b[column] * x, r + c[column] * x, s + d[column] * x
        out[i], out[j], out[k], out[m] = p, q, r, s


@kernel
def _substitute(
    x: Array, stored: Array, stored_from: Array, pivots_from: Array, borders_from: Array, borders: Array
) -> None:
    early, late = np.empty_like(x), np.empty_like(x)
    for front in range(len(stored_from) - 1):
        own, border = (
            x[pivots_from[front] : pivots_from[front + 1]],
            borders[borders_from[front] : borders_from[front + 1]],
        )
        k, m = len(own), len(border)
        _multiply(stored[stored_from[front] :], own, early[:k])
        _multiply(stored[stored_from[front] + k * k :], early[:k], late[:m])
        for i in range(k):
            own[i] = early[i]
        for i in range(m):
            x[border[i]] -= late[i]
    for front in range(len(stored_from) - 2, -1, -1):
        own, border = (
            x[pivots_from[front] : pivots_from[front + 1]],
            borders[borders_from[front] : borders_from[front + 1]],
        )
        k, m = len(own), len(border)
        for i in range(m):
            late[i] = x[border[i]]
        _multiply(stored[stored_from[front] + k * (k + m) :], late[:m], early[:k])
        for i in range(k):
            own[i] -= early[i]
