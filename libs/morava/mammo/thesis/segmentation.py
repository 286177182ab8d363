"""Contrast enhancement, threshold and opening (sections 5.4 and 5.5)."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from morava.arrays import Array
from morava.mammo.breast import BACKGROUND, TISSUE, Breast
from morava.mammo.regions import MAX_REGIONS, Region

# MATLAB's defaults, which the thesis used: 8 x 8 tiles on 1,024 pixels, and a clip limit of 0.01.
CLAHE_TILE_PIXELS = 128
CLAHE_CLIP = 3.5


@dataclass(frozen=True)
class Settings:
    """The threshold is a mean + b max + c std + d; `radius` and `median` are in working pixels."""

    a: float
    b: float
    c: float
    d: float
    radius: int
    median: int

    def __post_init__(self) -> None:
        if not all(math.isfinite(value) for value in (self.a, self.b, self.c, self.d)):
            raise ValueError("the threshold's coefficients must be finite")
        if self.radius not in range(1, 101) or self.median not in range(1, 32, 2):
            raise ValueError("the radius must be 1 to 100, and the median an odd number up to 31")


def equalised(breast: Breast) -> Breast:
    """CLAHE, once labels and background are black."""
    tiles = [max(round(side / CLAHE_TILE_PIXELS), 1) for side in breast.pixels.shape[::-1]]
    pixels = breast.pixels * (breast.parts != BACKGROUND)
    return replace(breast, pixels=cv2.createCLAHE(CLAHE_CLIP, tiles).apply(pixels))


def denoised(breast: Breast, median: int) -> Breast:
    return replace(breast, pixels=cv2.medianBlur(breast.pixels, median))


def tissue_greys(breast: Breast) -> tuple[Array, Array]:
    """The pixels with all but tissue black, and the threshold's terms over tissue: mean, max, std and 1."""
    tissue = (breast.parts == TISSUE).view(np.uint8)
    greys = breast.pixels * tissue
    mean, std = cv2.meanStdDev(greys, mask=tissue)
    return greys, np.array([mean.item(), greys.max(), std.item(), 1])


def threshold(terms: Array, coefficients: Array) -> Array:
    """The darkest grey that is kept. Nothing darker than the mean can be a mass."""
    return np.clip(np.floor(np.maximum((terms * coefficients).sum(axis=-1), terms[..., 0])) + 1, 1, 256).astype(int)


def opened(greys: Array, radius: int) -> Array:
    """Opening by a disc, with black beyond the edges. It commutes with any threshold."""
    return _over_disc(_over_disc(greys, radius, np.minimum), radius, np.maximum)


def candidates(breast: Breast, settings: Settings) -> list[Region]:
    """Each connected component, or the largest MAX_REGIONS of them."""
    greys, terms = tissue_greys(breast)
    least = int(threshold(terms, np.array([settings.a, settings.b, settings.c, settings.d])))
    bright = (greys >= least).view(np.uint8)
    left, top, width, height = cv2.boundingRect(bright)
    if not width:
        return []
    kept = opened(bright[top : top + height, left : left + width], settings.radius)
    regions = []
    # Two levels of contours: a component that lies in another's hole is an outer one again.
    contours, tree = cv2.findContours(kept, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index, contour in enumerate(contours):
        if tree[0, index, 3] < 0:
            x, y, w, h = cv2.boundingRect(contour)
            mask = np.zeros((h, w), np.uint8)
            cv2.drawContours(mask, contours, index, 1, cv2.FILLED, hierarchy=tree, maxLevel=1, offset=(-x, -y))
            regions.append(Region(top + y, left + x, mask.view(bool)))
    return sorted(regions, key=lambda region: -np.count_nonzero(region.mask))[:MAX_REGIONS]


def _over_disc(greys: Array, radius: int, extreme: np.ufunc) -> Array:
    """A disc is a stack of chords, and each wider chord grows from the last: 4r passes, not 3r^2."""
    rows, columns = greys.shape
    padded = cv2.copyMakeBorder(greys, radius, radius, radius, radius, cv2.BORDER_CONSTANT, value=0)
    chord, result, reach = padded[:, radius : radius + columns].copy(), greys.copy(), 0
    for offset in range(radius, -1, -1):
        while reach < math.isqrt(radius**2 - offset**2):
            reach += 1
            for x in (radius - reach, radius + reach):
                extreme(chord, padded[:, x : x + columns], out=chord)
        for y in {radius - offset, radius + offset}:
            extreme(result, chord[y : y + rows], out=result)
    return result
