"""Made-up mammograms, for tests that need no real data."""

import io
from datetime import date

import cv2
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

SPACING_MM = 0.4
MASS_AT = (150, 330)
VIEWS = ("R CC", "L CC", "R MLO", "L MLO")


def phantom(seed=0, mass=True, muscle=False):
    """560 x 400 pixels of SPACING_MM: a half ellipse of cloudy tissue at the left edge, and a label."""
    y, x = np.mgrid[:560, :400]
    depth = np.clip(1 - (x / 300) ** 2 - ((y - 280) / (420 if muscle else 260)) ** 2, 0, None)
    clouds = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=x.shape), (0, 0), 1.5)
    greys = np.minimum(depth * 6, 1) ** 0.5 * (100 + 18 * clouds)
    if mass:
        greys += 90 * np.exp(-((np.hypot(x - MASS_AT[0], y - MASS_AT[1]) / 24) ** 3))
    if muscle:
        greys += 70 * (x / 110 + y / 280 < 1)
    greys[20:45, 340:390] = 250
    return greys.clip(0, 255).astype(np.uint8)


def mammogram(pixels=None, view="L CC", patient="PAT-1", study="1.2.3", **tags):
    """A For Presentation data set of 12 bits, whose window gives back `pixels`."""
    pixels = phantom() if pixels is None else pixels
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID = uid.DigitalMammographyXRayImageStorageForPresentation
    dataset.SOPInstanceUID, dataset.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    dataset.Modality, dataset.PresentationIntentType = "MG", "FOR PRESENTATION"
    dataset.PatientID, dataset.PatientName, dataset.StudyInstanceUID = patient, "Testname^Given", study
    dataset.StudyDate, dataset.StudyTime, dataset.StudyID = date.today().strftime("%Y%m%d"), "120000", "1"
    dataset.ImageLaterality, dataset.ViewPosition = view.split()
    dataset.PixelSpacing = [SPACING_MM, SPACING_MM]
    dataset.set_pixel_data(pixels.astype(np.uint16) * 16, "MONOCHROME2", 12, generate_instance_uid=False)
    dataset.WindowCenter, dataset.WindowWidth, dataset.VOILUTFunction = 2040, 4080, "LINEAR_EXACT"
    for keyword, value in tags.items():
        if value is None:
            dataset.pop(keyword, None)
        else:
            setattr(dataset, keyword, value)
    return dataset


def study(seed=0, mass=True, **tags):
    """The four usual views."""
    tags.setdefault("study", uid.generate_uid())
    return [mammogram(phantom(4 * seed + index, mass), view, **tags) for index, view in enumerate(VIEWS)]


def as_bytes(dataset):
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()
