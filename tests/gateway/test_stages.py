import importlib

from morava.images.reading import decode_mammogram
from morava.mammo.models import load_model
from morava.mammo.pipeline import detect
from morava_api.v1.blobs_pb2 import UploadRequest
from morava_api.v1.blobs_pb2_grpc import BlobServiceStub
from morava_api.v1.mammogram_pb2 import Case
from morava_services.cases.analyses import analysis_from_message
from morava_services.gateway.dispatcher import ROUTE
from morava_services.runtime.chunks import chunks
from morava_services.runtime.client import Connection
from rigs.phantoms import as_bytes, mammogram


def test_the_stages_called_one_by_one_give_what_the_library_does(stages):
    model, image = load_model(), as_bytes(mammogram())
    channels = {name: Connection(served.addresses["grpc"]).channel for name, served in stages.running.items()}

    def upload(data):
        parts = (UploadRequest(chunk=chunk) for chunk in chunks(data))
        return BlobServiceStub(channels["preprocessing"]).Upload(parts, timeout=60).blob

    case = Case(image=upload(image), model=upload(model.stored.packed))
    for step in ROUTE:
        messages, stubs = (
            importlib.import_module(f"morava_api.v1.{step.service}_{end}") for end in ("pb2", "pb2_grpc")
        )
        stub = getattr(stubs, f"{step.service.capitalize()}ServiceStub")(channels[step.service])
        response = getattr(stub, step.method)(getattr(messages, f"{step.method}Request")(case=case), timeout=60)
        case = getattr(response, "case", None)
    expected = detect(decode_mammogram(image), model, 0)
    assert expected.findings and analysis_from_message(response.analysis) == expected
