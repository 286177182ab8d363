import math

import cv2
import numpy as np
import pytest

from morava.errors import Refused
from morava.images.mammogram import Mammogram
from morava.images.reading import decode_mammogram, read_mammogram
from morava.mammo.breast import MUSCLE, TISSUE, Breast, isolate_breast
from morava.mammo.models import load_model
from morava.mammo.pipeline import detect
from rigs.phantoms import MASS_AT, SPACING_MM, as_bytes, mammogram, phantom

SPACING = (SPACING_MM, SPACING_MM)


def parts_in_input(image):
    breast = Breast.from_bytes(isolate_breast(image).to_bytes())
    return cv2.warpAffine(breast.parts, breast.to_input[:2], image.pixels.shape[::-1], flags=cv2.INTER_NEAREST)


def nearest(image, place):
    return min(detect(image, load_model("thesis"), 0).findings, key=lambda f: math.dist((f.x, f.y), place))


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def test_the_label_and_the_muscle_are_parted_from_tissue():
    parts = parts_in_input(Mammogram(phantom(muscle=True), SPACING))
    y, x = np.indices(parts.shape)
    assert dice(parts == MUSCLE, x / 110 + y / 280 < 1) > 0.95
    assert parts[MASS_AT[::-1]] == TISSUE and not parts[20:45, 340:390].any()
    assert MUSCLE not in parts_in_input(Mammogram(phantom(), SPACING))


def test_real_muscles_are_found_on_the_half_that_was_not_used_for_tuning(data):
    folder = data / "mammograms" / "ddsm-pectoral"
    scores = [
        dice(
            parts_in_input(read_mammogram(file)) == MUSCLE,
            cv2.imread(folder / "masks" / f"{file.stem}_LI.png", 0) == 255,
        )
        for file in sorted((folder / "images").iterdir())[1::2]
    ]
    assert np.mean(scores) > 0.85


@pytest.mark.parametrize(
    ("turn", "orientation", "place"),
    [
        (lambda a: a, ["A", "F"], lambda x, y: (x, y)),
        (np.fliplr, ["P", "F"], lambda x, y: (400 - x, y)),
        (lambda a: a[::-1, ::-1], ["P", "HR"], lambda x, y: (400 - x, 560 - y)),
        (np.transpose, ["F", "A"], lambda x, y: (y, x)),
        (lambda a: a[::-1, ::-1].T, ["H", "P"], lambda x, y: (560 - y, 400 - x)),
    ],
)
def test_findings_are_in_the_inputs_own_pixels_however_it_lies(turn, orientation, place):
    upright = phantom(muscle=True)
    expected = nearest(Mammogram(upright, SPACING), MASS_AT)
    turned = mammogram(np.ascontiguousarray(turn(upright)), "L MLO", PatientOrientation=orientation)
    found = nearest(decode_mammogram(as_bytes(turned)), place(*MASS_AT))
    assert (expected.x, expected.y) == pytest.approx(MASS_AT, abs=3)
    assert (found.x, found.y) == pytest.approx(place(expected.x, expected.y), abs=0.3)
    assert found.score == pytest.approx(expected.score, abs=0.05)
    assert 10 < found.size_mm < 25


def test_unequal_spacings_are_undone():
    found = detect(Mammogram(phantom().repeat(2, axis=1), (0.4, 0.2)), load_model("thesis"), 0).findings[0]
    assert (found.x / 2, found.y) == pytest.approx(MASS_AT, abs=3)
    assert found.width == pytest.approx(2 * found.height, rel=0.15)


NOISE = np.random.default_rng(0).integers(256, size=(560, 400), dtype=np.uint8)


@pytest.mark.parametrize(
    ("pixels", "reason"),
    [
        (NOISE * 0, "blank"),
        (NOISE * 0 + 255, "blank"),
        (NOISE, "no breast"),
        ((phantom() > 9) * np.uint8(200), "no breast"),
    ],
)
def test_what_is_no_breast_is_refused(pixels, reason):
    with pytest.raises(Refused, match=reason):
        isolate_breast(Mammogram(pixels, SPACING))
