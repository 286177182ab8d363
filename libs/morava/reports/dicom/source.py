"""What a report needs from the header of an image that it speaks of."""

import json
import re
import struct
from dataclasses import asdict, dataclass
from typing import Any, Self

from pydicom import Dataset

from morava.images.dicom_header import is_inverted, side_of, stated_spacing_mm, view_of

ALWAYS_COPIED = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyInstanceUID"),
    *("StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
_COPIED = (*ALWAYS_COPIED, "SpecificCharacterSet", "IssuerOfPatientID", "StudyDescription")
_DISPLAY = (
    "RescaleSlope",
    "RescaleIntercept",
    "RescaleType",
    "WindowCenter",
    "WindowWidth",
    "VOILUTFunction",
)


@dataclass(frozen=True)
class Source:
    """`identity` holds the patient and study values byte for byte, as Latin-1, whatever their character set.

    `display` holds the greyscale attributes and spacing that a presentation state must repeat.
    """

    class_uid: str
    instance_uid: str
    series_uid: str
    side: str
    view: str
    orientation: str
    identity: dict[str, str]
    display: dict[str, Any]

    @property
    def label(self) -> str:
        """Such as `L MLO`."""
        return f"{self.side} {self.view}".strip() or "Unnamed view"

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """From a data set as it was read, before anything has decoded its patient and study values."""
        return cls(
            str(dataset.SOPClassUID),
            str(dataset.SOPInstanceUID),
            str(dataset.get("SeriesInstanceUID") or dataset.SOPInstanceUID),
            side_of(dataset),
            re.sub(r"[^A-Z0-9 ]", "", view_of(dataset))[:16],
            _raw(dataset, "PatientOrientation"),
            {keyword: _raw(dataset, keyword) for keyword in _COPIED if _raw(dataset, keyword)},
            _display(dataset),
        )

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))


def _raw(dataset: Dataset, keyword: str) -> str:
    element = dataset.get_item(keyword)
    value = "" if element is None or element.value is None else element.value
    if isinstance(value, bytes):
        return value.decode("latin-1").rstrip(" \0")
    return value if isinstance(value, str) else "\\".join(value)


def _display(dataset: Dataset) -> dict[str, Any]:
    display: dict[str, Any] = {
        keyword: str(dataset[keyword].value[0] if dataset[keyword].VM > 1 else dataset[keyword].value)
        for keyword in _DISPLAY
        if keyword in dataset and dataset[keyword].VM
    }
    if "WindowCenter" not in display and dataset.get("VOILUTSequence"):
        table = dataset.VOILUTSequence[0]
        entries = (
            table.LUTData
            if isinstance(table.LUTData, bytes)
            else struct.pack(f"<{len(table.LUTData)}H", *table.LUTData)
        )
        display["table"] = [list(table.LUTDescriptor), entries.hex()]
    return display | {"inverse": is_inverted(dataset), "spacing_mm": stated_spacing_mm(dataset)}
