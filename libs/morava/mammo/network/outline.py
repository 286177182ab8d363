"""A proposal's outline: the scout's ellipse, drawn towards the nearest edge."""

import cv2
import numpy as np

from morava.arrays import Array
from morava.mammo.breast import WORKING_MM
from morava.mammo.network.proposals import Proposal
from morava.mammo.regions import Region

_RAYS = 48
_RADII = np.linspace(0.5, 1.4, 37)
"""Along each ray, as shares of the ellipse's radius."""
_EXPECTED, _TOLERANCE = 1.0, 0.25


def outlined(pixels: Array, proposal: Proposal, evidence: Array) -> Region:
    """`pixels` are a Breast's. Each ray ends where the grey falls most steeply near the ellipse."""
    last = np.array(pixels.shape[::-1]) - 1
    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles)]) * proposal.size_mm / 2 / WORKING_MM
    centre = proposal.centre_mm / WORKING_MM - 0.5
    x, y = (centre + rays[:, None] * _RADII[:, None]).transpose(2, 0, 1).astype(np.float32)
    polar = cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)

    fall = -np.gradient(_smoothed(polar, along=2.5), axis=1)
    fall = fall.clip(0) / (fall.std() + 1e-6) + 0.5
    appeal = _smoothed(fall * np.exp(-0.5 * ((_RADII - _EXPECTED) / _TOLERANCE) ** 2), along=1)
    radii = _smoothed(_RADII[appeal.argmax(axis=1), None], along=1)

    corners = (centre + rays * radii).clip(0, last).round().astype(np.int32)
    left, top, width, height = cv2.boundingRect(corners)
    mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [corners], 1, offset=(-left, -top))
    return Region(top, left, mask.astype(bool), evidence)


def _smoothed(polar: Array, along: float) -> Array:
    """Over neighbouring rays, which close into a circle, and by `along` samples on each."""
    wrapped = np.vstack([polar[-8:], polar, polar[:8]])
    return cv2.GaussianBlur(wrapped, (0, 0), along, sigmaY=1.5, borderType=cv2.BORDER_REPLICATE)[8:-8]
