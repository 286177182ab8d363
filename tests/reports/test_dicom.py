import io
from dataclasses import replace
from datetime import datetime

import highdicom
import numpy as np
import pydicom
import pytest

from morava.images.dicom import parse_dicom
from morava.images.reading import decode_mammogram
from morava.mammo.findings import Analysis, Finding, Status
from morava.reports.dicom.instances import encoded
from morava.reports.dicom.report import Outcome, Report, ReportedImage
from morava.reports.dicom.source import Source
from morava.reports.dicom.writers import WRITERS
from morava.reports.overlay import png, viewing_copy
from rigs.peers import validation_errors, words
from rigs.phantoms import as_bytes, mammogram, study

OUTLINE = ((130.0, 310.0), (170.0, 310.0), (170.0, 350.0), (130.0, 350.0))
MASS = Finding(150, 330, 40, 40, score=0.9, malignancy=0.4, reliability=0.8, size_mm=16, outline=OUTLINE)


def image(data, *findings, status=Status.OK):
    source = Source.from_json(Source.of(parse_dicom(io.BytesIO(data))).to_json())
    if status is not Status.OK:
        return ReportedImage(source, "hash", status, "some reason")
    decoded, analysis = decode_mammogram(data), Analysis(findings, "model", "d" * 64, 0.5, True)
    return ReportedImage(source, "hash", status, "", analysis, png(viewing_copy(decoded)), decoded.pixels.shape)


def report(*images, missing=(), **options):
    return Report(images[0].source.identity, images, missing, "d" * 64, written=datetime(2027, 1, 2), **options)


def written(report, form):
    return [pydicom.dcmread(io.BytesIO(encoded(dataset))) for dataset in WRITERS[form](report)]


A, B, *_ = map(as_bytes, study())
REPORTS = {
    Outcome.MARKED: report(image(A, MASS), image(B, replace(MASS, size_mm=None, malignancy=None), MASS)),
    Outcome.CLEAN: report(image(A), image(B)),
    Outcome.PARTIAL: report(
        *(image(A, MASS), image(B, status=Status.FAILED)),
        missing=("L MLO",),
        version=2,
        replaces=(
            ("1.2", pydicom.uid.ComprehensiveSRStorage, "1.3"),
            ("1.4", pydicom.uid.MammographyCADSRStorage, "1.5"),
        ),
    ),
    Outcome.NOT_ANALYSED: report(image(A, status=Status.REFUSED)),
    Outcome.FAILED: report(image(A, status=Status.FAILED)),
}


def errors_in(report, folder):
    errors = []
    for form, write in WRITERS.items():
        for dataset in write(report):
            (folder / "object.dcm").write_bytes(encoded(dataset))
            errors += [(form, error) for error in validation_errors(folder / "object.dcm", dataset.Modality == "SR")]
    return errors


@pytest.mark.parametrize("outcome", Outcome)
def test_every_object_of_every_outcome_is_valid(outcome, tmp_path):
    assert REPORTS[outcome].outcome is outcome
    assert errors_in(REPORTS[outcome], tmp_path) == []


def test_objects_for_real_images_are_valid(data, tmp_path):
    ge = (data / "dicom" / "ge_essential_jpll_voilut_1.dcm").read_bytes()
    table_only = pydicom.dcmread(io.BytesIO(ge))
    del table_only.WindowCenter, table_only.WindowWidth
    for source in (ge, as_bytes(table_only)):
        assert errors_in(report(image(source, MASS)), tmp_path) == []


@pytest.mark.parametrize("form", ["sr", "cad-sr"])
def test_the_outcomes_read_differently(form):
    said = {outcome: words(written(report, form)[0]) for outcome, report in REPORTS.items()}
    assert "No masses marked. Calcifications were not assessed." in said[Outcome.CLEAN]
    assert all(
        part in said[Outcome.PARTIAL] for part in ("Partial", "R CC: analysed", "L CC: failed", "L MLO: missing")
    )
    for outcome in (Outcome.NOT_ANALYSED, Outcome.FAILED):
        assert outcome.capitalize() in said[outcome] and "masses marked" not in said[outcome]
    assert all("not a medical device" in text for text in said.values())


def test_findings_have_the_same_numbers_and_words_in_every_format():
    statement = "Mass 3: left breast, CC view, 16 mm, score 0.90, malignancy 0.40, high reliability (0.80)"
    for form in WRITERS:
        objects = written(REPORTS[Outcome.MARKED], form)
        assert any(
            statement in str(element.value) for element in objects[-1].iterall() if element.VR in ("UT", "LT", "ST")
        )
        assert "research use only" in objects[0].SeriesDescription


def test_highdicom_reads_the_regions_back():
    (dataset,) = written(REPORTS[Outcome.MARKED], "sr")
    groups = highdicom.sr.ComprehensiveSR.from_dataset(dataset).content.get_planar_roi_measurement_groups()
    assert [group.tracking_identifier for group in groups] == ["Mass 1", "Mass 2", "Mass 3"]
    assert len({group.tracking_uid for group in groups}) == 3
    np.testing.assert_array_equal(groups[0].roi.value, [*OUTLINE, OUTLINE[0]])
    source = groups[1].roi.ContentSequence[0]
    assert source.name.value == "111040"
    assert source.referenced_sop_instance_uid == REPORTS[Outcome.MARKED].images[1].source.instance_uid


def test_cad_marks_point_at_their_own_image_in_the_library():
    (dataset,) = written(REPORTS[Outcome.MARKED], "cad-sr")
    assert [item.ConceptNameCodeSequence[0].CodeValue for item in dataset.ContentSequence] == [
        *("121049", "111028", "111017", "111064", "111065")
    ]
    links = [e.value for e in dataset.ContentSequence[2].iterall() if e.keyword == "ReferencedContentItemIdentifier"]
    assert links == [[1, 2, 1]] * 2 + [[1, 2, 2]] * 4


def test_a_capture_draws_the_outline_where_the_mass_is():
    pixels = written(REPORTS[Outcome.MARKED], "sc")[0].pixel_array.astype(int)
    rows, columns = np.nonzero(pixels[305:, :, 0] - pixels[305:, :, 2] > 150)
    np.testing.assert_allclose([columns.min(), columns.max(), rows.max() + 305], [130, 170, 350], atol=2)


def test_uids_follow_from_what_is_said():
    marked = REPORTS[Outcome.MARKED]
    assert replace(marked, written=datetime.max).uid("sr") == marked.uid("sr")
    other_pixels = replace(marked, images=(replace(marked.images[0], content="other"), marked.images[1]))
    others = [
        other_pixels,
        replace(marked, model_digest="e"),
        replace(marked, missing=("L MLO",)),
        replace(marked, version=2),
    ]
    assert len({report.uid("sr") for report in (marked, *others)}) == 5


@pytest.mark.parametrize(
    ("character_set", "name"),
    [("ISO_IR 100", b"M\xfcller^Zo\xeb"), ("ISO_IR 192", "Đorđević^山田".encode()), (None, b"Undeclared\xe9")],
)
def test_the_patients_name_keeps_its_bytes(character_set, name):
    source = as_bytes(mammogram(SpecificCharacterSet=character_set, PatientName=name))
    for form in WRITERS:
        result = written(report(image(source)), form)[0]
        assert result.get_item("PatientName").value.rstrip() == name
        assert result.get("SpecificCharacterSet") == character_set
