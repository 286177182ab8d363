"""A file's bytes to a Mammogram, whatever the file is called."""

from pathlib import Path

from morava.errors import Refused
from morava.images.files import read_file
from morava.images.mammogram import Mammogram, Spacing
from morava.images.picture import picture_pixels


def is_dicom(data: bytes) -> bool:
    # Some archives store a bare data set, which opens with an element of group 0002 or 0008.
    return data[128:132] == b"DICM" or data[:2] in (b"\x02\0", b"\x08\0")


def decode_mammogram(data: bytes, spacing_mm: Spacing | None = None) -> Mammogram:
    """A given spacing takes the place of the file's own."""
    if not data:
        raise Refused("not an image: the file is empty")
    if is_dicom(data):
        from morava.images.dicom import decode_dicom  # pydicom takes 0.2 s to import.

        return decode_dicom(data, spacing_mm)
    return Mammogram(picture_pixels(data), spacing_mm)


def read_mammogram(path: Path | str, spacing_mm: Spacing | None = None) -> Mammogram:
    return decode_mammogram(read_file(Path(path)), spacing_mm)
