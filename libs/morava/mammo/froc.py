"""Free-response ROC: the share of masses found against false marks an image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.images.mammogram import Spacing
from morava.mammo.findings import Finding
from morava.mammo.labelled import LabelledImage, Mass

USUAL_RATES = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
SMALLEST_RADIUS_MM = 5.0


@dataclass(frozen=True)
class Froc:
    """One point for each distinct score, from the highest down."""

    thresholds: Array
    false_marks: Array
    sensitivity: Array

    def sensitivity_at(self, false_marks: float) -> float:
        return float(self.sensitivity[self.false_marks <= false_marks].max(initial=0))

    def threshold_at(self, false_marks: float) -> float:
        """The lowest score to mark, for at most so many false marks an image."""
        return float(self.thresholds[self.false_marks <= false_marks].min(initial=1))


@dataclass(frozen=True)
class Matches:
    """One image's marks, less those that only repeat a hit: their scores, and whether each found a mass."""

    scores: tuple[float, ...]
    hits: tuple[bool, ...]
    masses: int


def lies_on(x: float, y: float, mass: Mass, spacing_mm: Spacing | None) -> bool:
    """Within the mass's box, or within its circle, whose radius counts as at least 5 mm."""
    across, down = x - mass.centre[0], y - mass.centre[1]
    if not mass.circle:
        return abs(across) <= mass.width / 2 and abs(down) <= mass.height / 2
    return math.hypot(across, down) <= max(mass.width / 2, SMALLEST_RADIUS_MM / spacing_mm[1] if spacing_mm else 0)


def match(image: LabelledImage, findings: Sequence[Finding]) -> Matches:
    """Marks claim masses in order of score. A mark on a finding that is no mass counts for nothing."""
    unclaimed = list(image.masses)
    scores, hits = [], []
    for mark in sorted(findings, key=lambda finding: -finding.score):
        under = [m for m in image.masses + image.others if lies_on(mark.x, mark.y, m, image.file.spacing_mm)]
        claimed = next((mass for mass in unclaimed if mass in under), None)
        if claimed is not None:
            unclaimed.remove(claimed)
        if claimed is not None or not under:
            scores.append(mark.score)
            hits.append(claimed is not None)
    return Matches(tuple(scores), tuple(hits), len(image.masses))


def froc(matches: Sequence[Matches]) -> Froc:
    masses = sum(image.masses for image in matches)
    if not masses:
        raise Refused("the set has no labelled masses to find; list them in truth.csv")
    negated, rank = np.unique([-score for image in matches for score in image.scores], return_inverse=True)
    hits = np.array([hit for image in matches for hit in image.hits], bool)
    false, true = (np.bincount(rank[kind], minlength=len(negated)).cumsum() for kind in (~hits, hits))
    return Froc(-negated, false / len(matches), true / masses)


def sensitivity_interval(matches: Sequence[Matches], patients: Sequence[str], false_marks: float) -> list[float]:
    """The 95% bootstrap interval of the sensitivity, resampling patients."""
    by_patient: dict[str, list[Matches]] = {}
    for index, (image, patient) in enumerate(zip(matches, patients, strict=True)):
        by_patient.setdefault(patient or f"#{index}", []).append(image)
    groups = list(by_patient.values())
    draws = np.random.default_rng(0).integers(len(groups), size=(500, len(groups)))
    samples = ([image for index in draw for image in groups[index]] for draw in draws)
    values = [froc(sample).sensitivity_at(false_marks) for sample in samples if any(m.masses for m in sample)]
    return np.percentile(values, [2.5, 97.5]).tolist()
