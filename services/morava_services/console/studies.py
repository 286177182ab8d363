"""The API for studies."""

from itertools import chain
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import Response, StreamingResponse
from pydantic import Field

from morava_api.v1 import gateway_pb2
from morava_api.v1 import reading_pb2 as api
from morava_services.console.messages import Body, answer, gives, plain
from morava_services.console.peers import Services
from morava_services.console.sessions import Clinician, Operator, Reader
from morava_services.console.transfers import TAKES_FILE, pass_on, saved_as, sheet

router = APIRouter(tags=["Studies"])

_SLOW_SECONDS = 300
_COLUMNS = (
    *("id", "patient_name", "patient_id", "accession", "study_date", "received"),
    *("state", "marks", "score", "reader_masses", "rejected", "read_by"),
)
Millimetres = Annotated[float | None, Query(gt=0, le=10)]


class Search(Body):
    search: str = Field("", max_length=200)
    show: Literal["all", "unread", "marked", "incomplete", "stuck"] = "all"
    order: Literal["suspicion", "newest"] = "suspicion"
    limit: int = Field(50, ge=1, le=1000)
    offset: int = Field(0, ge=0)


class Mark(Body):
    """Either a `finding`, or the centre and extent of a new mass in the input's pixels, or the `id` of a mark."""

    id: int = 0
    finding: int | None = None
    rejected: bool = False
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    pathology: Literal["", "benign", "malignant"] = ""


class Read(Body):
    read: bool


class Replay(Body):
    job_ids: tuple[str, ...] = ()
    all_failed: bool = False


class Resend(Body):
    study_ids: tuple[str, ...] = ()
    all_parked: bool = False


@router.post("/worklist", responses=gives(api.SearchStudiesResponse))
def search_studies(search: Search, actor: Clinician, services: Services) -> Response:
    """A POST, so that a patient's name stands in no URL, which a proxy would log."""
    return answer(services.reading.ask("SearchStudies", actor=actor, **search.model_dump()))


@router.post("/worklist.csv", response_class=Response)
def export_worklist(search: Search, actor: Clinician, services: Services) -> Response:
    """The same page as a sheet. It names patients."""
    found = services.reading.ask("SearchStudies", actor=actor, **search.model_dump()).studies
    services.accounts.ask("RecordEvent", actor=actor, action="export", subject=f"worklist of {len(found)} studies")
    rows = [[*(entry[name] for name in _COLUMNS), _caveats(entry["views"])] for entry in map(plain, found)]
    return sheet("morava-worklist-with-patient-names.csv", [[*_COLUMNS, "caveats"], *rows])


@router.get("/studies/{study}", responses=gives(api.OpenStudyResponse))
def open_study(study: str, actor: Clinician, services: Services) -> Response:
    return answer(services.reading.ask("OpenStudy", study_id=study, actor=actor))


@router.put("/studies/{study}/read")
def finish_reading(study: str, body: Read, actor: Reader, services: Services) -> Response:
    return answer(services.reading.ask("FinishReading", study_id=study, read=body.read, actor=actor))


@router.delete("/studies/{study}/patient", responses=gives(gateway_pb2.ErasePatientResponse))
def erase_patient(study: str, actor: Operator, services: Services) -> Response:
    """Erases all the studies of this study's patient. It cannot be undone."""
    return answer(services.gateway.ask("ErasePatient", _SLOW_SECONDS, study_id=study, actor=actor))


@router.get("/images/{image}", response_class=Response)
def viewing_copy(image: int, actor: Clinician, services: Services) -> Response:
    """A grey PNG."""
    return Response(services.reading.ask("GetViewingCopy", image_id=image, actor=actor).png, media_type="image/png")


@router.post("/images/{image}/marks", responses=gives(api.SaveMarkResponse))
def save_mark(image: int, mark: Mark, actor: Reader, services: Services) -> Response:
    return answer(services.reading.ask("SaveMark", image_id=image, mark=mark.model_dump(), actor=actor))


@router.delete("/marks/{mark}")
def remove_mark(mark: int, actor: Reader, services: Services) -> Response:
    return answer(services.reading.ask("RemoveMark", mark_id=mark, actor=actor))


@router.get("/training-set.zip", response_class=Response)
def export_marks(actor: Reader, services: Services) -> Response:
    """Readers' marks as a labelled set under pseudonyms, for `morava mammo train`."""
    parts = (response.chunk for response in services.reading.follow("ExportMarks", actor=actor))
    whole = chain([next(parts)], parts)  # A refusal comes first, while the status can still say so.
    return StreamingResponse(whole, headers=saved_as("morava-training-set.zip"), media_type="application/zip")


@router.post("/uploads", responses=gives(api.UploadImageResponse), openapi_extra=TAKES_FILE)
async def upload_image(
    request: Request,
    actor: Clinician,
    services: Services,
    file_name: Annotated[str, Header(description="Percent-encoded. It names a picture file's study.")] = "",
    row_mm: Millimetres = None,
    column_mm: Millimetres = None,
) -> Response:
    """One DICOM or picture file. The spacing is for a picture; one of the two will do for square pixels."""
    spacing = {"row_mm": row_mm or column_mm, "column_mm": column_mm or row_mm} if row_mm or column_mm else None

    def send(data: bytes) -> Response:
        about = {"size": len(data), "name": unquote(file_name), "spacing": spacing, "actor": actor}
        parts = services.reading.pieces("UploadImage", data, **about)
        return answer(services.reading.call("UploadImage", parts, _SLOW_SECONDS))

    return await pass_on(request, send)


@router.post("/replays", responses=gives(gateway_pb2.ReplayJobsResponse))
def replay(body: Replay, actor: Clinician, services: Services) -> Response:
    """Analyses failed images again."""
    return answer(services.gateway.ask("ReplayJobs", actor=actor, **body.model_dump()))


@router.post("/resends", responses=gives(gateway_pb2.ResendStudiesResponse))
def resend(body: Resend, actor: Clinician, services: Services) -> Response:
    """Sends each study's latest report again, or all that is parked."""
    return answer(services.gateway.ask("ResendStudies", _SLOW_SECONDS, actor=actor, **body.model_dump()))


def _caveats(views: list[dict[str, Any]]) -> str:
    """Without them, a study that the model warned about would pass for a clean one."""
    said = {None: "not received", "pending": "being analysed"}
    caveats = ((view["view"], view["warning"] or view["reason"] or said.get(view["status"])) for view in views)
    return "; ".join(f"{label}: {caveat}" for label, caveat in caveats if caveat)
