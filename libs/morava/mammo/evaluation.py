"""Scoring a model's findings against a labelled set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.stats import pearsonr
from sklearn.metrics import roc_auc_score

from morava.arrays import Array
from morava.mammo.findings import Finding, Result
from morava.mammo.froc import USUAL_RATES, Froc, Matches, froc, lies_on, match, sensitivity_interval
from morava.mammo.labelled import LabelledImage
from morava.mammo.pipeline import Detector, detect_file
from morava.progress import Progress, quietly
from morava.threads import in_order


@dataclass(frozen=True)
class Evaluation:
    """`results` hold every candidate, and follow `images`. An image that was refused keeps its masses, as misses."""

    images: Sequence[LabelledImage]
    results: Sequence[Result]

    @cached_property
    def matches(self) -> list[Matches]:
        return [match(image, result.findings) for image, result in zip(self.images, self.results, strict=True)]

    @cached_property
    def froc(self) -> Froc:
        return froc(self.matches)

    @cached_property
    def marks(self) -> tuple[list[Finding], Array]:
        """Every finding, and whether each lies on a mass."""
        pairs = [
            (image, mark) for image, result in zip(self.images, self.results, strict=True) for mark in result.findings
        ]
        true = [any(lies_on(m.x, m.y, mass, image.file.spacing_mm) for mass in image.masses) for image, m in pairs]
        return [mark for _, mark in pairs], np.array(true, bool)

    def summary(self) -> dict[str, Any]:
        marks, true = self.marks
        scores = np.array([mark.score for mark in marks])
        estimates = {"reliability": np.array([mark.reliability for mark in marks])} | {
            name: np.array([mark.estimates[name] for mark in marks]) for name in (marks[0].estimates if marks else ())
        }
        at_threshold = [
            match(image, result.analysis.above().findings if result.analysis else ())
            for image, result in zip(self.images, self.results, strict=True)
        ]
        normal = [not image.scores for image in at_threshold if not image.masses]
        return {
            "images": len(self.images),
            "not_analysed": sum(result.analysis is None for result in self.results),
            "masses": sum(image.masses for image in self.matches),
            "sensitivity_by_false_marks": {f"{rate:g}": self.froc.sensitivity_at(rate) for rate in USUAL_RATES},
            "interval_at_0.5": sensitivity_interval(self.matches, [image.patient for image in self.images], 0.5),
            "at_threshold": {
                "sensitivity": froc(at_threshold).sensitivity_at(np.inf),
                "false_marks": sum(image.hits.count(False) for image in at_threshold) / len(self.images),
                "normal_images_unmarked": float(np.mean(normal)) if normal else None,
            },
            "auc": auc(true, scores),
            "reliability_against_error": error_correlations(estimates, np.abs(true - scores)),
        }


def evaluate(
    model: Detector, images: Sequence[LabelledImage], progress: Progress = quietly, threads: int = 1
) -> Evaluation:
    tasks = (partial(detect_file, image.file, model, 0) for image in progress(images, "Detecting"))
    return Evaluation(images, list(in_order(tasks, threads)))


def auc(labels: Array, scores: Array) -> float | None:
    return float(roc_auc_score(labels, scores)) if 0 < labels.sum() < len(labels) else None


def error_correlations(estimates: Mapping[str, Array], errors: Array) -> dict[str, dict[str, float]]:
    """Pearson's r between each estimate and the absolute error, negated so that higher is better, and its p."""
    tests = {
        name: pearsonr(-values, errors)
        for name, values in estimates.items()
        if len(errors) > 2 and np.ptp(values) and np.ptp(errors)
    }
    return {name: {"r": float(test.statistic), "p": float(test.pvalue)} for name, test in tests.items()}
