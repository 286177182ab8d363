"""Variables, and the map onto them from the unit cube in which every algorithm works."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from morava.arrays import Array

Value = bool | int | float | str


class Variable(BaseModel):
    """A number from `low` to `high`, both included, or one of `choices`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    low: float | None = Field(None, ge=-1e100)
    high: float | None = Field(None, le=1e100)
    integer: bool = False
    log: bool = False
    choices: tuple[Value, ...] | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.choices is not None:
            if self.low is not None or self.high is not None or self.integer or self.log:
                raise ValueError("`choices` goes without `low`, `high`, `integer` and `log`")
        elif self.low is None or self.high is None:
            raise ValueError("give `low` and `high`, or `choices`")
        elif self.low > self.high:
            raise ValueError(f"`low` is {self.low:g}, above `high`, {self.high:g}")
        elif self.log and self.low <= 0:
            raise ValueError(f"a log scale needs `low` above 0, not {self.low:g}")
        elif self.integer and not all(end.is_integer() and abs(end) < 2**52 for end in (self.low, self.high)):
            raise ValueError(f"an integer needs whole bounds below 2^52, not {self.low:g} and {self.high:g}")
        return self


class Space:
    """`genes` are (..., variables) in [0, 1]. `points` are in the variables' units, with a choice as its index."""

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self.names, self.variables = tuple(variables), tuple(variables.values())
        ends = [(0, len(each.choices) - 1) if each.choices else (each.low, each.high) for each in self.variables]
        self.low, self.high = np.array(ends, float).T
        self.discrete = np.array([each.integer or bool(each.choices) for each in self.variables])
        self._log = np.array([each.log for each in self.variables])
        self._plain = not (self._log.any() or self.discrete.any())
        # Half a step beyond each end gives the first and last integers their full share.
        self._origin = self._scaled(self.low - self.discrete / 2)
        self._extent = self._scaled(self.high + self.discrete / 2) - self._origin

    def __len__(self) -> int:
        return len(self.names)

    def decode(self, genes: Array) -> Array:
        points = self._origin + genes * self._extent
        if not self._plain:
            np.exp(points, out=points, where=self._log)
            np.rint(points, out=points, where=self.discrete)
        return np.minimum(np.maximum(points, self.low), self.high) + 0.0  # No minus zero: equal points, equal bytes.

    def encode(self, points: Array) -> Array:
        return (self._scaled(points) - self._origin) / np.where(self._extent > 0, self._extent, 1)

    def values(self, point: Array) -> list[Value]:
        return [
            each.choices[int(number)] if each.choices else int(number) if each.integer else number
            for each, number in zip(self.variables, point.tolist(), strict=True)
        ]

    def point(self, values: Sequence[Value]) -> Array:
        """The inverse of `values`. Raises ValueError for one that its variable cannot take."""
        if len(values) != len(self):
            raise ValueError(f"there are {len(values)} values for {len(self)} variables")
        point = np.empty(len(self))
        for at, (each, value) in enumerate(zip(self.variables, values, strict=True)):
            if each.choices and value in each.choices:
                point[at] = each.choices.index(value)
            elif each.choices or isinstance(value, str) or (each.integer and value % 1):
                raise ValueError(f"{self.names[at]} cannot be {value!r}")
            elif self.low[at] <= value <= self.high[at]:
                point[at] = value
            else:
                raise ValueError(f"{self.names[at]} is {value!r}, outside its bounds")
        return point

    def _scaled(self, points: Array) -> Array:
        return np.log(points, out=np.array(points, float), where=self._log)
