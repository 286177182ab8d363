"""The figures that a model card gives for one labelled set."""

from typing import Any

import numpy as np

from morava.arrays import Array
from morava.mammo.evaluation import Evaluation, auc, error_correlations
from morava.mammo.froc import USUAL_RATES, froc, lies_on, match, sensitivity_interval
from morava.mammo.labelled import TISSUES, LabelledImage

_RATE = 0.5
_RATE_OF_MARKS = 1.0
"""Malignancy, calibration and reliability are judged on the marks down to so many false ones an image."""


def figures(done: Evaluation) -> dict[str, Any]:
    analyses = [result.analysis for result in done.results if result.analysis]
    points = analyses[0].operating_points if analyses else {}
    return {
        "images": len(done.images),
        "refused": len(done.images) - len(analyses),
        "flagged": sum(bool(analysis.warnings) for analysis in analyses),
        "sensitivity": {f"{rate:g}": done.froc.sensitivity_at(rate) for rate in USUAL_RATES},
        "by_density": _by_density(done),
        "operating_points": {name: _at(done, threshold) for name, threshold in points.items()},
        **_of_marks(done),
    }


def calibration_error(scores: Array, true: Array, bins: int = 10) -> float:
    """The mean gap between score and share of true marks, over bins of equal count."""
    order = np.argsort(scores, kind="stable")
    return float(sum(abs((scores - true)[part].sum()) for part in np.array_split(order, bins)) / len(scores))


def _by_density(done: Evaluation) -> dict[str, dict[str, Any]]:
    """Each group is scored at its own threshold."""

    def group_of(image: LabelledImage) -> str:
        return f"BI-RADS {image.density}" if image.density else image.tissue

    rows = {}
    for group in ("all", *(f"BI-RADS {grade}" for grade in range(1, 5)), *TISSUES):
        chosen = [index for index, image in enumerate(done.images) if group in ("all", group_of(image))]
        matches = [done.matches[index] for index in chosen]
        if masses := sum(each.masses for each in matches):
            rows[group] = {
                "masses": masses,
                "sensitivity": froc(matches).sensitivity_at(_RATE),
                "interval": sensitivity_interval(matches, [done.images[index].patient for index in chosen], _RATE),
            }
    return rows


def _at(done: Evaluation, threshold: float) -> dict[str, Any]:
    matches = [
        match(image, [mark for mark in result.findings if mark.score >= threshold])
        for image, result in zip(done.images, done.results, strict=True)
    ]
    normal = [not each.scores for each in matches if not each.masses]
    return {
        "sensitivity": froc(matches).sensitivity_at(np.inf),
        "false_marks": sum(each.hits.count(False) for each in matches) / len(matches),
        "normals_unmarked": float(np.mean(normal)) if normal else None,
    }


def _of_marks(done: Evaluation) -> dict[str, Any]:
    least = done.froc.threshold_at(_RATE_OF_MARKS)
    pathology = []
    for image, result in zip(done.images, done.results, strict=True):
        for mass in image.masses:
            on_it = (mark for mark in result.findings if lies_on(mark.x, mark.y, mass, image.file.spacing_mm))
            best = next(on_it, None)
            if best and best.score >= least and None not in (mass.malignant, best.malignancy):
                pathology.append((mass.malignant, best.malignancy))

    marks, true = done.marks
    scores, reliability = np.array([(mark.score, mark.reliability) for mark in marks]).reshape(-1, 2).T
    scores, reliability, true = (values[scores >= least] for values in (scores, reliability, true))
    # The last is the best that any function of a calibrated score can do.
    by_score = {"score": scores, "margin": np.abs(scores - 0.5), "expected": scores**2 + (1 - scores) ** 2}
    tests = error_correlations({"reliability": reliability} | by_score, np.abs(true - scores))
    return {
        "marks": len(scores),
        "masses_with_pathology": len(pathology),
        "malignancy_auc": auc(*np.array(pathology, float).reshape(-1, 2).T),
        "calibration_error": calibration_error(scores, true) if len(scores) else None,
        "reliability_r": tests.pop("reliability", {}).get("r"),
        "score_alone_r": max((test["r"] for test in tests.values()), default=None),
    }
