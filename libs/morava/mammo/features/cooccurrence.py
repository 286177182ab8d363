"""Grey-level co-occurrence (GLCM) and difference (GLDM) measures, as the IBSI defines them."""

import numpy as np

from morava.arrays import Array

_GLCM = """autocorrelation contrast correlation cluster_prominence cluster_shade dissimilarity energy entropy
    homogeneity maximum_probability variance sum_average sum_variance sum_entropy difference_variance
    difference_entropy information_correlation_1 information_correlation_2 inverse_difference_normalised
    inverse_difference_moment_normalised"""
_GLDM = "contrast angular_second_moment entropy mean homogeneity"
NAMES = (*(f"glcm_{name}" for name in _GLCM.split()), *(f"gldm_{name}" for name in _GLDM.split()))


def matrices(levels: Array, count: int) -> Array:
    """(4, count, count) symmetric pair counts at distance 1, for 0, 45, 90 and 135 degrees.

    `levels` is uint8 from 1 to `count`, at most 15, with 0 for pixels that are left out.
    """
    first = levels * np.uint8(count + 1)
    pairs = (
        first[:, :-1] + levels[:, 1:],
        first[1:, :-1] + levels[:-1, 1:],
        first[1:] + levels[:-1],
        first[1:, 1:] + levels[:-1, :-1],
    )
    counts = np.array([np.bincount(pair.ravel(), minlength=(count + 1) ** 2) for pair in pairs])
    counts = counts.reshape(4, count + 1, count + 1)[:, 1:, 1:]
    return counts + counts.swapaxes(1, 2)


def measures(counts: Array) -> Array:
    """(..., 25) in the order of NAMES, from symmetric matrices (..., n, n). Entropies are in bits."""
    n = counts.shape[-1]
    joint = counts.reshape(*counts.shape[:-2], n * n)
    joint = joint / np.maximum(joint.sum(axis=-1, keepdims=True), 1)
    i, j = np.indices((n, n)).reshape(2, -1) + 1
    grey, total, gap = np.arange(1, n + 1), np.arange(2, 2 * n + 1), np.arange(n)
    of_grey, of_total, of_gap = (joint @ (a[:, None] == b) for a, b in ((i, grey), (i + j, total), (abs(i - j), gap)))

    mean, gap_mean = of_grey @ grey, of_gap @ gap
    variance = _moment(of_grey, grey, 2)
    autocorrelation, contrast, homogeneity = joint @ (i * j), of_gap @ gap**2, of_gap @ (1 / (1 + gap**2))
    entropy, grey_entropy, gap_entropy = _entropy(joint), _entropy(of_grey), _entropy(of_gap)
    information = np.maximum(2 * grey_entropy - entropy, 0)
    varied = variance > 1e-12
    glcm = [
        autocorrelation,
        contrast,
        np.divide(autocorrelation - mean**2, variance, out=np.ones_like(mean), where=varied),
        _moment(of_total, total, 4),
        _moment(of_total, total, 3),
        gap_mean,
        (joint**2).sum(axis=-1),
        entropy,
        homogeneity,
        joint.max(axis=-1),
        variance,
        2 * mean,
        _moment(of_total, total, 2),
        _entropy(of_total),
        _moment(of_gap, gap, 2),
        gap_entropy,
        np.divide(-information, grey_entropy, out=np.zeros_like(mean), where=varied),
        np.sqrt(1 - np.exp(-2 * information)),
        of_gap @ (1 / (1 + gap / n)),
        of_gap @ (1 / (1 + (gap / n) ** 2)),
    ]
    gldm = [contrast, (of_gap**2).sum(axis=-1), gap_entropy, gap_mean, homogeneity]
    return np.stack(glcm + gldm, axis=-1)


def _moment(shares: Array, values: Array, power: int) -> Array:
    return (shares * (values - (shares @ values)[..., None]) ** power).sum(axis=-1)


def _entropy(shares: Array) -> Array:
    return -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1)
