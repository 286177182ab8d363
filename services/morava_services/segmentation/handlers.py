from morava.mammo.regions import regions_to_bytes
from morava_api.v1.segmentation_pb2 import SegmentRequest, SegmentResponse
from morava_services.cases.parts import breast_of, model_of
from morava_services.runtime.files import Files


def segment(request: SegmentRequest, files: Files) -> SegmentResponse:
    case = request.case
    regions = model_of(case, files).segment(breast_of(case, files))
    case.regions.CopyFrom(files.put(regions_to_bytes(regions)))
    return SegmentResponse(case=case)


HANDLERS = {"Segment": segment}
