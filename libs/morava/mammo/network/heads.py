"""From the networks' evidence to calibrated probabilities, and how far each can be trusted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from morava.arrays import Array
from morava.learn.reliability import Neighbourhood
from morava.learn.scorer import Scorer
from morava.mammo.pipeline import Scores


@dataclass(frozen=True)
class Heads:
    """`malignancy` is None where the labels had too little pathology. `second_opinion` reads `in_context`."""

    mass: Scorer
    malignancy: Scorer | None
    second_opinion: Scorer
    neighbourhood: Neighbourhood

    def classify(self, features: Array) -> Scores:
        return Scores(
            self.mass.probability(features), self.malignancy.probability(features) if self.malignancy else None
        )

    def assess(self, features: Array, score: Array) -> dict[str, Array]:
        """For all the candidates of one image. Reliability is 1 less the error that the score is expected to make."""
        chance = self.second_opinion.probability(in_context(self.mass.log_odds(features)))
        estimates = self.neighbourhood.estimates(self.mass.standardised(features), score)
        return estimates | {"reliability": chance * score + (1 - chance) * (1 - score)}

    def to_files(self) -> dict[str, bytes]:
        return {f"{name}.npz": part.to_bytes() for name, part in vars(self).items() if part}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        return cls(
            Scorer.from_bytes(files["mass.npz"]),
            Scorer.from_bytes(files["malignancy.npz"]) if "malignancy.npz" in files else None,
            Scorer.from_bytes(files["second_opinion.npz"]),
            Neighbourhood.from_bytes(files["neighbourhood.npz"]),
        )


def in_context(log_odds: Array) -> Array:
    """Per candidate of one image: its log-odds, and the log of its share of all the candidates' odds.

    A mark that stands alone is right more often than one among many. The score itself ignores this,
    so that one mass can never hide a second.
    """
    return np.column_stack([log_odds, log_odds - np.logaddexp.reduce(log_odds, initial=-3.0)])
