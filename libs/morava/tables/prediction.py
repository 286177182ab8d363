"""A model's answers for new rows, each with its uncertainty, reliability, explanation and warnings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.shapley import contributions
from morava.tables.inputs import encode, owners
from morava.tables.model import TableModel
from morava.tables.numbers import DASHES
from morava.tables.reading import from_frame
from morava.tables.table import Column, Kind, Names, Reading, Table, listed, number_text, place_of

SAMPLES = 32
MAX_EXPLAINED_STEPS = 50_000_000
"""Rows times inputs times samples."""

MAX_SENSITIVITY_ROWS = 200


@dataclass(frozen=True)
class Cases:
    """A table's rows as a model takes them: each input's `values`, and (row, warning) `flags`."""

    values: list[Array]
    viewed: Array
    flags: list[tuple[int, str]]

    @classmethod
    def of(cls, model: TableModel, table: Table) -> Self:
        """Columns are matched by name, in any order and letter case; further ones are ignored."""
        names, flags = Names(table.names), []
        places = {index: names.find(model.inputs[index].name) for index in model.needed}
        if absent := [model.inputs[index].name for index, place in places.items() if place is None]:
            raise Refused(f"the table lacks these columns of the model: {listed(absent)}; add them, blank if unknown")
        values = [np.full(len(table), np.nan)] * len(model.inputs)
        for index, place in places.items():
            each, column = model.inputs[index], table.columns[place or 0]
            if column.kind is not each.kind:
                column = _as_kind(column, each.kind)
            values[index] = own = each.values(column)
            blank = np.isnan(column.values)
            if each.labels:
                dashes = [place for place, label in enumerate(column.labels) if label in DASHES]
                blank |= np.isnan(own) & np.isin(column.values, dashes)
                found = {"blank": blank, "unseen category": np.isnan(own) & ~blank}
            else:
                blank[column.unread] = False
                found = {"blank": blank, "not a number": np.isnan(own) & ~blank}
                span = f"{number_text(each.low)} to {number_text(each.high)}"
                found[f"outside the training range, {span}"] = (own < each.low) | (own > each.high)
            flags += [
                (row, f"{each.name}: {why}") for why, rows in found.items() for row in np.flatnonzero(rows).tolist()
            ]
        return cls(values, model.predictor.view(encode(model.inputs, values)), flags)


def typed_case(model: TableModel, cells: Mapping[str, str], reading: Reading | None = None) -> Table:
    """One case, from its values by name. Inputs that are not given are blank."""
    names = [each.name for each in model.inputs]
    given = {names[place_of(name, names)]: cell for name, cell in cells.items()}
    return from_frame(pd.DataFrame([dict.fromkeys(names, "") | given], dtype=object), reading, model.kinds)


def predict(model: TableModel, table: Table, samples: int = SAMPLES, sensitivity: bool = False) -> list[dict[str, Any]]:
    """Plain data for each row. `samples` is for the Shapley contributions, and 0 leaves them out.

    `sensitivity` adds SAvar and SAbias to a number's reliability, at eleven fits a row.
    """
    predictor, classes, cases = model.predictor, model.outcome.classes, Cases.of(model, table)
    rules = model.rulebook.met(cases.viewed)
    if sensitivity and (classes or len(table) > MAX_SENSITIVITY_ROWS):
        raise Refused(f"SAvar and SAbias are for a predicted number, and for up to {MAX_SENSITIVITY_ROWS} rows")
    explained = shapley(model, cases.viewed, samples) if samples and rules is None else None
    outputs, answers, abstains = predictor.judge(cases.viewed)
    reliability = predictor.reliability(cases.viewed, outputs)
    if sensitivity:
        from morava.learn.fitting import sensitivities

        reliability |= sensitivities(predictor, cases.viewed)
    ids, records = [column for column in table.columns if column.kind is Kind.ID], list[dict[str, Any]]()
    for row, (output, answer) in enumerate(zip(outputs.tolist(), answers.tolist(), strict=True)):
        record: dict[str, Any] = {"row": row + 1, "line": int(table.lines[row])}
        record["ids"] = {column.name: column.text(column.values[row]) for column in ids}
        about = 0 if not classes else 1 if len(classes) == 2 else answer
        if classes:
            record |= {"prediction": None if abstains[row] else classes[answer], "abstained": bool(abstains[row])}
            record |= {"probability": output[about], "probability_of": classes[about]}
            record["probabilities"] = dict(zip(classes, output, strict=True))
        else:
            record |= {
                "prediction": answer,
                "interval": [answer - predictor.choice.reach, answer + predictor.choice.reach],
            }
        record["reliability"] = {name: float(values[row]) for name, values in reliability.items()}
        if rules is not None:
            record["rules"] = rules[row]
        if explained:
            inputs, parts, base = explained
            own = parts[row, :, about]
            order = [place for place in np.argsort(-np.abs(own), kind="stable") if own[place]]
            record["base"] = float(base[about])
            record["contributions"] = {model.inputs[inputs[place]].name: float(own[place]) for place in order}
        records.append(record | {"flags": []})
    for row, flag in cases.flags:
        records[row]["flags"].append(flag)
    return records


def shapley(model: TableModel, viewed: Array, samples: int) -> tuple[Array, Array, Array]:
    """The inputs that the formula sees, their contributions (rows, inputs, outputs), and the base (outputs)."""
    predictor = model.predictor
    inputs, owner = np.unique(owners(model.inputs)[predictor.preparation.columns], return_inverse=True)
    if not 0 < len(viewed) * len(inputs) * samples <= MAX_EXPLAINED_STEPS:
        most = MAX_EXPLAINED_STEPS // (len(inputs) * max(samples, 1))
        raise Refused(f"{samples} samples explain up to {most:,} rows of this model; give --samples 0, or fewer rows")
    known, weights = predictor.known_rows(), predictor.formula.weights
    if predictor.formula.form != "linear":
        return inputs, *contributions(predictor.outputs, viewed, known, owner, samples)

    def outputs(products: Array) -> Array:
        return predictor.outputs_of(products + weights["intercepts"])

    return inputs, *contributions(outputs, viewed, known, owner, samples, slopes=weights["slopes"])


def _as_kind(column: Column, kind: Kind) -> Column:
    """For a table that was read without the model's `kinds`."""
    cells = column.values if not column.labels else np.array([*map(column.text, column.values)], object)
    return from_frame(pd.DataFrame({"row": 0, "cells": cells}), Reading(kinds={"cells": kind})).columns[1]
