import urllib.error

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from morava.errors import Refused
from morava_api.v1 import blobs_pb2, blobs_pb2_grpc
from morava_api.v1.segmentation_pb2 import SegmentRequest
from morava_api.v1.segmentation_pb2_grpc import SegmentationServiceStub
from morava_services.runtime.client import Connection
from morava_services.runtime.settings import read_settings
from rigs.peers import certificate
from rigs.processes import metrics_text, morava


def call(connection, order="fine", seconds=60, **case):
    request = SegmentRequest(case={"image": {"scope": order}, **case})
    return SegmentationServiceStub(connection.channel).Segment(request, **connection.options(seconds))


def code_of(*arguments, **options):
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **options)
    return caught.value.code()


def test_a_handler_is_a_grpc_method_with_health_reflection_and_blobs(bench):
    connection = Connection(bench.toy().addresses["grpc"])
    blobs = blobs_pb2_grpc.BlobServiceStub(connection.channel)
    blob = blobs.Upload(iter([blobs_pb2.UploadRequest(chunk=part) for part in (b"ab", b"cd")])).blob
    result = call(connection, breast=blob).case.regions
    assert b"".join(part.chunk for part in blobs.Download(blobs_pb2.DownloadRequest(blob=result))) == b"dcba"

    health = health_pb2_grpc.HealthStub(connection.channel).Check(health_pb2.HealthCheckRequest())
    assert health.status == health_pb2.HealthCheckResponse.SERVING
    assert "morava_api.v1.SegmentationService" in ProtoReflectionDescriptorDatabase(connection.channel).get_services()


def test_errors_have_their_codes_and_a_deadline_ends_the_work(bench):
    connection = Connection(bench.toy(MORAVA_WORK_SECONDS="500").addresses["grpc"])
    assert code_of(connection, "refuse") is grpc.StatusCode.INVALID_ARGUMENT
    assert code_of(connection, "crash") is grpc.StatusCode.INTERNAL
    assert code_of(connection, breast={"scope": "x", "sha256": "0" * 64, "size": 1}) is grpc.StatusCode.NOT_FOUND
    assert code_of(connection, breast={"scope": ">", "sha256": "0" * 64, "size": 1}) is grpc.StatusCode.INVALID_ARGUMENT
    assert code_of(connection, "sleep400", seconds=1) is grpc.StatusCode.DEADLINE_EXCEEDED
    assert call(connection).case.image.scope == "fine"


def test_a_token_guards_grpc_and_metrics_and_tls_carries_it(bench, tmp_path, monkeypatch):
    cert, key = certificate(tmp_path)
    toy = bench.toy(MORAVA_TOKEN="sesame", MORAVA_TLS_CERT=str(cert), MORAVA_TLS_KEY=str(key))
    assert code_of(Connection(toy.addresses["grpc"])) is grpc.StatusCode.UNAVAILABLE
    monkeypatch.setenv("MORAVA_TLS_CA", str(cert))
    assert code_of(Connection(toy.addresses["grpc"])) is grpc.StatusCode.UNAUTHENTICATED
    with pytest.raises(urllib.error.HTTPError, match="401"):
        metrics_text(toy.addresses["metrics"])
    monkeypatch.setenv("MORAVA_TOKEN", "sesame")
    assert call(Connection(toy.addresses["grpc"])).case.image.scope == "fine"


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({}, "needs credentials"),
        ({"nats_token": "t", "host": "0.0.0.0"}, "MORAVA_TOKEN"),
        ({"nats_token": "t", "nats_url": "nats://broker.invalid:4222"}, "tls://"),
        ({"nats_token": "t", "grpc_port": "many"}, "MORAVA_GRPC_PORT"),
    ],
)
def test_unsafe_settings_are_refused_before_anything_is_opened(settings, remedy):
    with pytest.raises(Refused, match=remedy):
        read_settings(**settings)


def test_the_broker_turns_away_a_wrong_password(bench):
    done = morava("serve", "classifier", "--any-ports", env=bench.env | {"MORAVA_NATS_PASSWORD": "wrong"}, expect=1)
    assert "Authorization Violation" in done.stderr
