"""Named, checked numbers from a table. Every refusal names the row, counted as in the file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from morava.arrays import Array
from morava.errors import Refused
from morava.tables.reading import from_frame, read_table
from morava.tables.table import Column, Kind, Names, Reading, Table, listed

YEAR_DAYS = 365.25
USUAL_YEARS = 3.0
_DATES = "baseline_date", "followup_date"


@dataclass(frozen=True)
class Quantity:
    name: str
    low: float
    high: float

    def of(self, table: Table) -> Array:
        column = column_of(table, self.name)
        if len(wrong := np.flatnonzero((column.values < self.low) | (column.values > self.high))):
            raise Refused(
                f"row {table.lines[wrong[0]]}: {self.name} is {column.values[wrong[0]]:g}, "
                f"outside {self.low:g} to {self.high:g}"
            )
        return column.values


BASELINE, FOLLOW_UP = Quantity("stenosis_t0_pct", 0, 100), Quantity("stenosis_t1_pct", 0, 100)
DAYS = Quantity("followup_days", 0, 36_525)


def read_quantities(
    source: Path | bytes, quantities: Iterable[Quantity], reading: Reading | None = None, ids: Iterable[str] = ()
) -> Table:
    """A table in which these columns, where present, are numbers, however they look."""
    return read_table(source, reading, _kinds(quantities) | dict.fromkeys(ids, Kind.ID))


def typed_rows(
    rows: Sequence[Mapping[str, Any]], quantities: Iterable[Quantity], reading: Reading | None = None
) -> Table:
    """The same, from each row's cells by name."""
    frame = pd.DataFrame([{name: str(cell) for name, cell in row.items()} for row in rows], dtype=object)
    return from_frame(frame, reading, _kinds(quantities))


def _kinds(quantities: Iterable[Quantity]) -> dict[str, Kind]:
    return {each.name: Kind.NUMERIC for each in quantities}


def has(table: Table, name: str) -> bool:
    return Names(table.names).find(name) is not None


def column_of(table: Table, name: str) -> Column:
    """With no blank in it."""
    if not has(table, name):
        header = f"row {row}, the header," if (row := table.understood.get("header_row")) else "the header"
        raise Refused(f"{header} has no column {name}; it has {listed(table.names, 20)}")
    column = table.column(name)
    if len(blanks := np.flatnonzero(np.isnan(column.values))):
        raise Refused(
            f"row {table.lines[blanks[0]]}: {name} is {'no number' if blanks[0] in column.unread else 'blank'}"
        )
    return column


def has_follow_up(table: Table) -> bool:
    return has(table, DAYS.name) or any(has(table, name) for name in _DATES)


def follow_up_days(table: Table) -> Array:
    """From `followup_days`, or else from the two dates."""
    if has(table, DAYS.name) or not has_follow_up(table):
        days = column_of(table, DAYS.name).values
    else:
        first, second = (_dates(table, name) for name in _DATES)
        days = second - first
    if len(wrong := np.flatnonzero((days <= 0) | (days > DAYS.high))):
        gap = days[wrong[0]]
        when = f"{-gap:g} days before" if gap < 0 else f"{gap:g} days after"
        raise Refused(
            f"row {table.lines[wrong[0]]}: the follow-up is {when} its baseline; it must be within 100 years after"
        )
    return days


def _dates(table: Table, name: str) -> Array:
    column = column_of(table, name)
    if column.kind is not Kind.DATE:
        raise Refused(f"the column {name} does not hold dates alone; write them as 2024-01-31, or give {DAYS.name}")
    if column.notes:
        raise Refused(f"the dates of {name} may have the day or the month first; say --day-first or --month-first")
    return column.values
