"""C-STORE into Morava and into Orthanc, both of which sync each image to disk before they answer."""

import os
import subprocess
import tempfile
from pathlib import Path

import pydicom

from rigs.load import large_study
from rigs.peers import Orthanc, dcmtk
from rigs.processes import Platform, metric
from rigs.timing import median_of, say, seconds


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
    command = [dcmtk("storescu"), "-xs" if compressed else "-xe", "-aec", title, "+sd", *address.split(":"), folder]
    return seconds(subprocess.run, command, check=True, env=os.environ | {"TCP_NODELAY": "1"}) / 20


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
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
