"""Any number of decision trees as one table of nodes, in which a leaf is its own child."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from morava.arrays import Array


def node_table(trees: Sequence[Sequence[Array]], depth: int) -> dict[str, Array]:
    """Each tree is its nodes' left child (negative at a leaf), right child, feature, split and (nodes, outputs)."""
    counts = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *counts[:-1]])
    left, right, feature, split, value = map(np.concatenate, zip(*trees, strict=True))
    leaf, itself, root = left < 0, np.arange(len(left)), np.repeat(roots, counts)
    return {
        "roots": roots,
        "depth": np.array(depth),
        "left": np.where(leaf, itself, left + root).astype(np.int32),
        "right": np.where(leaf, itself, right + root).astype(np.int32),
        "feature": np.where(leaf, 0, feature).astype(np.int32),
        "split": split,
        "value": value,
    }


def sklearn_nodes(trees: Sequence[Any]) -> dict[str, Array]:
    """From the `tree_` of fitted scikit-learn trees."""
    parts = [(t.children_left, t.children_right, t.feature, t.threshold, t.value[:, 0]) for t in trees]
    return node_table(parts, max(tree.max_depth for tree in trees))
