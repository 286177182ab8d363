"""The Imaging Measurement Report (PS3.16 TID 1500), with one planar region for each mark."""

from collections.abc import Iterator

from pydicom import Dataset, uid

from morava import NOTICE
from morava.reports.dicom import content as sr
from morava.reports.dicom.content import CONTAINS, CONTEXT, MODIFIER
from morava.reports.dicom.instances import IMPLEMENTATION_UID, MANUFACTURER
from morava.reports.dicom.report import Mark, Report

_SIDES = {"L": ("7771000", "SCT", "Left"), "R": ("24028007", "SCT", "Right")}
# Orthanc's Stone viewer draws a region only if its image has this name.
_ORIGINAL_SOURCE = ("111040", "DCM", "Original Source")


def measurement_reports(report: Report) -> Iterator[Dataset]:
    library = sr.container(
        CONTAINS,
        ("126200", "DCM", "Image Library Group"),
        *(sr.image(CONTAINS, None, i.source) for i in report.images),
    )
    groups = [_group(report, mark) for mark in report.marks]
    yield sr.document(
        *(report, "sr", uid.ComprehensiveSRStorage, "1500", ("126000", "DCM", "Imaging Measurement Report")),
        sr.language(),
        sr.code(CONTEXT, ("121005", "DCM", "Observer Type"), ("121007", "DCM", "Device")),
        sr.uid_of(CONTEXT, ("121012", "DCM", "Device Observer UID"), IMPLEMENTATION_UID),
        sr.text(CONTEXT, ("121013", "DCM", "Device Observer Name"), MANUFACTURER),
        sr.code(MODIFIER, ("121058", "DCM", "Procedure reported"), ("71651007", "SCT", "Mammography")),
        sr.container(CONTAINS, sr.IMAGE_LIBRARY, library),
        sr.container(
            CONTAINS,
            ("126010", "DCM", "Imaging Measurements"),
            sr.text(MODIFIER, sr.ALGORITHM_NAME, MANUFACTURER),
            sr.text(MODIFIER, sr.ALGORITHM_VERSION, report.model),
            *groups,
        ),
        sr.container(
            CONTAINS,
            ("C0034375", "UMLS", "Qualitative Evaluations"),
            sr.text(CONTAINS, ("121073", "DCM", "Impression"), report.summary),
            *(sr.text(CONTAINS, sr.COMMENT, statement) for statement in (*report.view_statements(), NOTICE)),
        ),
    )


def _group(report: Report, mark: Mark) -> Dataset:
    finding, source = mark.finding, mark.image.source
    side = [sr.code(MODIFIER, ("272741003", "SCT", "Laterality"), _SIDES[source.side])] if source.side else []
    size = [] if finding.size_mm is None else [sr.number(CONTAINS, sr.LONG_AXIS, finding.size_mm, sr.MILLIMETRE)]
    return sr.container(
        CONTAINS,
        ("125007", "DCM", "Measurement Group"),
        sr.text(CONTEXT, sr.TRACKING_ID, mark.name),
        sr.uid_of(CONTEXT, sr.TRACKING_UID, report.uid("mark", mark.number)),
        sr.code(CONTAINS, ("121071", "DCM", "Finding"), sr.MASS),
        sr.region(
            CONTAINS,
            ("111030", "DCM", "Image Region"),
            sr.polygon(finding),
            sr.image(sr.SELECTED, _ORIGINAL_SOURCE, source),
        ),
        sr.code(MODIFIER, ("363698007", "SCT", "Finding Site"), ("76752008", "SCT", "Breast"), *side),
        *size,
        sr.number(CONTAINS, sr.CERTAINTY, 100 * finding.score, sr.PERCENT),
        sr.text(CONTAINS, sr.COMMENT, mark.statement),
    )
