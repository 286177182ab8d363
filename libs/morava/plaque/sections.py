"""The stenosis that was measured at sections along a vessel, at its baseline and perhaps at a follow-up."""

from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from morava.arrays import Array
from morava.errors import Refused
from morava.plaque.columns import BASELINE, DAYS, FOLLOW_UP, YEAR_DAYS, Quantity, follow_up_days, has, has_follow_up
from morava.tables.table import Table

POSITION = Quantity("position_mm", 0, 1e4)
QUANTITIES = POSITION, BASELINE, FOLLOW_UP, DAYS
USUAL_COUNT, MAX_SECTIONS = 10, 1000
MOST_AT_BASELINE_PCT = 90


class Sections(BaseModel):
    """Stenosis is the share of the healthy lumen's area that is lost. Positions count from the segment's start."""

    model_config = ConfigDict(frozen=True)

    position_mm: tuple[float, ...]
    baseline_pct: tuple[float, ...]
    follow_up_pct: tuple[float, ...] | None = None
    years: float | None = None

    @classmethod
    def healthy(cls, length_mm: float) -> Self:
        return cls(position_mm=_evenly(USUAL_COUNT, length_mm).tolist(), baseline_pct=(0.0,) * USUAL_COUNT)

    @classmethod
    def from_table(cls, table: Table, length_mm: float, followed_up: bool) -> Self:
        """`followed_up` insists on the follow-up's columns."""
        if len(table) > MAX_SECTIONS:
            raise Refused(f"there are {len(table):,} sections, past the limit of {MAX_SECTIONS:,}")
        positions = _evenly(len(table), length_mm)
        if has(table, POSITION.name):
            positions = Quantity(POSITION.name, 0, round(length_mm * 1.01, 2)).of(table)
        order = np.argsort(positions, kind="stable")
        if len(twice := order[1:][np.diff(positions[order]) == 0]):
            raise Refused(f"row {table.lines[twice[0]]}: another row is at {positions[twice[0]]:g} mm too")
        baseline = BASELINE.of(table)
        if len(shut := np.flatnonzero(baseline > MOST_AT_BASELINE_PCT)):
            raise Refused(
                f"row {table.lines[shut[0]]}: a baseline stenosis of {baseline[shut[0]]:g}% is past the model's "
                f"limit of {MOST_AT_BASELINE_PCT}%"
            )
        later = FOLLOW_UP.of(table)[order].tolist() if followed_up or has(table, FOLLOW_UP.name) else None
        years = None
        if later or has_follow_up(table):
            days = follow_up_days(table)
            if len(other := np.flatnonzero(days != days[0])):
                raise Refused(
                    f"row {table.lines[other[0]]}: the follow-up is after {days[other[0]]:g} days, and that of row "
                    f"{table.lines[0]} after {days[0]:g}; all sections need the same one"
                )
            years = days[0] / YEAR_DAYS
        return cls(
            position_mm=positions[order].tolist(),
            baseline_pct=baseline[order].tolist(),
            follow_up_pct=later,
            years=years,
        )


def _evenly(count: int, length_mm: float) -> Array:
    """The middles of equal parts."""
    return (np.arange(count) + 0.5) * length_mm / count
