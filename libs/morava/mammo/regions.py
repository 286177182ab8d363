"""Candidate regions, as segmentation hands them on."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from morava.arrays import Array, pack_arrays, unpack_arrays

MAX_REGIONS = 64


@dataclass(frozen=True)
class Region:
    """`mask` (bool) fills the region's box, whose corner is at `top`, `left` of a Breast's pixels.

    `evidence` is whatever the segmenter measured that the same model's features need.
    """

    top: int
    left: int
    mask: Array
    evidence: Array = field(default_factory=lambda: np.empty(0))

    @property
    def box(self) -> tuple[slice, slice]:
        rows, columns = self.mask.shape
        return slice(self.top, self.top + rows), slice(self.left, self.left + columns)


def regions_to_bytes(regions: Sequence[Region]) -> bytes:
    return pack_arrays(
        {
            "boxes": [(region.top, region.left, *region.mask.shape) for region in regions],
            "masks": np.packbits(np.concatenate([np.empty(0, bool), *(r.mask.ravel() for r in regions)])),
            "evidence": [region.evidence for region in regions],
        }
    )


def regions_from_bytes(data: bytes) -> list[Region]:
    saved = unpack_arrays(data)
    bits = np.unpackbits(saved["masks"]).view(bool)
    regions = []
    for (top, left, rows, columns), evidence in zip(saved["boxes"].tolist(), saved["evidence"], strict=True):
        mask, bits = np.split(bits, [rows * columns])
        regions.append(Region(top, left, mask.reshape(rows, columns), evidence))
    return regions
