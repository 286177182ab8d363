"""Content items of structured reports (PS3.3 C.17), and the document around them."""

from collections.abc import Sequence
from typing import Any

from pydicom import Dataset

from morava.mammo.findings import Finding
from morava.reports.dicom.instances import instance, item, reference, study_references
from morava.reports.dicom.report import Report
from morava.reports.dicom.source import Source

Code = tuple[str, str, str]
"""Value, scheme and meaning."""

CONTAINS, MODIFIER, PROPERTY = "CONTAINS", "HAS CONCEPT MOD", "HAS PROPERTIES"
CONTEXT, INFERRED, SELECTED = "HAS OBS CONTEXT", "INFERRED FROM", "SELECTED FROM"

MASS = ("129793001", "SCT", "Mammography breast density")
CERTAINTY = ("111012", "DCM", "Certainty of Finding")
LONG_AXIS = ("103339001", "SCT", "Long Axis")
COMMENT = ("121106", "DCM", "Comment")
IMAGE_LIBRARY = ("111028", "DCM", "Image Library")
ALGORITHM_NAME = ("111001", "DCM", "Algorithm Name")
ALGORITHM_VERSION = ("111003", "DCM", "Algorithm Version")
TRACKING_ID = ("112039", "DCM", "Tracking Identifier")
TRACKING_UID = ("112040", "DCM", "Tracking Unique Identifier")
PERCENT, MILLIMETRE = ("%", "UCUM", "Percent"), ("mm", "UCUM", "millimeter")


def code(relation: str, name: Code, value: Code, *children: Dataset) -> Dataset:
    return _node(relation, "CODE", name, children, ConceptCodeSequence=_coded(value))


def text(relation: str, name: Code, value: str) -> Dataset:
    return _node(relation, "TEXT", name, (), TextValue=value)


def uid_of(relation: str, name: Code, value: str) -> Dataset:
    return _node(relation, "UIDREF", name, (), UID=value)


def number(relation: str, name: Code, value: float, unit: Code) -> Dataset:
    measured = item(NumericValue=f"{value:.4g}", MeasurementUnitsCodeSequence=_coded(unit))
    return _node(relation, "NUM", name, (), MeasuredValueSequence=[measured])


def container(relation: str, name: Code, *children: Dataset) -> Dataset:
    return _node(relation, "CONTAINER", name, children, ContinuityOfContent="SEPARATE")


def image(relation: str, name: Code | None, source: Source, *children: Dataset) -> Dataset:
    return _node(relation, "IMAGE", name, children, ReferencedSOPSequence=[reference(source)])


def region(relation: str, name: Code, points: Sequence[float], selected_from: Dataset) -> Dataset:
    kind = "POINT" if len(points) == 2 else "POLYLINE"
    return _node(relation, "SCOORD", name, [selected_from], GraphicType=kind, GraphicData=list(points))


def by_reference(relation: str, *position: int) -> Dataset:
    return item(RelationshipType=relation, ReferencedContentItemIdentifier=list(position))


def language() -> Dataset:
    return code(MODIFIER, ("121049", "DCM", "Language of Content Item and Descendants"), ("en", "RFC5646", "English"))


def polygon(finding: Finding) -> list[float]:
    """x, y, x, y, ... with the first point again at the end."""
    return [value for point in (*finding.outline, finding.outline[0]) for value in point]


def document(report: Report, form: str, class_uid: str, template: str, title: Code, *children: Dataset) -> Dataset:
    sources = [image.source for image in report.images]
    dataset = instance(
        *(report, form, class_uid, "SR"),
        ContentDate=report.written.strftime("%Y%m%d"),
        ContentTime=report.written.strftime("%H%M%S"),
        CompletionFlag="COMPLETE",
        VerificationFlag="UNVERIFIED",
        ReferencedPerformedProcedureStepSequence=[],
        PerformedProcedureCodeSequence=[],
        CurrentRequestedProcedureEvidenceSequence=study_references(
            report, [(source.series_uid, source.class_uid, source.instance_uid) for source in sources]
        ),
        ValueType="CONTAINER",
        ConceptNameCodeSequence=_coded(title),
        ContinuityOfContent="SEPARATE",
        ContentTemplateSequence=[item(MappingResource="DCMR", TemplateIdentifier=template)],
        ContentSequence=list(children),
    )
    if earlier := [entry for entry in report.replaces if entry[1] == class_uid]:
        dataset.PredecessorDocumentsSequence = study_references(report, earlier)
    return dataset


def _coded(value: Code) -> list[Dataset]:
    return [item(CodeValue=value[0], CodingSchemeDesignator=value[1], CodeMeaning=value[2])]


def _node(relation: str, kind: str, name: Code | None, children: Sequence[Dataset], **values: Any) -> Dataset:
    if name:
        values["ConceptNameCodeSequence"] = _coded(name)
    if children:
        values["ContentSequence"] = list(children)
    return item(RelationshipType=relation, ValueType=kind, **values)
