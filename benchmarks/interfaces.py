"""Wall-clock time of mammography through the CLI, gRPC and DICOM. Run it on an idle machine."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import pydicom

from morava.images.files import ImageFile
from morava.mammo.models import DEFAULT_MODEL, find_model
from morava_services.gateway.client import GatewayClient
from rigs.load import LARGE, large_study
from rigs.peers import Archive, Orthanc, push
from rigs.places import DATA
from rigs.processes import Platform, metric, morava, wait_for

MIAS = DATA / "mammograms" / "mini-mias"


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def median_of(count, measure):
    """After one run that warms up."""
    return statistics.median([measure() for _ in range(count + 1)][1:])


def say(what, value):
    print(f"{what}: {value:.3f} s", flush=True)


def detection(platform, model):
    say(
        f"{model}: CLI, one film",
        median_of(3, lambda: seconds(morava, "detect", MIAS / "mdb001.png", "--model", model)),
    )
    say(
        f"{model}: CLI, one 3062 x 2394 DICOM file",
        median_of(3, lambda: seconds(morava, "detect", LARGE, "--model", model)),
    )
    films = sorted(MIAS.glob("*.png"))[:100]
    say(f"{model}: CLI, 100 films", seconds(morava, "detect", *films, "--model", model))
    say(
        f"{model}: CLI --server, 100 films",
        seconds(morava, "detect", *films, "--model", model, "--server", platform.gateway),
    )
    client = GatewayClient(platform.gateway)
    digest, spacings = client.use_model(find_model(model)), (0.094 + step * 1e-6 for step in range(99))
    once = lambda: seconds(client.detect, ImageFile(LARGE, (next(spacings),) * 2), digest)  # noqa: E731
    say(f"{model}: gRPC, one 3062 x 2394 DICOM file", median_of(5, once))


def study_latency(platform, archive):
    """From the last image's acknowledgement; the four are pushed back to back."""
    reports = len(archive.reports())
    push(platform.endpoints["dicom"], *large_study())
    return seconds(wait_for, lambda: len(archive.reports()) > reports)


def receiving(folder, title, address, compressed):
    """Seconds an image for DCMTK's storescu, with twenty new images on one association."""
    folder.mkdir(exist_ok=True)
    for index, view in enumerate(view for _ in range(5) for view in large_study()):
        if not compressed:
            view.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
            view["PixelData"] = pydicom.DataElement("PixelData", "OW", os.urandom(3062 * 2394 * 2))
        view.PresentationIntentType = "FOR PROCESSING"  # Spooled like any other, but analysis takes no core away.
        view.save_as(folder / f"{index}.dcm")
    os.sync()
    command = ["storescu", "-xs" if compressed else "-xe", "-aec", title, "+sd", *address.split(":"), folder]
    return seconds(subprocess.run, command, check=True, env=os.environ | {"TCP_NODELAY": "1"}) / 20


with tempfile.TemporaryDirectory() as scratch:
    folder, archive = Path(scratch), Archive()
    say("morava --help", median_of(5, lambda: seconds(morava, "--help")))
    started = time.perf_counter()
    with Platform(folder / "data", "--send-to", archive.address) as platform:
        say("morava up, until ready", time.perf_counter() - started)
        for model in dict.fromkeys(["thesis", DEFAULT_MODEL]):
            detection(platform, model)
        say(
            "DICOM, a four-view study's last image to its report",
            median_of(5, lambda: study_latency(platform, archive)),
        )
    archive.stop()
    with Platform(folder / "other", "--quiet-seconds", "999") as platform, Orthanc(folder / "orthanc") as orthanc:
        nodes = {"MORAVA": platform.endpoints["dicom"], "ORTHANC": f"127.0.0.1:{orthanc.dicom_port}"}
        for compressed in (True, False):
            for node in nodes.items():
                each = median_of(3, lambda node=node, kind=compressed: receiving(folder / "sent", *node, kind))
                say(f"{node[0]} receives a {'JPEG-lossless' if compressed else 'uncompressed'} image", each)
        assert (
            metric(
                platform.endpoints["services"]["gateway"]["metrics"], "morava_objects_received_total", result="stored"
            )
            == 160
        )
