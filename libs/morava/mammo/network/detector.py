"""The two networks and their heads as a Detector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from morava.arrays import Array
from morava.images.mammogram import Mammogram
from morava.mammo.breast import Breast, isolate_breast
from morava.mammo.network.evidence import CANDIDATES, FEATURE_NAMES, from_evidence, judged, to_evidence
from morava.mammo.network.familiarity import Familiarity, traits
from morava.mammo.network.heads import Heads
from morava.mammo.network.outline import outlined
from morava.mammo.network.proposals import propose
from morava.mammo.network.runtime import StoredNetwork
from morava.mammo.network.views import Scene
from morava.mammo.pipeline import Scores
from morava.mammo.regions import Region
from morava.modelstore import StoredModel

KIND = "scout-and-judge"
UNFAMILIAR = (
    "unlike the training data: the image's shape or texture is not that of the mammograms this model knows,"
    " so neither its marks nor their absence can be trusted"
)


@dataclass(frozen=True)
class NetworkDetector:
    name: str
    scout: StoredNetwork
    judge: StoredNetwork
    heads: Heads
    familiarity: Familiarity
    operating_points: Mapping[str, float]
    feature_names = FEATURE_NAMES

    @property
    def threshold(self) -> float:
        return self.operating_points["specific"]

    @cached_property
    def stored(self) -> StoredModel:
        files = {"scout.onnx": self.scout.onnx, "judge.onnx": self.judge.onnx}
        files |= {"familiarity.npz": self.familiarity.to_bytes(), **self.heads.to_files()}
        return StoredModel(KIND, self.name, {"operating_points": dict(self.operating_points)}, files)

    def preprocess(self, image: Mammogram) -> Breast:
        breast = isolate_breast(image)
        if self.familiarity.strangeness(traits(Scene.of(breast))) <= 1:
            return breast
        return replace(breast, warnings=(*breast.warnings, UNFAMILIAR))

    def segment(self, breast: Breast) -> list[Region]:
        proposals = propose(self.scout, Scene.of(breast), CANDIDATES)
        return [outlined(breast.pixels, proposal, to_evidence(proposal)) for proposal in proposals]

    def describe(self, breast: Breast, regions: Sequence[Region]) -> Array:
        return judged(self.judge, Scene.of(breast), [from_evidence(region.evidence) for region in regions])

    def classify(self, features: Array) -> Scores:
        return self.heads.classify(features)

    def assess(self, features: Array, scores: Scores) -> Mapping[str, Array]:
        return self.heads.assess(features, scores.mass)


def open_detector(stored: StoredModel) -> NetworkDetector:
    points = stored.settings["operating_points"]
    return NetworkDetector(
        stored.name,
        StoredNetwork(stored.files["scout.onnx"]),
        StoredNetwork(stored.files["judge.onnx"]),
        Heads.from_files(stored.files),
        Familiarity.from_bytes(stored.files["familiarity.npz"]),
        {name: float(points[name]) for name in ("specific", "sensitive")},
    )
