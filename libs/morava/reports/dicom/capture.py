"""Secondary Captures, which every viewer shows: each view with its marks, or with the reason it has none."""

from collections.abc import Iterator

import cv2
import numpy as np
from pydicom import Dataset, uid

from morava.reports.dicom.instances import instance, item, reference
from morava.reports.dicom.report import Report
from morava.reports.overlay import draw_marks, write_lines

_NOTE_SHAPE = (384, 640, 3)


def secondary_captures(report: Report) -> Iterator[Dataset]:
    for number, image in enumerate(report.images, 1):
        marks = [mark for mark in report.marks if mark.image is image]
        if image.analysis:
            view = cv2.imdecode(np.frombuffer(image.view_png, np.uint8), cv2.IMREAD_GRAYSCALE)
            assert view is not None
            picture = draw_marks(view, image.shape, image.findings, marks[0].number if marks else 1)
        else:
            picture = np.zeros(_NOTE_SHAPE, np.uint8)
        write_lines(picture, [image.statement, *(mark.statement for mark in marks), f"Study: {report.summary}"])
        capture = instance(
            *(report, "sc", uid.SecondaryCaptureImageStorage, "OT", number),
            ImageType=["DERIVED", "SECONDARY"],
            ConversionType="WSD",
            BodyPartExamined="BREAST",
            ImageLaterality=image.source.side or "U",
            PatientOrientation=image.source.orientation if "\\" in image.source.orientation else "",
            SourceImageSequence=[reference(image.source)],
            DerivationDescription=" ".join([f"{image.statement}.", report.summary])[:1024],
            ImageComments="\r\n".join([image.statement, *(mark.statement for mark in marks)]),
            BurnedInAnnotation="YES",
        )
        capture.update(
            item(
                Rows=picture.shape[0],
                Columns=picture.shape[1],
                SamplesPerPixel=3,
                PhotometricInterpretation="RGB",
            )
        )
        capture.update(item(PlanarConfiguration=0, BitsAllocated=8, BitsStored=8, HighBit=7, PixelRepresentation=0))
        capture.add_new("PixelData", "OB", picture.tobytes())
        yield capture
