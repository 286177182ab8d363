"""The breast cut out of its image: at working resolution, chest wall left, head up."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from morava.arrays import Array, pack_arrays, unpack_arrays
from morava.images.mammogram import Mammogram, resized
from morava.mammo.muscle import muscle_edge
from morava.mammo.silhouette import chest_wall_is_right, silhouette

WORKING_MM = 0.2
BACKGROUND, TISSUE, MUSCLE = 0, 1, 2

_COARSE = 4
"""Masks are found on pixels this many times larger."""


@dataclass(frozen=True)
class Breast:
    """`pixels` (uint8) and `parts` (BACKGROUND, TISSUE or MUSCLE) have square pixels of WORKING_MM.

    `to_input` is the 3 x 3 affine map from (x, y, 1) here to the input's pixels. In both, the origin is
    the top left corner of the first pixel. `tissue` is the type that a model estimated, if it did, and
    `warnings` are what a reader should know before trusting the result.
    """

    pixels: Array
    parts: Array
    to_input: Array
    spacing_known: bool
    tissue: str = ""
    warnings: tuple[str, ...] = ()

    def frame(self) -> Breast:
        """Without pixels: enough to place regions in the input."""
        return replace(self, pixels=self.pixels[:0], parts=self.parts[:0])

    def to_bytes(self) -> bytes:
        masks = np.packbits([self.parts == TISSUE, self.parts == MUSCLE], axis=-1)
        return pack_arrays(vars(self) | {"parts": masks, "warnings": np.array(self.warnings, str)})

    @classmethod
    def from_bytes(cls, data: bytes) -> Breast:
        saved = unpack_arrays(data)
        tissue, muscle = np.unpackbits(saved["parts"], axis=-1, count=saved["pixels"].shape[1])
        return cls(
            saved["pixels"],
            tissue * TISSUE + muscle * MUSCLE,
            saved["to_input"],
            bool(saved["spacing_known"]),
            str(saved["tissue"]),
            tuple(saved["warnings"].tolist()),
        )


def isolate_breast(image: Mammogram) -> Breast:
    """Resample, turn upright, crop to the breast, and label background, tissue and pectoral muscle."""
    rows, columns = (_COARSE * max(round(side / WORKING_MM / _COARSE), 1) for side in image.size_mm)
    pixels = resized(image.pixels, rows, columns)
    to_input = np.diag([image.pixels.shape[1] / columns, image.pixels.shape[0] / rows, 1])
    if image.sideways:
        pixels, to_input = cv2.transpose(pixels), to_input[:, [1, 0, 2]]
    if image.head_down:
        pixels, to_input = cv2.flip(pixels, 0), to_input @ [[1, 0, 0], [0, -1, len(pixels)], [0, 0, 1]]

    coarse = resized(pixels, pixels.shape[0] // _COARSE, pixels.shape[1] // _COARSE)
    mask = silhouette(coarse, WORKING_MM * _COARSE)
    left, top, width, height = cv2.boundingRect(mask)
    mask, coarse = (array[top : top + height, left : left + width] for array in (mask, coarse))
    left, top, width, height = (_COARSE * n for n in (left, top, width, height))
    pixels = pixels[top : top + height, left : left + width]
    to_input = to_input @ [[1, 0, left], [0, 1, top], [0, 0, 1]]
    if chest_wall_is_right(mask):
        pixels, mask, coarse = (cv2.flip(array, 1) for array in (pixels, mask, coarse))
        to_input = to_input @ [[-1, 0, width], [0, 1, 0], [0, 0, 1]]

    parts = cv2.threshold(cv2.resize(mask, (width, height)), 127, TISSUE, cv2.THRESH_BINARY)[1]
    # Cranio-caudal views show no triangle of muscle, and an edge found there would hide tissue.
    edge = None if "CC" in image.view else muscle_edge(coarse, mask, WORKING_MM * _COARSE)
    if edge is not None:
        corner = cv2.fillPoly(np.zeros_like(parts), [np.vstack([[0, 0], edge * _COARSE]).astype(np.int32)], 1)
        parts += np.minimum(corner, parts)
    return Breast(np.ascontiguousarray(pixels), parts, to_input, image.known_spacing_mm is not None)
