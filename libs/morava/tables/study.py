"""A question put to a table: the outcome, the inputs, and which rows are one patient's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.tables.identifiers import names_a_patient
from morava.tables.inputs import Input, encode
from morava.tables.leaks import give_away
from morava.tables.outcome import Outcome
from morava.tables.table import Column, Kind, Table, check_size

if TYPE_CHECKING:
    from morava.learn.recipe import Recipe

MAX_INPUTS = 5_000
MIN_PATIENTS, MIN_PATIENTS_A_CLASS = 10, 4

_WHY_LEFT_OUT = {Kind.ID: "an id", Kind.TEXT: "free text", Kind.DATE: "a date"}


@dataclass(frozen=True)
class Question:
    """`features` are the only inputs, if any are given. `patient` is the column of patients' ids, or `none`.

    `positive` and `task` are as in `Outcome.of`. `nominal` is `indicators` or `codes`.
    """

    target: str
    positive: Sequence[str] = ()
    task: str | None = None
    features: Sequence[str] = ()
    exclude: Sequence[str] = ()
    patient: str | None = None
    nominal: str = "indicators"

    def __post_init__(self) -> None:
        if self.task not in (None, "classes", "number") or self.nominal not in ("indicators", "codes"):
            raise Refused("the task is classes or number, and nominal columns become indicators or codes")


@dataclass(frozen=True)
class Study:
    """Of the table's `rows` that have an outcome: each input's `values`, the `targets`, and `patients` from 0."""

    table: Table
    rows: Array
    outcome: Outcome
    targets: Array
    inputs: Sequence[Input]
    values: Sequence[Array]
    patients: Array
    patient_column: str | None
    left_out: dict[str, str]

    @classmethod
    def of(cls, table: Table, question: Question) -> Self:
        target = table.column(question.target)
        outcome, targets = Outcome.of(target, question.positive, question.task)
        rows = np.flatnonzero(~np.isnan(targets))
        patient = _patient_column(table, question.patient, target)
        ids = np.full(len(rows), np.nan) if patient is None else patient.values[rows]
        # Numbered in order of appearance, so that the ids' spelling does not change the folds. A blank is its own.
        _, first, places = np.unique(ids, return_index=True, return_inverse=True, equal_nan=False)
        columns, left_out = _input_columns(table, question, target, patient, rows)
        inputs = [Input.of(column, rows, question.nominal == "codes") for column in columns]
        if (width := sum(each.width for each in inputs)) > MAX_INPUTS:
            raise Refused(f"the columns make {width:,} inputs, and the limit is {MAX_INPUTS:,}; exclude some")
        check_size(len(rows), width)
        values = [each.values(column)[rows] for each, column in zip(inputs, columns, strict=True)]
        targets, name = targets[rows].astype(int if outcome.classes else float), patient.name if patient else None
        return cls(table, rows, outcome, targets, inputs, values, first.argsort().argsort()[places], name, left_out)

    @cached_property
    def cases(self) -> Array:
        """(rows, encoded columns), with NaN for blanks."""
        return encode(self.inputs, self.values)

    def fitted_to(self, recipe: Recipe) -> Recipe:
        """The recipe with the classes that its settings name as numbers, once it is known to be possible here."""
        recipe.check(self.cases, len(self.outcome.classes))
        if (patients := self.patients.max() + 1) < MIN_PATIENTS:
            raise Refused(f"{patients} patients are too few to validate a model; it takes {MIN_PATIENTS}")
        sizes = sorted(len(set(self.patients[self.targets == label])) for label in range(len(self.outcome.classes)))
        if sizes and sizes[-2] < MIN_PATIENTS_A_CLASS:
            raise Refused(f"validation takes two classes of {MIN_PATIENTS_A_CLASS} patients, and one has {sizes[-2]}")
        settings = dict(recipe.settings)
        if "base" in settings:
            settings["base"] = self.outcome.number_of(settings["base"])
        if "order" in settings:
            settings["order"] = [self.outcome.number_of(label) for label in np.atleast_1d(settings["order"]).tolist()]
        return replace(recipe, settings=settings)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What was understood, and the inputs that give the outcome away."""
        classes, about = self.outcome.classes, dict[str, Any]()
        if classes:
            sizes = np.bincount(self.targets).tolist()
            about = {"classes": dict(zip(classes, sizes, strict=True)), "positive": self.outcome.positive}
            about["events"] = sizes[1] if len(sizes) == 2 else len(self.rows) - max(sizes)
        found = (
            (each, give_away(own, each, self.targets, classes))
            for each, own in zip(self.inputs, self.values, strict=True)
        )
        return {
            "understood": dict(self.table.understood),
            "target": self.outcome.name,
            "task": "classes" if classes else "number",
            **about,
            "rows": len(self.rows),
            "rows_without_target": len(self.table) - len(self.rows),
            "patients": int(self.patients.max()) + 1,
            "patient_column": self.patient_column,
            "inputs": {each.name: str(each.kind) for each in self.inputs},
            "column_notes": {c.name: "; ".join(c.notes) for c in self.table.columns if c.notes},
            "left_out": self.left_out,
            "leaks": {each.name: reason for each, reason in found if reason},
        }


def _patient_column(table: Table, named: str | None, target: Column) -> Column | None:
    """One named for patients; else an id that repeats, unless it has so few values that it stands for sites."""
    if named:
        return None if named.lower() == "none" else table.column(named)
    ids = [column for column in table.columns if column.kind in (Kind.ID, Kind.TEXT) and column is not target]
    sizes = {column.name: len(np.unique(column.values, equal_nan=False)) for column in ids}
    patients = [column for column in ids if names_a_patient(column.name) and sizes[column.name] > 2]
    if patients:
        # A name may be spelt two ways, or be two people's.
        return min(patients, key=lambda column: ("name" in column.name.lower(), sizes[column.name]))
    least = max(MIN_PATIENTS, min(len(table) / 20, 50))
    repeating = [column for column in ids if least <= sizes[column.name] < len(table) and column.kind is Kind.ID]
    return min(repeating, key=lambda column: sizes[column.name], default=None)


def _input_columns(
    table: Table, question: Question, target: Column, patient: Column | None, rows: Array
) -> tuple[list[Column], dict[str, str]]:
    excluded = {table.column(name).name for name in question.exclude}
    offered = {column.name: column for column in [*map(table.column, question.features)] or table.columns}
    columns, left_out = [], {}
    for name, column in offered.items():
        values = column.values[rows]
        if column is target or name in excluded:
            continue
        if column is patient or column.kind in _WHY_LEFT_OUT:
            left_out[name] = _WHY_LEFT_OUT[Kind.ID if column is patient else column.kind]
        elif np.isnan(values).all():
            left_out[name] = "blank"
        elif np.nanmin(values) == np.nanmax(values):
            left_out[name] = "one value only"
        else:
            columns.append(column)
    if question.features and (unusable := [name for name, why in left_out.items() if why in _WHY_LEFT_OUT.values()]):
        raise Refused(
            f"{unusable[0]!r} is {left_out[unusable[0]]}; to learn from it, give its kind as numeric or nominal"
        )
    if not columns:
        raise Refused("no column is left to learn from; `morava table describe` shows how the table was read")
    return columns, left_out
