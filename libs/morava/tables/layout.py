"""Where the header and the data stand, among titles, notes, units and empty rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from morava.errors import Refused
from morava.tables.numbers import is_blank, is_number
from morava.tables.table import loose

SAMPLE_ROWS = 200
_TOTAL = re.compile(
    r"(grand |sub)?(totals?|sum|mean|average|ukupno)\b.{0,20}|(median|sd|st\w*\.? ?dev\w*|std|(min|max)(imum)?)\W?",
    re.IGNORECASE,
)

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """Places among the rows, from 0."""

    header: int | None
    start: int


def find_layout(rows: Rows, header: int | None, expected: Collection[str] = ()) -> Layout:
    """From a table's first rows. `header` is the user's word, from 1; a row of `expected` names is the header."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise Refused("the table is empty")
    if header:
        if header > len(rows):
            raise Refused(f"the header must be among the first {len(rows)} rows")
        return Layout(header - 1, header)
    usual = sorted(count for count in filled if count)[sum(map(bool, filled)) * 3 // 4]
    wide = [place for place, count in enumerate(filled) if count > usual / 2]
    if header == 0:
        return Layout(None, wide[0])
    wanted = set(map(loose, expected))
    numeric = numeric_columns([rows[place] for place in wide[len(wide) // 2 :]])
    for place in wide[:20] if wanted else ():
        if len(wanted & set(map(loose, rows[place]))) > len(wanted) / 2:
            return Layout(place, place + 1 + any(_holds_units(row, numeric) for row in rows[place + 1 : place + 2]))
    if not numeric:
        return Layout(None, wide[0]) if _recurs(rows, wide) else Layout(wide[0], wide[0] + 1)
    leading: list[int] = []
    for place in wide[:-1]:
        cells = [cell for column, cell in enumerate(rows[place]) if column in numeric and not is_blank(cell)]
        words = sum(not is_number(cell) for cell in cells)
        # Some names may be numbers, such as years; a row of data may have a stray word.
        if words < len(cells) and not (
            not leading and words and _distinct(rows[place]) == filled[place] > 2 * (len(cells) - words) - 2
        ):
            break
        if words:
            leading.append(place)
        elif leading:
            break
    if not leading:
        return Layout(None, wide[0])
    # A row of groups above the names, or of units below them, repeats itself or has gaps.
    best = max(leading, key=lambda place: (_distinct(rows[place]), place + 1 in wide))
    return Layout(best, leading[-1] + 1)


def is_footer(row: Sequence[str]) -> bool:
    """A note that stands alone under a table, or a total or the like, which has no word but its label."""
    cells = [cell.strip() for cell in row if cell.strip()]
    alone = len(cells) == 1 < len(row) and not re.fullmatch(r"[\w.-]+", cells[0]) and bool(row[0].strip())
    words = any(cell[0].isalpha() and not is_blank(cell) for cell in cells[1:])
    return bool(cells) and (alone or (bool(_TOTAL.fullmatch(cells[0])) and not words))


def unique_names(header: Sequence[str], width: int) -> list[str]:
    """An unnamed column is `column_7`, and the second of one name `name_2`."""
    names: dict[str, int] = {}  # With the last copy's number.
    for place in range(width):
        name = " ".join(header[place].split()) if place < len(header) else ""
        name = stem = name or f"column_{place + 1}"
        while name in names:
            names[stem] += 1
            name = f"{stem}_{names[stem]}"
        names[name] = 1
    return list(names)


def _holds_units(row: Sequence[str], numeric: set[int]) -> bool:
    """Words, and no number, in the columns of numbers. A lone word may be a stray one, in a row of data."""
    cells = [cell for column, cell in enumerate(row) if column in numeric and not is_blank(cell)]
    return len(cells) > 1 and not any(is_number(cell) or cell.strip()[0].isdigit() for cell in cells)


def _distinct(row: Sequence[str]) -> int:
    return len({cell.strip() for cell in row} - {""})


def numeric_columns(body: Rows) -> set[int]:
    columns: dict[int, list[bool]] = {}
    for row in body[:30]:
        for column, cell in enumerate(row):
            if not is_blank(cell):
                columns.setdefault(column, []).append(is_number(cell))
    return {column for column, numbers in columns.items() if sum(numbers) > len(numbers) / 2}


def _recurs(rows: Rows, wide: Sequence[int]) -> bool:
    """Whether most of the first row's cells come again below, as data would and names would not."""
    first, below = rows[wide[0]], [rows[place] for place in wide[1:] if rows[place] != rows[wide[0]]]
    again = sum(any(row[column : column + 1] == [cell] for row in below) for column, cell in enumerate(first) if cell)
    return again > len(first) / 2
