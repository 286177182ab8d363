"""What is to be predicted: a number, or classes of which one may be the positive."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.tables.table import Column, Kind, Names, listed, number_text

MAX_CLASSES = 50
_FEW_VALUES = 20
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_POSITIVE = re.compile(
    r"y|yes|t|true|da|m|\+|(tested.)?pos(itive)?|malignant|present|dead|died|death|deceased|sick|ill|abnormal|case|event"
)
_NEGATIVE = re.compile(
    r"n|no|f|false|ne|b|(tested.)?neg(ative)?|benign|absent|alive|healthy|normal|control|no[nt]?[ _-].+"
)


@dataclass(frozen=True)
class Outcome:
    """No `classes` means a number. Of two classes the second is the positive one."""

    name: str
    classes: Sequence[str] = ()

    @property
    def positive(self) -> str | None:
        return self.classes[1] if len(self.classes) == 2 else None

    @classmethod
    def of(cls, column: Column, positive: Sequence[str], task: str | None) -> tuple[Self, Array]:
        """With each row's number or class, NaN where it is blank.

        `positive` lists classes, or is one comparison such as `>0`. `task` is `classes`, `number`, or None to judge.
        """
        known = ~np.isnan(column.values)
        values, places, sizes = np.unique(column.values[known], return_inverse=True, return_counts=True)
        if len(values) < 2:
            raise Refused(f"the target {column.name!r} has {len(values)} distinct values, so there is nothing to learn")
        numeric = not column.labels
        if task == "number" and (positive or not numeric):
            raise Refused(f"to be predicted as a number, {column.name!r} must be numeric and have no positive class")
        few = len(values) == 2 or (len(values) <= min(_FEW_VALUES, known.sum() / 5) and (values % 1 == 0).all())
        if task == "number" or (numeric and not (few or positive or task)):
            return cls(column.name), column.values
        labels, targets = [column.text(value) for value in values], np.full(len(known), np.nan)
        if positive or len(labels) == 2:
            chosen = _named(column.name, labels, positive) if positive else np.arange(2) == _likely(labels, sizes)
            targets[known] = chosen[places]
            return cls(column.name, _sides(labels, chosen, positive)), targets
        if column.kind is Kind.ID:
            raise Refused(f"the target {column.name!r} is an id; if it holds classes, give its kind as nominal")
        if len(labels) > MAX_CLASSES:
            raise Refused(
                f"the target {column.name!r} has {len(labels)} distinct values; the limit is {MAX_CLASSES} classes"
            )
        targets[known] = places
        return cls(column.name, labels), targets

    def number_of(self, label: object) -> int:
        text = number_text(label) if isinstance(label, float) else str(label)
        if (found := Names(self.classes).find(text)) is None:
            raise Refused(f"{self.name!r} has no class {text!r}; its classes are {listed(self.classes)}")
        return found


def _comparison(labels: Sequence[str], positive: Sequence[str]) -> re.Match[str] | None:
    plain = len(positive) != 1 or positive[0] in labels
    return None if plain else re.fullmatch(r"\s*([<>]=?)\s*(-?\d+\.?\d*)\s*", positive[0])


def _named(name: str, labels: list[str], positive: Sequence[str]) -> Array:
    if found := _comparison(labels, positive):
        try:
            chosen = _COMPARISONS[found[1]](np.array(labels, float), float(found[2]))
        except ValueError:
            raise Refused(f"{name!r} does not hold numbers to compare; list its positive classes") from None
    else:
        places = [*map(Names(labels).find, positive)]
        if None in places:
            choices = f"; its classes are {listed(labels)}" if len(labels) <= _FEW_VALUES else ""
            raise Refused(f"{name!r} has no class {positive[places.index(None)]!r}{choices}")
        chosen = np.isin(np.arange(len(labels)), np.array(places))
    if chosen.all() or not chosen.any():
        raise Refused(f"{'every' if chosen.all() else 'no'} row of {name!r} would be positive")
    return chosen


def _sides(labels: list[str], chosen: Array, positive: Sequence[str]) -> list[str]:
    if (found := _comparison(labels, positive)) and len(labels) > 2:
        opposite = {">=": "<", "<=": ">", ">": "<=", "<": ">="}[found[1]]
        return [f"{opposite} {found[2]}", f"{found[1]} {found[2]}"]
    yes, no = ([label for label, own in zip(labels, chosen, strict=True) if own == side] for side in (True, False))
    return [no[0] if len(no) == 1 else f"not {' or '.join(yes)}", " or ".join(yes)]


def _likely(labels: list[str], sizes: Array) -> int:
    """The positive of two: by its word, else the greater number, else the rarer class."""
    votes = [bool(_POSITIVE.fullmatch(word)) - bool(_NEGATIVE.fullmatch(word)) for word in map(str.casefold, labels)]
    if votes[0] != votes[1]:
        return int(votes[1] > votes[0])
    try:
        return int(float(labels[1]) > float(labels[0]))
    except ValueError:
        return int(sizes[1] <= sizes[0])
