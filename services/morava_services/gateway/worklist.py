"""Studies as readers see them: the worklist, and one study with its images."""

import json
import unicodedata
from sqlite3 import Row

from morava.errors import Refused
from morava_api.v1 import reading_pb2 as api
from morava_api.v1.gateway_pb2 import Delivery
from morava_api.v1.mammogram_pb2 import View
from morava_api.v1.reliability_pb2 import AssessResponse
from morava_services.gateway.assembly import in_report
from morava_services.gateway.audit import record_look
from morava_services.gateway.listing import STUCK, deliveries_of, image_message
from morava_services.gateway.marks import mark_message
from morava_services.gateway.statuses import STATUS_CODES
from morava_services.gateway.store import Store
from morava_services.runtime.rpc import Unknown

_SHOWN = {"all": "1", "unread": "read_by = ''", "marked": "has_mass", "incomplete": "NOT is_whole", "stuck": STUCK}
_ORDERS = {"suspicion": "suspicion DESC, at DESC", "newest": "at DESC"}
_MAX_WORDS = 10
_BRIEF = "SELECT uid, content, label, for_processing, status, reason, marks, warning FROM study_images WHERE study = ?"


def folded(text: str) -> str:
    """As a search compares it: without case, accents, or the marks between the parts of a name."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(" " if letter in "^=,\0" else letter for letter in letters if not unicodedata.combining(letter))


def search_studies(store: Store, expected: list[str], request: api.SearchStudiesRequest) -> api.SearchStudiesResponse:
    show, order, words = request.show or "all", request.order or "suspicion", folded(request.search).split()
    if show not in _SHOWN or order not in _ORDERS:
        raise Refused(f"`show` is one of {', '.join(_SHOWN)}, and `order` one of {', '.join(_ORDERS)}")
    if len(words) > _MAX_WORDS:
        raise Refused(f"a search may have up to {_MAX_WORDS} words")
    matching = " AND ".join(["1", *["instr(search, ?)"] * len(words)])
    record_look(store, "list", "studies", request.actor)
    with store.lock:
        sums = ", ".join(
            f"count(*) FILTER (WHERE {condition})" for name, condition in _SHOWN.items() if name != "stuck"
        )
        counts = [*store.rows(f"SELECT {sums} FROM studies INDEXED BY worklist WHERE {matching}", *words)[0]]
        counts.append(store.value(f"SELECT count(*) FROM studies WHERE {STUCK} AND {matching}", *words))
        studies = store.rows(
            f"SELECT * FROM studies WHERE {_SHOWN[show]} AND {matching} ORDER BY {_ORDERS[order]} LIMIT ? OFFSET ?",
            *(*words, min(request.limit or 50, 1000), request.offset),
        )
        entries = [
            _entry(study, in_report(store.rows(_BRIEF, study["id"]), expected), expected, deliveries_of(store, study))
            for study in studies
        ]
    return api.SearchStudiesResponse(studies=entries, counts=dict(zip(_SHOWN, counts, strict=True)))


def open_study(store: Store, expected: list[str], request: api.OpenStudyRequest) -> api.OpenStudyResponse:
    with store.lock:
        study = store.study(request.study_id)
        record_look(store, "view", study["id"], request.actor)
        images = in_report(store.rows("SELECT * FROM study_images WHERE study = ?", study["id"]), expected)
        marks = store.rows(
            "SELECT * FROM marks WHERE image IN (SELECT value FROM json_each(?)) ORDER BY id",
            json.dumps([image["id"] for image in images]),
        )
        deliveries = deliveries_of(store, study)
    shown = [
        api.ReadImage(
            id=image["id"],
            image=image_message(study, image),
            view=_view(image) if image["status"] == "ok" else None,
            marks=[mark_message(mark) for mark in marks if mark["image"] == image["id"]],
        )
        for image in images
    ]
    return api.OpenStudyResponse(entry=_entry(study, images, expected, deliveries), images=shown, deliveries=deliveries)


def viewing_copy(store: Store, request: api.GetViewingCopyRequest) -> api.GetViewingCopyResponse:
    with store.lock:
        image = store.row("SELECT study, view_file FROM study_images WHERE id = ? AND status = 'ok'", request.image_id)
        if image is None:
            raise Unknown("there is no such image, or it was not analysed")
        record_look(store, "view", image["study"], request.actor)
        return api.GetViewingCopyResponse(png=(store.files / image["view_file"]).read_bytes())


def _view(image: Row) -> View:
    view = AssessResponse.FromString(image["response"]).view
    view.ClearField("png")
    return view


def _entry(study: Row, images: list[Row], expected: list[str], deliveries: list[Delivery]) -> api.WorklistEntry:
    views = [
        api.WorklistView(
            view=row["label"],
            status=STATUS_CODES[row["status"]],
            reason=row["reason"],
            marks=row["marks"],
            warning=row["warning"],
        )
        for row in images
    ]
    present = {view.view for view in views}
    copied = ("id", "patient_name", "patient_id", "accession", "received", "state", "not_sent", "read_by")
    return api.WorklistEntry(
        **{name: study[name] for name in (*copied, "marks", "reader_masses", "rejected")},
        study_date=study["date"],
        score=study["top_score"] if study["marks"] else None,
        views=views + [api.WorklistView(view=label) for label in expected if label not in present],
        stuck=[each for each in deliveries if each.state == "parked" or (each.state == "pending" and each.attempts)],
    )
