"""One self-contained HTML page, which loads nothing from anywhere."""

from collections.abc import Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import jinja2

from morava import NOTICE
from morava.reports.tables.figures import Figure
from morava.tables.description import describe

if TYPE_CHECKING:
    from morava.tables.evaluation import Evaluation
    from morava.tables.model import TableModel
    from morava.tables.ranking import Survey
    from morava.tables.study import Study


def page(
    description: Mapping[str, Any] | None = None,
    study: Study | None = None,
    evaluation: Evaluation | None = None,
    model: TableModel | None = None,
    explanation: Mapping[str, Any] | None = None,
    survey: Survey | None = None,
) -> str:
    """Shows whatever is given. With its `study`, a model is also explained, and a hyperplane gets its landscape."""
    figures: dict[str, list[Figure]] = {}
    study = study or (evaluation.study if evaluation else None)
    if study:
        description = description or describe(study.table)
    if evaluation:
        from morava.reports.tables.validation import validation_figures

        figures["validation"] = validation_figures(evaluation)
    if model:
        from morava.reports.tables.models import contribution_figures, model_figures
        from morava.tables.explanation import explain

        explanation = explanation or (explain(model, study.table) if study else None)
        figures["model"] = model_figures(model)
        figures["contributions"] = contribution_figures(explanation) if explanation else []
        if study and not survey and model.predictor.choice.method == "hyperplane":
            from morava.tables.ranking import Survey

            survey = Survey.among(
                study, model.predictor.preparation.columns[model.predictor.formula.weights["slopes"][:, 1] != 0]
            )
    if survey:
        from morava.reports.tables.landscape import landscape_figures

        figures["landscape"] = landscape_figures(survey.landscape, survey.features, survey.classes)
    summary = evaluation.summary if evaluation else model.about if model else survey.summary if survey else None
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["figure"] = _figure
    return environment.get_template("page.html").render(
        notice=NOTICE,
        description=description,
        summary=summary or (study.summary if study else None),
        fitted=model.summary if model else None,
        explanation=explanation,
        survey=survey.summary if survey else None,
        figures=figures,
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8") if figures else "",
    )


def _figure(value: object, digits: int = 3) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"
    return "\u2013" if value is None or isinstance(value, jinja2.Undefined) else str(value)
