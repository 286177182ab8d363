"""Wall-clock time of mammography through the CLI, gRPC and DICOM. Run it on an idle machine."""

import tempfile
import time
from pathlib import Path

from morava.images.files import ImageFile
from morava.mammo.models import DEFAULT_MODEL, find_model
from morava_services.gateway.client import GatewayClient
from rigs.load import LARGE, large_study
from rigs.peers import Archive, push
from rigs.places import DATA
from rigs.processes import Platform, morava, wait_for
from rigs.timing import median_of, say, seconds

MIAS = DATA / "mammograms" / "mini-mias"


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
