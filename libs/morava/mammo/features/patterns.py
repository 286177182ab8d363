"""The 59 uniform local binary patterns of a 3 x 3 neighbourhood, numbered as in scikit-image."""

import numpy as np

from morava.arrays import Array

NAMES = tuple(f"lbp_{number:02}" for number in range(59))

_DIAGONAL = 0.70711


def _bins() -> Array:
    """No ones; then each run of one to seven ones in its eight turns; all ones; everything else."""
    bins = np.full(256, 58)
    bins[0], bins[255] = 0, 57
    for ones in range(1, 8):
        for turn in range(8):
            bins[sum(1 << (bit - turn) % 8 for bit in range(ones))] = 1 + 8 * (ones - 1) + turn
    return bins


BIN_OF_CODE = _bins()


def codes(pixels: Array) -> Array:
    """The 8-bit pattern of each inner pixel: bit 0 is east, then anticlockwise on a circle of radius 1."""
    centre, greys = pixels[1:-1, 1:-1], pixels.astype(float)
    west, east = (side.T for side in _towards_neighbours(greys.T))
    (north_west, south_west), (north_east, south_east) = _towards_neighbours(west), _towards_neighbours(east)
    straight = pixels[1:-1, 2:], pixels[:-2, 1:-1], pixels[1:-1, :-2], pixels[2:, 1:-1]
    code = np.zeros(centre.shape, np.uint8)
    for quarter, diagonal in enumerate((north_east, north_west, south_west, south_east)):
        code += (straight[quarter] >= centre) * np.uint8(1 << 2 * quarter)
        code += (diagonal >= greys[1:-1, 1:-1]) * np.uint8(2 << 2 * quarter)
    return code


def histogram(pixels: Array) -> Array:
    counts = np.bincount(codes(pixels).ravel(), minlength=256)
    return np.bincount(BIN_OF_CODE, counts) / max(int(counts.sum()), 1)


def _towards_neighbours(greys: Array) -> tuple[Array, Array]:
    """Each inner row, interpolated towards the row before and the row after.

    Weights come from absolute positions so that ties between equal greys round as scikit-image's do.
    """
    row = np.arange(1.0, len(greys) - 1)[:, None]
    before, after = (row - _DIAGONAL) - (row - 1), (row + _DIAGONAL) - row
    return (1 - before) * greys[:-2] + before * greys[1:-1], (1 - after) * greys[1:-1] + after * greys[2:]
