"""Numbers as people write them: either decimal mark, thousands, a unit, or a limit such as <0.01."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from morava.arrays import Array
from morava.errors import Refused

BLANKS = frozenset(["", "?", "-", "--", "\u2013", "\u2014", ".", "na", "n/a", "n.a.", "nan", "null", "<na>"])
BLANKS |= {"#n/a", "#div/0!", "#value!", "#num!", "#null!", "#ref!"}
DASHES = frozenset("-\u2013\u2014")
"""Blanks, but for a test whose other results are written with a plus."""

_NUMBER = re.compile(
    r"(?P<limit>[<>]=?|[\u2264\u2265])?\s*(?P<sign>[-+\u2212]?)\s*(?P<before>[$\u20ac\u00a3]?)\s*"
    r"(?P<digits>\d{1,3}(?:[ \u00a0\u202f'\u2019]\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)(?P<power>[eE][-+]?\d+)?"
    r"\s*(?P<unit>(?:[%\u2030\u00b0$\u20ac\u00a3]|[^\W\d])[\w/%\u00b0.]{0,15})?"
)
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_WITH_MARK = {mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(\{other}\d{{3}})+)(\{mark}\d*)?") for mark, other in (".,", ",.")}


@dataclass(frozen=True)
class Numbers:
    """For each text: its value or NaN, whether it is a limit, and its unit. `doubtful` ones read two ways."""

    values: Array
    limits: Array
    units: Sequence[str]
    doubtful: bool


def is_blank(text: str) -> bool:
    return text.strip().lower() in BLANKS


def is_number(text: str) -> bool:
    """Without a unit, as a header such as `5HT` would have."""
    found = _match(text)
    return bool(found and (found["unit"] or "%") == "%")


def bounded(values: Array) -> Array:
    """Infinity is blank, and so are 3.4e38 and the like, which programs write for a missing value."""
    return np.where(np.abs(values) < 1e30, values, np.nan)


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The one mark that the texts prove, if there is one. `1,234` proves none."""
    proved = {marks[0] for found in map(_match, texts) if found and len(marks := _marks(found)) == 1}
    return proved.pop() if len(proved) == 1 else None


def read_numbers(texts: Sequence[str], given: str | None, usual: str | None) -> Numbers:
    """A text that reads two ways follows the mark `given`, else the other texts, else the table's `usual` one."""
    mark = given or decimal_mark(text for text in texts if "," in text or "." in text) or usual
    values, limits, units, doubtful = np.full(len(texts), np.nan), np.zeros(len(texts), bool), [""] * len(texts), False
    for index, found in enumerate(map(_match, texts)):
        if found and (marks := _marks(found)):
            doubtful |= len(marks) == 2 and not mark and "," in found["digits"]
            own = mark if mark in marks else marks[0]
            digits = re.sub(rf"[^\d\{own}]", "", found["digits"]).replace(",", ".")
            values[index] = float(found["sign"].replace("\u2212", "-") + digits + (found["power"] or ""))
            limits[index], units[index] = bool(found["limit"]), found["before"] + (found["unit"] or "").casefold()
    return Numbers(bounded(values), limits, units, doubtful)


def refuse_doubt(column: str) -> Refused:
    return Refused(
        f"the comma in the column {column!r} may mark decimals or thousands, as in 1,234; "
        "say which mark is the decimal one with --decimal"
    )


def _match(text: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(text.strip().translate(_FULL_WIDTH)) if len(text) < 64 else None


def _marks(found: re.Match[str]) -> list[str]:
    """The decimal marks under which the digits make a number."""
    digits = re.sub(r"[^\d.,]", "", found["digits"])
    return [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(digits)]
