"""The API for vessels."""

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import Field

from morava_api.v1 import flow_pb2
from morava_services.console.files import File, blob_of
from morava_services.console.messages import Body, answer, gives
from morava_services.console.peers import Services
from morava_services.console.sessions import holder_of
from morava_services.console.transfers import GIVES_LINES, with_progress

router = APIRouter(prefix="/vessels", tags=["Vessels"], dependencies=[holder_of("researcher")])


class Vessel(Body):
    shape: str
    parameters: dict[str, float] = Field({})


class Question(Vessel):
    """`unexplained` leaves out the contributions and the reliability, which take most of the time."""

    unexplained: bool = False


class Plaque(Body):
    """`case_text` is a case file, or empty for the synthetic example. `files` are those that it names."""

    case_text: str = ""
    files: dict[str, File] = Field({})
    coefficients: dict[str, float] = Field({})
    years: float | None = None


@router.get("/shapes", responses=gives(flow_pb2.ListShapesResponse))
def list_shapes(services: Services) -> Response:
    return answer(services.flow.ask("ListShapes"))


@router.post("/predict", responses=gives(flow_pb2.PredictFlowResponse))
def predict_flow(vessel: Question, services: Services) -> Response:
    """The `summary` of `morava flow predict`, and the `wall` as little-endian arrays in base64."""
    return answer(services.flow.ask("PredictFlow", wants_wall=True, **vessel.model_dump()))


@router.post("/solve", responses=GIVES_LINES, response_class=Response)
def solve_flow(vessel: Vessel, services: Services) -> Response:
    """The result has the `summary` of `morava flow solve`, and the `wall` on the same nodes as a prediction's."""
    return with_progress(services.flow, "SolveFlow", vessel.model_dump() | {"wants_wall": True})


@router.get("/coefficients")
def list_coefficients() -> dict[str, dict[str, float | bool]]:
    """Each coefficient of plaque growth with its usual range: `low`, `high`, and whether that is `log`."""
    from morava.plaque.coefficients import RANGES

    return {name: usual.model_dump(include={"low", "high", "log"}) for name, usual in RANGES.items()}


@router.post("/plaque", responses=GIVES_LINES, response_class=Response)
def simulate_plaque(plaque: Plaque, services: Services) -> Response:
    """The result has the `summary` of `morava plaque simulate`."""
    files = {name: blob_of(file) for name, file in plaque.files.items()}
    return with_progress(services.plaque, "SimulatePlaque", plaque.model_dump() | {"files": files})
