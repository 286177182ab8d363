import runpy
import shutil

import numpy as np
import pytest
from PIL import Image

from morava.errors import Refused
from morava.mammo.findings import Finding
from morava.mammo.froc import froc, match
from morava.mammo.labelled import read_labelled


@pytest.mark.parametrize(("name", "split"), [("mini-mias", None), ("cbis-ddsm", "test")])
@pytest.mark.parametrize("seed", range(3))
def test_froc_agrees_with_the_yardstick(data, name, split, seed):
    folder, rng = data / "mammograms" / name, np.random.default_rng(seed)
    images = read_labelled(folder, split)

    def scattered(image):
        near = [rng.normal(mass.centre, mass.width / 2) for mass in image.masses for _ in range(3)]
        places = [*near, *rng.uniform(0, 800, (rng.integers(6), 2))]
        return [Finding(*place, 9, 9, round(rng.random(), 2), None, 1) for place in places]

    marks = [scattered(image) for image in images]
    results = [{"file": str(i.file.path), "findings": list(map(vars, m))} for i, m in zip(images, marks, strict=True)]
    expected = runpy.run_path(data.parent / "tools" / "froc.py")["froc"](folder, results, split)
    curve = froc(list(map(match, images, marks, strict=True)))
    assert {rate: curve.sensitivity_at(rate) for rate in expected} == pytest.approx(expected)


def test_mias_as_distributed_gives_the_same_set_as_its_listing(mias, tmp_path):
    (tmp_path / "Info.txt").write_text((mias / "README").read_text() + (mias / "Info.txt").read_text())
    Image.open(mias / "mdb001.png").save(tmp_path / "mdb001.pgm")
    distributed, listed = read_labelled(tmp_path), read_labelled(mias)

    def labels(images):
        return [(i.file.path.stem, i.file.spacing_mm, i.patient, i.tissue, i.masses) for i in images]

    assert labels(distributed) == labels(listed)
    assert (len(listed), sum(len(image.masses) for image in listed)) == (296, 92)
    np.testing.assert_array_equal(distributed[0].read().pixels, listed[0].read().pixels)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("other.png,1,1,5,5", "not listed"),
        ("mdb001.png,1,1,0,5", "positive size"),
        ("mdb001.png,1,,5,5", "`y` is empty"),
    ],
)
def test_a_wrong_label_is_never_dropped_silently(mias, tmp_path, line, cause):
    shutil.copy(mias / "images.csv", tmp_path)
    (tmp_path / "truth.csv").write_text(f"file,x,y,w,h\n{line}\n")
    with pytest.raises(Refused, match=f"line 2.*{cause}"):
        read_labelled(tmp_path)
