"""Two ways to score the recipe on one set: the thesis's own, and one that cannot leak."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from morava.learn.reliability import Neighbourhood
from morava.learn.scorer import sigmoid
from morava.learn.validation import patient_folds
from morava.mammo.evaluation import Evaluation, error_correlations
from morava.mammo.froc import Froc, Matches, froc
from morava.mammo.labelled import LabelledImage
from morava.mammo.pipeline import detect_file
from morava.mammo.thesis.training import Fitted, Recipe, check_trainable, survey_set, train
from morava.progress import Progress, quietly


def nested(images: Sequence[LabelledImage], recipe: Recipe, progress: Progress = quietly) -> Evaluation:
    """Each image is analysed by a recipe that was tuned, chosen and fitted without its patient."""
    check_trainable(images, recipe)
    surveyed = survey_set(images, recipe, progress)
    has_mass = np.array([bool(image.masses) for image in surveyed.images])
    folds = patient_folds([image.patient for image in surveyed.images], has_mass, recipe.folds, recipe.seed)
    results = {result.file: result for result in surveyed.refused}
    for fold in progress(range(recipe.folds), "Folds"):
        detector = train(
            f"fold-{fold}", surveyed.only(folds != fold), replace(recipe, folds=min(recipe.folds, 5))
        ).detector
        for image in surveyed.only(folds == fold).images:
            results[str(image.file.path)] = detect_file(image.file, detector, 0)
    return Evaluation(images, [results[str(image.file.path)] for image in images])


def thesis_summary(fitted: Fitted) -> dict[str, Any]:
    """The figures of the thesis's Tables 5-5 and 5-9, and its test of the reliability estimates."""
    candidates, scorer = fitted.candidates, fitted.detector.scorer
    # The thesis judged its estimates on scores as SMOTE leaves them, uncalibrated.
    probability = sigmoid(fitted.held_out[fitted.classifier])
    rows, errors = scorer.standardised(candidates.features), np.abs(candidates.labels - probability)
    estimates = {name: np.empty(len(rows)) for name in ("cnk", "lcv", "dens")}
    for fold in np.unique(fitted.folds):
        out = fitted.folds == fold
        known = Neighbourhood(rows[~out], candidates.labels[~out], errors[~out])
        for name, values in known.estimates(rows[out], probability[out]).items():
            estimates[name][out] = values
    return candidates.summary() | {
        "segmentation": fitted.detector.segmenter.to_json()["segmentation"],
        "auc": fitted.aucs,
        "classifier": fitted.classifier,
        "selected_features": [fitted.detector.feature_names[column] for column in scorer.columns],
        "reliability_against_error": error_correlations(estimates, errors),
    }


def thesis_froc(fitted: Fitted) -> Froc:
    """As the thesis multiplies them: the classifier's sensitivity times the share of masses segmented."""
    candidates = fitted.candidates
    scores = sigmoid(fitted.held_out[fitted.classifier])
    curve = froc([Matches(tuple(scores), tuple(candidates.labels), int(candidates.labels.sum()))])
    share = candidates.found / candidates.masses
    return Froc(curve.thresholds, curve.false_marks / candidates.images, curve.sensitivity * share)
