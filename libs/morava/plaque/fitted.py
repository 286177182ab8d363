"""A fitted model: its forecasts with their bands, and the folder that it is stored as."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from morava import NOTICE
from morava.arrays import Array
from morava.errors import Refused, check_format, damage_means
from morava.modelstore import StoredModel
from morava.plaque.cohort import Family, family
from morava.plaque.columns import DAYS, USUAL_YEARS, YEAR_DAYS, has_follow_up
from morava.tables.table import Table

KIND, FORMAT = "plaque", 1
MAX_FORECASTS = 20_000
_LEVEL = 0.9
_COURSE_STEPS = 12
_ARRAYS = "coefficients", "others", "misses", "folds", "ranges"


@dataclass(frozen=True)
class Fitted:
    """`others` are the coefficients fitted without each fold, and `misses` the held-out errors of rows in `folds`.

    `ranges` (2, inputs) are the least and greatest inputs, and `about` is the validation.
    """

    family: Family
    coefficients: Array
    others: Array
    misses: Array
    folds: Array
    ranges: Array
    about: dict[str, Any]

    @property
    def level(self) -> float:
        return min(_LEVEL, len(self.misses) / (len(self.misses) + 1))

    def band(self, rows: Array) -> Array:
        """The forecast, and its low and high ends by the jackknife+ (Barber, Candes, Ramdas and Tibshirani, 2021)."""
        forecast = self.family.predict(self.coefficients, rows)
        others = np.stack([self.family.predict(each, rows) for each in self.others], 1)[:, self.folds]
        reach = self.family.span(rows)[:, None] * self.misses
        place = math.ceil(self.level * (len(self.misses) + 1) - 1e-9) - 1
        low, high = -np.partition(reach - others, place)[:, place], np.partition(others + reach, place)[:, place]
        return np.clip([forecast, np.minimum(low, forecast), np.maximum(high, forecast)], 0, 100)

    def forecast(self, table: Table, years: float | None = None) -> list[dict[str, Any]]:
        """Plain data for each row. The ODE model looks `years` ahead, else to the row's follow-up, else three years."""
        if len(table) > MAX_FORECASTS:
            raise Refused(f"the table has {len(table):,} rows, past the limit of {MAX_FORECASTS:,}")
        if years is not None and not self.family.is_ode:
            raise Refused("a regression takes its time from `weeks`, and not from years")
        if years is not None and not 0 < years <= 100:
            raise Refused(f"{years:g} years are not above 0 and at most 100")
        years = years or (None if has_follow_up(table) else USUAL_YEARS)
        rows = self.family.rows(table, years and years * YEAR_DAYS)
        outcome = "stenosis_pct" if self.family.is_ode else self.family.outcome.name
        names = outcome, "low_pct", "high_pct"
        shared = {"level": self.level, "better_than_mean": self.about["better_than_mean"]}
        records = [
            {"row": int(line), **dict(zip(names, band.tolist(), strict=True)), **shared, "flags": self._flags(row)}
            for line, row, band in zip(table.lines, rows, self.band(rows).T, strict=True)
        ]
        if self.family.is_ode:
            timing, steps = (
                np.array([each is DAYS for each in self.family.inputs]),
                np.linspace(0, 1, _COURSE_STEPS + 1),
            )
            courses = np.stack([self.band(rows * np.where(timing, step, 1)) for step in steps], -1)
            for record, end, course in zip(records, self.family.span(rows), courses.swapaxes(0, 1), strict=True):
                record["years"] = float(end)
                record["course"] = {"years": (end * steps).tolist(), **dict(zip(names, course.tolist(), strict=True))}
        return records

    def _flags(self, row: Array) -> list[str]:
        return [
            f"{each.name} is {value:g}, outside the fitted table's {low:g} to {high:g}"
            for each, value, low, high in zip(self.family.inputs, row, *self.ranges, strict=True)
            if value > high or (value < low and each is not DAYS)
        ]

    def stored(self) -> StoredModel:
        arrays = {name: getattr(self, name).tolist() for name in _ARRAYS}
        return StoredModel(KIND, self.family.name, {"format": FORMAT, "about": self.about} | arrays, {})

    def card(self) -> str:
        about, weights = self.about, zip(self.family.coefficient_names, self.coefficients, strict=True)
        parts = (
            f"# Plaque model: {self.family.name}",
            NOTICE,
            f"Fitted to {about['rows']} rows of {about['subjects']} {self.family.subject}s. It holds no rows: only "
            "coefficients, the sizes of held-out errors, and each input's range.",
            about["verdict"],
            f"| {about['measure'].capitalize()} | |\n|---|---|\n"
            + "\n".join(f"| `{name}` | {value:.4g} |" for name, value in about.items() if name.endswith("_error")),
            "| Coefficient | |\n|---|---|\n" + "\n".join(f"| `{name}` | {value:.6g} |" for name, value in weights),
        )
        return "\n\n".join(parts) + "\n"

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        if stored.kind != KIND:
            raise Refused(f"this is a {stored.kind} model; name a folder written by `morava plaque fit --out`")
        with damage_means("the model is damaged"):
            check_format("the plaque model", stored.settings["format"], FORMAT)
            arrays = {name: np.array(stored.settings[name], int if name == "folds" else float) for name in _ARRAYS}
            model = cls(family(stored.name), about=dict(stored.settings["about"]), **arrays)
            if not (np.isfinite(model.band(model.ranges)).all() and model.card() and "better_than_mean" in model.about):
                raise ValueError("a number is missing")
            return model
