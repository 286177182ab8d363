"""The five stages that every model goes through, in one process or in five services."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.images.files import ImageFile
from morava.images.mammogram import Mammogram
from morava.images.reading import read_mammogram
from morava.mammo.breast import WORKING_MM, Breast
from morava.mammo.findings import Analysis, Finding, Result, Status
from morava.mammo.regions import Region
from morava.modelstore import StoredModel


@dataclass(frozen=True)
class Scores:
    """Per region: the probability of a mass and, if the model has one, that of malignancy."""

    mass: Array
    malignancy: Array | None = None


class Detector(Protocol):
    """A model. Features are (regions, n) of float64; every stage accepts no regions at all."""

    @property
    def stored(self) -> StoredModel: ...

    @property
    def threshold(self) -> float: ...

    @property
    def operating_points(self) -> Mapping[str, float]:
        """Thresholds by name; `threshold` is the `specific` one."""

    @property
    def feature_names(self) -> Sequence[str]: ...

    def preprocess(self, image: Mammogram) -> Breast: ...

    def segment(self, breast: Breast) -> list[Region]: ...

    def describe(self, breast: Breast, regions: Sequence[Region]) -> Array: ...

    def classify(self, features: Array) -> Scores: ...

    def assess(self, features: Array, scores: Scores) -> Mapping[str, Array]:
        """Per region: `reliability`, and any named estimates behind it."""


def detect(image: Mammogram, model: Detector, min_score: float | None = None) -> Analysis:
    """The masses that reach `min_score`, which defaults to the model's operating point."""
    return analyse(model.preprocess(image), model).above(min_score)


def detect_file(file: ImageFile, model: Detector, min_score: float | None = None) -> Result:
    """As `detect`, for a batch: a refusal becomes the result."""
    try:
        analysis = detect(read_mammogram(file.path, file.spacing_mm), model, min_score)
    except Refused as refusal:
        return Result(str(file.path), Status.REFUSED, str(refusal))
    return Result(str(file.path), Status.OK, analysis=analysis)


def analyse(breast: Breast, model: Detector) -> Analysis:
    """Every candidate in a breast that the same model preprocessed."""
    regions = model.segment(breast)
    features = model.describe(breast, regions)
    return conclude(model, breast, regions, features, model.classify(features))


def conclude(model: Detector, breast: Breast, regions: Sequence[Region], features: Array, scores: Scores) -> Analysis:
    """The last stage: assess reliability, and report in the input's own pixels."""
    estimates = {name: values.round(4).tolist() for name, values in model.assess(features, scores).items()}
    reliability = estimates.pop("reliability")
    findings = []
    for index, region in enumerate(regions):
        mask = region.mask.astype(np.uint8)
        contour = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
        x, y = centre(breast, region).round(2).tolist()
        width, height = np.abs(breast.to_input[:2, :2] @ mask.shape[::-1]).round(2).tolist()
        outline = _in_input(breast, region, cv2.approxPolyDP(contour, 1.0, closed=True)[:, 0]).round(1)
        size_mm = (2 * cv2.minEnclosingCircle(contour)[1] + 1) * WORKING_MM
        findings.append(
            Finding(
                *(x, y, width, height),
                score=round(float(scores.mass[index]), 6),
                malignancy=None if scores.malignancy is None else round(float(scores.malignancy[index]), 4),
                reliability=reliability[index],
                size_mm=round(size_mm, 1) if breast.spacing_known else None,
                estimates={name: values[index] for name, values in sorted(estimates.items())},
                outline=tuple(map(tuple, outline.tolist())),
            )
        )
    findings.sort(key=lambda finding: -finding.score)
    return Analysis(
        tuple(findings),
        model.stored.name,
        model.stored.digest,
        model.threshold,
        breast.spacing_known,
        breast.tissue,
        breast.warnings,
        dict(sorted(model.operating_points.items())),
    )


def centre(breast: Breast, region: Region) -> Array:
    """A region's centroid (x, y) in the input's pixels."""
    moments = cv2.moments(region.mask.astype(np.uint8), binaryImage=True)
    return _in_input(breast, region, np.array([moments["m10"], moments["m01"]]) / moments["m00"])


def _in_input(breast: Breast, region: Region, indices: Array) -> Array:
    points = indices + np.array([region.left + 0.5, region.top + 0.5])
    return points @ breast.to_input[:2, :2].T + breast.to_input[:2, 2]
