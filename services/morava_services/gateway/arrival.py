"""Reading a DICOM object that a PACS pushed: what it is, and whose."""

import contextlib
import hashlib
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pydicom import Dataset, Sequence, uid

from morava.errors import Refused
from morava.images.dicom import READ_TAGS, damage_refused, parse_dicom
from morava.images.dicom_header import is_for_processing, reason_not_judged
from morava.images.files import MAX_FILE_BYTES
from morava.images.mammogram import Spacing
from morava.reports.dicom.instances import MANUFACTURER
from morava.reports.dicom.source import Source

_NAMING = ("IssuerOfPatientID", "PatientID", "PatientName", "AccessionNumber")


@dataclass(frozen=True)
class Ignored:
    """An object that is counted, and never part of a report."""

    kind: str


@dataclass(frozen=True)
class Arrival:
    """`pixels` is a hash of the pixel data, and `content` of that with all else that analysis reads.

    `reason` is why the image cannot be judged, or empty. `spacing_mm` is one that was given with a picture file.
    """

    source: Source
    issuer: str
    patient_id: str
    pixels: str
    content: str
    for_processing: bool
    reason: str
    patient_name: str
    accession: str = ""
    spacing_mm: Spacing | None = None

    @property
    def study_id(self) -> str:
        """Without a patient id, only the name and birth date can tell two patients apart."""
        identity = self.source.identity
        patient = self.patient_id or (identity.get("PatientName"), identity.get("PatientBirthDate"))
        return digest(self.issuer, patient, identity["StudyInstanceUID"])[:16]

    @property
    def age_days(self) -> int:
        """A study without a readable date counts as new."""
        with contextlib.suppress(ValueError):
            return (date.today() - date.fromisoformat(self.source.identity.get("StudyDate", "").replace(".", ""))).days
        return 0


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def read_arrival(path: Path, uploaded: bool = False) -> Arrival | Ignored:
    """Raises Refused if the object cannot be filed under any study."""
    with path.open("rb") as file, damage_refused():
        dataset = parse_dicom(file, pixels=False)
        file.read(8 if dataset.original_encoding[0] else 12)  # Past the tag, to the value.
        pixel_hash = hashlib.file_digest(file, "sha256")
        pixel_hash.update(dataset.get("PixelData") or b"")  # A deflated file is read whole.
        if not (dataset.get("SOPClassUID") and dataset.get("SOPInstanceUID") and dataset.get("StudyInstanceUID")):
            raise Refused("the object lacks its SOP class, SOP instance or study UID")
        if kind := _ignored(dataset, uploaded):
            return Ignored(kind)
        read = [dataset.get_item(tag) for tag in sorted(dataset.keys() & READ_TAGS - {0x7FE00010})]
        content = digest(pixel_hash.hexdigest(), [(element.tag, _plain(element.value)) for element in read])
        source = Source.of(dataset)
        reason = reason_not_judged(dataset) or ""
        if not reason and path.stat().st_size > MAX_FILE_BYTES:
            reason = f"too large: past the limit of {MAX_FILE_BYTES >> 20} MiB"
        issuer, patient_id, name, accession = (str(dataset.get(key) or "").strip() for key in _NAMING)
        processing = is_for_processing(dataset)
        return Arrival(source, issuer, patient_id, pixel_hash.hexdigest(), content, processing, reason, name, accession)


def picture_arrival(data: bytes, name: str, spacing_mm: Spacing | None) -> Arrival:
    """A picture file names no patient, so it is a study of its own, under identifiers made from its content."""
    pixels = hashlib.sha256(data).hexdigest()
    own = f"2.25.{int(pixels[:32], 16)}"
    identity = {"StudyInstanceUID": own, "PatientName": name.encode().decode("latin-1")}
    source = Source(uid.SecondaryCaptureImageStorage, own, own, "", "", "", identity, {"spacing_mm": spacing_mm})
    content = digest(pixels, spacing_mm)
    return Arrival(source, "", f"picture-{pixels[:12]}", pixels, content, False, "", name, spacing_mm=spacing_mm)


def _ignored(dataset: Dataset, uploaded: bool) -> str | None:
    equipment = (dataset.get("Manufacturer"), dataset.get("ManufacturerModelName"))
    if MANUFACTURER.upper() in (str(name).upper() for name in equipment):
        return "own_result"
    # A reader chose this file, as for `detect`, where a PACS may send all that it has.
    if uploaded and not reason_not_judged(dataset):
        return None
    if dataset.get("Modality") != "MG":
        return "derived" if dataset.get("Modality") in ("SR", "PR", "KO", "SEG", "DOC") else "other_modality"
    # Archives of scanned film use Secondary Capture too, but other systems' screenshots say what they are.
    is_capture = dataset.SOPClassUID.startswith(uid.SecondaryCaptureImageStorage)
    is_screenshot = is_capture and "SECONDARY" in str(dataset.get("ImageType")) and "DERIVED" in str(dataset.ImageType)
    is_grey = str(dataset.get("PhotometricInterpretation")).startswith("MONOCHROME")
    return "derived" if is_screenshot or not is_grey else None


def _plain(value: object) -> object:
    """A sequence of undefined length comes parsed, and its `repr` does not show the items."""
    if isinstance(value, Sequence):
        return [[(element.tag, _plain(element.value)) for element in entry.elements()] for entry in value]
    return value
