from morava.mammo.pipeline import conclude
from morava_api.v1.reliability_pb2 import AssessRequest, AssessResponse
from morava_services.cases.analyses import analysis_to_message
from morava_services.cases.parts import features_of, frame_of, model_of, regions_of, scores_of
from morava_services.runtime.files import Files


def assess(request: AssessRequest, files: Files) -> AssessResponse:
    case = request.case
    analysis = conclude(
        model_of(case, files),
        frame_of(case),
        regions_of(case, files),
        features_of(case),
        scores_of(case),
    )
    return AssessResponse(analysis=analysis_to_message(analysis), view=case.view)


HANDLERS = {"Assess": assess}
