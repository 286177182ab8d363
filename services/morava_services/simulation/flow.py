"""Each handler imports what it needs, so that the service is ready before numba and SciPy have loaded."""

import json
from typing import TYPE_CHECKING, Any

from morava.errors import Refused
from morava_api.v1 import flow_pb2 as api
from morava_services.runtime.files import Files, Handler

if TYPE_CHECKING:
    from morava.flow.fields import Fields


def list_shapes(request: api.ListShapesRequest, files: Files) -> api.ListShapesResponse:
    from morava.flow.shapes.catalogue import SHAPES
    from morava.flow.studies import Design
    from morava.flow.surrogates.model import SHIPPED, shipped

    response = api.ListShapesResponse()
    for name, shape in SHAPES.items():
        listed = response.shapes.add(name=name, has_surrogate=(SHIPPED / name).is_dir())
        ranges = shipped(name).ranges if listed.has_surrogate else Design.of_study(name).ranges
        for parameter, value in shape.defaults.items():
            low, high = ranges[parameter]
            listed.parameters.add(name=parameter, default_value=value, low=low, high=high)
    return response


def predict(request: api.PredictFlowRequest, files: Files) -> api.PredictFlowResponse:
    from morava.flow.surrogates.model import shipped, unpacked
    from morava.flow.surrogates.prediction import predict

    surrogate = unpacked(files.get(request.model)) if request.HasField("model") else shipped(request.shape)
    if surrogate.shape.name != request.shape:
        raise Refused(f"the model was trained on the {surrogate.shape.name}, not on {request.shape!r}")
    fields = predict(surrogate, dict(request.parameters), explained=not request.unexplained)
    return api.PredictFlowResponse(**_results(fields, request, files))


def solve(request: api.SolveFlowRequest, files: Files) -> api.SolveFlowResponse:
    from morava.flow.simulation import Options, simulate_shape, simulate_surface

    def given(*names: Any) -> dict[str, Any]:
        return {name: getattr(request, name) for name in names if request.HasField(name)}

    options = Options(
        dict(request.parameters),
        flow_split=tuple(request.flow_split),
        resistances_pa_s_ml=tuple(request.resistances_pa_s_ml),
        **given("level", "low_shear_pa"),
    )
    if request.HasField("surface"):
        fields = simulate_surface(files.get(request.surface), request.suffix, options, **given("unit", "inlet"))
    else:
        fields = simulate_shape(request.shape, options)
    return api.SolveFlowResponse(**_results(fields, request, files))


def solve_case(request: api.SolveCaseRequest, files: Files) -> api.SolveCaseResponse:
    from morava.flow import studies

    case = studies.solve_case(request.shape, dict(request.parameters), dict(request.centre), request.level)
    return api.SolveCaseResponse(case_npz=case.to_bytes())


def _results(fields: Fields, request: api.PredictFlowRequest | api.SolveFlowRequest, files: Files) -> dict[str, Any]:
    results: dict[str, Any] = {"summary_json": json.dumps(fields.summary, allow_nan=False)}
    if request.wants_wall:
        wall = fields.wall()
        results["wall"] = api.WallMap(
            points_mm=wall.points_mm.astype("<f4").tobytes(),
            triangles=wall.cells.astype("<u4").tobytes(),
            wss_pa=wall.values["wss_pa"].astype("<f4").tobytes(),
        )
    if request.wants_vtu:
        results["vtu"] = files.put(fields.vtu())
    if request.wants_picture:
        from morava.reports.flow import flow_picture

        results["picture"] = files.put(flow_picture(fields))
    return results


HANDLERS: dict[str, Handler] = {
    "ListShapes": list_shapes,
    "PredictFlow": predict,
    "SolveFlow": solve,
    "SolveCase": solve_case,
}
