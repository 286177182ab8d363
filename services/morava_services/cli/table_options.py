"""The options that the table commands share, in bundles. Each bundle gives the fields of one message."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args

import typer

from morava_services.cli.terminal import Seed

Fields = dict[str, Any]


def _text(metavar: str, purpose: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=purpose, show_default=False)


def reading(
    sheet: Annotated[str | None, _text("NAME", "The workbook's sheet.  [default: the largest]")] = None,
    header: Annotated[int | None, typer.Option(min=0, metavar="ROW", help="The header's row, or 0 for none.")] = None,
    names: Annotated[list[str] | None, _text("A,B", "Names for all the columns, in order.")] = None,
    kind: Annotated[list[str] | None, _text("COLUMN=KIND", "numeric, nominal, date, text or id; repeatable.")] = None,
    blank: Annotated[list[str] | None, _text("TEXT", "A further spelling of a blank, such as -99; repeatable.")] = None,
    separator: Annotated[str | None, _text("CHARACTER", r"Between cells; \t for a tab.")] = None,
    decimal: Annotated[str | None, _text(".|,", "The decimal mark.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="In dates like 01/02/2024.")
    ] = None,
    encoding: Annotated[str | None, _text("NAME", "The text's encoding.  [default: UTF-8]")] = None,
) -> Fields:
    spelling = {"separator": separator and separator.replace(r"\t", "\t"), "decimal": decimal, "day_first": day_first}
    columns = {"names": split(names), "kinds": pairs(kind, "--kind"), "blanks": blank}
    return {"sheet": sheet, "header": header, "encoding": encoding} | spelling | columns


def question(
    target: Annotated[str, _text("COLUMN", "What to predict: a column's name, its number from 1, or `last`.")],
    positive: Annotated[
        list[str] | None, _text("A,B|>N", "The positive classes, or a comparison such as '>0'.")
    ] = None,
    task: Annotated[str | None, _text("classes|number", "How to take a numeric target.")] = None,
    features: Annotated[list[str] | None, _text("A,B", "Use only these columns.")] = None,
    exclude: Annotated[list[str] | None, _text("A,B", "Leave these columns out.")] = None,
    patient: Annotated[str | None, _text("COLUMN|none", "Rows that agree in this column share a fold.")] = None,
    nominal: Annotated[str | None, _text("indicators|codes", "How categories become numbers.")] = None,
) -> Fields:
    lists = {"positive": split(positive), "features": split(features), "exclude": split(exclude)}
    return {"target": target, "task": task, "patient": patient, "nominal": nominal} | lists


_MODELS = (
    "auto (the default), naive-bayes, logistic, linear, svm, knn, tree, forest, boosting, mlp, pnn, hyperplane, lad"
)
SELECTORS = (
    "rank-sum, gain, relieff, overlap, mrmr-mid, mrmr-miq, mrmr-fcd, mrmr-fcq, variance-reduction, rrelieff, cfs, "
    "hill-climbing-forward, hill-climbing-backward, best-first-forward or best-first-backward."
)


def learner(
    model: Annotated[str | None, _text("NAME", f"{_MODELS} or info-extreme.")] = None,
    settings: Annotated[
        list[str] | None, _text("NAME=VALUE", "Fix a setting of the model; repeatable.", "--set")
    ] = None,
    seed: Seed = 0,
) -> Fields:
    return {"model": model, "settings": pairs(settings, "--set"), "seed": seed}


def steps(
    impute: Annotated[
        str | None, _text("NAME", "median (the default), mean, constant, per-class, predicted or drop.")
    ] = None,
    constant: Annotated[float | None, _text("NUMBER", "For --impute constant.  [default: 0]")] = None,
    discretise: Annotated[str | None, _text("NAME", "1r, mdl or chimerge.")] = None,
    select: Annotated[str | None, _text("NAME", SELECTORS)] = None,
    keep: Annotated[
        int | None, typer.Option(min=1, max=10**6, help="Inputs that a ranking keeps.  [default: 10]")
    ] = None,
    smote: Annotated[bool, typer.Option("--smote", help="Balance the classes in each training fold.")] = False,
    threshold: Annotated[float | None, _text("P", "Name the positive class from this probability up.")] = None,
    abstain_below: Annotated[float | None, _text("P", "Abstain where no class reaches this probability.")] = None,
) -> Fields:
    return dict(locals())


def validation(
    folds: Annotated[int | None, typer.Option(min=2, max=100, help="Stratified folds.  [default: 10]")] = None,
    hold_out: Annotated[float | None, _text("SHARE", "One split.  [default past 20,000 rows: 0.2]")] = None,
    leave_one_out: Annotated[bool, typer.Option("--leave-one-out", help="One patient a fold.")] = False,
) -> Fields:
    return dict(locals())


ReadingFields = Annotated[Fields, reading]
QuestionFields = Annotated[Fields, question]
LearnerFields = Annotated[Fields, learner]
StepFields = Annotated[Fields, steps]
ValidationFields = Annotated[Fields, validation]


def bundled(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of each bundle among its parameters, and hands it the bundle's fields."""
    bundles, parameters = {}, list[inspect.Parameter]()
    for name, parameter in inspect.signature(command).parameters.items():
        if inspect.isfunction(bundle := (None, *get_args(parameter.annotation))[-1]):
            bundles[name] = bundle
            parameters += inspect.signature(bundle).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def run(**options: Any) -> None:
        fields = {
            name: bundle(**{option: options.pop(option) for option in inspect.signature(bundle).parameters})
            for name, bundle in bundles.items()
        }
        command(**options, **fields)

    run.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def split(values: list[str] | None) -> list[str]:
    """A name that holds a comma goes in double quotes."""
    import csv

    return [
        name.strip() for value in values or () for row in csv.reader(value.splitlines()) for name in row if name.strip()
    ]


def pairs(values: list[str] | None, option: str) -> dict[str, str]:
    if wrong := [value for value in values or () if "=" not in value]:
        raise typer.BadParameter(f"{wrong[0]!r} is not NAME=VALUE", param_hint=option)
    return {name.strip(): text.strip() for name, _, text in (value.partition("=") for value in values or ())}
