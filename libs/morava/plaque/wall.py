"""The artery's wall as cells of tissue, which swell inwards while its outside stays put."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from morava.arrays import Array
from morava.plaque.volumes import ACROSS, ALONG, ROUND, graded, in_series

_STRETCH = 2.0


@dataclass(frozen=True)
class Wall:
    """`radii_mm` (along, round, across + 1) are the faces of each column, the endothelium first.

    `lengths_mm` (along, round) are the columns' lengths along the vessel, which are shorter inside a bend.
    """

    radii_mm: Array
    lengths_mm: Array

    @classmethod
    def between(cls, inner_mm: Array, outer_mm: Array, lengths_mm: Array, layers: int) -> Self:
        """The cells are thinnest at the endothelium, where LDL is steepest and the tissue will swell most."""
        inner, outer = (np.broadcast_to(each, lengths_mm.shape)[..., None] for each in (inner_mm, outer_mm))
        return cls(inner + (outer - inner) * graded(layers, _STRETCH), lengths_mm)

    @property
    def angle(self) -> float:
        return 2 * np.pi / self.radii_mm.shape[ROUND]

    @property
    def lumen_mm(self) -> Array:
        return self.radii_mm[..., 0]

    @property
    def thickness_mm(self) -> Array:
        return self.radii_mm[..., -1] - self.radii_mm[..., 0]

    @property
    def lumen_area_mm2(self) -> Array:
        return np.pi * np.mean(self.lumen_mm**2, axis=ROUND)

    @cached_property
    def centres_mm(self) -> Array:
        return (self.radii_mm[..., 1:] + self.radii_mm[..., :-1]) / 2

    @cached_property
    def areas_mm2(self) -> Array:
        """Of the faces at `radii_mm`."""
        return self.radii_mm * self.angle * self.lengths_mm[..., None]

    @cached_property
    def volumes_mm3(self) -> Array:
        return np.diff(self.radii_mm**2) * (self.angle / 2) * self.lengths_mm[..., None]

    @cached_property
    def conductances_mm(self) -> Array:
        """Area over distance, from each cell to the next along each axis."""
        along = in_series(2 * self.volumes_mm3 / self.lengths_mm[..., None] ** 2, ALONG)
        around = in_series(2 * self.volumes_mm3 / (self.centres_mm * self.angle) ** 2, ROUND)
        across = np.zeros_like(along)
        across[..., :-1] = self.areas_mm2[..., 1:-1] / np.diff(self.centres_mm)
        return np.stack([along, around, across])

    @cached_property
    def inner_conductance_mm(self) -> Array:
        return self.areas_mm2[..., 0] / (self.centres_mm[..., 0] - self.lumen_mm)

    @cached_property
    def outer_conductance_mm(self) -> Array:
        return self.areas_mm2[..., -1] / (self.radii_mm[..., -1] - self.centres_mm[..., -1])

    def swollen(self, gain_mm3: Array) -> Self:
        """With each cell larger by its gain. A face that would pass the centreline stops there."""
        gains = np.flip(np.cumsum(np.flip(gain_mm3, ACROSS), ACROSS), ACROSS)
        squares = self.radii_mm**2
        squares[..., :-1] -= gains / (self.angle / 2 * self.lengths_mm[..., None])
        return type(self)(np.sqrt(np.maximum(squares, 0)), self.lengths_mm)
