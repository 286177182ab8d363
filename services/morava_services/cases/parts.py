"""The library's values behind a Case's fields."""

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.mammo.breast import Breast
from morava.mammo.models import open_model
from morava.mammo.pipeline import Detector, Scores
from morava.mammo.regions import Region, regions_from_bytes
from morava.modelstore import StoredModel
from morava_api.v1.mammogram_pb2 import Case
from morava_services.runtime.files import Files

_MODELS_KEPT = 4
_models: dict[str, Detector] = {}


def model_of(case: Case, files: Files) -> Detector:
    _require(case, "model")
    model = _models.pop(case.model.sha256, None) or open_model(StoredModel.unpack(files.get(case.model)))
    _models[case.model.sha256] = model
    if len(_models) > _MODELS_KEPT:
        del _models[next(iter(_models))]
    return model


def breast_of(case: Case, files: Files) -> Breast:
    _require(case, "breast")
    return Breast.from_bytes(files.get(case.breast))


def frame_of(case: Case) -> Breast:
    _require(case, "breast")
    return Breast.from_bytes(case.frame)


def regions_of(case: Case, files: Files) -> list[Region]:
    _require(case, "regions")
    return regions_from_bytes(files.get(case.regions))


def features_of(case: Case) -> Array:
    _require(case, "features")
    return np.array(case.features.values).reshape(-1, case.features.columns)


def scores_of(case: Case) -> Scores:
    _require(case, "scores")
    return Scores(np.array(case.scores.mass), np.array(case.scores.malignancy) if case.scores.malignancy else None)


def _require(case: Case, field: str) -> None:
    if not case.HasField(field):  # type: ignore[arg-type]
        raise Refused(f"the case has no {field}; pass it through the earlier stages first")
