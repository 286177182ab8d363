"""The table commands' results as text for people."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from morava.spreadsheets import inert

Summary = dict[str, Any]
Wording = Callable[[Summary], Iterator[str]]

_SHOWN = 5


def description(summary: Summary) -> Iterator[str]:
    yield from _understood(summary)
    yield f"{summary['rows']} rows, {len(summary['columns'])} columns"
    rows = [
        [n, c["name"], c["kind"], c["missing"], c["distinct"], _spread(c)] for n, c in enumerate(summary["columns"], 1)
    ]
    yield from _columns([["", "name", "kind", "blank", "distinct", "values"], *rows])


def ranking(summary: Summary) -> Iterator[str]:
    yield from _study(summary)
    rows = [[place, each["name"], each.get("score", "")] for place, each in enumerate(summary["ranking"], 1)]
    yield from _columns([["", "attribute", summary["method"]], *rows])


def landscape(summary: Summary) -> Iterator[str]:
    yield from _study(summary)
    yield ""
    yield summary["rule"]
    yield (
        f"{summary['errors']} errors in {summary['rows_used']} rows: "
        f"{'no plane makes fewer' if summary['exact'] else 'the fewest found'}. "
        "They are counted on the rows that set the plane; `evaluate --model hyperplane` validates it."
    )
    rows = [
        [name, summary["overlap"][name], f"{weight:.6g}", *("any" if end is None else f"{end:.6g}" for end in ends)]
        for (name, ends), weight in zip(summary["leeway"].items(), summary["weights"], strict=True)
    ]
    yield from _columns([["attribute", "overlap", "weight", "may go from", "to"], *rows])


def evaluation(summary: Summary) -> Iterator[str]:
    yield from _study(summary)
    if "validation" not in summary:
        yield "Not validated."
        return
    yield f"Model: {summary['model']}, by {summary['validation']}" + f"; chosen: {_pairs(summary['chosen'])}" * (
        summary["model"] == "auto"
    )
    rows = [
        [name, summary[name], f"{_text(low)} to {_text(high)}", summary["baseline"].get(name, "")]
        for name, (low, high) in summary["intervals"].items()
    ]
    yield from _columns([["", "held out", "95% interval", "trivial baseline"], *rows])
    if "confusion" in summary:
        rows = [[name, *row] for name, row in zip(summary["classes"], summary["confusion"], strict=True)]
        yield from _columns([["true \\ predicted", *summary["classes"]], *rows])
    if summary.get("abstained"):
        yield (
            f"The model would abstain on {summary['abstained']} rows, which count above under their nearest class. "
            f"On the rest its accuracy is {_text(summary['accuracy_when_answering'])}."
        )
    if "interval_coverage" in summary:
        yield f"The 90% intervals held {summary['interval_coverage']:.1%} of the true values."
    rows = [[name, each["r"], each["p"]] for name, each in summary["reliability"].items()]
    yield from _columns([["reliability estimate", "r with the error", "p"], *rows])


def training(summary: Summary) -> Iterator[str]:
    yield from evaluation(summary)
    yield ""
    yield f"Saved: {summary['method']}" + f" ({_pairs(summary['settings'])})" * bool(summary["settings"])
    yield "The folder contains patient rows; share it as you would the table."
    yield from _paper(summary)


def explanation(summary: Summary) -> Iterator[str]:
    yield f"Contributions to {summary['contributions_to']}, from a base of {_text(summary['base'])}:"
    rows = [
        [*(["", ""] if place else [each["name"], each["importance"]]), *value.values()]
        for each in summary["attributes"]
        for place, value in enumerate(each["values"])
    ]
    yield from _columns([["attribute", "importance", "value", "rows", "mean", "sd"], *rows])
    yield from _paper(summary)


def prediction(record: Summary) -> Iterator[str]:
    which = f"Row {record['row']}" + f" ({_pairs(record['ids'])})" * bool(record["ids"])
    if "interval" in record:
        yield f"{which}: {_text(record['prediction'])}, 90% interval {' to '.join(map(_text, record['interval']))}"
    else:
        answer = "abstains" if record["abstained"] else record["prediction"]
        yield f"{which}: {answer}; probability of {record['probability_of']} {record['probability']:.3f}"
    yield f"  reliability: {_pairs(record['reliability'])}"
    yield from (f"  {reason}" for reason in _reasons(record))
    yield from (f"  ! {flag}" for flag in record["flags"])


def write_predictions(records: Iterable[Summary], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        for place, record in enumerate(records):
            cells = [("row", record["row"]), ("line", record["line"]), *record["ids"].items()]
            cells += [("prediction", record["prediction"])]
            cells += zip(("low", "high"), record.get("interval", ()), strict=False)
            cells += [(f"probability of {name}", value) for name, value in record.get("probabilities", {}).items()]
            cells += record["reliability"].items()
            cells += [("explanation", "; ".join(_reasons(record))), ("flags", "; ".join(record["flags"]))]
            for side in (1,) if place else (0, 1):
                writer.writerow([inert(cell[side]) if isinstance(cell[side], str) else cell[side] for cell in cells])


def _reasons(record: Summary) -> list[str]:
    parts = list(record.get("contributions", {}).items())[:_SHOWN]
    return record.get("rules", []) + [", ".join(f"{name} {part:+.3g}" for name, part in parts)] * bool(parts)


def _understood(summary: Summary) -> Iterator[str]:
    read = summary["understood"]
    facts = [read["format"]]
    if "sheet" in read:
        facts.append(f"sheet {read['sheet']!r} of {', '.join(map(repr, read['sheets']))}")
    if "separator" in read:
        facts.append(f"separator {read['separator']!r}, decimal mark {read['decimal']!r}")
    if "header_row" in read:
        facts.append(f"header in row {read['header_row']}" if read["header_row"] else "no header")
    yield f"Read as {'; '.join([*facts, *read.get('notes', ())])}"


def _study(summary: Summary) -> Iterator[str]:
    yield from _understood(summary)
    target = f"classes {_pairs(summary['classes'])}" if "classes" in summary else "a number"
    yield f"Target: {summary['target']}; {target}" + f"; positive: {summary.get('positive')}" * bool(
        summary.get("positive")
    )
    patients = f" of {summary['patients']} patients, by {summary['patient_column']}" * bool(summary["patient_column"])
    dropped = f", without {summary['rows_without_target']} that have no target" * bool(summary["rows_without_target"])
    yield f"Rows: {summary['rows']}{patients}{dropped}"
    nominal = [name for name, kind in summary["inputs"].items() if kind == "nominal"]
    yield f"Inputs: {len(summary['inputs']) - len(nominal)} numeric, {len(nominal)} nominal"
    if summary["left_out"]:
        yield "Left out: " + ", ".join(f"{name} ({why})" for name, why in summary["left_out"].items())
    yield from (f"Note: {name}: {note}" for name, note in summary["column_notes"].items())
    for name, reason in summary["leaks"].items():
        yield f"Warning: {name} gives the outcome away: {reason}. If it is known only afterwards, --exclude it."


def _paper(summary: Summary) -> Iterator[str]:
    if "how" in summary:
        yield from ("", summary["how"])
        yield from (f"{number:>3}. {rule}" for number, rule in enumerate(summary["rules"], 1))
        if summary["blanks"]:
            yield f"A blank counts as: {_pairs(summary['blanks'])}"


def _spread(column: Summary) -> str:
    parts = []
    if "counts" in column:
        parts.append(_pairs(dict(list(column["counts"].items())[:_SHOWN])) + ", ..." * (len(column["counts"]) > _SHOWN))
    if "histogram" in column:
        counts = column["histogram"]["counts"]
        bars = "".join(
            " \u2581\u2582\u2583\u2584\u2585\u2586\u2587\u2588"[-(-8 * count // max(counts))] for count in counts
        )
        parts.append(f"{bars:<20} {_text(column['min'])} to {_text(column['max'])}")
    if "median" in column:
        parts.append(
            f"median {_text(column['median'])}" + f", {column['outliers']} outliers" * bool(column["outliers"])
        )
    return "; ".join(parts + column.get("notes", []))


def _columns(rows: Sequence[Sequence[Any]]) -> Iterator[str]:
    cells = [[*map(_text, row)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    yield ""
    yield from ("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


def _pairs(values: Summary) -> str:
    return ", ".join(f"{name}: {_text(value)}" for name, value in values.items())


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"
    return "none" if value is None else str(value)
