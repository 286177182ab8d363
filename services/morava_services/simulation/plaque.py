"""Each handler imports what it needs, so that the service is ready before the solvers have loaded."""

import json
from typing import TYPE_CHECKING

from google.protobuf.json_format import MessageToDict

from morava.errors import Refused
from morava.modelstore import StoredModel
from morava_api.v1 import plaque_pb2 as api
from morava_api.v1.tables_pb2 import TableReading
from morava_services.runtime.files import Files, Handler

if TYPE_CHECKING:
    from morava.tables.table import Reading


def simulate(request: api.SimulatePlaqueRequest, files: Files) -> api.SimulatePlaqueResponse:
    from morava.plaque import EXAMPLE
    from morava.plaque.case import CaseFile
    from morava.plaque.reading import Case
    from morava.plaque.simulation import Simulation

    changes = {field.name: value for field, value in request.ListFields() if field.name in ("years", "resolution")}
    settings = CaseFile.parse(request.case_text or EXAMPLE.read_text()).changed(request.coefficients, **changes)
    named = {name: files.get(request.files[name]) for name in settings.files if name in request.files}
    simulation = Simulation.of(Case.of(settings, named, reading=reading_of(request.reading)), files.progress)
    made = {}
    if request.with_files:
        from morava.plaque.fields import field_files
        from morava.reports.plaque import simulation_pictures

        made = {"stenosis.csv": simulation.table().encode()} | field_files(simulation) | simulation_pictures(simulation)
    return api.SimulatePlaqueResponse(
        summary_json=json.dumps(simulation.summary), files={name: files.put(data) for name, data in made.items()}
    )


def fit(request: api.FitPlaqueRequest, files: Files) -> api.FitPlaqueResponse:
    from morava.plaque import cohort, fitting

    family = cohort.family(request.model or "ode", request.ridge)
    table = family.read(files.get(request.table), reading_of(request.reading))
    model, summary = fitting.fit(family, table, files.progress)
    made = {"summary": json.dumps(summary).encode(), "model": model.stored().packed, "card": model.card().encode()}
    if request.plot:
        from morava.reports.plaque import fit_picture

        made["plot"] = fit_picture(summary)
    return api.FitPlaqueResponse(**{name: files.put(data) for name, data in made.items()})


def forecast(request: api.ForecastPlaqueRequest, files: Files) -> api.ForecastPlaqueResponse:
    from morava.plaque.fitted import Fitted

    if not request.HasField("model") or bool(request.case) == request.HasField("table"):
        raise Refused("give a model, and either a table or one case")
    model, reading = Fitted.from_stored(StoredModel.unpack(files.get(request.model))), reading_of(request.reading)
    if request.plot and not model.family.is_ode:
        raise Refused("only the ODE model's forecast has a course to plot")
    table = (
        model.family.typed(request.case, reading)
        if request.case
        else model.family.read(files.get(request.table), reading)
    )
    records = model.forecast(table, request.years if request.HasField("years") else None)
    made = {"summary": "".join(json.dumps(each) + "\n" for each in records).encode()}
    if request.plot:
        from morava.reports.plaque import forecast_picture

        made["plot"] = forecast_picture(records)
    return api.ForecastPlaqueResponse(**{name: files.put(data) for name, data in made.items()})


def reading_of(message: TableReading) -> Reading:
    from morava.tables.table import Reading

    return Reading(**MessageToDict(message, preserving_proto_field_name=True))


HANDLERS: dict[str, Handler] = {"SimulatePlaque": simulate, "FitPlaque": fit, "ForecastPlaque": forecast}
