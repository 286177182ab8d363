import csv
from pathlib import Path

import cv2
import numpy as np
import pytest

from morava.errors import Refused
from morava.images.files import ImageFile
from morava.images.mammogram import Mammogram
from morava.mammo.breast import isolate_breast
from morava.mammo.evaluation import evaluate
from morava.mammo.labelled import LabelledImage, Mass, read_labelled
from morava.mammo.models import load_model
from morava.mammo.network.proposals import propose
from morava.mammo.network.training.batches import ScoutBatches, cell_targets
from morava.mammo.network.training.examples import example, is_held_out, without_lone_pathology
from morava.mammo.network.training.report import calibration_error
from morava.mammo.pipeline import detect
from rigs.phantoms import MASS_AT, SPACING_MM, phantom
from rigs.processes import json_lines, morava

SPACING = (SPACING_MM, SPACING_MM)
MASS = Mass(MASS_AT[0] - 30, MASS_AT[1] - 20, 60, 40)


def labelled(*masses, patient="p"):
    return LabelledImage(ImageFile(Path("a.png"), SPACING), patient, masses)


@pytest.fixture(scope="module")
def phantom_example():
    return example(labelled(MASS), isolate_breast(Mammogram(phantom(), SPACING)))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """30 patients with one image and one mass each; the last four are for testing."""
    folder = tmp_path_factory.mktemp("site")
    with (folder / "images.csv").open("w") as images, (folder / "truth.csv").open("w") as truth:
        csv.writer(images).writerow(["file", "patient", "split", "density", "row_spacing_mm", "col_spacing_mm"])
        csv.writer(truth).writerow(["file", "x", "y", "w", "h"])
        for seed in range(30):
            cv2.imwrite(folder / f"{seed}.png", phantom(seed))
            csv.writer(images).writerow([f"{seed}.png", seed, "train" if seed < 26 else "test", 2, *SPACING])
            csv.writer(truth).writerow([f"{seed}.png", MASS_AT[0] - 24, MASS_AT[1] - 24, 48, 48])
    return folder


def test_labels_follow_the_breast_when_it_is_turned_upright():
    box = Mass(400 - MASS.left - MASS.width, MASS.top, MASS.width, MASS.height)
    turned = example(labelled(box), isolate_breast(Mammogram(np.fliplr(phantom()).copy(), SPACING)))
    (mass,) = turned.labels.masses
    pixels = cv2.blur(turned.scene.levels[0][:, :500], (61, 61))
    assert np.array(cv2.minMaxLoc(pixels)[3]) * 0.2 == pytest.approx(mass.centre, abs=1.5)
    assert (mass.width, mass.height) == pytest.approx((24, 16))


def test_the_scouts_targets_decode_to_the_labelled_box(phantom_example):
    targets = cell_targets(phantom_example, phantom_example.scene.whole())
    assert targets["share"].sum() == pytest.approx(1) and not (targets["clear"] * targets["share"] > 0.01).any()
    maps = np.array([[np.log(targets["share"] + 1e-9), *targets["box"], targets["clear"]]], np.float32)
    (found,) = propose(lambda _: maps, phantom_example.scene, 1, flips=1)
    (mass,) = phantom_example.labels.masses
    assert [*found.centre_mm, *found.size_mm] == pytest.approx([*mass.centre, mass.width, mass.height], abs=0.01)


def test_augmented_targets_lie_on_the_mass(phantom_example):
    batch = ScoutBatches([phantom_example])(np.random.default_rng(0))
    cells = batch["pixels"].reshape(8, 32, 8, 20, 8).mean(axis=(2, 4))
    shown = batch["share"].any(axis=(1, 2))
    assert shown.sum() >= 5 and ((cells * batch["share"]).sum(axis=(1, 2))[shown] > 1).all()


def test_a_set_of_cancers_alone_teaches_nothing_about_malignancy():
    malignant, benign = (labelled(Mass(0, 0, 9, 9, malignant=kind)) for kind in (True, False))
    assert without_lone_pathology([malignant])[0].masses[0].malignant is None
    assert without_lone_pathology([malignant, benign]) == [malignant, benign]


def test_the_asked_share_of_patients_is_held_out():
    assert np.mean([is_held_out(labelled(patient=f"P{n}"), 0.15) for n in range(4000)]) == pytest.approx(0.15, abs=0.02)


def test_calibration_error_is_the_mean_gap_of_equal_bins():
    scores, true = np.repeat([0.9, 0.2], 10), np.array([1] * 6 + [0] * 4 + [1] * 3 + [0] * 7)
    assert calibration_error(scores, true, bins=2) == pytest.approx((0.3 + 0.1) / 2)


def test_an_interrupted_descent_ends_where_a_whole_one_does(tmp_path):
    torch = pytest.importorskip("torch")
    from morava.mammo.network.training.descent import Course, descend

    def trained(checkpoint, stop_after=np.inf, fingerprint="data"):
        torch.manual_seed(0)
        network = torch.nn.Sequential(torch.nn.Conv2d(1, 2, 3), torch.nn.Dropout(), torch.nn.Conv2d(2, 2, 3))
        taken = []

        def batches(random):
            if len(taken) >= stop_after:
                raise KeyboardInterrupt
            taken.append(1)
            return {"pixels": random.standard_normal((2, 1, 6, 6), np.float32)}

        course = Course(300, 0.01, 0, tmp_path / checkpoint, fingerprint)
        descend(network, batches, lambda outputs, _: (outputs - 1).square().mean(), course)
        return [parameter.tolist() for parameter in network.parameters()], len(taken)

    with pytest.raises(KeyboardInterrupt):
        trained("broken.npz", stop_after=270)
    assert trained("broken.npz") == (trained("whole.npz")[0], 50)
    with pytest.raises(Refused, match="other images or settings"):
        trained("whole.npz", fingerprint="other data")


def test_the_shipped_networks_run_alike_in_pytorch():
    pytest.importorskip("torch")
    from morava.mammo.network.training.descent import runner
    from morava.mammo.network.training.layers import Judge, Scout
    from morava.mammo.network.training.onnx_file import load_onnx

    model = load_model("network")
    for network, stored, shape in ((Scout(), model.scout, (192, 96)), (Judge(), model.judge, (128, 128))):
        load_onnx(network, stored.onnx)
        pixels = np.random.default_rng(0).standard_normal((1, 1, *shape), np.float32)
        np.testing.assert_allclose(runner(network.eval())(pixels), stored(pixels), atol=1e-3)


def test_imagenet_weights_fit_the_networks():
    torch = pytest.importorskip("torch")
    from morava.mammo.network.training.layers import Judge, Scout
    from morava.mammo.network.training.onnx_file import load_onnx

    model = load_model("network")
    for kind, stored in ((Scout, model.scout), (Judge, model.judge)):
        fresh, shipped = kind(), kind()
        fresh.load_pretrained()
        load_onnx(shipped, stored.onnx)
        # Training leaves the first layers as they came.
        torch.testing.assert_close(*(list(n.body[:4].parameters()) for n in (fresh, shipped)), atol=1e-3, rtol=1e-3)


def test_a_site_fine_tunes_and_gets_a_model_with_a_card(site, tmp_path):
    pytest.importorskip("torch")
    out = tmp_path / "ours"
    steps = ("--scout-steps", 2, "--judge-steps", 2, "--held-out", 0.5)
    (summary,) = json_lines("mammo", "train", site, "--from", "network", "--out", out, *steps, "--test", site)
    assert summary["images"] + summary["held_out"] == 26
    assert summary["tests"][site.name]["sensitivity"]["0.5"] == 1
    model = load_model(out)
    assert model.scout != load_model("network").scout and not (out / "checkpoints").exists()
    assert b".py" not in model.scout.onnx[:20000]
    analysis = detect(Mammogram(phantom(99), SPACING), model)
    assert analysis.findings[0].malignancy is None and not analysis.warnings
    card = (out / "CARD.md").read_text()
    assert "fine-tuned from the model `network`" in card and "| BI-RADS 2 | 4 | 1.000 | 1.00 to 1.00 |" in card


def test_a_site_sets_its_own_operating_points(site, tmp_path):
    rates = ("--specific", 0.5, "--sensitive", 2)
    morava("mammo", "train", site, "--split", "test", "--from", "network", "--points-only", *rates, "--out", tmp_path)
    model = load_model(tmp_path)
    assert model.stored.files == load_model("network").stored.files
    matches = evaluate(model, read_labelled(site, "test")).matches
    false = np.array([score for each in matches for score, hit in zip(each.scores, each.hits, strict=True) if not hit])
    assert [(false >= model.operating_points[name]).sum() / 4 for name in ("specific", "sensitive")] == [0.5, 2]


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        (["--folds", 3], 2, "needs --model thesis"),
        (["--points-only"], 2, "name it with --from"),
        (["--from", "thesis"], 2, "is no network"),
        (["--specific", 3], 2, "no larger than the second"),
        (["--split", "all", "--test", "SITE"], 1, "shares 4 images"),
        (["--split", "test"], 1, "add images"),
    ],
)
def test_a_training_that_cannot_work_says_why_at_once(site, tmp_path, options, code, cause):
    options = [site if option == "SITE" else option for option in options]
    assert cause in morava("mammo", "train", site, "--out", tmp_path / "m", *options, expect=code).stderr
