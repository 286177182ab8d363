"""Full-size studies for benchmarks."""

import itertools
import subprocess

import pydicom
from pydicom import uid

from rigs.peers import dcmtk
from rigs.phantoms import VIEWS
from rigs.places import DATA
from rigs.processes import free_port, is_listening, spawn, wait_for

LARGE = DATA / "dicom" / "ge_essential_jpll_voilut_1.dcm"
_numbers = itertools.count()


def large_study():
    """Four 3062 x 2394 JPEG-lossless views. Their spacings differ by a hair, so that no result can be reused."""
    views, study_uid = [], uid.generate_uid()
    for label in VIEWS:
        view = pydicom.dcmread(LARGE)
        view.StudyInstanceUID, view.SOPInstanceUID = study_uid, uid.generate_uid()
        view.ImageLaterality, view.ViewPosition = label.split()
        view.ImagerPixelSpacing = [f"{0.094 + next(_numbers) * 1e-9:.9f}"] * 2
        views.append(view)
    return views


def sink():
    """DCMTK's receiver, which confirms every object and keeps none: its process and address."""
    port = free_port()
    process = spawn(
        [dcmtk("storescp"), "--ignore", "--max-pdu", 131072, port], {"TCP_NODELAY": "1"}, stderr=subprocess.DEVNULL
    )
    wait_for(lambda: is_listening(port))
    return process, f"SINK@127.0.0.1:{port}"
