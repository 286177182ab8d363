"""The one place where a file becomes a Table. Its content, not its name, says what format it has."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from morava.arrays import Array
from morava.errors import Refused
from morava.tables.arff import is_arff, read_arff
from morava.tables.cells import typed
from morava.tables.grids import Grid, delimited, spreadsheet, text_lines
from morava.tables.identifiers import counts_rows, names_an_id
from morava.tables.layout import is_footer, unique_names
from morava.tables.table import Column, Kind, Names, Reading, Table, place_of, table_bytes

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: str | Path | bytes, reading: Reading | None = None, expected: Mapping[str, Kind] | None = None
) -> Table:
    """ARFF, delimited text or a spreadsheet, from a path or the file's bytes.

    Columns that `expected` names take the kinds that it gives, as they must for a trained model.
    """
    data = source if isinstance(source, bytes) else table_bytes(Path(source))
    reading, expected = reading or Reading(), expected or {}
    try:
        if data.startswith(_WORKBOOKS):
            table = _from_grid(spreadsheet(data, reading, expected), reading, expected)
        elif is_arff(text_lines(data, reading)):
            table = _corrected(read_arff(text_lines(data, reading)), reading, expected)
        else:
            table = _from_grid(delimited(data, reading, expected), reading, expected)
    except UnicodeError:
        raise Refused(
            f"the file is not {reading.encoding.removesuffix('-sig').upper()} text; save it as UTF-8, "
            "or name its encoding, such as --encoding cp1252 or utf-16"
        ) from None
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise Refused(f"there is no text encoding {reading.encoding!r}") from None
    if not len(table):
        raise Refused("the table has a header and no rows; if that row is data, give --header 0")
    return table


def from_frame(
    frame: pd.DataFrame, reading: Reading | None = None, expected: Mapping[str, Kind] | None = None
) -> Table:
    """A pandas frame, whose text cells are understood as a file's would be."""
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
    grid = Grid(list(map(str, frame.columns)), cells, None, {"format": "frame"})
    return _from_grid(grid, reading or Reading(), expected or {})


def _from_grid(grid: Grid, reading: Reading, expected: Mapping[str, Kind]) -> Table:
    cells, notes = _data_rows(grid)
    titles = dict(enumerate(grid.header))
    places = [place for place in range(cells.shape[1]) if titles.get(place, "").strip() or cells[place].notna().any()]
    # Without a header, an empty column must not renumber those after it.
    header = [titles.get(place, "") if grid.header else f"column_{place + 1}" for place in places]
    names = _named(unique_names(header, len(header)), reading)
    kinds = _kinds(names, reading, expected)
    unnamed = not reading.names and not (grid.header and header and header[0].strip())
    columns = (
        typed(name, _cells(cells[place]), kinds.get(index), reading, grid.mark, unnamed and not index)
        for index, (name, place) in enumerate(zip(names, places, strict=True))
    )
    return Table(tuple(columns), cells.index.to_numpy(), grid.understood | ({"notes": notes} if notes else {}))


def _data_rows(grid: Grid) -> tuple[pd.DataFrame, list[str]]:
    """Without empty rows, repeats of the header, and totals or notes at the foot."""
    cells, notes = grid.cells, []
    if (empty := cells.isna().all(axis=1)).any():
        cells = cells[~empty]
    named = {place: name.strip() for place, name in enumerate(grid.header) if name.strip()}
    if len(named) > 1 and (suspects := cells[cells[min(named)] == named[min(named)]]).size:
        repeats = suspects.index[(suspects[list(named)] == list(named.values())).all(axis=1)]
        cells = cells.drop(repeats)
        notes += [f"line {line} repeats the header and is left out" for line in repeats[:5]]
    while len(cells) > 1 and len(notes) < 20 and is_footer(["" if pd.isna(c) else str(c) for c in cells.iloc[-1]]):
        labels = cells.iloc[:, int(cells.iloc[-1].notna().to_numpy().argmax())]
        if (labels.iloc[:-1] == labels.iloc[-1]).any():
            break  # A category that happens to be called Total.
        notes.append(f"line {cells.index[-1]} is a total or a note, and is left out")
        cells = cells.iloc[:-1]
    return cells, notes


def _cells(series: pd.Series) -> Array:
    numeric = pd.api.types.is_numeric_dtype(series) and not pd.api.types.is_bool_dtype(series)
    return series.to_numpy(float if numeric else object, na_value=np.nan)


def _named(names: list[str], reading: Reading) -> list[str]:
    if reading.names and len(reading.names) != len(names):
        raise Refused(f"{len(reading.names)} names were given for {len(names)} columns")
    return unique_names(reading.names, len(names)) if reading.names else names


def _kinds(names: list[str], reading: Reading, expected: Mapping[str, Kind]) -> dict[int, Kind]:
    finder = Names(names)
    kinds = {place: kind for name, kind in expected.items() if (place := finder.find(name)) is not None}
    return kinds | {place_of(name, names): Kind(kind) for name, kind in reading.kinds.items()}


def _corrected(table: Table, reading: Reading, expected: Mapping[str, Kind]) -> Table:
    """An ARFF file declares its kinds, but has no word for an id."""
    names = _named(table.names, reading)
    kinds = _kinds(names, reading, expected)

    def corrected(column: Column, kind: Kind | None) -> Column:
        counted = column.kind is Kind.NUMERIC and counts_rows(column.values, False)
        kind = kind or (Kind.ID if counted or (names_an_id(column.name) and len(column.labels) != 2) else column.kind)
        if kind is column.kind and not reading.blanks:
            return column
        if column.kind is Kind.NUMERIC:
            return typed(column.name, column.values, kind, reading, ".", False)
        return typed(column.name, np.array([*map(column.text, column.values)], object), kind, reading, ".", False)

    columns = (corrected(replace(c, name=names[place]), kinds.get(place)) for place, c in enumerate(table.columns))
    return replace(table, columns=tuple(columns))
