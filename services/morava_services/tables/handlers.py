"""Each handler imports what it needs, so that the service is ready before pandas and scikit-learn have loaded."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from morava.errors import Refused
from morava.modelstore import StoredModel
from morava_api.v1 import tables_pb2 as api
from morava_api.v1.blobs_pb2 import BlobRef
from morava_services.runtime.files import Files
from morava_services.tables.messages import given, recipe_of

if TYPE_CHECKING:
    from morava.reports.tables.figures import Figure
    from morava.tables.evaluation import Evaluation
    from morava.tables.model import TableModel
    from morava.tables.study import Study
    from morava.tables.table import Table


def describe(request: api.DescribeTableRequest, files: Files) -> api.DescribeTableResponse:
    from morava.tables import description

    summary = description.describe(_table(request, files))
    return api.DescribeTableResponse(**_results(files, summary, request.report, description=summary))


def rank(request: api.RankTableRequest, files: Files) -> api.RankTableResponse:
    from morava.tables import ranking

    return api.RankTableResponse(**_results(files, ranking.rank(_study(request, files), recipe_of(request.recipe))))


def landscape(request: api.LandscapeTableRequest, files: Files) -> api.LandscapeTableResponse:
    from morava.tables.ranking import Survey

    survey = Survey.of(_study(request, files), request.count or (None if request.question.features else 2))
    results = _results(files, survey.summary, request.report, survey=survey)
    if request.figures:
        from morava.reports.tables.landscape import landscape_figures

        results["figures"] = _figures(files, landscape_figures(survey.landscape, survey.features, survey.classes))
    return api.LandscapeTableResponse(**results)


def evaluate(request: api.EvaluateTableRequest, files: Files) -> api.EvaluateTableResponse:
    from morava.tables.model import TableModel

    study = _study(request, files)
    evaluation = _evaluation(request, study, request.sensitivity, files)
    model = TableModel.train(study, recipe_of(request.recipe), evaluation) if request.report else None
    shown = {"study": study, "evaluation": evaluation, "model": model}
    return api.EvaluateTableResponse(**_results(files, evaluation.summary, request.report, **shown))


def train(request: api.TrainTableRequest, files: Files) -> api.TrainTableResponse:
    from morava.tables.model import TableModel

    study = _study(request, files)
    evaluation = None if request.skip_validation else _evaluation(request, study, False, files)
    model = TableModel.train(study, recipe_of(request.recipe), evaluation)
    results = _results(files, model.summary, request.report, study=study, evaluation=evaluation, model=model)
    if request.figures:
        from morava.reports.tables.models import model_figures
        from morava.reports.tables.validation import validation_figures

        results["figures"] = _figures(
            files, (validation_figures(evaluation) if evaluation else []) + model_figures(model)
        )
    return api.TrainTableResponse(
        model=files.put(model.stored().packed), card=files.put(model.card().encode()), **results
    )


def predict(request: api.PredictTableRequest, files: Files) -> api.PredictTableResponse:
    from morava.tables import prediction
    from morava.tables.table import Reading

    model = _model(request, files)
    if bool(request.case) == request.HasField("table"):
        raise Refused("give either a table or one case")
    if request.case:
        table = prediction.typed_case(model, request.case, Reading(**given(request.reading)))
    else:
        table = _table(request, files, model)
    samples = request.samples if request.HasField("samples") else prediction.SAMPLES
    records = prediction.predict(model, table, samples, request.sensitivity)
    return api.PredictTableResponse(summary=files.put("".join(json.dumps(each) + "\n" for each in records).encode()))


def explain(request: api.ExplainTableRequest, files: Files) -> api.ExplainTableResponse:
    from morava.tables import explanation, prediction

    model = _model(request, files)
    summary = explanation.explain(model, _table(request, files, model), request.samples or prediction.SAMPLES)
    return api.ExplainTableResponse(**_results(files, summary, request.report, model=model, explanation=summary))


def _table(request: Any, files: Files, model: TableModel | None = None) -> Table:
    from morava.tables.reading import read_table
    from morava.tables.table import Reading

    return read_table(files.get(request.table), Reading(**given(request.reading)), model.kinds if model else None)


def _study(request: Any, files: Files) -> Study:
    from morava.tables.study import Question, Study

    return Study.of(_table(request, files), Question(**{"target": ""} | given(request.question)))


def _model(request: Any, files: Files) -> TableModel:
    from morava.tables.model import TableModel

    return TableModel.from_stored(StoredModel.unpack(files.get(request.model)))


def _evaluation(request: Any, study: Study, sensitivity: bool, files: Files) -> Evaluation:
    from morava.learn.folds import Validation
    from morava.tables import evaluation

    validation = Validation(**given(request.validation))
    return evaluation.evaluate(study, recipe_of(request.recipe), validation, sensitivity, files.progress)


def _figures(files: Files, figures: list[Figure]) -> BlobRef:
    drawn = [{"title": each.title, "caption": each.caption, "wide": each.wide} | each.spec for each in figures]
    return files.put(json.dumps(drawn).encode())


def _results(files: Files, summary: dict[str, Any], report: bool = False, **shown: Any) -> dict[str, BlobRef]:
    results = {"summary": files.put(json.dumps(summary).encode())}
    if report:
        from morava.reports.tables.page import page

        results["report"] = files.put(page(**shown).encode())
    return results


HANDLERS: dict[str, Callable[..., Any]] = {
    f"{handler.__name__.capitalize()}Table": handler
    for handler in (describe, rank, landscape, evaluate, train, predict, explain)
}
