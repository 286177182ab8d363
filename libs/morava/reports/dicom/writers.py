"""The formats that a destination can ask for."""

from collections.abc import Callable, Iterator

from pydicom import Dataset

from morava.reports.dicom.cad import cad_reports
from morava.reports.dicom.capture import secondary_captures
from morava.reports.dicom.measurement import measurement_reports
from morava.reports.dicom.presentation import presentation_states
from morava.reports.dicom.report import Report

WRITERS: dict[str, Callable[[Report], Iterator[Dataset]]] = {
    "sc": secondary_captures,
    "sr": measurement_reports,
    "cad-sr": cad_reports,
    "gsps": presentation_states,
}
