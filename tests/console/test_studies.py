import copy
import csv
import io
import zipfile

import cv2
import numpy as np
import pytest
from pydicom import uid

from morava.mammo.labelled import read_labelled
from rigs.phantoms import MASS_AT, SPACING_MM, as_bytes, mammogram, phantom, study
from rigs.processes import json_lines, wait_for


def exported(api, folder):
    zipfile.ZipFile(io.BytesIO(api.get("training-set.zip").raise_for_status().content)).extractall(folder)
    return {image.file.path.name: image for image in read_labelled(folder)}


def sheet(api, search):
    return csv.DictReader(io.StringIO(api.post("worklist.csv", json={"search": search}).content.decode("utf-8-sig")))


def on_the_mass(image, at=MASS_AT):
    """The place of the finding that covers a phantom's mass."""
    findings = image["image"]["analysis"]["findings"]
    return next(place for place, found in enumerate(findings) if np.hypot(found["x"] - at[0], found["y"] - at[1]) < 15)


def test_marked_studies_come_first_and_unanalysed_ones_before_all_clean_ones(api, pacs):
    def named(name, **tags):
        return {"patient": f"rank-{name}", "study": uid.generate_uid(), **tags}

    pacs(*study(10, **named("marked")), mammogram(**named("implant", BreastImplantPresent="YES")))
    pacs(*study(11, **named("dismissed")))
    api.reported("rank-", 3)
    for image in api.opened("rank-dismissed")["images"]:
        for place, _ in enumerate(image["image"]["analysis"]["findings"]):
            api.ask("POST", f"images/{image['id']}/marks", finding=place, rejected=True)
    marked, implant, dismissed = api.found("rank-")
    assert [each["patient_id"] for each in (marked, implant, dismissed)] == [
        "rank-marked",
        "rank-implant",
        "rank-dismissed",
    ]
    scores = [
        found["score"]
        for each in api.opened("rank-marked")["images"]
        for found in each["image"]["analysis"]["findings"]
    ]
    assert (marked["marks"], marked["score"]) == (len(scores), max(scores))
    assert (implant["state"], implant["score"]) == ("not analysed", None)
    assert [view["status"] for view in implant["views"]] == ["refused", None, None, None]
    assert "implant" in implant["views"][0]["reason"]
    (row,) = sheet(api, "rank-implant")
    assert row["caveats"].startswith(f"L CC: {implant['views'][0]['reason']}; R CC: not received")

    api.ask("PUT", f"studies/{marked['id']}/read", read=True)
    counts = api.ask("POST", "worklist", search="rank-")["counts"]
    assert counts == {"all": 3, "unread": 2, "marked": 1, "incomplete": 1, "stuck": 0}
    assert api.found("rank-", show="incomplete") == api.found("rank-", limit=1, offset=1) == [implant]
    assert api.found("rank-", order="newest")[0] == dismissed


def test_a_search_ignores_case_accents_and_order_and_takes_nothing_as_a_pattern(api, pacs):
    tags = {"SpecificCharacterSet": "ISO_IR 192", "PatientName": "Čolić^Живка", "AccessionNumber": "ACC%77"}
    pacs(mammogram(patient="find-1", StudyDate="20240318", **tags))
    assert api.reported("find-1")[0]["patient_name"] == "Čolić^Живка"
    for search in ("colic", "ЖИВКА čol", "Čolić, Живка", "2024-03-18", "20240318", "c%7"):
        assert [each["patient_id"] for each in api.found(search)] == ["find-1"]
    assert api.found("col_c") == api.found("co%c") == api.found("' OR 1=1 --") == []


def test_an_image_that_comes_after_the_reading_makes_the_study_unread(api, pacs):
    first, late, *_ = study(12, patient="late-view")
    pacs(first)
    api.ask("PUT", f"studies/{api.reported('late-view')[0]['id']}/read", read=True)
    assert api.found("late-view")[0]["read_by"] == "admin"
    pacs(late)
    assert api.found("late-view")[0]["read_by"] == ""


def test_an_upload_reaches_no_pacs_until_a_pacs_sends_it_too(api, pacs, archive):
    views = study(13, patient="upload-1")
    assert [api.upload(as_bytes(view)).json()["result"] for view in (*views, views[0])] == ["stored"] * 4 + ["resend"]
    (found,) = api.reported("upload-1")
    assert (found["state"], found["not_sent"]) == ("masses marked", "uploaded")
    assert "cannot be sent" in api.post("resends", json={"study_ids": [found["id"]]}).json()["detail"]
    assert api.ask("GET", f"studies/{found['id']}")["deliveries"] == []

    pacs(*views)
    wait_for(lambda: [report for report in archive.reports() if report.PatientID == "upload-1"])
    renamed = copy.deepcopy(views[0])
    renamed.PatientID = "upload-2"
    for meddling in (renamed, mammogram(patient="upload-1", study=views[0].StudyInstanceUID)):
        assert "through the PACS" in api.upload(as_bytes(meddling)).json()["detail"]
    assert len(api.opened("upload-")["images"]) == 4


def test_a_picture_is_a_study_of_its_own_and_what_is_no_mammogram_is_refused(api):
    api.upload(cv2.imencode(".png", phantom(60))[1].tobytes(), "=скан 1.png", row_mm=SPACING_MM).raise_for_status()
    (image,) = api.opened("скан")["images"]
    assert 15 < image["image"]["analysis"]["findings"][on_the_mass(image)]["size_mm"] < 30
    assert [row["patient_name"] for row in sheet(api, "скан")] == ["'=скан 1.png"]
    api.upload(as_bytes(mammogram(phantom(61), patient="film", study="1.61", Modality="RG"))).raise_for_status()
    assert api.opened("film")["images"][0]["image"]["status"] == "ok"
    refused = {b"": "not an image", b"name,age": "not an image", as_bytes(mammogram(Modality="CT")): "not MG"}
    for data, reason in refused.items():
        assert reason in api.upload(data).json()["detail"]


@pytest.mark.parametrize("lies", ["upright", "sideways", "large"])
def test_an_export_has_the_readers_boxes_on_the_masses_and_no_identifier(api, pacs, tmp_path, lies):
    pixels, (x, y), tags = phantom(70), MASS_AT, {}
    if lies == "sideways":
        pixels, x, y, tags = pixels[::-1].T.copy(), len(pixels) - y, x, {"PatientOrientation": ["H", "A"]}
    if lies == "large":
        pixels, x, y, tags = cv2.resize(pixels, None, fx=2, fy=3), 2 * x, 3 * y, {"PixelSpacing": ["0.133333", "0.2"]}
    dataset = mammogram(pixels, patient=f"export-{lies}", study=uid.generate_uid(), PatientName="Exportname", **tags)
    pacs(dataset)
    (image,) = api.opened(f"export-{lies}")["images"]
    known = exported(api, tmp_path / "before") if api.get("training-set.zip").is_success else {}
    mark = api.ask("POST", f"images/{image['id']}/marks", x=x, y=y, width=50, height=50)["mark"]
    api.ask("POST", f"images/{image['id']}/marks", id=mark["id"], pathology="malignant")

    after = exported(api, tmp_path / "after")
    (new,) = (after[name] for name in after.keys() - known.keys())
    assert {name: after[name].patient for name in known} == {name: each.patient for name, each in known.items()}
    (mass,), shown = new.masses, new.read()
    assert np.multiply(mass.centre, shown.spacing_mm[::-1]) == pytest.approx(np.multiply(MASS_AT, SPACING_MM), abs=0.3)
    assert mass.malignant and shown.pixels[round(mass.centre[1]), round(mass.centre[0])] > 170
    assert len(new.others) == len(image["image"]["analysis"]["findings"]) > 0
    assert shown.pixels[: len(shown.pixels) // 10, -shown.pixels.shape[1] // 6 :].max() == 0, "the film's label is left"
    written = b"".join(file.name.encode() + file.read_bytes() for file in tmp_path.glob("after/**/*.*"))
    identifiers = (
        "export-",
        "Exportname",
        dataset.SOPInstanceUID,
        dataset.StudyInstanceUID,
        dataset.StudyDate,
        "admin",
    )
    assert [text for text in identifiers if text.encode() in written] == []


def test_a_model_is_trained_on_an_export(api, pacs, tmp_path):
    for number in range(4):
        pacs(*study(20 + number, patient=f"train-{number}")[:2])
    for found in api.reported("train-", 4):
        for image in api.ask("GET", f"studies/{found['id']}")["images"]:
            for place, _ in enumerate(image["image"]["analysis"]["findings"]):
                api.ask("POST", f"images/{image['id']}/marks", finding=place, rejected=place != on_the_mass(image))
    masses = sum(len(image.masses) for image in exported(api, tmp_path / "set").values())
    options = ("--from", "network", "--points-only", "--out", tmp_path / "model")
    (trained,) = json_lines("mammo", "train", tmp_path / "set", *options)
    assert masses >= 8 and (tmp_path / "model" / "CARD.md").is_file() and trained["model"] == str(tmp_path / "model")


def test_marks_are_checked_and_outlive_a_correction_of_the_patient(api, pacs):
    dataset = mammogram(phantom(80), patient="wrong-id", study=uid.generate_uid())
    pacs(dataset)
    (image,) = api.opened("wrong-id")["images"]
    path, box = f"images/{image['id']}/marks", {"x": 100, "y": 100, "width": 20, "height": 20}
    for wrong in ({"finding": 99}, box | {"x": 401}, box | {"width": 0}, box | {"rejected": True}):
        assert api.post(path, json=wrong).status_code == 400
    for mark in ({"finding": 0, "rejected": True}, {"finding": 0}, box):
        api.ask("POST", path, **mark)
    marks = api.opened("wrong-id")["images"][0]["marks"]
    assert [(mark["finding"], mark["rejected"], mark["reader"]) for mark in marks] == [
        (0, False, "admin"),
        (None, False, "admin"),
    ]

    dataset.PatientID = "right-id"
    pacs(dataset)
    corrected = api.opened("right-id")
    assert corrected["images"][0]["marks"] == marks and corrected["entry"]["reader_masses"] == 2
    assert api.found("wrong-id") == []


def test_erasure_leaves_no_identifier_but_the_audit_log_says_who_did_what(console, api, pacs, holders, tmp_path):
    secret = {"patient": "SECRET-ID-9", "PatientName": "Secretname^Jo", "AccessionNumber": "SECRET-ACC"}
    pacs(mammogram(phantom(90), study="1.90", **secret))
    api.upload(as_bytes(mammogram(phantom(91), study="1.91", **secret)), "Secretname.dcm").raise_for_status()
    api.upload(cv2.imencode(".png", phantom(92))[1].tobytes(), "Secretname.png").raise_for_status()
    reader = console.signed_in("rita", "reader")
    reader.reported("Secretname", 3)
    opened = reader.opened("secretname 1.90")
    study_id, image = opened["entry"]["id"], opened["images"][0]["id"]
    assert reader.get(f"images/{image}").content.startswith(b"\x89PNG")
    reader.ask("POST", f"images/{image}/marks", finding=0)
    reader.ask("POST", "resends", study_ids=[study_id])
    assert exported(reader, tmp_path)
    assert holders("secret")

    assert api.ask("DELETE", f"studies/{study_id}/patient") == {"studies": 2}
    assert api.ask("DELETE", f"studies/{api.found('secretname')[0]['id']}/patient") == {"studies": 1}
    assert holders("secretname") + holders("secret-") == []
    assert reader.get(f"images/{image}").status_code == reader.get(f"studies/{study_id}").status_code == 404
    events = [(event["actor"], event["action"]) for event in api.ask("GET", f"audit?search={study_id}")["events"]]
    assert events == [("admin", "erase"), ("rita", "resend"), ("rita", "confirm-mark"), ("rita", "view")]
    assert {"export", "list"} <= {event["action"] for event in api.ask("GET", "audit?search=rita")["events"]}
