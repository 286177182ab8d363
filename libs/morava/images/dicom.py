"""DICOM files: the header decides whether an image can be judged, and how it lies."""

import io
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from pydicom import Dataset, dcmread, uid
from pydicom.filereader import read_dataset, read_preamble

from morava.errors import Refused
from morava.images.dicom_greys import displayed
from morava.images.dicom_pixels import stored_pixels
from morava.images.files import MAX_FILE_BYTES
from morava.images.mammogram import Mammogram, Spacing, check_size

_PROJECTION_MODALITIES = {"MG", "DX", "CR", "RG", "OT", "SC", ""}
# View modifiers of CID 4015, by their SNOMED RT and SNOMED CT codes.
_PARTIAL_VIEWS = {
    "a spot compression view": {"R-102D7", "399055006"},
    "a magnified view": {"R-102D6", "399163009"},
}
_SPECIMEN_VIEWS = {"G-8310", "127457009"}
_IMPLANT_DISPLACED = {"R-102D5", "399209000"}
_VIEWS = {"R-10242": "CC", "399162004": "CC", "R-10226": "MLO", "399368009": "MLO"}


def decode_dicom(data: bytes, spacing_mm: Spacing | None = None) -> Mammogram:
    with _damage_refused():
        dataset = _parse(data)
        if reason := reason_not_judged(dataset):
            raise Refused(f"not analysed: {reason}")
        if "PixelData" not in dataset:
            raise Refused("the DICOM file has no pixel data: it is truncated, or not an image")
        check_size(dataset.Rows, dataset.Columns)
        along_rows, along_columns = _orientation(dataset)
        sideways = along_columns[:1] in ("A", "P")
        return Mammogram(
            displayed(stored_pixels(dataset), dataset),
            spacing_mm or _spacing_mm(dataset),
            _view(dataset),
            sideways,
            head_down="H" in (along_rows if sideways else along_columns),
        )


def reason_not_judged(dataset: Dataset) -> str | None:
    """Why the header rules out a whole-breast 2-D mammogram for presentation, if it does."""
    sop_class = dataset.get("SOPClassUID")
    image_type = str(dataset.get("ImageType", "")).upper()
    views, modifiers = _view_codes(dataset)
    if (
        sop_class == uid.BreastTomosynthesisImageStorage
        or "TOMO" in image_type
        or "GENERATED_2D" in image_type
    ):
        return "a tomosynthesis image, or one synthesised from it"
    if (dataset.get("Modality") or "") not in _PROJECTION_MODALITIES:
        return "not a mammogram: the modality is not projection X-ray"
    if not any(
        part in (dataset.get("BodyPartExamined") or "BREAST").upper() for part in ("BREAST", "MAMM")
    ) and (dataset.get("Modality") != "MG"):
        return "not a mammogram: the header names another body part"
    if (
        sop_class == uid.DigitalMammographyXRayImageStorageForProcessing
        or dataset.get("PresentationIntentType") == "FOR PROCESSING"
    ):
        return "a For Processing image; send its For Presentation twin"
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        return f"it has {int(dataset.NumberOfFrames)} frames, and a mammogram has one"
    for view, codes in _PARTIAL_VIEWS.items():
        if modifiers & codes:
            return f"{view}, with no whole breast"
    if "STEREO" in image_type:
        return "a stereotactic view, with no whole breast"
    if views & _SPECIMEN_VIEWS or dataset.get("ViewPosition") == "SPECIMEN":
        return "a specimen, with no whole breast"
    if dataset.get("BreastImplantPresent") == "YES" and not modifiers & _IMPLANT_DISPLACED:
        return "the breast has an implant in view"
    return None


@contextmanager
def _damage_refused() -> Iterator[None]:
    """pydicom's errors and warnings quote header values, so only their kind is passed on."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (Refused, MemoryError):
        raise
    except Exception as error:
        raise Refused(f"the DICOM file is truncated or damaged ({type(error).__name__})") from None


def _parse(data: bytes) -> Dataset:
    file = io.BytesIO(data)
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, _vr, _length: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        # pydicom would inflate without bound.
        inflated = zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(), MAX_FILE_BYTES + 1)
        if len(inflated) > MAX_FILE_BYTES:
            raise Refused(f"too large: the file inflates past the limit of {MAX_FILE_BYTES >> 20} MiB")
        dataset = read_dataset(io.BytesIO(inflated), False, True)
        dataset.file_meta = meta  # type: ignore[assignment]
        return dataset
    dataset = dcmread(io.BytesIO(data), force=True)
    dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian)
    return dataset


def _spacing_mm(dataset: Dataset) -> Spacing | None:
    """PixelSpacing, else the detector's spacing over the magnification (PS3.3 10.7)."""
    magnification = float(dataset.get("EstimatedRadiographicMagnificationFactor") or 1)
    for keyword, divisor in (("PixelSpacing", 1.0), ("ImagerPixelSpacing", magnification)):
        if keyword in dataset and dataset[keyword].VM == 2 and min(dataset[keyword].value) > 0:
            between_rows, between_columns = dataset[keyword].value
            return float(between_rows) / divisor, float(between_columns) / divisor
    return None


def _orientation(dataset: Dataset) -> tuple[str, str]:
    if "PatientOrientation" in dataset and dataset["PatientOrientation"].VM == 2:
        return dataset.PatientOrientation[0], dataset.PatientOrientation[1]
    return "", ""


def _view_codes(dataset: Dataset) -> tuple[set[str], set[str]]:
    views = dataset.get("ViewCodeSequence") or []
    modifiers = [modifier for view in views for modifier in view.get("ViewModifierCodeSequence") or []]
    return {view.get("CodeValue") for view in views}, {modifier.get("CodeValue") for modifier in modifiers}


def _view(dataset: Dataset) -> str:
    coded = (_VIEWS[code] for code in _view_codes(dataset)[0] if code in _VIEWS)
    return str(dataset.get("ViewPosition") or next(coded, ""))
