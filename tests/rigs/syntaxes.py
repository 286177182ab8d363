"""A data set in each transfer syntax, encoded by DCMTK where it has an encoder."""

import subprocess

import imagecodecs
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate

SYNTAXES = {
    "implicit": "dcmconv +ti",
    "big-endian": "dcmconv +tb",
    "deflated": "dcmconv +td",
    "rle": "dcmcrle",
    "jpeg-lossless": "dcmcjpeg +e1",
    "jpeg-12-bit": "dcmcjpeg +ee +q 98 +un",
    "jpeg-ls": "dcmcjpls",
    "jpeg-2000": None,
}


def recoded(dataset, syntax, folder):
    """It is also left in `folder`, as `recoded.dcm`."""
    plain, file = folder / "plain.dcm", folder / "recoded.dcm"
    dataset.save_as(plain, enforce_file_format=True)
    if SYNTAXES[syntax]:
        subprocess.run([*SYNTAXES[syntax].split(), plain, file], check=True)
    else:
        dataset = pydicom.dcmread(plain)
        frame = imagecodecs.jpeg2k_encode(dataset.pixel_array, codecformat="j2k", reversible=True, bitspersample=12)
        dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate([frame]), uid.JPEG2000Lossless
        dataset.save_as(file)
    return pydicom.dcmread(file)
