from morava_api.v1.classifier_pb2 import ClassifyRequest, ClassifyResponse
from morava_api.v1.mammogram_pb2 import Scores
from morava_services.cases.parts import features_of, model_of
from morava_services.runtime.files import Files


def classify(request: ClassifyRequest, files: Files) -> ClassifyResponse:
    case = request.case
    scores = model_of(case, files).classify(features_of(case))
    malignancy = [] if scores.malignancy is None else scores.malignancy.tolist()
    case.scores.CopyFrom(Scores(mass=scores.mass.tolist(), malignancy=malignancy))
    return ClassifyResponse(case=case)


HANDLERS = {"Classify": classify}
