"""The columns that a model learns from, and how any table's cells become its numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.tables.table import Column, Kind, Names, number_text

MAX_INDICATORS = 50
"""Only this many of a column's commonest categories get an indicator."""


@dataclass(frozen=True)
class Input:
    """A number that ran from `low` to `high` in training, or a category among `labels`.

    A category becomes one yes/no column for each of the `indicated` labels' places; with none, its place itself.
    """

    name: str
    labels: Sequence[str] = ()
    indicated: Sequence[int] = ()
    low: float = 0.0
    high: float = 0.0
    two_valued: bool = False
    unit: str = ""

    @classmethod
    def of(cls, column: Column, rows: Array, codes: bool) -> Self:
        """From the `rows` of a column that has a value in some of them."""
        values = column.values[rows]
        values = values[~np.isnan(values)]
        if column.kind is Kind.NUMERIC:
            low, high = float(values.min()), float(values.max())
            two_valued = bool(((values == low) | (values == high)).all())
            return cls(column.name, low=low, high=high, two_valued=two_valued, unit=column.unit)
        seen, sizes = np.unique(values.astype(int), return_counts=True)
        indicated = [] if codes or len(seen) <= 2 else np.argsort(-sizes, kind="stable")[:MAX_INDICATORS].tolist()
        return cls(column.name, [column.labels[place] for place in seen], sorted(indicated))

    @property
    def kind(self) -> Kind:
        return Kind.NOMINAL if self.labels else Kind.NUMERIC

    @property
    def width(self) -> int:
        return len(self.indicated) or 1

    def values(self, column: Column) -> Array:
        """The numbers, or places in `labels`; NaN for a blank or an unseen category."""
        if self.unit and column.unit not in ("", self.unit):
            raise Refused(f"the column {self.name!r} is in {column.unit}, and the model learnt {self.unit}; convert it")
        if not self.labels:
            return column.values
        known = Names(self.labels)
        places = np.array([*map(known.find, column.labels), None], float)
        return places[np.nan_to_num(column.values, nan=-1).astype(int)]

    def encoded(self, values: Array) -> Array:
        """(rows, width)."""
        if not self.indicated:
            return values[:, None]
        return np.where(np.isnan(values[:, None]), np.nan, values[:, None] == self.indicated)

    def headings(self) -> list[str]:
        """A name for each encoded column, which reads as what a 1 means."""
        if len(self.labels) == 2:
            return [f"{self.name} = {self.labels[1]}"]
        return [f"{self.name} = {self.labels[place]}" for place in self.indicated] or [self.name]

    def text(self, value: float) -> str | None:
        if np.isnan(value):
            return None
        return self.labels[int(value)] if self.labels else number_text(value)


def encode(inputs: Sequence[Input], values: Sequence[Array]) -> Array:
    return np.hstack([each.encoded(own) for each, own in zip(inputs, values, strict=True)])


def owners(inputs: Sequence[Input]) -> Array:
    """The input of each encoded column."""
    return np.repeat(np.arange(len(inputs)), [each.width for each in inputs])


def headings(inputs: Sequence[Input]) -> list[str]:
    return [heading for each in inputs for heading in each.headings()]
