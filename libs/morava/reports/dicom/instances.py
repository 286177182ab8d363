"""The modules that all our objects share: patient, study, series, equipment, and references to images."""

import io
from collections.abc import Iterable
from typing import Any

from pydicom import Dataset, FileMetaDataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import DataElement

from morava import __version__
from morava.reports.dicom.report import Report
from morava.reports.dicom.source import ALWAYS_COPIED, Source

MANUFACTURER = "Morava"
IMPLEMENTATION_UID = uid.UID("2.25.186214035792617448253913307561282905437")
IMPLEMENTATION_VERSION = f"MORAVA_{__version__}"[:16]

_SERIES = {"sc": (0, "marks"), "sr": (1, "report"), "cad-sr": (2, "CAD report"), "gsps": (3, "overlay")}


def item(**values: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in values.items():
        # What is copied from the source stays as it was sent, even where that breaks a rule.
        dataset.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))
    return dataset


def instance(report: Report, form: str, class_uid: str, modality: str, number: int = 1, **values: Any) -> Dataset:
    """An object of the report's study, in a series of its own for each `form` and version."""
    offset, title = _SERIES[form]
    date, time = report.written.strftime("%Y%m%d %H%M%S").split()
    copied = dict.fromkeys(ALWAYS_COPIED, "") | report.identity
    return item(
        **{
            key: text.encode("latin-1") if dictionary_VR(key) in ("PN", "LO", "SH") else text
            for key, text in copied.items()
        },
        SOPClassUID=class_uid,
        SOPInstanceUID=report.uid(form, number),
        InstanceNumber=number,
        InstanceCreationDate=date,
        InstanceCreationTime=time,
        Modality=modality,
        SeriesInstanceUID=report.uid(form),
        SeriesNumber=9000 + 10 * report.version + offset,
        SeriesDate=date,
        SeriesTime=time,
        SeriesDescription=f"Morava {title} v{report.version}, {report.outcome} (research use only)",
        Manufacturer=MANUFACTURER,
        ManufacturerModelName=MANUFACTURER,
        SoftwareVersions=[__version__, report.model[-64:].replace("\\", "/")],
        **values,
    )


def reference(source: Source) -> Dataset:
    return item(ReferencedSOPClassUID=source.class_uid, ReferencedSOPInstanceUID=source.instance_uid)


def study_references(report: Report, instances: Iterable[tuple[str, str, str]]) -> list[Dataset]:
    """The hierarchical reference macro (PS3.3 C.17-3), from series, class and instance UIDs."""
    series: dict[str, list[Dataset]] = {}
    for series_uid, class_uid, instance_uid in dict.fromkeys(instances):
        series.setdefault(series_uid, []).append(
            item(ReferencedSOPClassUID=class_uid, ReferencedSOPInstanceUID=instance_uid)
        )
    listed = [item(SeriesInstanceUID=series_uid, ReferencedSOPSequence=sops) for series_uid, sops in series.items()]
    return [item(StudyInstanceUID=report.identity["StudyInstanceUID"], ReferencedSeriesSequence=listed)]


def encoded(dataset: Dataset) -> bytes:
    dataset.file_meta = FileMetaDataset(
        item(
            TransferSyntaxUID=uid.ExplicitVRLittleEndian,
            ImplementationClassUID=IMPLEMENTATION_UID,
            ImplementationVersionName=IMPLEMENTATION_VERSION,
        )
    )
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()
