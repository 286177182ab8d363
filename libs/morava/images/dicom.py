"""DICOM files to Mammograms."""

import io
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from pydicom import Dataset, FileMetaDataset, dcmread, uid
from pydicom.filereader import read_dataset, read_preamble
from pydicom.tag import Tag

from morava.errors import Refused
from morava.images.dicom_greys import displayed
from morava.images.dicom_header import orientation, reason_not_judged, stated_spacing_mm, view_of
from morava.images.dicom_pixels import stored_pixels
from morava.images.files import MAX_FILE_BYTES
from morava.images.mammogram import Mammogram, Spacing, check_size

# Its warnings about odd values quote them, and they may be a patient's.
warnings.filterwarnings("ignore", module=r"pydicom\.")

_READ = """SOPClassUID ImageType Modality PresentationIntentType BodyPartExamined BreastImplantPresent
    ViewPosition ViewCodeSequence PatientOrientation PixelSpacing ImagerPixelSpacing
    EstimatedRadiographicMagnificationFactor Rows Columns NumberOfFrames PhotometricInterpretation BitsAllocated
    BitsStored PixelRepresentation PixelPaddingValue PixelPaddingRangeLimit RescaleSlope RescaleIntercept
    ModalityLUTSequence VOILUTSequence VOILUTFunction WindowCenter WindowWidth PresentationLUTShape PixelData"""
READ_TAGS = frozenset(map(Tag, _READ.split()))
"""All that analysis reads. None names a patient, a study, a date or a site."""


def decode_dicom(data: bytes, spacing_mm: Spacing | None = None) -> Mammogram:
    with damage_refused():
        dataset = _anonymous(parse_dicom(io.BytesIO(data)))
        if reason := reason_not_judged(dataset):
            raise Refused(reason)
        if "PixelData" not in dataset:
            raise Refused("the DICOM file has no pixel data: it is truncated, or not an image")
        check_size(dataset.Rows, dataset.Columns)
        along_rows, along_columns = orientation(dataset)
        sideways = along_columns[:1] in ("A", "P")
        return Mammogram(
            displayed(stored_pixels(dataset), dataset),
            spacing_mm or stated_spacing_mm(dataset),
            view_of(dataset),
            sideways,
            head_down="H" in (along_rows if sideways else along_columns),
        )


def anonymous_copy(data: bytes) -> bytes:
    """A DICOM file that decodes to the same Mammogram, and holds nothing but READ_TAGS."""
    with damage_refused():
        dataset, copy = _anonymous(parse_dicom(io.BytesIO(data))), io.BytesIO()
        dataset.save_as(copy)
        return copy.getvalue()


def parse_dicom(file: BinaryIO, pixels: bool = True) -> Dataset:
    """Values are parsed when they are first used, so an odd element that nobody reads does no harm."""
    read_preamble(file, force=True)
    meta = FileMetaDataset(read_dataset(file, False, True, stop_when=lambda tag, _vr, _length: tag.group != 2))
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        # pydicom would inflate without bound.
        inflated = zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(MAX_FILE_BYTES), MAX_FILE_BYTES + 1)
        if len(inflated) > MAX_FILE_BYTES:
            raise Refused(f"too large: the file inflates past the limit of {MAX_FILE_BYTES >> 20} MiB")
        dataset = read_dataset(io.BytesIO(inflated), False, True)
        meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    else:
        file.seek(0)
        dataset = dcmread(file, force=True, stop_before_pixels=not pixels)
        implicit = dataset.original_encoding[0]
        meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian)
    dataset.file_meta = meta
    return dataset


@contextmanager
def damage_refused() -> Iterator[None]:
    """pydicom's errors quote header values, so only their kind is passed on."""
    try:
        yield
    except Refused, MemoryError:
        raise
    except Exception as error:
        raise Refused(f"the DICOM file is truncated or damaged ({type(error).__name__})") from None


def _anonymous(dataset: Dataset) -> Dataset:
    for tag in dataset.keys() - READ_TAGS:
        del dataset[tag]
    syntax = dataset.file_meta.TransferSyntaxUID
    dataset.preamble, dataset.file_meta = bytes(128), FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset
