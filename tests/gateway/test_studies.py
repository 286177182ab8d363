import copy
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
from pydicom import uid

from morava.mammo.models import find_model
from morava_api.v1 import reading_pb2
from morava_api.v1.jobs_pb2 import STATUS_OK
from morava_services.runtime.callers import Remote
from rigs.peers import words
from rigs.phantoms import mammogram, phantom, study
from rigs.processes import json_lines, morava, wait_for

FOR_PROCESSING = {
    "SOPClassUID": uid.DigitalMammographyXRayImageStorageForProcessing,
    "PresentationIntentType": "FOR PROCESSING",
}


def test_a_complete_study_is_reported_at_once_and_a_plain_resend_changes_nothing(gateway, archive):
    views = study(SpecificCharacterSet="ISO_IR 144", PatientName="Иванова^Анна")
    gateway.start(archive.address, quiet_seconds=999).push(*views)
    (reported,) = gateway.settled()
    assert (reported.outcome, reported.version) == ("masses marked", 1)
    assert sorted(dataset.Modality for dataset in archive.stored) == ["OT"] * 4 + ["SR"]
    for result in archive.stored:
        assert (result.StudyInstanceUID, result.PatientName) == (views[0].StudyInstanceUID, "Иванова^Анна")
    assert not any(map(gateway.spooled, views))

    gateway.push(*views)
    assert gateway.studies() == [reported]
    assert gateway.metric("morava_objects_received_total", result="resend") == 4
    (listed,) = json_lines("studies", "list", "--server", gateway.addresses["grpc"])
    assert listed["images"][0]["findings"][0]["reliability"] > 0
    assert "5 delivered" in morava("studies", "list", "--server", gateway.addresses["grpc"]).stdout


def test_a_late_image_makes_a_version_that_names_the_one_it_replaces(gateway, archive):
    *early, late = study()
    gateway.start(archive.address, quiet_seconds=1.5).push(*early)
    assert gateway.settled()[0].outcome == "partial"
    gateway.push(late)
    assert gateway.settled()[0].outcome == "masses marked"
    *_, first, second = archive.reports()
    assert "L MLO: missing" in words(first) and "missing" not in words(second)
    assert first.SOPInstanceUID in str(second.PredecessorDocumentsSequence[0])


def test_an_undelivered_older_version_is_dropped(gateway, archive):
    archive.stop()
    *early, late = study()
    gateway.start(archive.address).push(*early)
    wait_for(lambda: not gateway.studies()[0].open)
    gateway.push(late)
    wait_for(lambda: gateway.studies()[0].outcome == "masses marked")
    archive.start()
    gateway.settled()
    assert len(archive.stored) == 5
    assert all("partial" not in dataset.SeriesDescription for dataset in archive.stored)


def test_two_patients_are_never_merged(gateway):
    gateway.start().push(
        mammogram(patient="A"),
        mammogram(patient="B"),
        mammogram(patient="B", IssuerOfPatientID="ELSEWHERE"),
        mammogram(patient="", PatientName="One"),
        mammogram(patient="", PatientName="Other"),
    )
    assert [len(found.images) for found in gateway.settled()] == [1] * 5


def test_corrected_identifiers_replace_the_record_and_cancel_its_results(gateway, archive):
    archive.stop()
    views = study(patient="WRONG")
    gateway.start(archive.address, quiet_seconds=999).push(*views)
    wait_for(lambda: gateway.studies()[0].deliveries)
    for view in views:
        view.PatientID = "RIGHT"
    gateway.push(*views)
    archive.start()
    assert [found.patient_id for found in gateway.settled()] == ["RIGHT"]
    assert [dataset.PatientID for dataset in archive.stored] == ["RIGHT"] * 5
    assert gateway.folder.joinpath("gateway.log").read_text().count('"submitted"') == 4


def test_other_pixels_under_a_known_uid_are_a_visible_conflict_but_another_syntax_is_not(gateway, archive):
    first = mammogram()
    gateway.start(archive.address).push(first)
    before = gateway.settled()
    transcoded = copy.deepcopy(first)
    transcoded.compress(uid.RLELossless, generate_instance_uid=False)
    gateway.push(transcoded)
    assert gateway.settled() == before

    other = mammogram(phantom(9), SOPInstanceUID=first.SOPInstanceUID)
    gateway.push(other)
    gateway.settled()
    (stuck,) = gateway.studies(stuck=True)
    assert [(image.conflict, image.status == STATUS_OK) for image in stuck.images] == [(False, True), (True, False)]
    assert "conflict" in words(archive.reports()[-1])
    assert gateway.spooled(other)


def test_foreign_and_derived_objects_are_counted_and_a_twin_makes_nothing_partial(gateway, archive):
    views = study()
    twins = study(study=views[0].StudyInstanceUID, **FOR_PROCESSING)
    gateway.start(archive.address, quiet_seconds=999).push(*twins, *views)
    before = gateway.settled()
    assert before[0].outcome == "masses marked"

    own = copy.deepcopy(archive.stored)
    for dataset in own:
        dataset.ensure_file_meta()
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    gateway.push(
        *own,
        mammogram(Manufacturer="MORAVA"),
        mammogram(SOPClassUID=uid.CTImageStorage, Modality="CT"),
        mammogram(SOPClassUID=uid.SecondaryCaptureImageStorage, ImageType=["DERIVED", "SECONDARY"]),
    )
    counts = [
        gateway.metric("morava_objects_received_total", result=r) for r in ("own_result", "other_modality", "derived")
    ]
    assert counts == [6, 1, 1]
    assert gateway.studies() == before


def test_an_image_that_cannot_be_judged_is_accepted_and_reported_with_the_reason(gateway, archive):
    cut = mammogram(study="1.3")
    cut.PixelData = cut.PixelData[:1000]
    blank = mammogram(np.zeros((560, 400), np.uint8), study="1.4")
    gateway.start(archive.address).push(
        mammogram(study="1.1", **FOR_PROCESSING), mammogram(study="1.2", BreastImplantPresent="YES"), cut, blank
    )
    assert {found.outcome for found in gateway.settled()} == {"not analysed"}
    said = {report.StudyInstanceUID: words(report) for report in archive.reports()}
    for study_uid, reason in {"1.1": "For Processing", "1.2": "implant", "1.3": "truncated", "1.4": "blank"}.items():
        assert reason in said[study_uid] and "Not analysed" in said[study_uid]


def test_a_prior_is_analysed_but_sent_only_on_request(gateway, archive):
    def dated(days, **tags):
        return mammogram(StudyDate=(date.today() - timedelta(days)).strftime("%Y%m%d"), **tags)

    gateway.start(archive.address).push(
        dated(31, study="1.1"), dated(30, study="1.2"), mammogram(study="1.3", StudyDate="")
    )
    (prior,) = [found for found in gateway.settled() if found.not_sent]
    assert (prior.study_uid, prior.not_sent, prior.images[0].status) == ("1.1", "prior", STATUS_OK)
    assert sorted(report.StudyInstanceUID for report in archive.reports()) == ["1.2", "1.3"]

    assert json_lines("studies", "resend", prior.id, "--server", gateway.addresses["grpc"]) == [{"objects": 2}]
    gateway.settled()
    gateway.start(archive.address, back_fill=True).push(dated(400, study="1.4"))
    gateway.settled()
    assert [report.StudyInstanceUID for report in archive.reports()[2:]] == ["1.1", "1.4"]


def test_new_studies_overtake_waiting_priors(gateway, stages):
    stages.running["preprocessing"].kill()
    priors = [mammogram(phantom(100 + index), study="1.1", StudyDate="20010101") for index in range(4)]
    gateway.start(limits={"jobs_in_flight": 1}).push(*priors, mammogram(phantom(99), study="1.2"))
    stages.start("preprocessing")
    (new,) = [found.images[0].job_id for found in gateway.settled() if found.study_uid == "1.2"]
    finished = [
        line for line in gateway.folder.joinpath("gateway.log").read_text().splitlines() if '"finished"' in line
    ]
    assert new in finished[0] + finished[1]


def test_a_study_keeps_the_model_that_it_met_at_intake(gateway, tmp_path):
    first, other = find_model("thesis"), replace(find_model("thesis"), name="other")
    other.save(tmp_path / "other", "")
    gateway.start().push(mammogram(study="1.1"))
    gateway.start(model=tmp_path / "other").push(mammogram(phantom(1), "R CC", study="1.1"), mammogram(study="1.2"))
    models = {found.study_uid: {image.analysis.model_digest for image in found.images} for found in gateway.settled()}
    assert models == {"1.1": {first.digest}, "1.2": {other.digest}}


def test_a_study_that_the_model_does_not_trust_is_not_listed_as_clean(gateway):
    gateway.start(model="network", operating_point="specific").push(*study(mass=False))
    assert gateway.settled()[0].outcome == "no masses marked"
    reading = Remote(gateway.addresses["grpc"], reading_pb2.DESCRIPTOR)
    (doubted,) = reading.call("SearchStudies", reading_pb2.SearchStudiesRequest(show="incomplete")).studies
    assert all("unlike the training data" in view.warning.lower() for view in doubted.views)
