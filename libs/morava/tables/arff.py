"""ARFF, as Weka reads it: quotes and escapes, comments, ranges after a type, dates, sparse rows and weights."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from morava.arrays import Array
from morava.errors import Refused
from morava.tables.numbers import bounded
from morava.tables.table import Column, Kind, Table, check_size

# Commas are white space to Weka. A quoted token keeps its quotes here, so that '?' is not taken for a blank.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}'"]|[^\s,{}'"%]+""")
_SPECIAL = re.compile(r"""['"%{]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "H": "%H", "h": "%I"}
_JAVA_DATE |= {"m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z", "z": "%Z", "E": "%a", "D": "%j"}
_KINDS = dict.fromkeys(("numeric", "real", "integer"), Kind.NUMERIC) | {"string": Kind.TEXT, "date": Kind.DATE}
_ROWS_AT_ONCE = 5_000


@dataclass
class _Attribute:
    name: str
    kind: Kind
    labels: dict[str, int]
    date_format: str = "yyyy-MM-dd'T'HH:mm:ss"


def is_arff(lines: Iterator[str]) -> bool:
    first = next((line for line in map(str.strip, lines) if line and not line.startswith("%")), "")
    return first.lower().startswith(("@relation", "@attribute"))


def read_arff(lines: Iterator[str]) -> Table:
    numbered = ((number, tokens) for number, line in enumerate(lines, 1) if (tokens := _tokens(line, number)))
    attributes = _attributes(numbered)
    blocks: list[Array] = []
    rows: list[Sequence[str | None]] = []
    places: list[int] = []
    weighted = False
    for number, tokens in numbered:
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            tokens, weighted = tokens[:-3], True
        rows.append(_sparse(tokens, len(attributes), number) if tokens[0] == "{" else tokens)
        places.append(number)
        if len(rows[-1]) != len(attributes):
            raise Refused(f"line {number} has {len(tokens)} values for {len(attributes)} attributes")
        if len(rows) == _ROWS_AT_ONCE:
            check_size(len(places), len(attributes))
            blocks.append(_block(attributes, rows, places[-len(rows) :]))
            rows = []
    blocks.append(_block(attributes, rows, places[len(places) - len(rows) :]))
    columns = (
        Column(attribute.name, attribute.kind, values, tuple(attribute.labels))
        for attribute, values in zip(attributes, np.hstack(blocks), strict=True)
    )
    notes = {"notes": ["the rows' weights are not used"]} if weighted else {}
    return Table(tuple(columns), np.array(places, int), {"format": "arff"} | notes)


def _tokens(line: str, number: int) -> list[str]:
    if not _SPECIAL.search(line):
        return line.replace(",", " ").split()
    tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    if "'" in tokens or '"' in tokens:
        raise Refused(f"line {number} opens a quotation and never closes it")
    return tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _attributes(numbered: Iterator[tuple[int, list[str]]]) -> list[_Attribute]:
    attributes: dict[str, _Attribute] = {}
    for number, (keyword, *rest) in numbered:
        if keyword.lower() == "@data" and attributes:
            return list(attributes.values())
        if keyword.lower() == "@relation":
            continue
        if keyword.lower() != "@attribute" or len(rest) < 2:
            raise Refused(f"line {number} should declare an @attribute with its name and type, or start the @data")
        name, kind, *details = map(_unquoted, rest)
        if name in attributes:
            raise Refused(f"line {number} declares the attribute {name!r} again")
        if kind == "{" and "}" in rest:
            labels = dict.fromkeys(details[: rest.index("}") - 2])
            attributes[name] = _Attribute(name, Kind.NOMINAL, {label: place for place, label in enumerate(labels)})
        elif kind.lower() in _KINDS:
            attributes[name] = _Attribute(name, _KINDS[kind.lower()], {}, *details[:1])
        else:
            raise Refused(f"line {number}: {name!r} is not numeric, string, date or {{nominal}}; flatten a relation")
        check_size(0, len(attributes))
    raise Refused("the ARFF file has no @data line")


def _sparse(tokens: list[str], width: int, number: int) -> list[str | None]:
    """None stands for a value that is left out: 0, the first label, or no string."""
    row: list[str | None] = [None] * width
    indices, values = tokens[1:-1:2], tokens[2:-1:2]
    if tokens[-1] != "}" or len(indices) != len(values) or not all(i.isdecimal() and float(i) < width for i in indices):
        raise Refused(f"line {number} is not a sparse row of indices below {width} and their values")
    for index, value in zip(indices, values, strict=True):
        row[int(float(index))] = value
    return row


def _block(attributes: list[_Attribute], rows: list[Sequence[str | None]], places: list[int]) -> Array:
    """(attributes, rows)."""
    block = np.empty((len(attributes), len(rows)))
    for attribute, tokens, values in zip(attributes, zip(*rows, strict=True), block, strict=False):
        try:
            values[:] = _values(attribute, tokens)
        except KeyError, ValueError, OverflowError:
            line = next(place for place, token in zip(places, tokens, strict=True) if not _fits(attribute, token))
            wanted = (
                "one of its declared labels" if attribute.kind is Kind.NOMINAL else f"a valid {attribute.kind} value"
            )
            raise Refused(f"line {line}: the value of {attribute.name!r} is not {wanted}") from None
    return bounded(block)


def _fits(attribute: _Attribute, token: str | None) -> bool:
    try:
        _values(attribute, [token])
    except KeyError, ValueError, OverflowError:
        return False
    return True


def _values(attribute: _Attribute, tokens: Sequence[str | None]) -> list[float]:
    if attribute.kind is Kind.NUMERIC:
        try:
            return list(map(float, tokens))  # type: ignore[arg-type]
        except TypeError, ValueError:
            pass
    given = [token for token in dict.fromkeys(tokens) if token not in (None, "?")]
    texts, labels = [_unquoted(token) for token in given if token], attribute.labels
    if attribute.kind is Kind.DATE:
        moments = pd.to_datetime(texts, format=_strptime(attribute.date_format), utc=True)
        values = list((moments - pd.Timestamp("1970-01-01", tz="UTC")) / pd.Timedelta(days=1))
    elif attribute.kind is Kind.NUMERIC:
        values = list(map(float, texts))
    else:
        values = [
            labels[text] if attribute.kind is Kind.NOMINAL else labels.setdefault(text, len(labels)) for text in texts
        ]
    nothing = np.nan if attribute.kind is Kind.TEXT else 0.0
    return list(map(({None: nothing, "?": np.nan} | dict(zip(given, values, strict=True))).__getitem__, tokens))


def _strptime(java: str) -> str:
    def code(found: re.Match[str]) -> str:
        return found[1] if found[2] is None else _JAVA_DATE.get(found[0], _JAVA_DATE.get(found[2], found[0]))

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", code, java.replace("%", "%%"))
