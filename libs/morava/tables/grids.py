"""Delimited text and spreadsheets, each as a header and a frame of cells."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd

from morava.errors import Refused
from morava.tables.identifiers import names_an_id
from morava.tables.layout import SAMPLE_ROWS, Rows, find_layout, numeric_columns
from morava.tables.numbers import BLANKS, DASHES, decimal_mark
from morava.tables.table import MAX_TABLE_BYTES, Reading, check_size, listed, number_text, place_of

_SEPARATORS = "\t;|, "
_SPELT_BLANKS = sorted({spelling for blank in BLANKS - DASHES for spelling in (blank, blank.upper())} | {"NaN"})


@dataclass(frozen=True)
class Grid:
    """`cells` is indexed by line number. `mark` is the decimal mark that the first rows prove."""

    header: list[str]
    cells: pd.DataFrame
    mark: str | None
    understood: dict[str, Any]


def text_lines(data: bytes, reading: Reading) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), reading.encoding)


def delimited(data: bytes, reading: Reading, expected: Collection[str]) -> Grid:
    sample = list(islice(text_lines(data, reading), SAMPLE_ROWS))
    if any("\0" in line for line in sample):
        raise Refused("this is neither a spreadsheet nor text in that encoding; for UTF-16 text give --encoding utf-16")
    try:
        separator = reading.separator or _separator(sample)
        rows, ends = _records(sample, separator)
    except csv.Error as error:
        raise Refused(f"the text is not a table: {error}") from error
    layout = find_layout(rows, reading.header, expected)
    header, body = rows[layout.header] if layout.header is not None else [], rows[layout.start :]
    skipped = ends[layout.start - 1] if layout.start else 0
    if header and body and all(len(row) == len(header) + 1 for row in body if row) and any(r[-1] for r in body if r):
        header = ["", *header]  # R leaves its row names without a heading.
    named = len(header) or Counter(len(row) for row in body if row).most_common(1)[0][0]
    width = max([named, *map(len, body)])
    check_size(data.count(b"\n") or data.count(b"\r"), width)
    mark = reading.decimal or decimal_mark(cell for row in body[:50] for cell in row if "," in cell or "." in cell)
    lines = text_lines(data, reading)
    for _ in range(skipped):
        lines.readline()
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            cells = pd.read_csv(
                lines,
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                index_col=False,
                dtype={place: object for place, name in enumerate(header) if names_an_id(name)},
                decimal=mark or ".",
                na_values=_blanks(width, body),
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw", str(error)):
            raise _too_long(int(found[1]) + skipped, named, separator) from None
        raise Refused("a quotation mark is opened and never closed") from None
    cells.index += skipped + 1
    if (beyond := cells.iloc[:, named:].notna().any(axis=1)).any():
        raise _too_long(cells.index[beyond][0], named, separator)
    if b'"' in data and named > 1:
        _check_quotes(cells, named, separator)
    line = None if layout.header is None else ends[layout.header]
    understood = {"format": "text", "separator": separator, "decimal": mark or ".", "header_row": line}
    return Grid(header, cells.iloc[:, :named], mark, understood)


def spreadsheet(data: bytes, reading: Reading, expected: Collection[str]) -> Grid:
    """Of several sheets the one with the most cells, unless one is named."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        packed = zipfile.ZipFile(io.BytesIO(data)).infolist() if data.startswith(b"PK") else []
        if sum(part.file_size for part in packed) > 4 * MAX_TABLE_BYTES:
            raise Refused(f"the workbook unpacks past the limit of {MAX_TABLE_BYTES >> 18} MiB; save it as CSV")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        parts = [part for part in book.sheets_metadata if part.typ == SheetTypeEnum.WorkSheet]
        names = [part.name for part in parts]
        shown = [part.name for part in parts if part.visible == SheetVisibleEnum.Visible]
        tried = [_sheet_named(reading.sheet, names)] if reading.sheet else shown
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in tried)
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise Refused(f"the workbook cannot be opened: {error}") from error
    top, _ = sheet.start or (0, 0)
    check_size(top + sheet.height, sheet.width)
    rows: list[list[Any]] = [[]] * top + sheet.to_python()
    sample = [[_cell_text(cell) for cell in row] for row in rows[:SAMPLE_ROWS]]
    layout = find_layout(sample, reading.header, expected)
    cells = pd.DataFrame(rows[layout.start :], columns=range(sheet.width), dtype=object)
    cells.index += layout.start + 1
    cells = cells.mask(cells.isin(_blanks(sheet.width, sample[layout.start :]))).infer_objects()
    for place in cells.select_dtypes(exclude="number"):
        cells[place] = cells[place].map(lambda cell: cell if isinstance(cell, float) else _cell_text(cell))
    line = None if layout.header is None else layout.header + 1
    understood = {"format": "spreadsheet", "sheet": sheet.name, "sheets": names, "header_row": line}
    return Grid([] if layout.header is None else sample[layout.header], cells, None, understood)


def _blanks(width: int, body: Rows) -> dict[Any, list[str]]:
    """Each column's spellings of a blank. Outside the columns of numbers, a dash may be a test's result."""
    numeric = numeric_columns(body)
    return {place: [*_SPELT_BLANKS, *(DASHES if place in numeric else ())] for place in range(width)}


def _sheet_named(wanted: str, names: list[str]) -> str:
    try:
        return names[place_of(wanted, names)]
    except Refused:
        raise Refused(f"there is no sheet {wanted!r}; the workbook has {listed(names)}") from None


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return number_text(cell) if isinstance(cell, float) else str(cell)


def _records(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends."""
    cleaned = (line.strip() + "\n" if separator == " " else line for line in lines)
    reader = csv.reader(cleaned, delimiter=separator, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in reader]
    return [row for row, _ in numbered], [end for _, end in numbered]


def _separator(lines: list[str]) -> str:
    """The one that parts the most lines into the same number of cells. Spaces serve only where no other does."""
    agreement = {}
    for separator in _SEPARATORS:
        widths = Counter(len(row) for row in _records(lines[:60], separator)[0] if any(row))
        alike = max((count for width, count in widths.items() if width > 1), default=0) / max(widths.total(), 1)
        agreement[separator] = alike if separator != " " else 0.3 * (alike > 0.8)
    best = max(agreement, key=agreement.__getitem__)
    return best if agreement[best] else ","


def _check_quotes(cells: pd.DataFrame, columns: int, separator: str) -> None:
    """Two stray quotation marks, such as dittos, make one cell of all the rows between them."""
    for place in range(columns):
        for line, cell in () if cells[place].dtype.kind in "fiub" else cells[place].drop_duplicates().items():
            if isinstance(cell, str) and "\n" in cell:
                first, *between, last = [part.count(separator) for part in re.split("\n+", cell)]
                are_rows = (first, last) == (columns - 1 - place, place) and set(between) <= {columns - 1}
                if are_rows and (between or cell[0] in (separator, "\n")):
                    raise Refused(f"a quotation mark in line {line} makes one cell of the rows after it; remove it")


def _too_long(line: int, columns: int, separator: str) -> Refused:
    return Refused(
        f"line {line} has more cells than the table's {columns} columns; quote cells that hold {separator!r}"
    )
