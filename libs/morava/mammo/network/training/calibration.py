"""Fitting the heads and the operating points, on patients whom the networks never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.reliability import Neighbourhood
from morava.learn.scorer import Scorer
from morava.mammo.findings import Finding
from morava.mammo.froc import Froc, froc, lies_on, match
from morava.mammo.labelled import LabelledImage
from morava.mammo.network.evidence import columns
from morava.mammo.network.heads import Heads, in_context
from morava.mammo.network.proposals import Proposal

FEWEST_OF_A_KIND = 5


@dataclass(frozen=True)
class Candidates:
    """One image's proposals and their features, with its labels in the same millimetres."""

    labels: LabelledImage
    proposals: Sequence[Proposal]
    features: Array

    def truth(self) -> Array:
        """(proposals, 2): whether each is a mass, and whether a malignant one; NaN where unknown."""
        rows = []
        for proposal in self.proposals:
            x, y = proposal.centre_mm
            under = [mass for mass in self.labels.masses if lies_on(x, y, mass, (1, 1))]
            unsure = any(lies_on(x, y, other, (1, 1)) for other in self.labels.others)
            rows.append([True, under[0].malignant] if under else [None if unsure else False, None])
        return np.array(rows, float).reshape(-1, 2)


def fit_heads(images: Sequence[Candidates]) -> Heads:
    features = np.vstack([image.features for image in images])
    is_mass, is_malignant = np.vstack([image.truth() for image in images]).T
    if not _enough(is_mass):
        raise Refused(
            f"of the candidates in the held-out images, {(is_mass == 1).sum()} are masses and {(is_mass == 0).sum()}"
            f" are not, and calibration needs {FEWEST_OF_A_KIND} of each; add images, train longer or hold out more"
        )
    mass = _logistic(features, is_mass, columns("scout_mass", "scout_log_chance", "judge_mass"))
    malignancy = None
    if _enough(is_malignant):
        malignancy = _logistic(features, is_malignant, columns("scout_malignancy", "judge_malignancy"))
    contexts = np.vstack([in_context(mass.log_odds(image.features)) for image in images])
    known = np.isfinite(is_mass)
    errors = np.abs(is_mass - mass.probability(features))
    return Heads(
        mass,
        malignancy,
        _logistic(contexts, is_mass, np.arange(contexts.shape[1])),
        Neighbourhood(mass.standardised(features[known]), is_mass[known] == 1, errors[known]),
    )


def held_out_froc(heads: Heads, images: Sequence[Candidates]) -> Froc:
    def marks(image: Candidates) -> list[Finding]:
        scores = heads.mass.probability(image.features).tolist()
        return [
            Finding(proposal.centre_mm[0], proposal.centre_mm[1], 0, 0, score, malignancy=None, reliability=0)
            for proposal, score in zip(image.proposals, scores, strict=True)
        ]

    return froc([match(image.labels, marks(image)) for image in images])


def operating_points(curve: Froc, false_marks: Mapping[str, float]) -> dict[str, float]:
    """For each name, the least score that keeps to its false marks an image, rounded as scores are."""
    return {name: round(curve.threshold_at(rate), 6) for name, rate in false_marks.items()}


def _enough(truth: Array) -> bool:
    return bool(min((truth == 0).sum(), (truth == 1).sum()) >= FEWEST_OF_A_KIND)


def _logistic(features: Array, truth: Array, chosen: Array) -> Scorer:
    known = np.isfinite(truth)
    rows = features[known][:, chosen]
    centre, scale = rows.mean(axis=0), rows.std(axis=0) + 1e-9
    fitted = LogisticRegression().fit((rows - centre) / scale, truth[known])
    return Scorer("linear", chosen, centre, scale, {"slopes": fitted.coef_[0], "intercept": fitted.intercept_[0]})
