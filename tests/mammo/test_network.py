import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pydicom
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

from morava.errors import Refused
from morava.images.mammogram import Mammogram
from morava.images.reading import read_mammogram
from morava.mammo.breast import WORKING_MM, Breast
from morava.mammo.evaluation import evaluate
from morava.mammo.labelled import read_labelled
from morava.mammo.models import find_model, load_model, open_model
from morava.mammo.network.detector import UNFAMILIAR
from morava.mammo.network.outline import outlined
from morava.mammo.network.proposals import Proposal
from morava.mammo.network.views import Scene, Window, levelled
from morava.mammo.pipeline import analyse, conclude, detect
from morava.mammo.regions import regions_from_bytes, regions_to_bytes
from rigs.phantoms import MASS_AT, SPACING_MM, phantom

SPACING = (SPACING_MM, SPACING_MM)


@pytest.fixture(scope="module")
def model():
    return load_model("network")


def test_it_is_the_default_and_small_enough_to_ship():
    assert find_model().digest == find_model("network").digest
    assert len(find_model().packed) < 25e6


def test_a_mass_is_found_measured_and_rated(model):
    (finding,) = detect(Mammogram(phantom(), SPACING), model).findings
    assert np.hypot(finding.x - MASS_AT[0], finding.y - MASS_AT[1]) * SPACING_MM < 2
    assert finding.size_mm == pytest.approx(2 * 24 * SPACING_MM, rel=0.25)
    assert all(0 < value < 1 for value in (finding.score, finding.malignancy, finding.reliability))
    assert not detect(Mammogram(phantom(mass=False), SPACING), model).findings


def test_real_masses_of_an_unseen_set_are_found(model, mias):
    images = read_labelled(mias)
    done = evaluate(model, [image for image in images if image.masses][:24] + [i for i in images if not i.masses][:8])
    assert done.froc.sensitivity_at(0.5) > 0.65


def test_a_mirror_image_gets_the_mirrored_marks(model, mias):
    image = read_mammogram(mias / "mdb028.png", (0.2, 0.2))
    (mark, *_), (mirrored, *_) = (
        detect(replace(image, pixels=np.ascontiguousarray(pixels)), model).findings
        for pixels in (image.pixels, image.pixels[:, ::-1])
    )
    assert (1024 - mirrored.x, mirrored.y, mirrored.score) == pytest.approx((mark.x, mark.y, mark.score), rel=0.01)


def test_stages_that_share_only_bytes_agree_with_one_process(model):
    def fresh():
        return open_model(model.stored)

    image = Mammogram(phantom(3), SPACING)
    breast = Breast.from_bytes(fresh().preprocess(image).to_bytes())
    regions = regions_from_bytes(regions_to_bytes(fresh().segment(breast)))
    features = fresh().describe(breast, regions)
    assert features.shape == (len(regions), len(model.feature_names))
    assert conclude(fresh(), breast, regions, features, fresh().classify(features)) == analyse(
        model.preprocess(image), model
    )


def test_every_stage_accepts_no_regions(model):
    breast = model.preprocess(Mammogram(phantom(), SPACING))
    features = model.describe(breast, [])
    assert conclude(model, breast, [], features, model.classify(features)).findings == ()


def test_detection_imports_no_training_library():
    script = """
import json, sys
from morava.images.mammogram import Mammogram
from morava.mammo.models import load_model
from morava.mammo.pipeline import analyse
import numpy as np
y, x = np.mgrid[-300:300, :400]
model = load_model("network")
breast = model.preprocess(Mammogram((200 - np.hypot(x, y) * 0.7).clip(0).astype(np.uint8)))
before = list(sys.modules)
analyse(breast, model)
print(json.dumps([before, list(sys.modules)]))
"""
    before, after = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert "onnxruntime" in set(after) - set(before)
    assert not {"torch", "sklearn", "numba", "onnx"} & set(after)


def test_a_damaged_network_is_named(model):
    damaged = open_model(replace(model.stored, files={**model.stored.files, "scout.onnx": b"no network"}))
    with pytest.raises(Refused, match="network is damaged"):
        detect(Mammogram(phantom(), SPACING), damaged)


def eight_bits(pixels):
    return cv2.normalize(pixels.astype(float), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


STRANGERS = {
    "noise": lambda: np.random.default_rng(0).integers(256, size=(800, 600)),
    "clouds": lambda: cv2.GaussianBlur(np.random.default_rng(0).normal(size=(800, 600)), (0, 0), 12),
    "chessboard": skimage.data.checkerboard,
    "head phantom": skimage.data.shepp_logan_phantom,
    "spine CT": lambda: pydicom.examples.ct.pixel_array,
    "abdomen MR": lambda: pydicom.examples.overlay.pixel_array,
    "photograph": skimage.data.camera,
}


@pytest.mark.parametrize("name", STRANGERS)
def test_what_is_no_mammogram_is_refused_or_flagged(model, name):
    try:
        said = model.preprocess(Mammogram(eight_bits(STRANGERS[name]()))).warnings
    except Refused as refusal:
        assert "no breast" in str(refusal)
    else:
        assert said == (UNFAMILIAR,)


def test_mammograms_of_other_equipment_are_not_flagged(model, data, mias):
    digital = [read_mammogram(path) for path in (data / "dicom").glob("ge_essential_*")]
    assert len(digital) == 3 and not any(model.preprocess(image).warnings for image in digital)
    assert np.mean([bool(model.preprocess(image.read()).warnings) for image in read_labelled(mias)[::8]]) < 0.1


def test_a_mark_with_a_stronger_rival_keeps_its_score_but_is_trusted_less(model):
    breast = model.preprocess(Mammogram(phantom(), SPACING))
    alone = model.describe(breast, model.segment(breast))[:1]
    rivals = np.vstack([alone, alone + 1])
    assert model.classify(rivals).mass[0] == pytest.approx(model.classify(alone).mass[0])
    first, second = (model.assess(rows, model.classify(rows))["reliability"][0] for rows in (alone, rivals))
    assert second < first


@given(st.floats(0, 2 * np.pi), st.floats(0.25, 1.2), st.floats(-8, 8), st.floats(-8, 8))
def test_a_window_shows_each_place_where_it_says(angle, pixel_mm, right, down):
    spot = np.array([60.0, 50.0])
    y, x = (np.indices((480, 600)) + 0.5) * WORKING_MM
    pixels = (250 * np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / 8)).astype(np.uint8)
    scene = Scene.of(Breast(pixels, np.ones_like(pixels), np.eye(3), True))
    axes = pixel_mm * np.array([[np.cos(angle), np.sin(angle)], [np.sin(angle), -np.cos(angle)]])
    window = Window(spot - [right, down], axes, (160, 192))
    moments = cv2.moments(scene.through(window)[0])
    seen = window.place_mm(moments["m10"] / moments["m00"] + 0.5, moments["m01"] / moments["m00"] + 0.5)
    assert seen == pytest.approx(spot, abs=0.05)


def test_levelled_greys_hardly_depend_on_brightness_and_contrast():
    greys = phantom().astype(np.float32)
    mask = (greys > 20).astype(np.float32)
    assert np.abs(levelled(greys, mask) - levelled(1.7 * greys + 30, mask))[mask > 0].mean() < 0.05


def test_an_outline_follows_the_edge_and_not_the_proposal():
    truth = cv2.ellipse(np.zeros((300, 300), np.uint8), ((150, 150), (110, 80), 30), 1, -1)
    region = outlined(80 + 60 * truth, Proposal(np.array([31.0, 29.5]), np.array([20.0, 20.0]), 0, 0), np.empty(0))
    found = np.zeros_like(truth)
    found[region.box] = region.mask
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.95


@given(st.floats(0, 20), st.floats(0, 30), st.floats(3, 110), st.floats(3, 110))
def test_an_outline_is_never_empty_and_stays_in_the_image(x, y, width, height):
    pixels = np.random.default_rng(0).integers(256, size=(150, 100), dtype=np.uint8)
    region = outlined(pixels, Proposal(np.array([x, y]), np.array([width, height]), 0, 0), np.empty(0))
    assert region.mask.any() and pixels[region.box].shape == region.mask.shape
