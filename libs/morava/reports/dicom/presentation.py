"""Greyscale presentation states (GSPS): the marks as a layer over the original images."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydicom import Dataset, uid

from morava import NOTICE
from morava.reports.dicom.content import polygon
from morava.reports.dicom.instances import instance, item, reference
from morava.reports.dicom.report import Mark, Report, ReportedImage

_LAYER = "MORAVA"


def presentation_states(report: Report) -> Iterator[Dataset]:
    """One for each analysed image, since a state replaces its image's own window."""
    for number, image in enumerate((image for image in report.images if image.analysis), 1):
        marks = [mark for mark in report.marks if mark.image is image]
        rows, columns = image.shape
        note = _text(
            f"{image.statement}. Study: {report.summary} {NOTICE}",
            BoundingBoxAnnotationUnits="DISPLAY",
            BoundingBoxTopLeftHandCorner=[0.02, 0.88],
            BoundingBoxBottomRightHandCorner=[0.98, 0.99],
            BoundingBoxTextHorizontalJustification="LEFT",
        )
        annotation = item(GraphicLayer=_LAYER, TextObjectSequence=[note, *map(_label, marks)])
        if marks:
            annotation.GraphicObjectSequence = [_outline(mark) for mark in marks]
        area = item(
            DisplayedAreaTopLeftHandCorner=[1, 1],
            DisplayedAreaBottomRightHandCorner=[columns, rows],
            PresentationSizeMode="SCALE TO FIT",
        )
        if spacing_mm := image.source.display["spacing_mm"]:
            area.PresentationPixelSpacing = [f"{step:.8g}" for step in spacing_mm]
        else:
            area.PresentationPixelAspectRatio = [1, 1]
        series = item(SeriesInstanceUID=image.source.series_uid, ReferencedImageSequence=[reference(image.source)])
        yield instance(
            *(report, "gsps", uid.GrayscaleSoftcopyPresentationStateStorage, "PR", number),
            Laterality="",
            ContentLabel=_LAYER,
            ContentDescription=f"Morava marks, {image.source.label} (research use only)",
            ContentCreatorName="",
            PresentationCreationDate=report.written.strftime("%Y%m%d"),
            PresentationCreationTime=report.written.strftime("%H%M%S"),
            ReferencedSeriesSequence=[series],
            DisplayedAreaSelectionSequence=[area],
            GraphicLayerSequence=[item(GraphicLayer=_LAYER, GraphicLayerOrder=1)],
            GraphicAnnotationSequence=[annotation],
            **_greys(image),
        )


def _text(text: str, **place: Any) -> Dataset:
    return item(UnformattedTextValue=text[:1024], **place)


def _label(mark: Mark) -> Dataset:
    top = min(mark.finding.outline, key=lambda point: point[1])
    return _text(mark.statement, AnchorPointAnnotationUnits="PIXEL", AnchorPoint=list(top), AnchorPointVisibility="N")


def _outline(mark: Mark) -> Dataset:
    points = polygon(mark.finding)
    return item(
        GraphicAnnotationUnits="PIXEL",
        GraphicDimensions=2,
        NumberOfGraphicPoints=len(points) // 2,
        GraphicData=points,
        GraphicType="POLYLINE",
        GraphicFilled="N",
    )


def _greys(image: ReportedImage) -> dict[str, Any]:
    display = image.source.display
    greys: dict[str, Any] = {"PresentationLUTShape": "INVERSE" if display["inverse"] else "IDENTITY"}
    if "RescaleSlope" in display:
        greys |= {"RescaleIntercept": "0", "RescaleType": "US"}
        greys |= {key: value for key, value in display.items() if key.startswith("Rescale")}
    if "WindowWidth" in display:
        window = {key: value for key, value in display.items() if key.startswith(("Window", "VOI"))}
        greys["SoftcopyVOILUTSequence"] = [item(**window)]
    elif "table" in display:
        (count, first, bits), entries = display["table"]
        table = Dataset()  # A presentation state's table has 8 or 16 bits.
        table.add_new("LUTDescriptor", "SS" if first < 0 else "US", [count, first, 16])
        table.add_new("LUTData", "OW", (np.frombuffer(bytes.fromhex(entries), "<u2") << 16 - bits).tobytes())
        greys["SoftcopyVOILUTSequence"] = [item(VOILUTSequence=[table])]
    return greys
