"""Which candidate regions count as having found a labelled mass."""

from collections.abc import Sequence
from enum import StrEnum

import cv2
import numpy as np

from morava.arrays import Array
from morava.mammo.breast import Breast
from morava.mammo.froc import SMALLEST_RADIUS_MM
from morava.mammo.labelled import LabelledImage, Mass
from morava.mammo.regions import Region

LARGEST_AREA_RATIO = 10


class HitRule(StrEnum):
    """Under both, a region may be at most ten times the area of the mass."""

    OVERLAP = "overlap"
    """The thesis's: the region touches the mass."""
    CENTRE = "centre"
    """As in FROC: its centre also lies on the mass."""


class Truth:
    """The masses of one image, drawn on its Breast's pixels.

    `shapes` (masses, rows, columns) holds each circle, or the ellipse within each box; `targets` holds
    where a region's centre must lie.
    """

    def __init__(self, image: LabelledImage, breast: Breast, rule: HitRule) -> None:
        to_working = np.linalg.inv(breast.to_input)[:2]
        size = (len(image.masses), *breast.pixels.shape)
        self.shapes, self.targets = np.zeros(size, np.uint8), np.full(size, rule is HitRule.OVERLAP, np.uint8)
        self.areas = np.zeros(len(image.masses))
        least = 2 * SMALLEST_RADIUS_MM / image.file.spacing_mm[1] if image.file.spacing_mm else 0
        for index, mass in enumerate(image.masses):
            centre, extent = _placed(mass, to_working, 0)
            cv2.ellipse(self.shapes[index], (centre.tolist(), extent.tolist(), 0), 1, cv2.FILLED)
            self.areas[index] = np.pi / 4 * extent.prod()
            if mass.circle:
                extent = _placed(mass, to_working, least)[1]
                cv2.ellipse(self.targets[index], (centre.tolist(), extent.tolist(), 0), 1, cv2.FILLED)
            else:
                corners = np.rint([centre - extent / 2, centre + extent / 2]).astype(int).tolist()
                cv2.rectangle(self.targets[index], corners[0], corners[1], 1, cv2.FILLED)

    def hits(self, regions: Sequence[Region]) -> Array:
        """(regions, masses) of bool."""
        hits = np.zeros((len(regions), len(self.areas)), bool)
        for index, region in enumerate(regions if len(self.areas) else []):
            rows, columns = np.nonzero(region.mask)
            rows, columns = rows + region.top, columns + region.left
            centred = self.targets[:, int(rows.mean() + 0.5), int(columns.mean() + 0.5)] > 0
            small = len(rows) <= LARGEST_AREA_RATIO * self.areas
            hits[index] = self.shapes[:, rows, columns].any(axis=1) & small & centred
        return hits


def _placed(mass: Mass, to_working: Array, least: float) -> tuple[Array, Array]:
    extent = np.abs(to_working[:, :2] @ np.maximum([mass.width, mass.height], least))
    return to_working @ [*mass.centre, 1] - 0.5, extent
