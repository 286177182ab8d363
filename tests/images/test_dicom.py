import copy
import io

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset, uid
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from morava.errors import Refused
from morava.images.dicom import anonymous_copy
from morava.images.reading import decode_mammogram, read_mammogram
from rigs.phantoms import as_bytes, mammogram, phantom
from rigs.syntaxes import SYNTAXES, recoded

PIXELS = phantom()


def decoded(**tags):
    return decode_mammogram(as_bytes(mammogram(**tags)))


def view_code(value, *modifiers):
    view = Dataset()
    view.CodeValue, view.ViewModifierCodeSequence = value, [view_code(modifier)[0] for modifier in modifiers]
    return [view]


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_every_syntax_gives_the_same_picture_and_a_cut_file_a_reason(syntax, tmp_path):
    recoded(mammogram(), syntax, tmp_path)
    data = (tmp_path / "recoded.dcm").read_bytes()
    for version in (data, anonymous_copy(data)):
        np.testing.assert_allclose(decode_mammogram(version).pixels, PIXELS, atol=2 if syntax == "jpeg-12-bit" else 0)
    assert b"Testname" not in anonymous_copy(data) and b"PAT-1" not in anonymous_copy(data)
    with pytest.raises(Refused, match="truncated"):
        decode_mammogram(data[: len(data) * 2 // 3])


def test_a_bare_data_set_is_read():
    file, dataset = io.BytesIO(), mammogram()
    del dataset.file_meta
    dataset.save_as(file, implicit_vr=True)
    np.testing.assert_array_equal(decode_mammogram(anonymous_copy(file.getvalue())).pixels, PIXELS)


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_rescale_comes_before_the_window_as_in_pydicom(function):
    dataset = mammogram(
        RescaleSlope=2, RescaleIntercept=-100, WindowCenter=3000, WindowWidth=2500, VOILUTFunction=function
    )
    expected = apply_voi_lut(apply_modality_lut(dataset.pixel_array, dataset), dataset)
    np.testing.assert_allclose(decode_mammogram(as_bytes(dataset)).pixels, (expected + 100) / 8190 * 255, atol=0.51)


def test_a_voi_table_is_applied_as_in_pydicom(data):
    import imagecodecs

    file = data / "dicom" / "ge_essential_jpll_voilut_2.dcm"
    dataset = pydicom.dcmread(file)
    stored = imagecodecs.jpegsof3_decode(pydicom.encaps.get_frame(dataset.PixelData, 0))
    np.testing.assert_allclose(read_mammogram(file).pixels, apply_voi_lut(stored, dataset) / 4095 * 255, atol=0.51)


@pytest.mark.parametrize("shape", [None, "INVERSE"])
def test_monochrome1_is_one_inversion(shape):
    image = decoded(pixels=~PIXELS, PhotometricInterpretation="MONOCHROME1", PresentationLUTShape=shape)
    np.testing.assert_array_equal(image.pixels, PIXELS)


def test_padding_is_black_and_takes_no_part_in_the_stretch():
    plain = mammogram(PIXELS // 2, WindowCenter=None, WindowWidth=None)
    padded, stored = copy.deepcopy(plain), plain.pixel_array.copy()
    stored[:, -8:] = 4095
    padded.PixelData = stored.tobytes()
    padded.add_new("PixelPaddingValue", "US", 4095)
    np.testing.assert_array_equal(*(decode_mammogram(as_bytes(dataset)).pixels for dataset in (plain, padded)))


def test_signed_values_and_unused_bits_are_understood():
    dataset = mammogram(PixelRepresentation=1, WindowCenter=-8)
    dataset.PixelData = ((PIXELS.astype(np.int16) * 16 - 2048) & 0x0FFF | 0x4000).tobytes()
    np.testing.assert_array_equal(decode_mammogram(as_bytes(dataset)).pixels, PIXELS)


def test_spacing_is_the_pixels_else_the_detectors_else_an_estimate():
    detector = {"ImagerPixelSpacing": [0.6, 0.9], "EstimatedRadiographicMagnificationFactor": 1.5}
    assert decoded(**detector).known_spacing_mm == (0.4, 0.4)
    assert decoded(PixelSpacing=None, **detector).known_spacing_mm == pytest.approx((0.4, 0.6))
    assert decoded(PixelSpacing=None).known_spacing_mm is None


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({"PresentationIntentType": "FOR PROCESSING"}, "For Processing"),
        ({"SOPClassUID": uid.BreastTomosynthesisImageStorage}, "tomosynthesis"),
        ({"ImageType": ["DERIVED", "PRIMARY", "", "GENERATED_2D"]}, "synthesised"),
        ({"ViewCodeSequence": view_code("399162004", "399163009")}, "magnified"),
        ({"ViewCodeSequence": view_code("R-10242", "R-102D7")}, "spot"),
        ({"ViewCodeSequence": view_code("G-8310")}, "specimen"),
        ({"BreastImplantPresent": "YES"}, "implant"),
        ({"Modality": "CT"}, "not a mammogram"),
        ({"Modality": "DX", "BodyPartExamined": "CHEST"}, "another body part"),
        ({"Rows": 60000, "Columns": 60000}, "past the limit"),
        ({"PixelSpacing": [40, 40]}, "check the spacing"),
    ],
)
def test_the_header_gives_a_reason_not_a_score(tags, reason):
    with pytest.raises(Refused, match=reason):
        decoded(**tags)


def test_a_displaced_implant_is_no_obstacle():
    assert decoded(BreastImplantPresent="YES", ViewCodeSequence=view_code("399162004", "399209000")).view == "CC"


SMALL = as_bytes(mammogram(PIXELS[::4, ::4], PixelSpacing=[1.6, 1.6], SOPInstanceUID="1.2", SeriesInstanceUID="1.3"))


@given(st.lists(st.tuples(st.integers(128, 800), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_header_is_read_or_refused_without_naming_the_patient(changes):
    data = bytearray(SMALL)
    for position, value in changes:
        data[position] = value
    try:
        assert decode_mammogram(bytes(data)).pixels.dtype == np.uint8
    except Refused as refusal:
        assert "Testname" not in str(refusal)
