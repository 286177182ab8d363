"""All that was learnt from a table, as plain arrays: it predicts, and says how sure it is, with numpy alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from morava.arrays import Array, pack_arrays, unpack_arrays
from morava.learn.calibration import calibrated
from morava.learn.formula import Formula
from morava.learn.preparation import Preparation
from morava.learn.reliability import Neighbourhood

INTERVAL = 0.9
"""The share of true values that a predicted number's interval is made to hold."""


@dataclass(frozen=True)
class Choice:
    """The method that inner validation chose, and how its predictions are read.

    `classes` is 0 for a number. `reach` is half the width of a number's interval.
    """

    method: str
    settings: Mapping[str, Any]
    classes: int
    own_units: bool
    own_rule: bool
    reach: float = 0.0
    threshold: float | None = None
    abstain_below: float | None = None


@dataclass(frozen=True)
class Predictor:
    """For a number, `calibration` is the target's scale and centre. `traces` record the fit, for pictures."""

    choice: Choice
    preparation: Preparation
    formula: Formula
    calibration: Array
    neighbourhood: Neighbourhood
    traces: Mapping[str, Array] = field(default_factory=dict)

    def view(self, cases: Array) -> Array:
        """The cases, which may have blanks, as the formula takes them."""
        prepared = self.preparation.prepared(cases)
        return prepared if self.choice.own_units else self.preparation.standardised(prepared)

    def outputs(self, viewed: Array) -> Array:
        """Calibrated probabilities (cases, classes), or numbers (cases, 1)."""
        return self.outputs_of(self.formula.scores(viewed))

    def judge(self, viewed: Array) -> tuple[Array, Array, Array]:
        """The outputs, the class or number predicted, and whether the model would rather abstain."""
        scores, choice = self.formula.scores(viewed), self.choice
        outputs, abstains = self.outputs_of(scores), self.formula.undecided(viewed)
        if not choice.classes:
            return outputs, outputs[:, 0], abstains
        if choice.threshold is not None:
            answers = (outputs[:, 1] >= choice.threshold).astype(int)
        else:
            answers = (scores if choice.own_rule else outputs).argmax(axis=1)
        return outputs, answers, abstains | (outputs.max(axis=1) < (choice.abstain_below or 0))

    def reliability(self, viewed: Array, outputs: Array) -> dict[str, Array]:
        near, cases = self.neighbourhood, self.preparation.standardised(viewed) if self.choice.own_units else viewed
        return near.estimates(cases, outputs) if self.choice.classes else near.numeric_estimates(cases, outputs[:, 0])

    def known_rows(self) -> Array:
        """The training rows that the model keeps, as the formula takes them."""
        rows = self.neighbourhood.rows
        return rows * self.preparation.scale + self.preparation.centre if self.choice.own_units else rows

    def to_bytes(self) -> bytes:
        """All but `choice`, which is JSON."""
        parts = {
            "": {"form": np.array(self.formula.form), "calibration": self.calibration},
            "weights.": self.formula.weights,
            "preparation.": vars(self.preparation),
            "neighbourhood.": vars(self.neighbourhood),
            "traces.": self.traces,
        }
        return pack_arrays({prefix + name: value for prefix, part in parts.items() for name, value in part.items()})

    @classmethod
    def from_bytes(cls, choice: Choice, data: bytes) -> Self:
        saved = unpack_arrays(data)

        def part(prefix: str) -> dict[str, Array]:
            return {name.removeprefix(prefix): value for name, value in saved.items() if name.startswith(prefix)}

        return cls(
            choice,
            Preparation(**part("preparation.")),
            Formula(str(saved["form"]), part("weights.")),
            saved["calibration"],
            Neighbourhood(**part("neighbourhood.")),
            part("traces."),
        )

    def outputs_of(self, scores: Array) -> Array:
        if self.choice.classes:
            return calibrated(scores, self.calibration)
        return scores * self.calibration[0] + self.calibration[1]
