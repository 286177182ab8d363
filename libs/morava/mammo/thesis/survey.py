"""What segmentation would give on one image under every setting, so that tuning needs only look-ups."""

from dataclasses import dataclass

import numba
import numpy as np

from morava.arrays import Array
from morava.mammo.breast import Breast
from morava.mammo.thesis.segmentation import denoised, equalised, opened, tissue_greys
from morava.mammo.thesis.truth import LARGEST_AREA_RATIO, Truth

MEDIANS = (3, 5, 9)
RADII = (6, 8, 10, 12, 15, 18, 22, 26)


@dataclass(frozen=True)
class Survey:
    """`terms` is (medians, 4). The rest are (medians, radii, 257), by the darkest grey that is kept.

    `merit` is the masses found plus, as in the thesis (5.6), the sum of their overlap over union.
    """

    terms: Array
    merit: Array
    false_regions: Array


def survey(breast: Breast, truth: Truth) -> Survey:
    enhanced = equalised(breast)
    terms, outcomes = [], []
    for median in MEDIANS:
        greys, image_terms = tissue_greys(denoised(enhanced, median))
        terms.append(image_terms)
        darkest = int(image_terms[0]) + 1
        outcomes.append(
            [_flood(opened(greys, radius), darkest, truth.shapes, truth.targets, truth.areas) for radius in RADII]
        )
    found, overlap, false = np.moveaxis(np.array(outcomes), 2, 0)
    return Survey(np.array(terms), (found + overlap).astype(np.float32), false.astype(np.int16))


@numba.njit(cache=True)
def _flood(greys: Array, darkest: int, shapes: Array, targets: Array, areas: Array) -> Array:
    """Lower the threshold grey by grey, joining pixels into components, and score each stage.

    Returns (3, 257): masses found, their summed overlap over union, and false regions.
    """
    rows, columns = greys.shape
    starts = np.zeros(258, np.int64)
    for grey in greys.ravel():
        if grey >= darkest:
            starts[grey + 2] += 1
    starts = np.cumsum(starts)
    places = np.empty((starts[-1], 2), np.int32)
    for y in range(rows):
        for x in range(columns):
            if greys[y, x] >= darkest:
                slot = starts[greys[y, x] + 1]
                places[slot, 0], places[slot, 1] = y, x
                starts[greys[y, x] + 1] += 1

    labels = np.zeros((rows + 2, columns + 2), np.int32)
    parent = np.empty(len(places) + 1, np.int32)
    sums = np.empty((len(places) + 1, 3 + len(areas)))  # Area, rows, columns, then overlap with each mass.
    outcome = np.zeros((3, 257))
    count = 0
    for level in range(255, darkest - 1, -1):
        for slot in range(starts[level], starts[level + 1]):
            y, x = places[slot, 0], places[slot, 1]
            own = 0
            for dy in range(3):
                for dx in range(3):
                    other = labels[y + dy, x + dx]
                    if other == 0 or other == own:
                        continue
                    while parent[other] != other:
                        parent[other] = parent[parent[other]]
                        other = parent[other]
                    if own and other != own:
                        own, other = min(own, other), max(own, other)
                        parent[other] = own
                        for column in range(sums.shape[1]):
                            sums[own, column] += sums[other, column]
                    else:
                        own = other
            if own == 0:
                count += 1
                own = parent[count] = count
                sums[own] = 0
            labels[y + 1, x + 1] = own
            sums[own, 0] += 1
            sums[own, 1] += y
            sums[own, 2] += x
            for mass in range(len(areas)):
                sums[own, 3 + mass] += shapes[mass, y, x]
        _score(outcome[:, level], parent[: count + 1], sums, targets, areas)
    return outcome


@numba.njit(cache=True)
def _score(outcome: Array, parent: Array, sums: Array, targets: Array, areas: Array) -> None:
    best = np.zeros(len(areas))
    for root in range(1, len(parent)):
        if parent[root] != root:
            continue
        area, false = sums[root, 0], True
        y, x = int(sums[root, 1] / area + 0.5), int(sums[root, 2] / area + 0.5)
        for mass in range(len(areas)):
            overlap = sums[root, 3 + mass]
            if overlap and area <= LARGEST_AREA_RATIO * areas[mass] and targets[mass, y, x]:
                best[mass] = max(best[mass], overlap / (area + areas[mass] - overlap))
                false = False
        outcome[2] += false
    outcome[0], outcome[1] = np.count_nonzero(best), best.sum()
