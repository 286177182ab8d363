"""What a DICOM header says of an image: whether it can be judged, its view, spacing and orientation."""

from pydicom import Dataset, uid

from morava.images.mammogram import Spacing

_PROJECTION_MODALITIES = {"MG", "DX", "CR", "RG", "OT", "SC", ""}
# View modifiers of CID 4015, by their SNOMED RT and SNOMED CT codes.
_PARTIAL_VIEWS = {
    "a spot compression view": {"R-102D7", "399055006"},
    "a magnified view": {"R-102D6", "399163009"},
}
_SPECIMEN_VIEWS = {"G-8310", "127457009"}
_IMPLANT_DISPLACED = {"R-102D5", "399209000"}
_VIEWS = {"R-10242": "CC", "399162004": "CC", "R-10226": "MLO", "399368009": "MLO"}


def reason_not_judged(dataset: Dataset) -> str | None:
    """Why the header rules out a whole-breast 2-D mammogram for presentation, if it does."""
    sop_class = dataset.get("SOPClassUID")
    image_type = str(dataset.get("ImageType", "")).upper()
    views, modifiers = _view_codes(dataset)
    if sop_class == uid.BreastTomosynthesisImageStorage or "TOMO" in image_type or "GENERATED_2D" in image_type:
        return "a tomosynthesis image, or one synthesised from it"
    if (dataset.get("Modality") or "") not in _PROJECTION_MODALITIES:
        return "not a mammogram: the modality is not projection X-ray"
    if not any(part in (dataset.get("BodyPartExamined") or "BREAST").upper() for part in ("BREAST", "MAMM")) and (
        dataset.get("Modality") != "MG"
    ):
        return "not a mammogram: the header names another body part"
    if is_for_processing(dataset):
        return "a For Processing image; send its For Presentation twin"
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        return f"it has {int(dataset.NumberOfFrames)} frames, and a mammogram has one"
    for view, codes in _PARTIAL_VIEWS.items():
        if modifiers & codes:
            return f"{view}, with no whole breast"
    if "STEREO" in image_type:
        return "a stereotactic view, with no whole breast"
    if views & _SPECIMEN_VIEWS or dataset.get("ViewPosition") == "SPECIMEN":
        return "a specimen, with no whole breast"
    if dataset.get("BreastImplantPresent") == "YES" and not modifiers & _IMPLANT_DISPLACED:
        return "the breast has an implant in view"
    return None


def is_for_processing(dataset: Dataset) -> bool:
    return (
        dataset.get("SOPClassUID") == uid.DigitalMammographyXRayImageStorageForProcessing
        or dataset.get("PresentationIntentType") == "FOR PROCESSING"
    )


def stated_spacing_mm(dataset: Dataset) -> Spacing | None:
    """PixelSpacing, else the detector's spacing over the magnification (PS3.3 10.7)."""
    magnification = float(dataset.get("EstimatedRadiographicMagnificationFactor") or 1)
    for keyword, divisor in (("PixelSpacing", 1.0), ("ImagerPixelSpacing", magnification)):
        if keyword in dataset and dataset[keyword].VM == 2 and min(dataset[keyword].value) > 0:
            between_rows, between_columns = dataset[keyword].value
            return float(between_rows) / divisor, float(between_columns) / divisor
    return None


def orientation(dataset: Dataset) -> tuple[str, str]:
    """The patient directions along the rows and down the columns, or empty."""
    if "PatientOrientation" in dataset and dataset["PatientOrientation"].VM == 2:
        return dataset.PatientOrientation[0], dataset.PatientOrientation[1]
    return "", ""


def _view_codes(dataset: Dataset) -> tuple[set[str], set[str]]:
    views = dataset.get("ViewCodeSequence") or []
    modifiers = [modifier for view in views for modifier in view.get("ViewModifierCodeSequence") or []]
    return {view.get("CodeValue") for view in views}, {modifier.get("CodeValue") for modifier in modifiers}


def view_of(dataset: Dataset) -> str:
    """Such as CC or MLO, or empty."""
    coded = (_VIEWS[code] for code in _view_codes(dataset)[0] if code in _VIEWS)
    # CBIS-DDSM writes the view where the orientation belongs.
    misplaced = dataset.get("PatientOrientation") if dataset.get("PatientOrientation") in ("CC", "MLO") else ""
    return str(dataset.get("ViewPosition") or next(coded, misplaced)).upper()


def side_of(dataset: Dataset) -> str:
    """L, R, or empty."""
    side = str(dataset.get("ImageLaterality") or dataset.get("Laterality")).upper()[:1]
    return side if side in ("L", "R") else ""


def is_inverted(dataset: Dataset) -> bool:
    """MONOCHROME1 and an INVERSE shape state the same inversion."""
    return dataset.get("PhotometricInterpretation") == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE"
