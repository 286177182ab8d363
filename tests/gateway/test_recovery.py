import random
import sqlite3
import time

import pytest

from morava.images.files import ImageFile
from morava.mammo.findings import Status
from morava_api.v1.jobs_pb2 import STATUS_OK
from morava_api.v1.reading_pb2 import SaveMarkRequest
from morava_services.gateway.marks import save_mark
from morava_services.gateway.retention import purge
from morava_services.gateway.site import Retention
from morava_services.gateway.store import Store
from rigs.peers import words
from rigs.phantoms import as_bytes, mammogram, phantom, study
from rigs.processes import json_lines, metrics_text, morava, wait_for


def submissions(gateway):
    return (gateway.folder / "gateway.log").read_text().count('"submitted"')


def test_a_broker_rolled_back_to_an_older_store_loses_nothing(gateway, stages, archive, tmp_path):
    gateway.start(archive.address, quiet_seconds=999)
    stages.nats.snapshot(tmp_path / "older")
    stages.running["features"].kill()
    gateway.push(*study(seed=80))
    wait_for(lambda: submissions(gateway) == 4)
    stages.nats.roll_back(tmp_path / "older")
    stages.start("features")
    assert gateway.settled()[0].outcome == "masses marked"
    assert len(archive.stored) == 5


@pytest.mark.soak
def test_rollbacks_to_any_moment_and_in_the_midst_of_work_lose_nothing(gateway, stages, archive, tmp_path):
    chance = random.Random(1)
    for turn in range(15):
        gateway.start(archive.address, quiet_seconds=999)
        for half, fault in enumerate((stages.nats.snapshot, stages.nats.roll_back)):
            gateway.push(*study(seed=5000 + 8 * turn + 4 * half, patient=f"P{turn}-{half}"))
            time.sleep(0.3 * chance.random())
            fault(tmp_path / "older")
        assert [found.outcome for found in gateway.settled()] == ["masses marked"] * (2 * turn + 2)


def test_the_spool_is_submitted_again_after_a_restart_but_finished_work_is_not(gateway, stages, archive):
    gateway.start(archive.address).push(mammogram(phantom(300), study="1.1"))
    gateway.settled()
    stages.nats.kill()
    gateway.push(mammogram(phantom(301), study="1.2"))
    gateway.stop()
    stages.nats.start()
    assert [found.images[0].status for found in gateway.start(archive.address).settled()] == [STATUS_OK] * 2
    assert (submissions(gateway), len(archive.reports())) == (2, 2)


def test_a_failed_job_is_visible_and_a_replay_mends_its_report(gateway, stages, archive, tmp_path):
    stages.restart("segmentation", MORAVA_WORK_SECONDS="0.000001")
    try:
        gateway.start(archive.address).push(mammogram(phantom(400)))
        (tmp_path / "upload").write_bytes(as_bytes(mammogram(phantom(401))))
        assert gateway.client.detect(ImageFile(tmp_path / "upload")).status is Status.FAILED
        assert gateway.settled()[0].outcome == "failed"
    finally:
        stages.restart("segmentation")
    server = ("--server", gateway.addresses["grpc"])
    first, _ = failed = json_lines("jobs", "list", "--failed", *server)
    assert all("segmentation gave up after 3 attempts" in job["reason"] for job in failed)
    assert "Failed" in words(archive.reports()[0]) and gateway.metric("morava_jobs", status="failed") == 2

    assert "no failed job" in morava("jobs", "replay", "unknown", *server, expect=1).stderr
    assert json_lines("jobs", "replay", first["id"], *server) == json_lines("jobs", "replay", "--all", *server)
    assert (gateway.settled()[0].version, gateway.settled()[0].outcome) == (2, "partial")
    assert gateway.client.detect(ImageFile(tmp_path / "upload")).status is Status.OK


def test_erasing_a_patient_leaves_no_identifier_anywhere(gateway, stages, archive, tmp_path):
    secret = {"patient": "SECRET-ID-77", "PatientName": "Secretname^Jo", "AccessionNumber": "SECRET-ACC"}
    gateway.start(archive.address).push(mammogram(study="1.1", **secret), mammogram(patient="KEPT"))
    gateway.settled()
    (tmp_path / "upload").write_bytes(as_bytes(mammogram(**secret)))
    assert gateway.client.detect(ImageFile(tmp_path / "upload")).status is Status.OK
    archive.stop()
    gateway.push(mammogram(phantom(500), study="1.2", **secret))
    wait_for(lambda: gateway.studies(stuck=True))
    stages.running["classifier"].kill()
    gateway.push(mammogram(phantom(501), study="1.3", **secret), mammogram(IssuerOfPatientID="X", **secret))
    wait_for(lambda: submissions(gateway) == 4)

    pages = [metrics_text(served.addresses["metrics"]) for served in (gateway.served, stages.running["preprocessing"])]
    assert "secret" not in "".join(pages).lower()
    held = gateway.holds("SECRET") + gateway.holds("Secretname")
    assert held and all(file.is_relative_to(gateway.data) for file in held)

    erase = ("erase", "SECRET-ID-77", "--server", gateway.addresses["grpc"])
    assert "2 issuers" in morava(*erase, expect=1).stderr
    assert json_lines(*erase, "--issuer", "X") + json_lines(*erase) == [{"studies": 1}, {"studies": 3}]
    assert gateway.holds("SECRET") + gateway.holds("Secretname") == []
    stages.start("classifier")
    archive.start()
    assert [found.patient_id for found in gateway.settled()] == ["KEPT"]
    assert len(archive.stored) == 4


def test_retention_purges_the_oldest_but_never_undelivered_failed_or_marked_studies(gateway, archive, monkeypatch):
    archive.answer = lambda dataset: 0xC000 if dataset.PatientID == "undelivered" else 0
    patients = ["old", "undelivered", "failed", "marked", "judged", "newer"]
    gateway.start(archive.address).push(*(mammogram(phantom(600 + n), patient=name) for n, name in enumerate(patients)))
    ids = {found.patient_id: found for found in gateway.settled()}
    morava("studies", "mark", ids["marked"].id, "--server", gateway.addresses["grpc"])
    gateway.stop()
    with sqlite3.connect(gateway.data / "gateway" / "gateway.sqlite") as database:
        database.execute("UPDATE jobs SET status = 'failed' WHERE id = ?", [ids["failed"].images[0].job_id])
    store = Store(gateway.data / "gateway")
    image = store.value("SELECT id FROM images WHERE study = ?", ids["judged"].id)
    save_mark(store, SaveMarkRequest(image_id=image, mark={"finding": 0, "rejected": True}))

    def left(**limits):
        purge(store, Retention(**limits))
        views = [store.files / name for (name,) in store.rows("SELECT view_file FROM study_images")]
        assert all(view.read_bytes().startswith(b"\x89PNG") for view in views)
        assert len(list(store.files.iterdir())) == store.value("SELECT count(*) FROM files")
        return [patient for (patient,) in store.rows("SELECT patient_id FROM studies ORDER BY at")]

    monkeypatch.setattr(time, "time", lambda: 9e9)
    assert left(days=1) == patients
    assert left(size_gib=(store.value("SELECT sum(size) FROM files") - 1) / 2**30) == patients[1:]
    assert left(days=1e-9) == patients[1:5]


@pytest.mark.parametrize("stream", ["MORAVA_BLOBS_JOBS", "MORAVA_QUEUE_PREPROCESSING"])
def test_an_image_whose_blobs_or_message_the_broker_lost_is_submitted_again(gateway, stages, archive, stream):
    gateway.start(archive.address, quiet_seconds=999)
    stages.running["preprocessing"].kill()
    gateway.push(*study(seed=85))
    wait_for(lambda: submissions(gateway) == 4)
    stages.nats.run(lambda broker: broker.jetstream.purge_stream(stream))
    stages.start("preprocessing")
    assert gateway.settled()[0].outcome == "masses marked" and submissions(gateway) >= 8


def test_a_model_that_the_broker_lost_is_stored_again_under_a_new_name(gateway, stages, archive):
    async def subjects(broker):
        return set((await broker.jetstream.stream_info("MORAVA_BLOBS_MODELS", ">")).state.subjects)

    gateway.start(archive.address, quiet_seconds=999).push(*study(seed=90, patient="FIRST"))
    gateway.settled()
    before = stages.nats.run(subjects)
    stages.nats.run(lambda broker: broker.jetstream.purge_stream("MORAVA_BLOBS_MODELS"))
    stages.restart("segmentation")
    gateway.push(*study(seed=95, patient="SECOND"))
    assert [found.outcome for found in gateway.settled()] == ["masses marked"] * 2
    after = stages.nats.run(subjects)
    assert after and not after & before
