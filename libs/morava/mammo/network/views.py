"""What the networks see: windows on a breast, with greys that mean the same on film and on any detector.

Places are (x, y) in millimetres from the top left corner of a Breast's pixels.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from morava.arrays import Array
from morava.mammo.breast import BACKGROUND, WORKING_MM, Breast

SCOUT_MM = 0.6
"""The scout's pixel size."""
STRIDE = 8
"""The side of a cell of the scout's maps, in its pixels."""
CLOSE_UP_PIXELS = 128

_LEVELS = 3
_CLOSE_UP_MM = 40.0
_CLOSE_UP_PER_MASS = 2.2


@dataclass(frozen=True)
class Window:
    """`axes` (2 x 2) takes a step of (x, y) pixels in the window to millimetres in the breast."""

    centre_mm: Array
    axes: Array
    shape: tuple[int, int]

    def place_mm(self, x: Array | float, y: Array | float) -> Array:
        """Where points lie, given in pixels from the window's corner; the last axis is (x, y)."""
        return np.stack([x - self.shape[1] / 2, y - self.shape[0] / 2], -1) @ self.axes.T + self.centre_mm

    def cell_centres_mm(self) -> Array:
        y, x = (np.indices((self.shape[0] // STRIDE, self.shape[1] // STRIDE)) + 0.5) * STRIDE
        return self.place_mm(x, y)


@dataclass(frozen=True)
class Scene:
    """A breast at successive halves of its resolution, and its mask at the coarsest."""

    levels: tuple[Array, ...]
    mask: Array

    @classmethod
    def of(cls, breast: Breast) -> Self:
        levels = [breast.pixels]
        while len(levels) < _LEVELS:
            levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        step = 2 ** (_LEVELS - 1)
        return cls(tuple(levels), (breast.parts[1::step, 1::step] != BACKGROUND).astype(np.uint8))

    @property
    def size_mm(self) -> Array:
        return np.array(self.levels[0].shape[::-1]) * WORKING_MM

    @property
    def mask_mm(self) -> float:
        return WORKING_MM * 2 ** (_LEVELS - 1)

    def whole(self, pixel_mm: float = SCOUT_MM) -> Window:
        """All of the breast, with sides that the scout can halve five times."""
        columns, rows = (32 * np.ceil(self.size_mm / pixel_mm / 32)).astype(int).tolist()
        return Window(self.size_mm / 2, np.eye(2) * pixel_mm, (rows, columns))

    def through(self, window: Window) -> tuple[Array, Array]:
        """The window's greys and its mask, both float32."""
        pixel_mm = np.sqrt(abs(np.linalg.det(window.axes)))
        level = int(np.clip(np.log2(pixel_mm / WORKING_MM / 1.1), 0, _LEVELS - 1))
        return (
            _sampled(self.levels[level], WORKING_MM * 2**level, window),
            _sampled(self.mask, self.mask_mm, window),
        )


def close_up(centre_mm: Array, size_mm: Array) -> Window:
    """The judge's window on a mass of the given width and height."""
    side_mm = max(_CLOSE_UP_MM, _CLOSE_UP_PER_MASS * float(np.sqrt(size_mm.prod())))
    return Window(centre_mm, np.eye(2) * side_mm / CLOSE_UP_PIXELS, (CLOSE_UP_PIXELS, CLOSE_UP_PIXELS))


def levelled(greys: Array, mask: Array) -> Array:
    """Greys less most of their broad trend, in units of the tissue's own texture.

    Film shows the breast's thickness and little contrast; vendors remove the one and boost the other,
    each in their own way. After this step they look alike.
    """
    inside = mask[::2, ::2] > 0.5
    if not inside.any():
        return np.zeros_like(greys)
    mean = float(greys[::2, ::2][inside].mean())
    near, broad = (mean + _blurred_within(greys - mean, mask, sigma) for sigma in (5, 20))
    texture = float(np.median(np.abs(greys - near)[::2, ::2][inside])) + 0.3
    contrast = (greys - 0.7 * broad - 0.3 * mean) / (5 * texture)
    return np.clip(contrast / (1 + 0.1 * np.abs(contrast)), -2.5, 4)


def _blurred_within(values: Array, mask: Array, sigma: float) -> Array:
    """A Gaussian mean over the mask alone, which falls to zero far from it."""
    shrink = 4 if sigma < 12 else 8
    total, weight = (
        cv2.GaussianBlur(
            cv2.resize(array, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA),
            (0, 0),
            sigma / shrink,
        )
        for array in (values * mask, mask)
    )
    return cv2.resize(total / (weight + 1e-3), values.shape[::-1])


def _sampled(pixels: Array, spacing_mm: float, window: Window) -> Array:
    matrix = np.column_stack([window.axes / spacing_mm, window.place_mm(0.5, 0.5) / spacing_mm - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, window.shape[::-1], flags=flags).astype(np.float32)
