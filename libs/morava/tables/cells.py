"""From a column's cells to its kind and values."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from morava.arrays import Array
from morava.errors import Refused
from morava.tables.identifiers import counts_codes, counts_rows, names_an_id
from morava.tables.numbers import DASHES, bounded, is_blank, read_numbers, refuse_doubt
from morava.tables.table import Column, Kind, Reading, listed, loose, number_text

_NUMERIC_FROM = 0.8
_MANY_CATEGORIES = 20
_SERIAL_OF_1970 = 25_569
_PLUSES = re.compile(r"\d?\++")
_DATE = re.compile(
    r"(\d{1,4}[-./]\d{1,2}[-./]\d{1,4}\.?|\d{1,2}[- ][a-z]{3,9}\.?[-, ]+\d{2,4}"
    r"|[a-z]{3,9}\.? \d{1,2},? \d{4})([T ].{4,25})?",
    re.IGNORECASE,
)


def typed(
    name: str, cells: Array, kind: Kind | None, reading: Reading, mark: str | None, unnamed_first: bool
) -> Column:
    """`cells` are floats, texts or both, with NaN for a blank. `mark` is the decimal mark of the rest of the table."""
    wanted = kind or (Kind.ID if names_an_id(name) else None)
    if cells.dtype.kind == "f" and wanted in (None, Kind.NUMERIC):
        codes = [float(blank) for blank in reading.blanks if re.fullmatch(r"-?\d+(\.\d*)?", blank)]
        column = Column(name, Kind.NUMERIC, np.where(np.isin(cells, codes), np.nan, bounded(cells)))
    else:
        column = _from_text(name, cells, wanted, reading, mark)
    if not wanted and column.kind is Kind.NUMERIC and counts_rows(column.values, unnamed_first):
        return replace(column, kind=Kind.ID)
    if not wanted and counts_codes(column.labels, len(cells)):
        return replace(column, kind=Kind.ID)
    if not wanted and column.kind is Kind.NUMERIC and _holds_serial_dates(column):
        return replace(column, kind=Kind.DATE, values=column.values - _SERIAL_OF_1970)
    return column


def _from_text(name: str, cells: Array, wanted: Kind | None, reading: Reading, mark: str | None) -> Column:
    places, distinct = _distinct(cells, reading, wanted is Kind.NOMINAL)
    texts = [*map(_text, distinct)]
    if wanted in (None, Kind.NUMERIC, Kind.DATE) and (dates := _dates(name, places, texts, wanted, reading)):
        return dates
    if wanted is Kind.DATE:
        raise Refused(f"the column {name!r} does not hold dates")
    if wanted in (None, Kind.NUMERIC) and (numbers := _numbers(name, places, distinct, bool(wanted), reading, mark)):
        return numbers
    return _categories(name, places, texts, wanted)


def _distinct(cells: Array, reading: Reading, nominal: bool) -> tuple[Array, list[str | float]]:
    """Each row's place among the distinct cells that are not blank, or -1; and those cells."""
    places, found = pd.factorize(cells)
    distinct = [cell if isinstance(cell, float) else str(cell).strip() for cell in found.tolist()]
    texts, further = [*map(_text, distinct)], {blank.strip().casefold() for blank in reading.blanks}
    results = DASHES if nominal or any(map(_PLUSES.fullmatch, texts[:_MANY_CATEGORIES])) else ()
    kept = np.array([(text in results or not is_blank(text)) and text.casefold() not in further for text in texts])
    return np.append(np.where(kept, kept.cumsum(dtype=int) - 1, -1), -1)[places], [*compress(distinct, kept)]


def _text(cell: str | float) -> str:
    return cell if isinstance(cell, str) else number_text(cell)


def _holds_serial_dates(column: Column) -> bool:
    """A spreadsheet's day numbers, from 1927 to 2064, under a name that says so."""
    if not {"date", "datum", "dob"} & set(loose(column.name).split()):
        return False
    known = column.values[~np.isnan(column.values)]
    return bool(known.size and known.min() > 10_000 and known.max() < 60_000)


def _by_row(values: Array, places: Array) -> Array:
    return np.append(values, np.nan)[places]


def _numbers(
    name: str, places: Array, cells: list[str | float], forced: bool, reading: Reading, mark: str | None
) -> Column | None:
    """A float among the `cells` is a number already: as text, 1.234 could be taken for thousands."""
    sizes = np.bincount(places[places >= 0], minlength=len(cells))
    texts = {index: cell for index, cell in enumerate(cells) if isinstance(cell, str)}
    written, usual = " ".join(texts.values()), reading.decimal or mark
    # Plain numbers, which are nearly all of a large column, need no closer look, unless both marks are in play.
    both = (usual == "," or "," in written) and bool(re.search(r"\d\.|\.\d", written))
    pointed = [cell.replace(",", ".") if usual == "," and isinstance(cell, str) else cell for cell in cells]
    plain = bounded(pd.to_numeric(pd.Series(pointed, dtype=object), errors="coerce").to_numpy(float))
    odd = [index for index in (texts if both else np.flatnonzero(np.isnan(plain)).tolist()) if index in texts]
    read = read_numbers([texts[index] for index in odd], reading.decimal, mark)
    values, limits = plain.copy(), np.zeros(len(cells), bool)
    values[odd], limits[odd] = read.values, read.limits
    known, units = np.isfinite(values), sorted(set(read.units) - {""})
    if not forced and cells:
        mostly = sizes[known].sum() >= _NUMERIC_FROM * sizes.sum()
        if not (known.sum() > 4 * (~known).sum() or mostly) or (known & ~limits).sum() <= limits.sum() / 2:
            return None
        if (not known.all() or units) and known.sum() <= 5 and len(cells) * 2 < sizes.sum():
            return None  # Grades such as 1, 2, 2a, 3.
    if len(units) > 1:
        if forced or len(cells) > _MANY_CATEGORIES >= 4 * len(units):
            raise Refused(f"the column {name!r} mixes the units {listed(units)}; convert it to one, or make it nominal")
        return None
    if read.doubtful:
        raise refuse_doubt(name)
    unread = np.flatnonzero(np.append(~known, False)[places])
    notes = [
        *(f"in {unit}" for unit in units),
        *([f"{sizes[limits].sum()} cells such as <x or >x count as x"] if limits.any() else []),
        *([f"{len(unread)} cells that are no number count as blank"] if len(unread) else []),
    ]
    return Column(name, Kind.NUMERIC, _by_row(values, places), notes=tuple(notes), unread=unread, unit="".join(units))


def _dates(name: str, places: Array, texts: list[str], wanted: Kind | None, reading: Reading) -> Column | None:
    if not texts or not all(map(_DATE.fullmatch, texts)):
        return None
    parts = [re.match(r"(\d\d?)[-./](\d\d?)[-./]", text) for text in texts]
    first, second = (max((int(found[group]) for found in parts if found), default=0) for group in (1, 2))
    day_first = second <= 12 if reading.day_first is None else reading.day_first
    doubtful = reading.day_first is None and any(parts) and max(first, second) <= 12
    if doubtful and wanted is Kind.NUMERIC:
        raise Refused(f"the dates of {name!r} may have the day or the month first; say --day-first or --month-first")
    cleaned = pd.Series([text.removesuffix(".") for text in texts])
    moments = pd.to_datetime(cleaned, format="mixed", dayfirst=day_first and any(parts), errors="coerce", utc=True)
    if moments.isna().any():
        return None
    days = ((moments - pd.Timestamp("1970-01-01", tz="UTC")) / pd.Timedelta(days=1)).to_numpy(float)
    notes = ("read with the day first; --month-first reads them the other way",) if doubtful else ()
    return Column(name, wanted or Kind.DATE, _by_row(days, places), notes=notes)


def _categories(name: str, places: Array, texts: list[str], wanted: Kind | None) -> Column:
    """Spellings that differ only in case are one category, under the commonest; but AA, Aa and aa are three."""
    keys = [loose(text) for text in texts]
    if len(set(keys)) == 1 and len(texts) > 1 and len(texts[0]) == 2:
        keys = texts
    sizes = np.bincount(places[places >= 0], minlength=len(texts))
    spelling = {keys[index]: texts[index] for index in sizes.argsort(kind="stable")}
    order = {key: place for place, key in enumerate(sorted(spelling, key=_natural))}
    merged = len(texts) - len(order)
    mostly_distinct = len(order) > max(_MANY_CATEGORIES, sizes.sum() / 2) or len(order) == sizes.sum() >= 10
    return Column(
        name,
        wanted or (Kind.TEXT if mostly_distinct else Kind.NOMINAL),
        _by_row(np.array([order[key] for key in keys], float), places),
        tuple(spelling[key] for key in order),
        (f"{merged} spellings that differ only in case or spacing were merged",) if merged else (),
    )


def _natural(key: str) -> tuple[float, str]:
    leading = re.match(r"-?\d+(\.\d+)?", key)
    return float(leading[0]) if leading else np.inf, key
