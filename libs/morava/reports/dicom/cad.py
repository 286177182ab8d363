"""The Mammography CAD SR (PS3.16 TID 4000), which mammography workstations draw as marks."""

from collections.abc import Iterator

from pydicom import Dataset, uid

from morava import NOTICE
from morava.reports.dicom import content as sr
from morava.reports.dicom.content import CONTAINS, CONTEXT, INFERRED, MODIFIER, PROPERTY
from morava.reports.dicom.instances import MANUFACTURER
from morava.reports.dicom.report import Mark, Outcome, Report, ReportedImage

_SIDES = {"L": ("80248007", "SCT", "Left breast"), "R": ("73056007", "SCT", "Right breast")}
_VIEWS = {"CC": ("399162004", "SCT", "cranio-caudal"), "MLO": ("399368009", "SCT", "medio-lateral oblique")}
_SUMMARIES = {
    (True, False): ("111241", "DCM", "All algorithms succeeded; without findings"),
    (True, True): ("111242", "DCM", "All algorithms succeeded; with findings"),
    (False, False): ("111243", "DCM", "Not all algorithms succeeded; without findings"),
    (False, True): ("111244", "DCM", "Not all algorithms succeeded; with findings"),
}
_NONE_SUCCEEDED = ("111245", "DCM", "No algorithms succeeded; without findings")
_LIBRARY_POSITION = (1, 2)
_ACQUIRED = "HAS ACQ CONTEXT"


def cad_reports(report: Report) -> Iterator[Dataset]:
    whole = report.outcome in (Outcome.MARKED, Outcome.CLEAN)
    some = whole or report.outcome is Outcome.PARTIAL
    succeeded = ("111222", "DCM", "Succeeded") if whole else ("111223", "DCM", "Partially Succeeded")
    yield sr.document(
        *(report, "cad-sr", uid.MammographyCADSRStorage, "4000", ("111036", "DCM", "Mammography CAD Report")),
        sr.language(),
        sr.container(CONTAINS, sr.IMAGE_LIBRARY, *map(_library_entry, report.images)),
        sr.code(
            CONTAINS,
            ("111017", "DCM", "CAD Processing and Findings Summary"),
            _SUMMARIES[whole, bool(report.marks)] if some else _NONE_SUCCEEDED,
            _description(PROPERTY, " ".join([report.summary, *(f"{s}." for s in report.view_statements()), NOTICE])),
            *_algorithm(report),
            *(_impression(report, mark) for mark in report.marks),
        ),
        sr.code(
            CONTAINS,
            ("111064", "DCM", "Summary of Detections"),
            succeeded if some else ("111224", "DCM", "Failed"),
            *_detections(report, ("111063", "DCM", "Successful Detections"), analysed=True),
            *_detections(report, ("111025", "DCM", "Failed Detections"), analysed=False),
        ),
        sr.code(CONTAINS, ("111065", "DCM", "Summary of Analyses"), ("111225", "DCM", "Not Attempted")),
    )


def _library_entry(image: ReportedImage) -> Dataset:
    side, view = _SIDES.get(image.source.side), _VIEWS.get(image.source.view)
    context = [sr.code(_ACQUIRED, ("111027", "DCM", "Image Laterality"), side)] if side else []
    context += [sr.code(_ACQUIRED, ("111031", "DCM", "Image View"), view)] if view else []
    return sr.image(CONTAINS, None, image.source, *context)


def _impression(report: Report, mark: Mark) -> Dataset:
    finding, place = mark.finding, (*_LIBRARY_POSITION, report.images.index(mark.image) + 1)
    shapes = (
        (("111010", "DCM", "Center"), [finding.x, finding.y]),
        (("111041", "DCM", "Outline"), sr.polygon(finding)),
    )
    return sr.container(
        INFERRED,
        ("111034", "DCM", "Individual Impression/Recommendation"),
        _must_be_shown(),
        _description(CONTAINS, mark.statement),
        sr.code(
            CONTAINS,
            ("111059", "DCM", "Single Image Finding"),
            sr.MASS,
            _must_be_shown(),
            sr.text(CONTEXT, sr.TRACKING_ID, mark.name),
            sr.uid_of(CONTEXT, sr.TRACKING_UID, report.uid("mark", mark.number)),
            *_algorithm(report),
            sr.number(PROPERTY, sr.CERTAINTY, 100 * finding.score, sr.PERCENT),
            *(sr.region(PROPERTY, name, points, sr.by_reference(sr.SELECTED, *place)) for name, points in shapes),
        ),
    )


def _detections(report: Report, name: sr.Code, analysed: bool) -> Iterator[Dataset]:
    images = [
        sr.by_reference(PROPERTY, *_LIBRARY_POSITION, position)
        for position, image in enumerate(report.images, 1)
        if bool(image.analysis) == analysed
    ]
    if images:
        detection = sr.code(CONTAINS, ("111022", "DCM", "Detection Performed"), sr.MASS, *_algorithm(report), *images)
        yield sr.container(INFERRED, name, detection)


def _description(relation: str, words: str) -> Dataset:
    return sr.text(relation, ("111033", "DCM", "Impression Description"), words)


def _must_be_shown() -> Dataset:
    required = ("111150", "DCM", "Presentation Required: Rendering device is expected to present")
    return sr.code(MODIFIER, ("111056", "DCM", "Rendering Intent"), required)


def _algorithm(report: Report) -> list[Dataset]:
    return [
        sr.text(PROPERTY, sr.ALGORITHM_NAME, MANUFACTURER),
        sr.text(PROPERTY, sr.ALGORITHM_VERSION, report.model),
    ]
