"""What a table holds: kinds, blanks, distributions and outliers."""

from typing import Any

import numpy as np

from morava.tables.table import Column, Kind, Table

_BARS = 20
_COMMONEST = 20
_OUTLIER_LINES = 10


def describe(table: Table) -> dict[str, Any]:
    columns = [_column(column, table) for column in table.columns]
    return {"rows": len(table), "understood": dict(table.understood), "columns": columns}


def _column(column: Column, table: Table) -> dict[str, Any]:
    ordered = np.sort(column.values)
    known = ordered[: ordered.searchsorted(np.nan)]
    distinct = int(np.count_nonzero(np.diff(known))) + bool(len(known))
    about = {"name": column.name, "kind": str(column.kind), "missing": len(table) - len(known), "distinct": distinct}
    notes = {"notes": list(column.notes)} if column.notes else {}
    if len(column.unread):
        notes["unread_lines"] = table.lines[column.unread[:_OUTLIER_LINES]].tolist()
    # Ids and free text may name patients, so none of their values is shown.
    if not len(known) or column.kind in (Kind.ID, Kind.TEXT):
        return about | notes
    if column.kind is Kind.NOMINAL:
        sizes = np.bincount(known.astype(int), minlength=len(column.labels))
        shown = np.sort(np.argsort(-sizes, kind="stable")[:_COMMONEST])
        return about | {"counts": {column.labels[place]: int(sizes[place]) for place in shown}} | notes
    edges = np.linspace(known[0], known[-1], min(_BARS, distinct) + 1)
    bars = np.diff(known.searchsorted(edges[1:-1]), prepend=0, append=len(known))
    about["histogram"] = {"counts": bars.tolist(), "edges": edges.tolist()}
    if column.kind is Kind.DATE:
        return about | {"min": column.text(known[0]), "max": column.text(known[-1])} | notes
    places = np.linspace(0, len(known) - 1, 5)
    below, above = known[np.floor(places).astype(int)], known[np.ceil(places).astype(int)]
    five = (below + (above - below) * (places % 1)).tolist()
    # Tukey's fences. Where most values are equal they would call all the rest outliers.
    reach = 1.5 * (five[3] - five[1]) or np.inf
    beyond = np.maximum(five[1] - column.values, column.values - five[3])
    outliers = np.flatnonzero(beyond > reach)
    farthest = outliers[np.argsort(-beyond[outliers], kind="stable")[:_OUTLIER_LINES]]
    return (
        about
        | dict(zip(("min", "q1", "median", "q3", "max"), five, strict=True))
        | {"mean": float(known.mean()), "sd": float(known.std(ddof=1)) if len(known) > 1 else 0.0}
        | {"outliers": len(outliers), "outlier_lines": table.lines[farthest].tolist()}
        | notes
    )
