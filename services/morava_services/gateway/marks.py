"""What readers say of a study: their marks, that they have read it, and the training set that comes of both."""

import contextlib
from collections.abc import Iterator
from sqlite3 import Row

import cv2
import numpy as np

from morava.errors import Refused
from morava.images.mammogram import Mammogram
from morava.mammo.export import ReadView, training_zip
from morava.mammo.labelled import Mass
from morava.reports.dicom.source import Source
from morava_api.v1 import reading_pb2 as api
from morava_api.v1.reliability_pb2 import AssessResponse
from morava_services.gateway.assembly import marked
from morava_services.gateway.store import Store
from morava_services.runtime.rpc import Unknown

MAX_MARKS_AN_IMAGE = 100

_BOX = ("x", "y", "width", "height")
_MALIGNANT = {"": None, "benign": False, "malignant": True}
_JUDGED = """SELECT id FROM studies WHERE reader_masses OR rejected
    OR (read_by != '' AND state NOT IN ('not analysed', 'failed')) ORDER BY id"""
_EXPORTED = """SELECT id FROM study_images WHERE study = ?1 AND status = 'ok'
    AND (id IN (SELECT image FROM marks) OR (SELECT read_by != '' FROM studies WHERE id = ?1))"""


def mark_message(mark: Row) -> api.ReaderMark:
    return api.ReaderMark(**{name: mark[name] for name in ("id", "finding", "rejected", *_BOX, "pathology", "reader")})


def save_mark(store: Store, request: api.SaveMarkRequest) -> api.SaveMarkResponse:
    mark = request.mark
    if mark.pathology not in _MALIGNANT:
        raise Refused("the pathology is benign, malignant or empty")
    with store.transaction():
        image = store.row("SELECT * FROM study_images WHERE id = ? AND status = 'ok'", request.image_id)
        if image is None:
            raise Unknown("there is no such image, or it was not analysed")
        if mark.id:
            saved = store.row(
                "UPDATE marks SET pathology = ?, reader = ? WHERE id = ? AND image = ? RETURNING *",
                *(mark.pathology, request.actor, mark.id, image["id"]),
            )
        else:
            if store.value("SELECT count(*) FROM marks WHERE image = ?", image["id"]) >= MAX_MARKS_AN_IMAGE:
                raise Refused(f"an image may have up to {MAX_MARKS_AN_IMAGE} marks")
            saved = store.row(
                """INSERT INTO marks (image, finding, rejected, x, y, width, height, pathology, reader)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET rejected = excluded.rejected,
                pathology = excluded.pathology, reader = excluded.reader RETURNING *""",
                *(image["id"], mark.finding if mark.HasField("finding") else None, mark.rejected),
                *(*_box(store.study(image["study"]), image, mark), mark.pathology, request.actor),
            )
        if saved is None:
            raise Unknown("there is no such mark")
        verdict = "reject-mark" if mark.rejected else "confirm-mark" if mark.HasField("finding") else "add-mark"
        store.audit("change-mark" if mark.id else verdict, image["study"], request.actor)
    return api.SaveMarkResponse(mark=mark_message(saved))


def remove_mark(store: Store, request: api.RemoveMarkRequest) -> api.RemoveMarkResponse:
    with store.transaction():
        study = store.value(
            "SELECT study FROM marks JOIN images ON images.id = image WHERE marks.id = ?", request.mark_id
        )
        if not store.run("DELETE FROM marks WHERE id = ?", request.mark_id):
            raise Unknown("there is no such mark")
        store.audit("remove-mark", study, request.actor)
    return api.RemoveMarkResponse()


def finish_reading(store: Store, request: api.FinishReadingRequest) -> api.FinishReadingResponse:
    with store.transaction():
        study = store.study(request.study_id)["id"]
        if request.read and store.value("SELECT 1 FROM study_images WHERE study = ? AND status = 'pending'", study):
            raise Refused("an image of this study is still being analysed; wait for it")
        store.run("UPDATE studies SET read_by = ? WHERE id = ?", (request.actor or "?") * request.read, study)
        store.audit("read" if request.read else "unread", study, request.actor)
    return api.FinishReadingResponse()


def export_marks(store: Store, request: api.ExportMarksRequest) -> Iterator[bytes]:
    with store.transaction():
        studies = [study for (study,) in store.rows(_JUDGED)]
        if not studies:
            raise Refused("there is nothing to export yet: confirm, reject or add a mark, or finish reading a study")
        store.audit("export", f"training set of {len(studies)} studies", request.actor)
    return training_zip(_read_views(store, studies), store.value("SELECT key FROM pseudonyms"))


def _box(study: Row, image: Row, mark: api.ReaderMark) -> list[float]:
    if mark.HasField("finding"):
        findings = marked(study, image).findings
        if mark.finding >= len(findings):
            raise Refused(f"the image has no finding {mark.finding}; they are counted from 0")
        return [getattr(findings[mark.finding], name) for name in _BOX]
    if mark.rejected:
        raise Refused("only a finding can be rejected; remove a mark that was added")
    view = AssessResponse.FromString(image["response"]).view
    for centre, extent, size in ((mark.x, mark.width, view.input_columns), (mark.y, mark.height, view.input_rows)):
        if not (0 <= centre <= size and 1 <= extent <= size):
            raise Refused(
                f"a mark needs a size, and must lie in the image of {view.input_columns} x {view.input_rows} pixels"
            )
    return [getattr(mark, name) for name in _BOX]


def _read_views(store: Store, studies: list[str]) -> Iterator[ReadView]:
    for study in studies:
        for (number,) in store.rows(_EXPORTED, study):
            with contextlib.suppress(Unknown):  # The patient may have been erased meanwhile.
                yield _read_view(store, number)


def _read_view(store: Store, number: int) -> ReadView:
    with store.lock:
        if (image := store.row("SELECT * FROM study_images WHERE id = ?", number)) is None:
            raise Unknown
        study, png = store.study(image["study"]), (store.files / image["view_file"]).read_bytes()
        marks = [*map(mark_message, store.rows("SELECT * FROM marks WHERE image = ? ORDER BY id", number))]
    view, source = AssessResponse.FromString(image["response"]).view, Source.from_json(image["source"])
    pixels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert pixels is not None
    down, across = np.divide(pixels.shape, (view.input_rows, view.input_columns)).tolist()
    spacing_mm = (view.spacing.row_mm / down, view.spacing.column_mm / across) if view.HasField("spacing") else None
    # A picture file cannot say how it lies, so it is turned as analysis turned it.
    pixels = (pixels.T if view.sideways else pixels)[:: -1 if view.head_down else 1]

    def mass(x: float, y: float, width: float, height: float, pathology: str = "") -> Mass:
        x, y, width, height = x * across, y * down, width * across, height * down
        if view.sideways:
            x, y, width, height = y, x, height, width
        y = len(pixels) - y if view.head_down else y
        return Mass(x - width / 2, y - height / 2, width, height, malignant=_MALIGNANT[pathology])

    judged = {mark.finding for mark in marks if mark.HasField("finding")}
    unjudged = [finding for place, finding in enumerate(marked(study, image).findings) if place not in judged]
    return ReadView(
        repr((study["issuer"], study["patient_id"])) if study["patient_id"] else study["id"],
        repr((study["id"], image["uid"], image["content"])),
        source.side,
        Mammogram(np.ascontiguousarray(pixels), spacing_mm and spacing_mm[:: -1 if view.sideways else 1], source.view),
        [mass(mark.x, mark.y, mark.width, mark.height, mark.pathology) for mark in marks if not mark.rejected],
        [mass(finding.x, finding.y, finding.width, finding.height) for finding in unjudged],
    )
