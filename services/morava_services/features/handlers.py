from morava_api.v1.features_pb2 import DescribeRequest, DescribeResponse
from morava_api.v1.mammogram_pb2 import Features
from morava_services.cases.parts import breast_of, model_of, regions_of
from morava_services.runtime.files import Files


def describe(request: DescribeRequest, files: Files) -> DescribeResponse:
    case = request.case
    features = model_of(case, files).describe(breast_of(case, files), regions_of(case, files))
    case.features.CopyFrom(Features(columns=features.shape[1], values=features.ravel().tolist()))
    return DescribeResponse(case=case)


HANDLERS = {"Describe": describe}
