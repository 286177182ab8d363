"""The fitted recipe as a Detector."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from morava.arrays import Array
from morava.errors import check_format, damage_means
from morava.images.mammogram import Mammogram
from morava.images.sheets import read_text
from morava.learn.reliability import Neighbourhood
from morava.learn.scorer import Scorer
from morava.mammo.breast import Breast, isolate_breast
from morava.mammo.features import FEATURE_NAMES, region_features
from morava.mammo.features.surround import NAMES as SURROUND_NAMES
from morava.mammo.features.surround import surround_features
from morava.mammo.labelled import TISSUES
from morava.mammo.pipeline import Scores
from morava.mammo.regions import Region
from morava.mammo.thesis.segmentation import Settings, candidates, denoised, equalised
from morava.mammo.thesis.tissue import estimate_tissue, tissue_traits
from morava.modelstore import FORMAT, StoredModel

KIND = "thesis-recipe"


@dataclass(frozen=True)
class Segmenter:
    """Settings for each tissue type, and the weights that tell the types apart."""

    settings: Mapping[str, Settings]
    tissue_weights: Array

    def enhance(self, breast: Breast, tissue: str = "") -> Breast:
        """CLAHE and the median filter, for the given tissue type or else the estimated one."""
        tissue = tissue or estimate_tissue(tissue_traits(breast), self.tissue_weights)
        return replace(denoised(equalised(breast), self.settings[tissue].median), tissue=tissue)

    def segment(self, enhanced: Breast) -> list[Region]:
        return candidates(enhanced, self.settings[enhanced.tissue])

    def to_json(self) -> dict[str, Any]:
        settings = {tissue: asdict(self.settings[tissue]) for tissue in TISSUES}
        return {"segmentation": settings, "tissue_weights": self.tissue_weights.tolist()}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        settings = {tissue: Settings(**saved["segmentation"][tissue]) for tissue in TISSUES}
        return cls(settings, np.array(saved["tissue_weights"], float).reshape(len(TISSUES), -1))


@dataclass(frozen=True)
class ThesisDetector:
    name: str
    segmenter: Segmenter
    scorer: Scorer
    neighbourhood: Neighbourhood
    operating_points: Mapping[str, float]
    surround: bool = False

    @property
    def feature_names(self) -> Sequence[str]:
        return FEATURE_NAMES + SURROUND_NAMES if self.surround else FEATURE_NAMES

    @property
    def threshold(self) -> float:
        return self.operating_points["specific"]

    @cached_property
    def stored(self) -> StoredModel:
        settings = self.segmenter.to_json() | {
            "operating_points": dict(self.operating_points),
            "surround": self.surround,
        }
        files = {"classifier.npz": self.scorer.to_bytes(), "neighbours.npz": self.neighbourhood.to_bytes()}
        return StoredModel(KIND, self.name, settings, files)

    def preprocess(self, image: Mammogram) -> Breast:
        return self.segmenter.enhance(isolate_breast(image))

    def segment(self, breast: Breast) -> list[Region]:
        return self.segmenter.segment(breast)

    def describe(self, breast: Breast, regions: Sequence[Region]) -> Array:
        return describe(breast, regions, self.surround)

    def classify(self, features: Array) -> Scores:
        return Scores(self.scorer.probability(features))

    def assess(self, features: Array, scores: Scores) -> Mapping[str, Array]:
        estimates = self.neighbourhood.estimates(self.scorer.standardised(features), scores.mass)
        # DENS is reported, but neither the thesis nor we found that it follows the error.
        return estimates | {"reliability": (estimates["cnk"] + estimates["lcv"]) / 2}


def read_segmenter(path: Path) -> Segmenter:
    """From the file that `morava mammo tune` saved, or from a recipe's `model.json`."""
    with damage_means(f"{path} holds no usable segmentation settings"):
        saved = json.loads(read_text(path))
        check_format(path, saved["format"], FORMAT)
        return Segmenter.from_json(saved.get("settings", saved))


def describe(enhanced: Breast, regions: Sequence[Region], surround: bool) -> Array:
    features = region_features(enhanced.pixels, regions)
    return np.hstack([features, surround_features(enhanced, regions)]) if surround else features


def open_detector(stored: StoredModel) -> ThesisDetector:
    points = stored.settings["operating_points"]
    return ThesisDetector(
        stored.name,
        Segmenter.from_json(stored.settings),
        Scorer.from_bytes(stored.files["classifier.npz"]),
        Neighbourhood.from_bytes(stored.files["neighbours.npz"]),
        {name: float(points[name]) for name in ("specific", "sensitive")},
        bool(stored.settings["surround"]),
    )
