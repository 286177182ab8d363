"""A mammogram as a reader would see it, and the limits on what is read."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from morava.arrays import Array
from morava.errors import Refused

MAX_PIXELS = 100_000_000
MIN_SIDE_PIXELS = 64
LONG_SIDE_RANGE_MM = (50.0, 600.0)
# Films and detectors are 230 to 300 mm high, and most images of unknown spacing are whole ones.
USUAL_LONG_SIDE_MM = 240.0

Spacing = tuple[float, float]
"""Millimetres between rows, then between columns, as in DICOM."""


@dataclass(frozen=True)
class Mammogram:
    """`pixels` is (rows, columns) of uint8 with dense tissue bright, laid out as in the file.

    `known_spacing_mm` is None where nothing states it. `view` is DICOM's View Position, or empty.
    `sideways` means that the chest wall runs along the top or bottom edge; `head_down` that,
    once it runs along a side, the patient's head lies towards the bottom.
    """

    pixels: Array
    known_spacing_mm: Spacing | None = None
    view: str = ""
    sideways: bool = False
    head_down: bool = False

    def __post_init__(self) -> None:
        if self.pixels.ndim != 2 or self.pixels.dtype != np.uint8:
            raise Refused(f"pixels must be 2-D uint8, not {self.pixels.ndim}-D {self.pixels.dtype}")
        check_size(*self.pixels.shape)
        if not all(math.isfinite(step) and step > 0 for step in self.spacing_mm):
            raise Refused(f"the pixel spacing {self.spacing_mm} mm is not positive")
        shortest, longest = LONG_SIDE_RANGE_MM
        if not shortest <= max(self.size_mm) <= longest:
            raise Refused(
                f"its pixel spacing makes the image {self.size_mm[0]:.4g} x {self.size_mm[1]:.4g} mm, and a"
                f" mammogram's long side is {shortest:.0f} to {longest:.0f} mm; check the spacing"
            )

    @property
    def spacing_mm(self) -> Spacing:
        estimate = USUAL_LONG_SIDE_MM / max(self.pixels.shape)
        return self.known_spacing_mm or (estimate, estimate)

    @property
    def size_mm(self) -> tuple[float, float]:
        """Height and width."""
        return self.pixels.shape[0] * self.spacing_mm[0], self.pixels.shape[1] * self.spacing_mm[1]


def check_size(rows: int, columns: int) -> None:
    """Readers call this on the header, before they decode."""
    if rows * columns > MAX_PIXELS:
        raise Refused(f"too large: {columns} x {rows} pixels, past the limit of {MAX_PIXELS:,} pixels")
    if min(rows, columns) < MIN_SIDE_PIXELS:
        raise Refused(f"too small: {columns} x {rows} pixels, and a side needs at least {MIN_SIDE_PIXELS}")


def stretched(values: Array, low: float, high: float) -> Array:
    """Map `low` to 0 and `high` to 255, as uint8, clipping what lies beyond."""
    return np.clip((values - low) * (255 / ((high - low) or 1)) + 0.5, 0, 255).astype(np.uint8)


def resized(pixels: Array, rows: int, columns: int) -> Array:
    """Resample without aliasing."""
    # OpenCV averages exact halves several times faster than any other ratio.
    while pixels.shape[0] >= 2 * rows and pixels.shape[1] >= 2 * columns and not any(n % 2 for n in pixels.shape):
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if pixels.shape == (rows, columns):
        return pixels
    shrinks = max(pixels.shape[0] / rows, pixels.shape[1] / columns) > 1.3
    return cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
