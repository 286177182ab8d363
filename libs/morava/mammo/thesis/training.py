"""Fitting the recipe to a labelled set: segmentation first, then a classifier on its candidates."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.classifiers import ESTIMATORS, fit_scorers, platt
from morava.learn.reliability import Neighbourhood
from morava.learn.scorer import sigmoid
from morava.learn.validation import held_out_log_odds, patient_folds
from morava.mammo.breast import Breast, isolate_breast
from morava.mammo.evaluation import auc
from morava.mammo.findings import Result, Status
from morava.mammo.labelled import LabelledImage
from morava.mammo.thesis.detector import Segmenter, ThesisDetector, describe
from morava.mammo.thesis.survey import Survey, survey
from morava.mammo.thesis.tissue import estimate_tissue, fit_tissue_weights, tissue_traits
from morava.mammo.thesis.truth import HitRule, Truth
from morava.mammo.thesis.tuning import FALSE_REGIONS, Spread, tune
from morava.progress import Progress, quietly

OPERATING_POINTS = {"specific": 0.5, "sensitive": 2.0}
"""False marks an image, on held-out patients."""


@dataclass(frozen=True)
class Recipe:
    """With no `classifier` named, that of the best held-out AUC is taken."""

    rule: HitRule = HitRule.CENTRE
    tissue_given: bool = False
    false_regions: float = FALSE_REGIONS
    classifier: str | None = None
    surround: bool = False
    folds: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        if self.classifier not in (None, *ESTIMATORS):
            raise Refused(f"there is no classifier {self.classifier!r}; choose from {', '.join(ESTIMATORS)}")

    def tissue_of(self, image: LabelledImage) -> str:
        """The labelled type where that is to be used, else empty."""
        if self.tissue_given and not image.tissue:
            raise Refused(f"{image.file.path.name} has no tissue type; fill in the `tissue` or `density` column")
        return image.tissue if self.tissue_given else ""


@dataclass(frozen=True)
class Surveyed:
    """The images that could be read, each with its tissue traits and survey, and those that could not."""

    images: list[LabelledImage]
    traits: Array
    surveys: list[Survey]
    refused: list[Result]

    def only(self, keep: Array) -> Self:
        rows = np.flatnonzero(keep)
        return type(self)([self.images[r] for r in rows], self.traits[rows], [self.surveys[r] for r in rows], [])


@dataclass(frozen=True)
class Candidates:
    """One row for each region of a set's images."""

    features: Array
    labels: Array
    patients: Array
    images: int
    masses: int
    found: int
    refused: list[Result]

    def summary(self) -> dict[str, float]:
        false_regions = float((~self.labels).sum() / self.images)
        return {
            "images": self.images,
            "masses": self.masses,
            "found": self.found,
            "false_regions": false_regions,
        }


def check_trainable(images: Sequence[LabelledImage], recipe: Recipe) -> None:
    """Refuse now a set that could not be split into folds once the long work is done."""
    patient_folds([image.patient for image in images], np.zeros(len(images)), recipe.folds)


def survey_set(images: Sequence[LabelledImage], recipe: Recipe, progress: Progress = quietly) -> Surveyed:
    if not any(image.masses for image in images):
        raise Refused("the set has no labelled masses to learn from; list them in truth.csv")
    for image in images:
        recipe.tissue_of(image)
    kept, traits, surveys = [], [], []
    refused: list[Result] = []
    for image, breast in _breasts(progress(images, "Surveying"), refused):
        kept.append(image)
        traits.append(tissue_traits(breast))
        surveys.append(survey(breast, Truth(image, breast, recipe.rule)))
    return Surveyed(kept, np.array(traits), surveys, refused)


def fit_segmenter(surveyed: Surveyed, recipe: Recipe, spread: Spread | None = None) -> Segmenter:
    """Each image is tuned under the tissue type that it will have in use."""
    weights = fit_tissue_weights(surveyed.traits, [image.tissue for image in surveyed.images])
    tissues = [
        recipe.tissue_of(image) or estimate_tissue(traits, weights)
        for image, traits in zip(surveyed.images, surveyed.traits, strict=True)
    ]
    return Segmenter(tune(surveyed.surveys, tissues, recipe.false_regions, recipe.seed, spread), weights)


def find_candidates(
    images: Sequence[LabelledImage], segmenter: Segmenter, recipe: Recipe, progress: Progress = quietly
) -> Candidates:
    features, hits, patients = [], [], []
    refused: list[Result] = []
    for image, plain in _breasts(progress(images, "Measuring"), refused):
        breast = segmenter.enhance(plain, recipe.tissue_of(image))
        regions = segmenter.segment(breast)
        features.append(describe(breast, regions, recipe.surround))
        hits.append(Truth(image, breast, recipe.rule).hits(regions))
        patients += [image.patient] * len(regions)
    return Candidates(
        np.vstack(features),
        np.concatenate([hit.any(axis=1) for hit in hits]),
        np.array(patients),
        len(hits),
        masses=sum(hit.shape[1] for hit in hits),
        found=sum(int(hit.any(axis=0).sum()) for hit in hits),
        refused=refused,
    )


def _breasts(images: Iterable[LabelledImage], refused: list[Result]) -> Iterator[tuple[LabelledImage, Breast]]:
    """Each image that can be used; the others are added to `refused`."""
    usable = False
    for image in images:
        try:
            breast = isolate_breast(image.read())
        except Refused as refusal:
            refused.append(Result(str(image.file.path), Status.REFUSED, str(refusal)))
        else:
            usable = True
            yield image, breast
    if not usable:
        raise Refused(f"no image could be used; {refused[0].file}: {refused[0].reason}")


@dataclass(frozen=True)
class Fitted:
    """`held_out` is each classifier's log-odds for every candidate, from folds split by patient."""

    detector: ThesisDetector
    classifier: str
    candidates: Candidates
    folds: Array
    held_out: dict[str, Array]

    @property
    def aucs(self) -> dict[str, float | None]:
        return {name: auc(self.candidates.labels, scores) for name, scores in self.held_out.items()}


def fit_detector(name: str, segmenter: Segmenter, candidates: Candidates, recipe: Recipe) -> Fitted:
    """Choice of classifier, calibration, thresholds and LCV's errors all rest on held-out scores."""
    features, labels = candidates.features, candidates.labels
    folds = patient_folds(candidates.patients, labels, recipe.folds, recipe.seed)
    names = [recipe.classifier] if recipe.classifier else list(ESTIMATORS)
    held_out = held_out_log_odds(names, features, labels, folds, recipe.seed)
    best = max(names, key=lambda name: auc(labels, held_out[name]) or 0)

    slope, intercept = platt(held_out[best], labels)
    probability = sigmoid(slope * held_out[best] + intercept)
    scorer = replace(fit_scorers([best], features, labels, recipe.seed)[best], calibration=(slope, intercept))
    errors = np.abs(labels - probability)
    neighbourhood = Neighbourhood(scorer.standardised(features).astype(np.float32), labels, errors.astype(np.float32))
    false_scores = np.sort(probability[~labels])[::-1]
    points = {
        point: round(float(false_scores.take(int(rate * candidates.images), mode="clip")), 4)
        for point, rate in OPERATING_POINTS.items()
    }
    detector = ThesisDetector(name, segmenter, scorer, neighbourhood, points, recipe.surround)
    return Fitted(detector, best, candidates, folds, held_out)


def train(name: str, surveyed: Surveyed, recipe: Recipe, progress: Progress = quietly) -> Fitted:
    segmenter = fit_segmenter(surveyed, recipe)
    return fit_detector(name, segmenter, find_candidates(surveyed.images, segmenter, recipe, progress), recipe)
