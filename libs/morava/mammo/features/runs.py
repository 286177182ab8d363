"""Grey-level run-length (GLRLM) measures, as the IBSI defines them."""

import numpy as np

from morava.arrays import Array

NAMES = tuple(
    f"glrlm_{name}" for name in ("sre", "lre", "gln", "rln", "rp", "lgre", "hgre", "srlge", "srhge", "lrlge", "lrhge")
)


def matrices(levels: Array, count: int) -> Array:
    """(4, count, longest side) runs by grey and length, for 0, 45, 90 and 135 degrees.

    `levels` is uint8 from 1 to `count`, with 0 for pixels that are left out.
    """
    rows, columns = levels.shape
    longest, width = max(rows, columns), columns + 1
    # With a blank column ending each row, every direction is a fixed step through the flat array.
    padded = np.zeros((rows + 4, width), np.uint8)
    padded[1 : rows + 1, :columns] = levels
    flat = padded.ravel()
    counts = []
    for step in (1, width - 1, width, width + 1):
        line = flat[: len(flat) // step * step].reshape(-1, step).T.ravel()
        ends = np.flatnonzero(line[1:] != line[:-1])
        greys, lengths = line[ends[1:]].astype(np.intp), np.minimum(np.diff(ends), longest)
        counts.append(np.bincount(greys * longest + lengths - 1, minlength=(count + 1) * longest)[longest:])
    return np.reshape(counts, (4, count, longest))


def measures(levels: Array, count: int) -> Array:
    """(4, 11): the measures of NAMES for each direction."""
    runs = matrices(levels, count).astype(float)
    total = runs.sum(axis=(1, 2))
    powers = np.array([[0.0], [-2.0], [2.0]])
    by_grey, by_length = (np.arange(1, n + 1) ** powers for n in runs.shape[1:])
    (_, short, long), (low, short_low, long_low), (high, short_high, long_high) = (
        by_grey @ runs @ by_length.T
    ).transpose(1, 2, 0) / total
    grey_spread, length_spread = ((runs.sum(axis=axis) ** 2).sum(axis=1) / total for axis in (2, 1))
    share = total / np.count_nonzero(levels)
    return np.column_stack(
        [
            short,
            long,
            grey_spread,
            length_spread,
            share,
            low,
            high,
            short_low,
            short_high,
            long_low,
            long_high,
        ]
    )
