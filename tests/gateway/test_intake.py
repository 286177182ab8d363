import socket
import sqlite3
import ssl
import subprocess

import httpx
import pydicom
import pytest
from pydicom import uid

from morava_api.v1.jobs_pb2 import STATUS_OK
from rigs.peers import Archive, certificate, dcmtk, push
from rigs.phantoms import as_bytes, mammogram, phantom
from rigs.processes import json_lines, morava, wait_for
from rigs.syntaxes import SYNTAXES, recoded


def stow(gateway, *parts, path="/dicom-web/studies", end=b"--edge--\r\n", **headers):
    body = b"".join(b"--edge\r\nContent-Type: application/dicom\r\n\r\n" + part + b"\r\n" for part in parts) + end
    headers.setdefault("Content-Type", 'multipart/related; type="application/dicom"; boundary="edge"')
    return httpx.post(
        f"http://{gateway.addresses['dicomweb']}{path}", content=body, headers=headers, trust_env=False, timeout=60
    )


def test_every_syntax_is_taken_and_stored_as_it_came(gateway, archive, tmp_path):
    archive.stop()
    host, port = gateway.start(archive.address).addresses["dicom"].split(":")
    subprocess.run([dcmtk("echoscu"), "-aec", "MORAVA", host, port], check=True)
    images = [recoded(mammogram(study=f"1.{index}"), name, tmp_path) for index, name in enumerate(SYNTAXES, 1)]
    odd = mammogram(study="1.99")
    odd.add_new(0x00091001, "UN", b"\xfe\xff\x00\xe0\xff\xff\xff\x7f")
    gateway.push(*images, odd)
    studies = wait_for(lambda: (found := gateway.studies()) and not any(study.open for study in found) and found)
    assert [found.images[0].status for found in studies] == [STATUS_OK] * (len(SYNTAXES) + 1)
    assert all(gateway.spooled(image) for image in images if not image.file_meta.TransferSyntaxUID.is_deflated)


def test_an_image_in_many_small_fragments_arrives_whole(gateway, archive, tmp_path):
    archive.stop()
    images = [mammogram(phantom(seed).repeat(2, 0).repeat(2, 1), PixelSpacing=[0.2, 0.2]) for seed in (1, 2)]
    for number, image in enumerate(images):
        image.save_as(tmp_path / f"{number}.dcm", enforce_file_format=True)
    address = gateway.start(archive.address).addresses["dicom"].split(":")
    command = [dcmtk("storescu"), "--max-send-pdu", "4096", "-aec", "MORAVA", *address, *tmp_path.glob("*.dcm")]
    subprocess.run(command, check=True)
    assert all(map(gateway.spooled, images))


def test_stow_takes_good_parts_and_names_the_bad(gateway):
    gateway.start()
    good = mammogram()
    answer = stow(gateway, as_bytes(good), b"no DICOM")
    assert answer.status_code == 202
    said = pydicom.Dataset.from_json(answer.text)
    assert said.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == good.SOPInstanceUID
    assert said.FailedSOPSequence[0].FailureReason == 0xC000
    assert stow(gateway, as_bytes(good), path="/dicom-web/studies/1.2.3").status_code == 200
    assert stow(gateway, as_bytes(mammogram()), path="/dicom-web/studies/9.9").status_code == 409
    assert stow(gateway, as_bytes(mammogram()), end=b"").status_code == 400
    assert stow(gateway, as_bytes(good), **{"Content-Type": "text/plain"}).status_code == 415
    assert stow(gateway, as_bytes(good), Host="elsewhere.invalid").status_code == 403
    assert [[image.status for image in found.images] for found in gateway.settled()] == [[STATUS_OK]]
    assert not list((gateway.data / "gateway" / "drafts").iterdir())

    gateway.start(env={"MORAVA_TOKEN": "sesame"})
    assert stow(gateway, as_bytes(good)).status_code == 401
    assert stow(gateway, as_bytes(good), Authorization="Bearer sesame").status_code == 200


def test_a_full_disk_a_long_backlog_and_a_huge_object_are_turned_away(gateway, stages):
    gateway.start(limits={"free_disk_mib": 2**40})
    assert push(gateway.addresses["dicom"], mammogram()) == [0xA700]
    assert stow(gateway, as_bytes(mammogram())).status_code == 503

    stages.running["preprocessing"].kill()
    gateway.start(limits={"backlog_images": 2, "object_mib": 1})
    images = [mammogram(phantom(200 + index)) for index in range(3)]
    assert push(gateway.addresses["dicom"], *images) == [0, 0, 0xA700]
    stages.start("preprocessing")
    gateway.settled()
    assert push(gateway.addresses["dicom"], images[2], mammogram(StudyInstanceUID=None)) == [0, 0xC000]

    huge = mammogram(phantom().repeat(6, 0).repeat(6, 1))
    assert push(gateway.addresses["dicom"], huge) != [0]
    assert stow(gateway, as_bytes(huge), path="/studies").status_code == 413
    wait_for(lambda: not list((gateway.data / "gateway" / "drafts").iterdir()))


def test_only_listed_senders_with_a_certificate_get_in_and_results_leave_by_tls(gateway, tmp_path):
    cert, key = certificate(tmp_path)
    tls = {"cert": cert, "key": key, "ca": cert}
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    serving.load_cert_chain(cert, key)
    archive = Archive(ssl_context=serving)
    address = gateway.start({"to": archive.address, "tls": tls}, senders=["PACS"], tls=tls).addresses["dicom"]
    calling = ssl.create_default_context(cafile=cert)
    options = {"tls_args": (calling, "127.0.0.1")}
    assert push(address, mammogram()) == push(address, mammogram(), **options) == [None]
    calling.load_cert_chain(cert, key)
    assert push(address, mammogram(), title="STRANGER", **options) == [None]
    assert push(address, mammogram(), called="ANOTHER", **options) == [None]
    with socket.create_connection(("127.0.0.1", int(address.split(":")[1]))):  # A caller that stays silent.
        gateway.push(mammogram(), **options)
    gateway.settled()
    assert len(archive.stored) == 2
    assert all(check["ok"] for check in json_lines("doctor", "--site", gateway.site, "--data", gateway.data))
    archive.stop()


def test_each_shared_file_gets_its_listed_outcome(gateway, data):
    outcomes = {
        "clunie": "no breast",
        "ge_essential": "",
        "hologic_dsm": "no whole breast",
        "hologic_tomo": "tomosynthesis",
        "openrem_GE_Seno_1_ForPresentation": "too small",
        "openrem_GE_Seno_1_ForProcessing": "For Processing",
        "wg04": None,
    }
    files = sorted((data / "dicom").glob("*.dcm"))
    gateway.start().push(*map(pydicom.dcmread, files))
    images = {image.sop_instance_uid: image for found in gateway.settled() for image in found.images}
    for file in files:
        (reason,) = (reason for name, reason in outcomes.items() if file.name.startswith(name))
        image = images.get(pydicom.dcmread(file).SOPInstanceUID)
        assert (
            image is None if reason is None else reason in image.reason and (image.status == STATUS_OK) == (not reason)
        )


def test_the_data_folder_is_private_has_one_owner_and_must_not_be_newer(gateway, stages):
    gateway.start().push(mammogram(SOPClassUID=uid.SecondaryCaptureImageStorage))
    gateway.settled()
    assert not any(path.stat().st_mode & 0o077 for path in (gateway.data, *gateway.data.rglob("*")))
    assert "already using" in morava(*gateway.command[1:], env=stages.env, expect=1).stderr
    gateway.stop()
    sqlite3.connect(gateway.data / "gateway" / "gateway.sqlite").execute("PRAGMA user_version = 99")
    assert "format 99" in morava(*gateway.command[1:], env=stages.env, expect=1).stderr


@pytest.mark.parametrize("step", ["sync", "keep"])
def test_success_is_not_answered_unless_the_image_reached_the_disk(tmp_path, monkeypatch, step):
    from morava_services.gateway import intake, store
    from morava_services.gateway.site import Site

    def broken(path):
        raise OSError(28, "No space left on device")

    kept = store.Store(tmp_path)
    monkeypatch.setattr(intake if step == "sync" else store, "sync", broken)
    with kept.draft() as draft:
        draft.write_bytes(as_bytes(mammogram()))
        assert intake.Intake(kept, Site(), "model", lambda: None).receive(draft, "PACS")[0] == 0xA700
    assert not kept.rows("SELECT * FROM images") and not list(kept.files.iterdir())
