"""The thesis's 106 features of a region (section 5.7), in its order."""

from collections.abc import Sequence

import numpy as np

from morava.arrays import Array
from morava.mammo.features import cooccurrence, intensity, patterns, runs
from morava.mammo.regions import Region

GREY_LEVELS = 8
FEATURE_NAMES = (*intensity.NAMES, *cooccurrence.NAMES, *runs.NAMES, *patterns.NAMES)


def region_features(pixels: Array, regions: Sequence[Region]) -> Array:
    """(regions, 106). Statistics are over each region of the uint8 `pixels`, textures over its box."""
    if not regions:
        return np.empty((0, len(FEATURE_NAMES)))
    boxes = [pixels[region.box] for region in regions]
    levels = [box // (256 // GREY_LEVELS) + 1 for box in boxes]
    matrices = np.array([cooccurrence.matrices(box, GREY_LEVELS) for box in levels])
    return np.hstack(
        [
            [intensity.statistics(box, region.mask) for box, region in zip(boxes, regions, strict=True)],
            cooccurrence.measures(matrices).mean(axis=1),
            [runs.measures(box, GREY_LEVELS).mean(axis=0) for box in levels],
            [patterns.histogram(box) for box in boxes],
        ]
    )
