"""Whether an image's shape and texture are like those that a model learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from morava.arrays import Array, pack_arrays, unpack_arrays
from morava.mammo.network.views import Scene

_SCALES = (1, 2, 4, 8)
"""Of the texture bands, in the coarsest pixels of a scene."""


def traits(scene: Scene) -> Array:
    """The outline's size, profile and regularity, and the texture's strength and evenness by scale."""
    mask, greys = scene.mask, scene.levels[-1].astype(np.float32)
    contour = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    area = cv2.countNonZero(mask)
    profile = [strip.mean() for strip in np.array_split(mask.mean(axis=0), 4)]
    shape = [*np.log(mask.shape), *profile, mask[:, :6].any(axis=1).mean()]
    shape.append(np.sqrt(max(1 - area / (cv2.contourArea(cv2.convexHull(contour)) + 1), 0)))

    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1:2, 1:-1:2]
    inner = depth >= 0.3 * depth.max()
    strengths, evenness = [], []
    finer: Array = greys[::2, ::2][inner]
    spread = finer.std() + 1
    for scale in _SCALES:
        coarser = cv2.GaussianBlur(greys, (0, 0), scale)[::2, ::2][inner]
        band = np.abs(finer - coarser) + 0.05
        strengths.append(np.log(band.mean() / spread))
        evenness.append(np.log(band.mean() / np.sqrt(np.square(band).mean())))
        finer = coarser
    return np.array([*shape, *strengths, *evenness, np.log(spread)], float)


@dataclass(frozen=True)
class Familiarity:
    """One Gaussian of `traits` for each training set: `means` is (sets, n), `whitening` (sets, n, n)."""

    means: Array
    whitening: Array

    @classmethod
    def of(cls, sets: Sequence[Array]) -> Self:
        """Each set is (images, n). The whitening is scaled so that 99 in 100 of them lie within 1."""
        means, whitening = [], []
        for rows in sets:
            covariance = np.cov(rows.T)
            # A small set cannot show every way in which its images vary.
            covariance += np.diag((0.01 + 5 / len(rows)) * covariance.diagonal() + 1e-4)
            matrix = np.linalg.inv(np.linalg.cholesky(covariance)).T
            means.append(rows.mean(axis=0))
            whitening.append(matrix / np.quantile(np.linalg.norm((rows - means[-1]) @ matrix, axis=1), 0.99))
        return cls(np.array(means), np.array(whitening))

    def joined(self, other: Self) -> Self:
        return type(self)(np.vstack([self.means, other.means]), np.vstack([self.whitening, other.whitening]))

    def strangeness(self, traits: Array) -> float:
        """The Mahalanobis distance to the nearest set."""
        return float(np.linalg.norm((traits - self.means)[:, None] @ self.whitening, axis=2).min())

    def to_bytes(self) -> bytes:
        return pack_arrays(vars(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**unpack_arrays(data))
