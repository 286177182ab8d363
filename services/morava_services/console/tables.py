"""The API for clinical tables."""

import io
import zipfile
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, JSONResponse, Response
from pydantic import Field, WithJsonSchema

from morava_api.v1 import tables_pb2 as api
from morava_services.console.files import File, blob_of, name_of
from morava_services.console.messages import Body, parsed, schema
from morava_services.console.peers import Services
from morava_services.console.sessions import Researcher, holder_of
from morava_services.console.transfers import GIVES_LINES, saved_as, with_progress

router = APIRouter(prefix="/tables", tags=["Tables"], dependencies=[holder_of("researcher")])

_QUICK_SECONDS = 300
# A file may be anything that somebody uploaded, so it gets an origin of its own and no network.
_REPORT_POLICY = (
    "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline';"
    " img-src data: blob:; frame-ancestors 'none'"
)


class Describe(Body):
    table: File
    reading: Annotated[dict[str, Any], WithJsonSchema(schema(api.TableReading.DESCRIPTOR))] = Field({})


class _Study(Describe):
    question: Annotated[dict[str, Any], WithJsonSchema(schema(api.TableQuestion.DESCRIPTOR))]


class Train(_Study):
    recipe: Annotated[dict[str, Any], WithJsonSchema(schema(api.TableRecipe.DESCRIPTOR))] = Field({})
    validation: Annotated[dict[str, Any], WithJsonSchema(schema(api.TableValidation.DESCRIPTOR))] = Field({})


class Landscape(_Study):
    count: int | None = None


class Predict(Body):
    model: File
    case: dict[str, str]


@router.post("/describe")
def describe(body: Describe, services: Services) -> Response:
    """What `morava table describe --json` prints."""
    summary = services.tables.ask("DescribeTable", _QUICK_SECONDS, **_fields(body)).summary
    return JSONResponse(parsed(services.tables.get(summary)))


@router.post("/train", responses=GIVES_LINES, response_class=Response)
def train(body: Train, services: Services) -> Response:
    """The result has the `summary` of `morava table train`, `figures`, and the files `report`, `model` and `card`."""
    result = partial(_drawn, services, files=("report", "model", "card"))
    return with_progress(services.tables, "TrainTable", _fields(body) | {"report": True, "figures": True}, result)


@router.post("/landscape", responses=GIVES_LINES, response_class=Response)
def landscape(body: Landscape, services: Services) -> Response:
    """The result has the `summary` of `morava table landscape`, and `figures` for plotly."""
    fields = _fields(body) | {"figures": True}
    return with_progress(services.tables, "LandscapeTable", fields, partial(_drawn, services))


@router.post("/predict")
def predict(body: Predict, services: Services) -> Response:
    """What `morava table predict --case ... --json` prints."""
    summary = services.tables.ask("PredictTable", _QUICK_SECONDS, model=blob_of(body.model), case=body.case).summary
    return JSONResponse(parsed(services.tables.get(summary)))


@router.get("/reports/{report}", response_class=HTMLResponse)
def show_report(report: File, actor: Researcher, services: Services, save: bool = False) -> Response:
    """One self-contained page. It contains values from patient rows, and says so."""
    page = services.tables.get(blob_of(report))
    services.accounts.ask("RecordEvent", actor=actor, action="export" if save else "view", subject="table report")
    disposition = saved_as("morava-report.html") if save else {}
    return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY} | disposition)


@router.get("/models/{model}", response_class=Response)
def export_model(model: File, card: File, actor: Researcher, services: Services) -> Response:
    """The model's folder as a zip file. It contains patient rows, and its card says so."""
    folder = io.BytesIO(services.tables.get(blob_of(model)))
    with zipfile.ZipFile(folder, "a") as archive:
        archive.writestr("CARD.md", services.tables.get(blob_of(card)))
    services.accounts.ask("RecordEvent", actor=actor, action="export", subject="table model")
    return Response(folder.getvalue(), headers=saved_as("morava-model.zip"), media_type="application/zip")


def _fields(body: Describe) -> dict[str, Any]:
    return body.model_dump() | {"table": blob_of(body.table)}


def _drawn(services: Services, response: Any, files: Sequence[str] = ()) -> dict[str, Any]:
    shown = {kind: parsed(services.tables.get(getattr(response, kind))) for kind in ("summary", "figures")}
    return shown | {kind: name_of(getattr(response, kind)) for kind in files}
