"""`morava plaque`."""

import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from morava.errors import Refused
from morava.plaque import SHIPPED
from morava_services.cli import plaque_text
from morava_services.cli.callers import caller
from morava_services.cli.flow_options import Server
from morava_services.cli.plaque_calibrate import calibrate
from morava_services.cli.plaque_options import CaseName, Picture, check_picture, reading_message, source
from morava_services.cli.table_options import ReadingFields, bundled, pairs
from morava_services.cli.terminal import AsJson, group, warn, wrong_call

if TYPE_CHECKING:
    from morava_services.runtime.callers import Local, Remote

app = group("Fit, forecast, simulate and calibrate the growth of plaque.")


@app.command()
@bundled
def fit(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="A table, or the thesis's `patients` or `rabbits`.")],
    reading: ReadingFields,
    model: Annotated[str, typer.Option(metavar="NAME", help="ode, linear, polynomial, factorial or surface.")] = "ode",
    ridge: Annotated[bool, typer.Option("--ridge", help="Shrink a regression's weights, by inner validation.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", file_okay=False, help="Save the model.")] = None,
    plot: Picture = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model to a table, and find its error on patients or animals that are left out."""
    from morava.modelstore import StoredModel
    from morava.plaque.cohort import family
    from morava.tables.table import table_bytes
    from morava_api.v1.plaque_pb2 import FitPlaqueRequest

    path, runner = source(table, "TABLE"), _runner(server)
    with wrong_call():
        family(model, ridge)
    check_picture(plot)
    request = FitPlaqueRequest(
        table=runner.put(table_bytes(path)), reading=reading_message(reading), model=model, ridge=ridge, plot=bool(plot)
    )
    response = _call(runner, "FitPlaque", request, path)
    if out:
        StoredModel.unpack(runner.get(response.model)).save(out, runner.get(response.card).decode())
    if plot:
        plot.write_bytes(runner.get(response.plot))
    plaque_text.say(runner.get(response.summary).decode(), as_json, plaque_text.fit)


@app.command()
@bundled
def forecast(
    model: Annotated[Path, typer.Argument(metavar="MODEL", exists=True, file_okay=False, help="From `fit --out`.")],
    reading: ReadingFields,
    table: Annotated[
        Path | None, typer.Argument(metavar="[TABLE]", exists=True, dir_okay=False, help="Baseline values.")
    ] = None,
    case: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="In place of a table; repeatable.")
    ] = None,
    years: Annotated[float | None, typer.Option(help="How far ahead.  [default: to the follow-up, else 3]")] = None,
    plot: Picture = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Forecast plaque from baseline values alone, with an uncertainty band."""
    from morava.modelstore import StoredModel
    from morava.tables.table import table_bytes
    from morava_api.v1.plaque_pb2 import ForecastPlaqueRequest

    if bool(table) == bool(case):
        raise typer.BadParameter("give either a table, or one case with --case")
    check_picture(plot)
    runner, stored = _runner(server), StoredModel.load(model)
    request = ForecastPlaqueRequest(
        case=pairs(case, "--case"), reading=reading_message(reading), years=years, plot=bool(plot)
    )
    request.model.CopyFrom(runner.put(stored.packed))
    if table:
        request.table.CopyFrom(runner.put(table_bytes(table)))
    response = _call(runner, "ForecastPlaque", request, table)
    if plot:
        plot.write_bytes(runner.get(response.plot))
    for line in runner.get(response.summary).decode().splitlines():
        plaque_text.say(line, as_json, plaque_text.forecast)
    if not stored.settings["about"]["better_than_mean"]:
        warn(stored.settings["about"]["verdict"])


@app.command()
@bundled
def simulate(
    case: CaseName,
    reading: ReadingFields,
    calibration: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Take the coefficients of `calibrate --out`."),
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A coefficient; repeatable.")
    ] = None,
    years: Annotated[float | None, typer.Option(help="How long.  [default: the case's, or to its follow-up]")] = None,
    resolution: Annotated[str | None, typer.Option(metavar="NAME", help="calibration, medium or fine.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Save the stenosis, VTU fields and pictures.")
    ] = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Grow plaque in a vessel with the 3D PDE model."""
    from morava.plaque.case import calibrated_coefficients, load_case_file
    from morava_api.v1.plaque_pb2 import SimulatePlaqueRequest

    path, runner = source(case, "CASE"), _runner(server)
    text, parsed, files = load_case_file(path)
    given: dict[str, Any] = pairs(settings, "--set")
    changes = (calibrated_coefficients(calibration) if calibration else {}) | given
    with wrong_call():
        coefficients = parsed.changed(changes, years=years, resolution=resolution).coefficients.model_dump()
    if out:
        out.mkdir(parents=True, exist_ok=True)
    request = SimulatePlaqueRequest(
        case_text=text,
        coefficients=coefficients,
        years=years,
        resolution=resolution,
        files={name: runner.put(data) for name, data in files.items()},
        reading=reading_message(reading),
        with_files=bool(out),
    )
    response = _call(runner, "SimulatePlaque", request, path)
    if out:
        made = {name: runner.get(ref) for name, ref in response.files.items()} | {
            "summary.json": response.summary_json.encode()
        }
        _save(made, out, [path, *(path.parent / name for name in files)])
    plaque_text.say(response.summary_json, as_json, plaque_text.simulation)
    if stopped := json.loads(response.summary_json)["stopped"]:
        raise Refused(f"the simulation stopped early: {stopped}")


app.command()(calibrate)


@app.command()
def examples(folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False)]) -> None:
    """Copy the synthetic case and the thesis's two tables into a folder, to start from."""
    if taken := [path.name for path in SHIPPED.iterdir() if (folder / path.name).exists()]:
        raise Refused(f"{folder / taken[0]} is there already; name another folder")
    shutil.copytree(SHIPPED, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    print("\n".join(sorted(path.name for path in SHIPPED.iterdir())))


def _runner(server: str | None) -> Local | Remote:
    from morava_api.v1.plaque_pb2 import DESCRIPTOR
    from morava_services.simulation.plaque import HANDLERS

    return caller(server, DESCRIPTOR, HANDLERS)


def _call(runner: Local | Remote, method: str, request: Any, about: Path | None) -> Any:
    from morava_services.runtime.callers import Unanswered

    try:
        return runner.call(method, request)
    except Refused as refusal:
        named = about and not isinstance(refusal, Unanswered)
        raise Refused(f"{about}: {refusal}" if named else str(refusal)) from None


def _save(made: Mapping[str, bytes], folder: Path, inputs: Iterable[Path]) -> None:
    targets = {folder / Path(name).name: data for name, data in made.items()}
    if lost := [each for each in inputs for target in targets if target.exists() and target.samefile(each)]:
        raise Refused(f"a result would overwrite {lost[0]}, which the case needs; give --out another folder")
    for target, data in targets.items():
        target.write_bytes(data)
