"""`morava flow`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from morava.errors import Refused
from morava_services.cli import flow_studies
from morava_services.cli.flow_options import (
    Level,
    Outputs,
    Server,
    Settings,
    ShapeName,
    caller,
    check_names,
    delivered,
    numbers,
    parameters,
    wanted,
)
from morava_services.cli.terminal import AsJson, group, show, warn

app = group("Blood flow and wall shear stress, by finite elements or an instant surrogate.")


@app.command()
def shapes(server: Server = None, as_json: AsJson = False) -> None:
    """List the shapes, with their parameters' defaults and trained ranges."""
    from morava_api.v1.flow_pb2 import ListShapesRequest

    listed = caller(server).call("ListShapes", ListShapesRequest()).shapes
    table = {
        shape.name: {p.name: {"default": p.default_value, "low": p.low, "high": p.high} for p in shape.parameters}
        for shape in listed
    }
    show(table, as_json)


@app.command()
def solve(
    vessel: Annotated[
        str, typer.Argument(metavar="SHAPE|SURFACE", help="pipe, carotid, aneurysm, or an STL, VTP or OBJ file.")
    ],
    settings: Settings = None,
    out: Outputs = None,
    level: Level = 1,
    flow_split: Annotated[str | None, typer.Option(metavar="A,B,...", help="Each outlet's share of the flow.")] = None,
    resistances: Annotated[str | None, typer.Option(metavar="A,B,...", help="Each outlet's, in Pa s/mL.")] = None,
    low_shear: Annotated[
        float | None, typer.Option(metavar="PA", help="Low shear is below this.  [default: 0.4]")
    ] = None,
    unit: Annotated[str | None, typer.Option(metavar="mm|cm|m", help="A surface's unit of length.")] = None,
    inlet: Annotated[
        int | None, typer.Option(min=1, max=999, help="A surface's inlet.  [default: 1, the widest]")
    ] = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Solve the steady flow through a shape or a patient's vessel."""
    from morava.flow.shapes.catalogue import SHAPES
    from morava_api.v1.flow_pb2 import SolveFlowRequest

    values, file = parameters(settings), Path(vessel)
    if flow_split and resistances:
        raise typer.BadParameter("give --flow-split or --resistances, not both")
    request = SolveFlowRequest(
        parameters=values,
        level=level,
        flow_split=numbers(flow_split, "--flow-split") if flow_split else (),
        resistances_pa_s_ml=numbers(resistances, "--resistances") if resistances else (),
        low_shear_pa=low_shear,
        unit=unit,
        inlet=inlet,
        **wanted(out or ()),
    )
    runner = caller(server)
    if vessel in SHAPES:
        if unit or inlet:
            raise typer.BadParameter("--unit and --inlet are for a surface file")
        check_names(vessel, values)
        request.shape = vessel
    elif file.is_file():
        request.surface.CopyFrom(runner.put(_surface_bytes(file)))
        request.suffix = file.suffix
        warn("Meshing and solving; this takes from ten seconds to some minutes.")
    else:
        raise typer.BadParameter(f"{vessel!r} is neither a file nor one of {', '.join(SHAPES)}")
    summary = delivered(runner.call("SolveFlow", request), out or (), runner)
    if "openings" in summary and not as_json:
        summary["openings"] = {opening.pop("number"): opening for opening in summary["openings"]}
    _show(summary, as_json)


def _surface_bytes(file: Path) -> bytes:
    from morava.flow.surfaces.files import MAX_BYTES

    if file.stat().st_size > MAX_BYTES:
        raise Refused(f"{file} is larger than the limit of {MAX_BYTES >> 20} MiB; decimate the surface")
    return file.read_bytes()


@app.command()
def predict(
    shape: ShapeName,
    settings: Settings = None,
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", exists=True, file_okay=False, help="A folder from `train`.")
    ] = None,
    out: Outputs = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Predict a shape's flow at once, with intervals, reliability and each parameter's contribution."""
    from morava.modelstore import StoredModel
    from morava_api.v1.flow_pb2 import PredictFlowRequest

    values, runner = parameters(settings), caller(server)
    check_names(shape, values)
    request = PredictFlowRequest(shape=shape, parameters=values, **wanted(out or ()))
    if model:
        request.model.CopyFrom(runner.put(StoredModel.load(model).packed))
    summary = delivered(runner.call("PredictFlow", request), out or (), runner)
    _show(summary, as_json)


def _show(summary: dict[str, Any], as_json: bool) -> None:
    show({name: value for name, value in summary.items() if as_json or name not in ("note", "outside_range")}, as_json)
    if summary["note"]:
        warn(summary["note"])


app.command()(flow_studies.sweep)
app.command()(flow_studies.train)
