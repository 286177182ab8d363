"""Cases walked down a table of nodes. It has its own module so that only tree models load numba."""

import numba
import numpy as np

from morava.arrays import Array


# The table may come from a user's file, so no index is trusted.
@numba.njit(cache=True, boundscheck=True)
def leaf_sums(
    cases: Array, roots: Array, left: Array, right: Array, feature: Array, split: Array, value: Array
) -> Array:
    """(cases, outputs): the sum over the trees of the leaf that each case reaches. Children follow their parent."""
    sums = np.zeros((len(cases), value.shape[1]))
    for start in range(0, len(cases), 256):
        for root in roots:
            for case in range(start, min(start + 256, len(cases))):
                node = root
                while (child := left[node] if cases[case, feature[node]] <= split[node] else right[node]) > node:
                    node = child
                for output in range(value.shape[1]):
                    sums[case, output] += value[node, output]
    return sums
