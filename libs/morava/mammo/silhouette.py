"""Parting the breast from background, labels and film edges."""

import cv2
import numpy as np

from morava.arrays import Array
from morava.errors import Refused

_BRIDGE_MM = 9.0
"""Film edges, tape and the links to labels are narrower than this."""
_SMALLEST_BREAST_MM2 = 1000.0


def silhouette(pixels: Array, spacing_mm: float) -> Array:
    """The largest object brighter than the background, as a uint8 mask of 0 and 255 without holes."""
    if int(pixels.max()) - int(pixels.min()) < 8:
        raise Refused("blank: the image has no contrast")
    smooth = cv2.blur(pixels, (3, 3))
    bright = cv2.compare(smooth, np.array([_skin_level(smooth)]), cv2.CMP_GT)
    side = 2 * round(_BRIDGE_MM / spacing_mm / 2) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    # Holes are filled first, or dark fat under a bright skin line would be opened away.
    objects = cv2.findContours(_without_frame(bright, side), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    filled = cv2.drawContours(np.zeros_like(pixels), objects, -1, 255, cv2.FILLED)
    opened = cv2.morphologyEx(filled, cv2.MORPH_OPEN, disc, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    objects = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = max(objects, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) * spacing_mm**2 < _SMALLEST_BREAST_MM2:
        raise Refused("no breast: the image holds no bright object of a breast's size")
    mask = cv2.drawContours(np.zeros_like(pixels), [largest], 0, 255, cv2.FILLED)
    _check_is_breast(pixels, smooth, mask)
    return mask


def chest_wall_is_right(mask: Array) -> bool:
    """A breast, cropped to its box, is taller at the chest wall than at the nipple."""
    heights = np.count_nonzero(mask, axis=0)
    third = len(heights) // 3
    return bool(heights[-third:].sum() > heights[:third].sum())


def _skin_level(smooth: Array) -> float:
    """A little above the commonest dark grey, which is the background's."""
    counts = cv2.calcHist([smooth], [0], None, [256], [0, 256]).ravel()
    otsu = int(cv2.threshold(smooth, 0, 255, cv2.THRESH_OTSU)[0])
    dark = np.cumsum(counts[: otsu + 1])
    background = int(np.searchsorted(dark, dark[-1] / 2))
    tissue = np.average(np.arange(otsu + 1, 256), weights=counts[otsu + 1 :] + 1e-9)
    return float(background + 0.1 * (tissue - background))


def _without_frame(bright: Array, width: int) -> Array:
    """Cut the thin bright frame of a scanned film, which would enclose the background as a hole."""
    cut = bright.copy()
    for view in (cut, cut.T):
        for edge in (view, view[::-1]):
            edge[:width] &= edge[min(width, len(edge) - 1)]
    return cut


def _check_is_breast(pixels: Array, smooth: Array, mask: Array) -> None:
    if cv2.countNonZero(mask) > 0.97 * mask.size:
        raise Refused("no breast: the image has no dark background, so it is inverted or shows no whole breast")
    spread, counts = cv2.meanStdDev(pixels, mask=mask)[1].item(), cv2.calcHist([pixels], [0], mask, [256], [0, 256])
    if spread < 2 or counts.max() > 0.9 * counts.sum():
        raise Refused("no breast: the bright object is of one flat grey")
    if cv2.mean(cv2.absdiff(pixels, smooth), mask)[0] > 0.45 * spread:
        raise Refused("no breast: the bright object is noise or a pattern, not tissue")
