"""Measures of a region against its surroundings. They are no part of the thesis, whose features see only the region."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from morava.arrays import Array
from morava.mammo.breast import TISSUE, Breast
from morava.mammo.regions import Region

_STEP = 4
_RINGS, _SCALES, _REACHES = ((0, 2), (2, 5), (5, 10)), (1, 2, 4, 8, 16), (8, 14, 24)
"""In pixels of `_STEP` times the working size."""

_OWN = (
    *(f"ring_{number}_{kind}" for number in (1, 2, 3) for kind in ("contrast", "clearance")),
    *("dome", "thickness", "roundness"),
    *(f"blob_{scale}" for scale in _SCALES[:-1]),
    *(f"convergence_{reach}" for reach in _REACHES),
)
NAMES = (*_OWN, *(f"{name}_against_others" for name in _OWN))


def surround_features(breast: Breast, regions: Sequence[Region]) -> Array:
    """(regions, 32): sixteen measures, then each less its mean over the image's regions."""
    if not regions:
        return np.empty((0, len(NAMES)))
    greys = cv2.resize(breast.pixels, None, fx=1 / _STEP, fy=1 / _STEP, interpolation=cv2.INTER_AREA).astype(np.float32)
    maps = _blob_maps(greys, (breast.parts[::_STEP, ::_STEP] == TISSUE).astype(np.float32))
    rows = []
    for region in regions:
        mask = np.zeros(greys.shape, np.uint8)
        y, x = np.nonzero(region.mask)
        mask[(y + region.top) // _STEP, (x + region.left) // _STEP] = 1
        outside, depth = (cv2.distanceTransform(part, cv2.DIST_L2, 3) for part in (1 - mask, mask))
        mean = greys[mask > 0].mean()
        row: list[Any] = []
        for near, far in _RINGS:
            ring = greys[(outside > near) & (outside <= far)]
            row += [mean - ring.mean(), mean - np.percentile(ring, 85)] if ring.size else [0, 0]
        row += [greys[depth > depth.max() / 2].mean() - mean, depth.max(), depth.max() ** 2 / mask.sum()]
        rows.append([*row, *maps[:, mask > 0].max(axis=1)])
    own = np.array(rows, float)
    return np.hstack([own, own - own.mean(axis=0)])


def _blob_maps(greys: Array, tissue: Array) -> Array:
    """Differences of Gaussians over tissue, and how well the gradients around each pixel point at it."""
    smooth = [
        cv2.GaussianBlur(greys * tissue, (0, 0), scale) / (cv2.GaussianBlur(tissue, (0, 0), scale) + 1e-3)
        for scale in _SCALES
    ]
    maps = list(-np.diff(smooth, axis=0))
    slope = np.array([cv2.Sobel(smooth[0], -1, 0, 1), cv2.Sobel(smooth[0], -1, 1, 0)])
    uphill = slope * tissue / (np.hypot(*slope) + 2)
    for reach in _REACHES:
        offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].astype(np.float32)
        within = np.hypot(*offsets) <= reach
        inward = -offsets * within / (np.hypot(*offsets) + 1e-6) / np.count_nonzero(within)
        maps.append(cv2.filter2D(uphill[0], -1, inward[0]) + cv2.filter2D(uphill[1], -1, inward[1]))
    return np.array(maps)
