"""`morava table`."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from morava.errors import Refused
from morava_services.cli import table_text
from morava_services.cli.callers import caller
from morava_services.cli.table_options import (
    SELECTORS,
    Fields,
    LearnerFields,
    QuestionFields,
    ReadingFields,
    StepFields,
    ValidationFields,
    bundled,
    pairs,
)
from morava_services.cli.terminal import AsJson, group, plain, wrong_call

app = group("Describe a clinical table, and validate, train and explain models on it.")

_FILE_HELP = "ARFF, CSV, TSV or a spreadsheet."
File = Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False, help=_FILE_HELP)]
Model = Annotated[Path, typer.Argument(metavar="MODEL", exists=True, file_okay=False, help="A folder from `train`.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write a self-contained HTML page.")]
Server = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Run on this `tables` service's gRPC port.")]
Samples = Annotated[int | None, typer.Option(min=0, max=10**5, help="Shapley samples; 0 for none.  [default: 32]")]
Sensitivity = Annotated[bool, typer.Option("--sensitivity", help="Add SAvar and SAbias, at eleven fits a row.")]


@app.command()
@bundled
def describe(
    file: File, reading: ReadingFields, report: Report = None, server: Server = None, as_json: AsJson = False
) -> None:
    """Show how a table was read: kinds, blanks, distributions and outliers."""
    _print(_run("DescribeTable", server, file, report, reading=reading), as_json, table_text.description)


@app.command()
@bundled
def rank(
    file: File,
    question: QuestionFields,
    learner: LearnerFields,
    reading: ReadingFields,
    method: Annotated[str | None, typer.Option("--method", "--select", metavar="NAME", help=SELECTORS)] = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Rank the attributes, or search for the best subset. A search wraps --model."""
    fields: Fields = {"reading": reading, "question": question, "recipe": learner | {"select": method}}
    _print(_run("RankTable", server, file, None, **fields), as_json, table_text.ranking)


@app.command()
@bundled
def landscape(
    file: File,
    question: QuestionFields,
    reading: ReadingFields,
    count: Annotated[int | None, typer.Option(min=1, max=10, help="Attributes of least overlap.  [default: 2]")] = None,
    report: Report = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Find the hyperplane with the fewest errors, and show the errors round it."""
    fields: Fields = {"reading": reading, "question": question, "count": count}
    _print(_run("LandscapeTable", server, file, report, **fields), as_json, table_text.landscape)


@app.command()
@bundled
def evaluate(
    file: File,
    question: QuestionFields,
    learner: LearnerFields,
    steps: StepFields,
    validation: ValidationFields,
    reading: ReadingFields,
    sensitivity: Sensitivity = False,
    report: Report = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Validate a model, with every step that learns done inside the folds."""
    fields: Fields = {"reading": reading, "question": question, "recipe": learner | steps, "validation": validation}
    _print(
        _run("EvaluateTable", server, file, report, sensitivity=sensitivity, **fields), as_json, table_text.evaluation
    )


@app.command()
@bundled
def train(
    file: File,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The model's folder.")],
    question: QuestionFields,
    learner: LearnerFields,
    steps: StepFields,
    validation: ValidationFields,
    reading: ReadingFields,
    skip_validation: Annotated[bool, typer.Option("--no-validation", help="Only fit; the card says so.")] = False,
    report: Report = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Validate a model, fit it to all rows, and save it."""
    from morava.modelstore import MANIFEST, StoredModel

    if (out / MANIFEST).exists() and (kind := StoredModel.load(out).kind) != "table":
        raise typer.BadParameter(f"{out} holds a {kind} model, which would be lost", param_hint="--out")
    out.parent.mkdir(parents=True, exist_ok=True)  # A wrong path is to show before the work, not after it.
    fields: Fields = {"reading": reading, "question": question, "recipe": learner | steps, "validation": validation}
    results = _run("TrainTable", server, file, report, skip_validation=skip_validation, **fields)
    StoredModel.unpack(results["model"]).save(out, results["card"].decode())
    _print(results, as_json, table_text.training)


@app.command()
@bundled
def predict(
    model: Model,
    reading: ReadingFields,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", exists=True, dir_okay=False, help=_FILE_HELP)] = None,
    case: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Type in one case; repeatable.")
    ] = None,
    samples: Samples = None,
    sensitivity: Sensitivity = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write the answers as CSV.")] = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Predict each row, with its probability or interval, reliability and explanation."""
    if bool(case) == bool(file):
        raise typer.BadParameter("give either a FILE or --case")
    _check_output(out, file, model, "--out")
    fields: Fields = {"reading": reading, "case": pairs(case, "--case"), "samples": samples, "sensitivity": sensitivity}
    lines = _run("PredictTable", server, file, None, model, **fields)["summary"].decode()
    records = map(json.loads, lines.splitlines())
    if out:
        table_text.write_predictions(records, out)
    if as_json:
        sys.stdout.write(lines)
    elif not out:
        _say(line for record in records for line in table_text.prediction(record))


@app.command()
@bundled
def explain(
    model: Model,
    file: File,
    reading: ReadingFields,
    samples: Samples = None,
    report: Report = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Show a model's rules, and what each value of each attribute contributes on a table's rows."""
    _print(
        _run("ExplainTable", server, file, report, model, reading=reading, samples=samples),
        as_json,
        table_text.explanation,
    )


def _run(
    method: str, server: str | None, file: Path | None, report: Path | None, model: Path | None = None, /, **fields: Any
) -> dict[str, bytes]:
    """The blobs of the response, once the report is written."""
    from morava.modelstore import StoredModel
    from morava.tables.table import table_bytes
    from morava_api.v1 import tables_pb2
    from morava_services.tables.handlers import HANDLERS

    _check_output(report, file, model, "--report")
    try:
        request = getattr(tables_pb2, f"{method}Request")(**fields, **({"report": True} if report else {}))
    except ValueError as error:  # A number past 32 bits, or bytes that are not text.
        raise typer.BadParameter(str(error)) from None
    with wrong_call():
        _check_options(request)
    runner = caller(server, tables_pb2.DESCRIPTOR, HANDLERS)
    if model:
        request.model.CopyFrom(runner.put(StoredModel.load(model).packed))
    if file:
        request.table.CopyFrom(runner.put(table_bytes(file)))
    try:
        results = {field.name: runner.get(ref) for field, ref in runner.call(method, request).ListFields()}
    except Refused as refusal:
        raise Refused(f"{file}: {refusal}" if file else str(refusal)) from None
    if report:
        report.write_bytes(results["report"])
    return results


def _check_options(request: Any) -> None:
    """Those that are wrong whatever the table holds."""
    from morava.tables.table import Reading
    from morava_services.tables.messages import given, recipe_of

    Reading(**given(request.reading))
    if hasattr(request, "question"):
        from morava.tables.study import Question

        Question(**{"target": ""} | given(request.question))
    if hasattr(request, "recipe"):
        recipe_of(request.recipe)
    if hasattr(request, "validation"):
        from morava.learn.folds import Validation

        Validation(**given(request.validation))


def _check_output(output: Path | None, table: Path | None, model: Path | None, option: str) -> None:
    from morava.modelstore import MANIFEST, StoredModel

    if output and output.exists():
        if table and output.samefile(table):
            raise typer.BadParameter("that is the table itself, which would be lost", param_hint=option)
        if model and output.parent.samefile(model) and output.name in (MANIFEST, *StoredModel.load(model).files):
            raise typer.BadParameter("that is part of the model, which would be lost", param_hint=option)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)


def _print(results: dict[str, bytes], as_json: bool, wording: table_text.Wording) -> None:
    summary = results["summary"].decode()
    if as_json:
        print(summary)
    else:
        _say(wording(json.loads(summary)))


def _say(lines: Iterable[str]) -> None:
    text, encoding = "\n".join(map(plain, lines)), sys.stdout.encoding
    print(text.encode(encoding, "replace").decode(encoding))
