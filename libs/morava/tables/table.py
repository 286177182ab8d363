"""A table as it was understood, and the corrections that a user may make to that."""

import difflib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.errors import Refused

MAX_TABLE_BYTES = 256 * 2**20
MAX_COLUMNS = 10_000
MAX_CELLS = 50_000_000


class Kind(StrEnum):
    NUMERIC = "numeric"
    NOMINAL = "nominal"
    DATE = "date"
    TEXT = "text"
    ID = "id"


@dataclass(frozen=True)
class Reading:
    """What is left unset is worked out. `header` is its row's number from 1, or 0 for none.

    `names` replace the header's, in order. `kinds` maps a column to a Kind. `blanks` are further spellings of a blank.
    """

    sheet: str | None = None
    header: int | None = None
    names: Sequence[str] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    blanks: Sequence[str] = ()
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        if unknown := set(self.kinds.values()) - set(Kind):
            raise Refused(f"there is no kind {unknown.pop()!r}; choose from {', '.join(Kind)}")
        if self.decimal not in (None, ".", ","):
            raise Refused(f"the decimal mark {self.decimal!r} is neither a point nor a comma")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '\r\n"'):
            raise Refused(f"the separator {self.separator!r} is not one plain character")
        if (self.header or 0) < 0:
            raise Refused("the header's row counts from 1, and is 0 for none")


@dataclass(frozen=True)
class Column:
    """`values` are floats with NaN for a blank: numbers, days since 1970, or places in `labels`.

    `unread` are the rows whose text was no number, and so counts as blank. `unit` is one written in the cells.
    """

    name: str
    kind: Kind
    values: Array
    labels: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    unread: Array = field(default_factory=lambda: np.zeros(0, int))
    unit: str = ""

    def text(self, value: float) -> str:
        if np.isnan(value):
            return ""
        if self.kind is Kind.DATE:
            return str(np.datetime64(round(value * 86400), "s")).removesuffix("T00:00:00")
        return self.labels[int(value)] if self.labels else number_text(value)


@dataclass(frozen=True)
class Table:
    """`lines` are the rows' line numbers in the file. `understood` says how the file was read."""

    columns: tuple[Column, ...]
    lines: Array
    understood: Mapping[str, Any]

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column(self, wanted: str) -> Column:
        place = self._finder.find(wanted)
        return self.columns[place_of(wanted, self.names) if place is None else place]

    @cached_property
    def _finder(self) -> Names:
        return Names(self.names)


def place_of(wanted: str, names: Sequence[str]) -> int:
    """A column by its name, in any case; else by its number from 1, or as `first` or `last`."""
    if (found := Names(names).find(wanted)) is not None:
        return found
    number = {"first": "1", "last": str(len(names))}.get(wanted.lower(), wanted)
    if number.isdecimal() and 1 <= int(number) <= len(names):
        return int(number) - 1
    close = difflib.get_close_matches(wanted, names, 3) or names
    raise Refused(f"there is no column {wanted!r}; give a number up to {len(names)}, or a name such as {listed(close)}")


class Names:
    """Finds a name as it is spelt; else, where only one fits, whatever its case, spaces and underscores."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {name: place for place, name in enumerate(names)}

    def find(self, name: str) -> int | None:
        return self._exact[name] if name in self._exact else self._loose.get(loose(name))

    @cached_property
    def _loose(self) -> dict[str, int | None]:
        places: dict[str, int | None] = {}
        for name, place in self._exact.items():
            places[loose(name)] = None if loose(name) in places else place
        return places


def loose(text: str) -> str:
    """The spelling under which two names or categories are the same: `1.0` is `1`, and `Blood_Group` `blood group`."""
    try:
        return number_text(float(text)) if len(text) < 16 and "_" not in text else " ".join(_words(text))
    except ValueError:
        return " ".join(_words(text))


def number_text(value: float) -> str:
    return f"{value + 0.0:.15g}"


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def table_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TABLE_BYTES + 1) if path.stat().st_size <= MAX_TABLE_BYTES else None
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}") from error
    if data is None or len(data) > MAX_TABLE_BYTES:
        raise Refused(f"{path} is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB")
    return data


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise Refused(f"the table is past the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells")


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFKC", text).casefold().replace("_", " ").removesuffix(".").split()
