"""Case files, the files that they name, and the judgement of what a calibration determines."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morava.errors import Refused
from morava.plaque import EXAMPLE
from morava.plaque.artery import Artery
from morava.plaque.case import CaseFile, calibrated_coefficients
from morava.plaque.identifiability import judge, responses
from morava.plaque.reading import Case, read_case
from morava.plaque.vessel import Vessel
from rigs import vessels

STORED = Path(__file__).with_name("stored")
PIPE = "[vessel]\ncentreline = [[0, 0, 0, 1.5], [20, 0, 0, 1.5]]\n"
HEADER = "position_mm,stenosis_t0_pct,stenosis_t1_pct,followup_days\n"


def with_sections(text):
    return Case.of(CaseFile.parse(f'sections = "s.csv"\n{PIPE}'), {"s.csv": text.encode()}, followed_up=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "position_mm,stenosis_t0_pct,followup_days\n2,0,900\n9,5,900\n",
            "row 1, the header, has no column stenosis_t1_pct",
        ),
        ("stenosis_t0_pct,stenosis_t1_pct\n0,3\n5,9\n", "row 1, the header, has no column followup_days"),
        (HEADER + "2,0,5,900\n9,5,101,900\n", "row 3: stenosis_t1_pct is 101, outside 0 to 100"),
        (HEADER + "2,0,5,900\n9,5,11,-900\n", "row 3: the follow-up is 900 days before its baseline"),
        (HEADER + "2,0,5,900\n9,5,11,800\n", "row 3: the follow-up is after 800 days, and that of row 2 after 900"),
        (HEADER + "2,0,5,900\n29,5,11,900\n", "row 3: position_mm is 29, outside 0 to 20"),
        (HEADER + "2,0,5,900\n2,5,11,900\n", "row 3: another row is at 2 mm too"),
        (HEADER + "2,100,100,900\n5,5,11,900\n", "row 2: a baseline stenosis of 100% is past"),
    ],
)
def test_wrong_sections_are_refused_by_their_row(text, message):
    with pytest.raises(Refused, match=f"s.csv: {message}"):
        with_sections(text)


def test_sections_may_come_in_any_order_and_with_dates():
    dates = ",2020-01-01,2022-01-01\n"
    sections = with_sections(
        f"Position mm,stenosis_t0_pct,stenosis_t1_pct,baseline_date,followup_date\n9,5,11{dates}2,0,4{dates}"
    ).sections
    assert (sections.position_mm, sections.follow_up_pct, sections.years) == ((2, 9), (4, 11), 731 / 365.25)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 2\n", "upgrade Morava"),
        ("years = 3\n", "`vessel`: Field required"),
        ("years = \n", "not TOML"),
        ("[vessel]\n", "either a `centreline` or a `surface`"),
        (PIPE + "[coefficients]\nswell = 1\n", "`coefficients.swell` is unknown; there are solute_lag"),
        (PIPE + "[coefficients]\nreflection = 2\n", "`coefficients.reflection`: .* less than or equal to 1, not 2"),
        (PIPE + "[calibration]\nfixed = ['k']\n", "there is no coefficient 'k'"),
        (PIPE + "[calibration]\nranges = { reflection = [0.5, 3] }\n", "less than or equal to 1"),
        (PIPE + "end_mm = 25\n", "0 to 25 mm is no part of the centreline, which is 20.0 mm long"),
        (PIPE.replace("20, 0, 0, 1.5", "20, 0, 1.5"), "`vessel.centreline`, row 2"),
        (PIPE.replace("20, 0, 0, 1.5", "20, 0, 0, -1"), "`vessel.centreline`: row 2: radius_mm is -1"),
        (PIPE.replace("20,", "2000,"), "667 diameters long"),
        ("[vessel]\ncentreline = []\n", "at least two"),
        ("sections = [{ stenosis_t0_pct = 1 }, { stenosis_t0_pct = 120 }]\n" + PIPE, "`sections`: row 2: .* is 120"),
        ("sections = '/etc/passwd'\n" + PIPE, "names the file /etc/passwd, which was not given"),
        ("[vessel]\ncentreline = [[0,0,0,2], [8,0,0,2], [9,1,0,2], [8,2,0,2], [0,2,0,2]]\n", "bends about as tightly"),
    ],
)
def test_a_wrong_case_is_refused_with_its_cause(text, message):
    with pytest.raises(Refused, match=message):
        Artery(Case.of(CaseFile.parse(text)))


@given(st.integers(0, 40), st.sampled_from(["", "0", "-1", "1e400", "nan", "'x'", "[]", "[[]]", "{}", "true", "[{}]"]))
def test_any_value_in_a_case_is_taken_or_refused(place, value):
    lines = ["years = 2", "sections = [{ stenosis_t0_pct = 1 }]", "name = 'n'", "blood = {}", *PIPE.split("\n")[:2]]
    lines += ["start_mm = 1", "end_mm = 19", "[calibration]", "fixed = []", "ranges = {}"]
    if "=" in (line := lines[place % len(lines)]):
        lines[place % len(lines)] = f"{line.partition('=')[0]}= {value}"
    try:
        case = Case.of(CaseFile.parse("\n".join(lines)))
    except Refused as refusal:
        assert len(str(refusal)) > 10
    else:
        assert 0 < case.vessel.length_mm <= 20.001 and case.years > 0


def test_a_noisy_arc_keeps_its_length_and_curvature():
    turn = np.linspace(0, 2, 200)
    points = 12 * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    vessel = Vessel.cut(points + np.random.default_rng(0).normal(0, 0.01, points.shape), np.full(200, 1.5))
    assert vessel.length_mm == pytest.approx(24, rel=0.01)
    assert np.abs(vessel.bend(np.linspace(3, 21, 10))) == pytest.approx(1 / 12, rel=0.2)


def test_a_segment_is_cut_from_a_surface(tmp_path):
    vessels.saved(tmp_path / "bend.stl", *vessels.tube(radius=2, length=30, bend=1))
    (tmp_path / "case.toml").write_text("[vessel]\nsurface = 'bend.stl'\nunit = 'mm'\nstart_mm = 5\nend_mm = 25\n")
    vessel = read_case(tmp_path / "case.toml").vessel
    assert vessel.length_mm == pytest.approx(20, rel=0.01) and vessel.radii_mm == pytest.approx(1.97, abs=0.04)
    assert np.abs(vessel.bend(np.array([10.0]))) == pytest.approx(1 / 30, rel=0.15)


def test_the_fleet_gets_the_same_case_without_its_name():
    case = read_case(EXAMPLE)
    again = Case.unpack(case.packed())
    assert again.sections == case.sections and again.packed() == case.packed() and b"narrowing" not in case.packed()


def test_a_case_and_a_result_of_format_1_still_open():
    case = read_case(STORED / "case-1.toml", followed_up=True)
    assert (case.vessel.length_mm, case.sections.follow_up_pct[1]) == (pytest.approx(12), 16)
    assert "reflection" not in case.settings.calibration.variables
    assert len(calibrated_coefficients(STORED / "result-1.json")) == 16


def test_coefficients_without_effect_or_that_trade_are_told_from_those_determined():
    def stenosis(genes):
        return 50 * np.array([genes[0], genes[1] + genes[2], genes[1] + genes[2] + 1e-3 * genes[3]])

    verdicts, combinations = judge("abcd", responses(stenosis, np.array([0.5, 0, 1, 0.5]), lambda items, _: items), 1.0)
    assert [each["status"] for each in verdicts.values()] == ["determined", "confounded", "confounded", "no effect"]
    assert (verdicts["b"]["trades_with"], combinations) == (["c"], 2)
    assert verdicts["a"]["uncertainty_left"] == pytest.approx((1 + 50**2 / 12) ** -0.5)
