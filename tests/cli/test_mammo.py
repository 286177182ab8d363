import csv
import json
import runpy

import pytest
from PIL import Image

from morava.mammo.features import FEATURE_NAMES
from morava.mammo.labelled import read_labelled
from rigs.processes import json_lines, morava


@pytest.fixture(scope="module")
def small_set(mias, tmp_path_factory):
    """24 films with masses, as mini-MIAS is distributed."""
    folder = tmp_path_factory.mktemp("mias")
    names = [image.file.path.stem for image in read_labelled(mias) if image.masses][:24]
    for name in names:
        Image.open(mias / f"{name}.png").save(folder / f"{name}.pgm")
    lines = (mias / "Info.txt").read_text().splitlines()
    (folder / "Info.txt").write_text("\n".join(line for line in lines if line[:6] in names))
    return folder


def test_features_writes_106_named_columns_for_each_region(small_set, tmp_path):
    morava("mammo", "features", small_set, "--out", tmp_path / "features.csv")
    with (tmp_path / "features.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert tuple(rows[0])[5:] == FEATURE_NAMES
    assert {row["is_mass"] for row in rows} == {"0", "1"}


def test_a_name_that_looks_like_a_formula_stays_text(small_set, tmp_path):
    (tmp_path / "=1+1.pgm").symlink_to(small_set / "mdb005.pgm")
    assert morava("mammo", "features", "=1+1.pgm", cwd=tmp_path).stdout.splitlines()[1].startswith("'=1+1.pgm")


def test_tune_train_and_detect_follow_each_other(small_set, tmp_path):
    settings, model = tmp_path / "settings.json", tmp_path / "mine"
    (tuned,) = json_lines("mammo", "tune", small_set, "--out", settings)
    assert tuned["false_regions"] <= 4.14 and tuned["found"] >= 0.7 * tuned["masses"]
    options = ("--model", "thesis", "--settings", settings, "--folds", 3, "--surround")
    (trained,) = json_lines("mammo", "train", small_set, "--out", model, *options)
    assert trained["found"] == tuned["found"] and len(trained["auc"]) == 7
    assert "morava mammo train" in (model / "CARD.md").read_text()
    (line,) = json_lines("detect", small_set / "mdb028.pgm", "--model", model, "--min-score", 0)
    assert line["model"] == "mine" and line["findings"]


def test_the_thesis_protocol_compares_seven_classifiers_and_three_estimates(small_set, tmp_path):
    (summary,) = json_lines("mammo", "evaluate", small_set, "--protocol", "thesis", "--folds", 3, "--out", tmp_path)
    assert len(summary["auc"]) == 7 and len(summary["selected_features"]) == 25
    assert summary["reliability_against_error"]["cnk"]["r"] > 0.3
    assert all(Image.open(tmp_path / name).width > 500 for name in ("froc.png", "roc.png"))


def test_the_nested_protocol_never_analyses_a_patient_that_it_trained_on(small_set, monkeypatch):
    from morava.mammo.thesis import protocols, training

    trained_on = {}

    def train(name, surveyed, recipe):
        trained_on[name] = {image.patient for image in surveyed.images}
        return training.train(name, surveyed, recipe)

    monkeypatch.setattr(protocols, "train", train)
    done = protocols.nested(read_labelled(small_set), training.Recipe(classifier="logistic", folds=3))
    assert len(trained_on) == 3
    assert all(i.patient not in trained_on[r.analysis.model] for i, r in zip(done.images, done.results, strict=True))


def test_the_shipped_recipe_scores_on_mias_as_the_yardstick_says(data, mias, tmp_path):
    (summary,) = json_lines("mammo", "evaluate", mias / "images.csv", "--model", "thesis", "--out", tmp_path)
    found = [json.loads(line) for line in (tmp_path / "found.jsonl").read_text().splitlines()]
    expected = runpy.run_path(data.parent / "tools" / "froc.py")["froc"](mias, found)
    assert list(summary["sensitivity_by_false_marks"].values()) == pytest.approx(list(expected.values()))
    assert expected[4.0] > 0.6


def test_a_set_too_small_for_its_folds_is_refused_before_the_work(small_set, tmp_path):
    said = morava("mammo", "train", small_set, "--model", "thesis", "--out", tmp_path / "m", "--folds", 40, expect=1)
    assert "fewer folds" in said.stderr and "Surveying" not in said.stderr
