"""The scout's maps, and the candidate masses that they hold."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from morava.arrays import Array
from morava.mammo.network.views import SCOUT_MM, STRIDE, Scene, levelled

MAPS = ("mass", "right", "down", "width", "height", "malignancy")
"""Per cell: a logit, the way to the mass's centre in cells, the log of its size in USUAL_MM, and a logit."""
USUAL_MM = 15.0

Run = Callable[[Array], Array]
"""A network, from a float32 batch to its outputs."""

_FLIPS = ((1, 1), (-1, -1), (-1, 1), (1, -1))


@dataclass(frozen=True)
class Proposal:
    """`centre_mm` is (x, y) and `size_mm` (width, height); `mass` and `malignancy` are logits."""

    centre_mm: Array
    size_mm: Array
    mass: float
    malignancy: float


def propose(scout: Run, scene: Scene, count: int, flips: int = len(_FLIPS)) -> list[Proposal]:
    """The strongest peaks of the scout's mean map over mirror images, each outside all stronger ones."""
    window = scene.whole()
    greys, mask = scene.through(window)
    maps = _mean_maps(scout, levelled(greys, mask), flips)
    cells = window.cell_centres_mm()
    centres = cells + maps[..., 1:3] * STRIDE * SCOUT_MM
    sizes = USUAL_MM * np.exp(maps[..., 3:5].clip(-1.5, 2))
    heat = np.ascontiguousarray(maps[..., 0])
    on_breast = cv2.resize(mask, heat.shape[::-1], interpolation=cv2.INTER_AREA) > 0
    peaks = np.argwhere((heat == cv2.dilate(heat, np.ones((3, 3)))) & on_breast)

    found: list[Proposal] = []
    for row, column in peaks[np.argsort(-heat[*peaks.T], kind="stable")]:
        near = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        weights = np.exp(2 * (heat[near] - heat[row, column]))
        centre, size, malignancy = (
            np.tensordot(weights / weights.sum(), values[near]) for values in (centres, sizes, maps[..., 5])
        )
        centre = centre.clip(0, scene.size_mm)
        if all(np.hypot(*(centre - other.centre_mm) / np.maximum(other.size_mm, size)) > 0.55 for other in found):
            found.append(Proposal(centre, size, float(heat[row, column]), float(malignancy)))
        if len(found) == count:
            break
    return found


def _mean_maps(scout: Run, pixels: Array, flips: int) -> Array:
    """(rows, columns, MAPS)."""
    total = []
    for across, down in _FLIPS[:flips]:
        maps = scout(np.ascontiguousarray(pixels[None, None, ::down, ::across]))[0, :, ::down, ::across]
        total.append(maps.transpose(1, 2, 0) * [1, across, down, 1, 1, 1])
    return np.mean(total, 0)
