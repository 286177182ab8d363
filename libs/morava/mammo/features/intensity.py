"""Eleven descriptive statistics of a region's greys (section 5.7.1)."""

import numpy as np

from morava.arrays import Array

NAMES = (
    "min",
    "max",
    "mean",
    "std",
    "median",
    "range",
    "mode",
    "brighter_half_mean",
    "skewness",
    "kurtosis",
    "size",
)


def statistics(pixels: Array, mask: Array) -> list[float]:
    """Moments are the population's, kurtosis is the excess, and a flat region has 0 for both shapes."""
    counts = np.bincount(pixels[mask])
    greys, below = np.arange(len(counts)), counts.cumsum()
    size = int(below[-1])
    darkest, lower_middle, upper_middle, brightest = below.searchsorted([1, (size + 1) // 2, size // 2 + 1, size])
    mean = float(counts @ greys / size)
    variance, third, fourth = (float(counts @ (greys - mean) ** power / size) for power in (2, 3, 4))
    brighter = np.clip(below - size // 2, 0, counts)
    return [
        darkest,
        brightest,
        mean,
        variance**0.5,
        (lower_middle + upper_middle) / 2,
        brightest - darkest,
        float(counts.argmax()),
        float(brighter @ greys / brighter.sum()),
        third / variance**1.5 if variance else 0.0,
        fourth / variance**2 - 3 if variance else 0.0,
        size,
    ]
