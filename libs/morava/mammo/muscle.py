"""The pectoral muscle: a bright corner at the top of the chest wall, bounded by one long edge."""

import cv2
import numpy as np

from morava.arrays import Array

_ALONG = np.linspace(0, 1, 33, dtype=np.float32)
_LEAST_EVIDENCE = 3.0
_STEEP_GREYS_PER_MM = 3.0


def muscle_edge(pixels: Array, breast: Array, spacing_mm: float) -> Array | None:
    """The muscle's edge as (n, 2) points (x, y) from the top to the chest wall, or None if there is none.

    The chest wall is at the left. Of all gently bent curves across the top left corner, this is the one
    along which the grey falls most steadily outwards. The thesis clears each row's bright run instead,
    which also clears any gland or mass that touches the muscle.
    """
    rows, columns = pixels.shape
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 1.2 / spacing_mm)
    scale = -150 / max(cv2.mean(pixels, breast)[0], 1) / (2 * spacing_mm * _STEEP_GREYS_PER_MM)
    # The skin is a stronger edge than the muscle.
    inside = cv2.erode(breast, np.ones((2 * round(4 / spacing_mm) + 1,) * 2, np.uint8)) > 0
    fall = [cv2.Sobel(smooth, -1, dx, 1 - dx, ksize=1, scale=scale) * inside for dx in (1, 0)]

    step = 3 / spacing_mm
    # The muscle leaves the picture at the top, so it is no wider than the breast is there.
    widest = min(0.8 * columns, np.count_nonzero(breast[: round(6 / spacing_mm)], axis=1).max() + step)
    curves = _grid(np.arange(8 / spacing_mm, widest, step), np.arange(25 / spacing_mm, 0.9 * rows, 2 * step), [0])
    slope = curves[:, 0] / curves[:, 1]
    curves = curves[(slope > 0.12) & (slope < 1.2)]
    if not len(curves):
        return None
    for reach in (2 * step, step, step / 2):
        best = curves[_evidence(curves, fall).argmax()]
        moves = np.linspace(-reach, reach, 5)
        curves = np.maximum(best + _grid(moves, 2 * moves, moves / 2), [1, 1, -np.inf])
    evidence = _evidence(curves, fall) * spacing_mm**0.5
    if evidence.max() < _LEAST_EVIDENCE:
        return None
    return np.column_stack([along[evidence.argmax()] for along in _points(curves)]) + 0.5


def _grid(*axes: Array | list[int]) -> Array:
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))


def _points(curves: Array) -> tuple[Array, Array]:
    """A curve is its width at the top, its length down the chest wall and its bulge."""
    width, length, bulge = curves.T[:, :, None].astype(np.float32)
    return width * (1 - _ALONG) + bulge * (4 * _ALONG * (1 - _ALONG)), length * _ALONG


def _evidence(curves: Array, fall: list[Array]) -> Array:
    x, y = _points(curves)
    width, length = curves.T[:2, :, None].astype(np.float32)
    chord = np.hypot(width, length)
    fall_x, fall_y = (cv2.remap(part, x, y, cv2.INTER_LINEAR) for part in fall)
    across, along = (fall_x * length + fall_y * width) / chord, (fall_y * length - fall_x * width) / chord
    # Saturating keeps a short, sharp edge from outvoting a long, faint one.
    return (np.tanh(across - 0.5 * np.abs(along))).mean(axis=1) * np.sqrt(chord[:, 0])
