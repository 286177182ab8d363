import math
import subprocess
import sys

import cv2
import pytest

from rigs.phantoms import MASS_AT, phantom
from rigs.processes import free_port, json_lines, morava


@pytest.fixture
def good(tmp_path):
    cv2.imwrite(tmp_path / "good.png", phantom())
    return tmp_path / "good.png"


def test_each_bad_file_gets_a_reason_and_the_rest_is_done(tmp_path, good):
    (tmp_path / "cut.png").write_bytes(good.read_bytes()[:5000])
    (tmp_path / "empty.dcm").touch()
    (tmp_path / "huge.pgm").write_bytes(b"P5 20000 20000 255\n")
    (tmp_path / "text.jpg").write_text("no picture")
    cv2.imwrite(tmp_path / "blank.png", phantom() * 0)
    lines = json_lines("detect", tmp_path, tmp_path / "absent.png", "--model", "thesis", "--min-score", 0, expect=1)
    reasons = ["blank", "truncated", "empty", None, "past the limit", "not an image", "No such file"]
    for line, reason in zip(lines, reasons, strict=True):
        assert (line["status"], line["findings"] == []) == ("refused", True) if reason else line["status"] == "ok"
        assert reason in line["reason"] if reason else line["reason"] is None
    finding = min(lines[3]["findings"], key=lambda f: math.dist((f["x"], f["y"]), MASS_AT))
    assert (finding["x"], finding["y"]) == pytest.approx(MASS_AT, abs=3)
    assert finding["malignancy"] is None and finding["size_mm"] is None and 0 <= finding["reliability"] <= 1
    assert set(finding["estimates"]) == {"cnk", "lcv", "dens"}


def test_images_of_one_name_each_get_an_overlay(tmp_path, good):
    said = morava(
        "detect", good, good, "--model", "thesis", "--min-score", 0, "--spacing-mm", 0.4, "--overlay", tmp_path / "out"
    )
    assert "reliability" in said.stdout and " mm" in said.stdout
    pictures = [cv2.imread(file).astype(int) for file in (tmp_path / "out").iterdir()]
    assert [(picture[..., 2] - picture[..., 0]).max() > 200 for picture in pictures] == [True, True]


@pytest.mark.parametrize("options", [["--model", "absent"], ["--min-score", "2"], ["--server", "nowhere"], ["--wrong"]])
def test_a_wrong_call_exits_with_2(good, options):
    assert morava("detect", good, *options, expect=2).stdout == ""


def test_an_absent_server_is_named(good):
    assert "cannot be reached" in morava("detect", good, "--server", f"127.0.0.1:{free_port()}", expect=1).stderr


def test_help_imports_nothing_heavy():
    code = "import sys, morava_services.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "grpc", "pydantic", "cv2", "rich.console"} & set(loaded)
