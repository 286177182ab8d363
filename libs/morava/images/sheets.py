"""The CSV sheets that list an image set, as spreadsheets and people save them."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from morava.errors import Refused

MAX_SHEET_BYTES = 256 * 2**20
_HEADER_WITHIN_LINES = 50
_BLANKS = {"", "na", "n/a", "nan", "null", "none", "-"}


@dataclass(frozen=True)
class Row:
    sheet: Path
    line: int
    cells: dict[str, str]

    def text(self, column: str) -> str:
        """Empty where the cell is blank or the column absent."""
        cell = self.cells.get(column, "")
        return "" if cell.lower() in _BLANKS else cell

    def required(self, column: str) -> str:
        if not self.text(column):
            raise self.refusal(f"`{column}` is empty")
        return self.text(column)

    def number(self, column: str) -> float:
        """Spacings and pixel positions have no thousands, so a comma is a decimal mark."""
        cell = self.required(column)
        try:
            value = float(cell.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.refusal(f"`{column}` is {cell!r}, which is not a plain number")
        return value

    def refusal(self, problem: str) -> Refused:
        return Refused(f"{self.sheet}, line {self.line}: {problem}")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_SHEET_BYTES:
            raise Refused(f"{path} is larger than the limit of {MAX_SHEET_BYTES >> 20} MiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise Refused(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_sheet(path: Path, columns: Sequence[str]) -> list[Row]:
    """The rows under the first line that names all of `columns`, whatever its separator and case."""
    lines = io.StringIO(read_text(path))
    try:
        for header_line, line in zip(range(1, _HEADER_WITHIN_LINES + 1), lines, strict=False):
            for separator in ",;\t|":
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
                if set(columns) <= set(header):
                    return _rows(path, header, header_line, lines, separator)
    except csv.Error as error:
        raise Refused(f"{path} is not readable as CSV: {error}") from error
    raise Refused(f"{path} has no header line with the columns {', '.join(columns)}")


def _rows(path: Path, header: list[str], header_line: int, lines: io.StringIO, separator: str) -> list[Row]:
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise Refused(f"{path}, line {header_line}: the column `{repeated[0]}` appears twice")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    for record in reader:
        cells = [cell.strip() for cell in record]
        row = Row(path, header_line + reader.line_num, dict(zip(header, cells, strict=False)))
        if any(cells[len(header) :]):
            raise row.refusal(f"{len(cells)} cells stand under {len(header)} columns; quote cells with {separator!r}")
        if any(cells):
            rows.append(row)
    return rows
