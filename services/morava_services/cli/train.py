"""`morava mammo train`."""

from collections.abc import Collection
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from morava_services.cli.sets import Classifier, FalseRegions, Folds, Surround, labelled_images
from morava_services.cli.terminal import AsJson, Seed, Split, finish, show, wrong_call
from morava_services.cli.train_jobs import Job, named_test_sets, set_points, train_network, train_thesis

_POINT_OPTIONS = {"base", "points_only", "specific", "sensitive", "test"}
_NETWORK_OPTIONS = {"scout_steps", "judge_steps", "held_out", "checkpoints"}
_THESIS_OPTIONS = {"settings", "classifier", "surround", "false_regions", "folds"}


def train(
    context: typer.Context,
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="SET...", exists=True, help="An images.csv, mini-MIAS's Info.txt, or their folder."),
    ],
    out: Annotated[Path, typer.Option(file_okay=False, help="The model folder to write; it names the model.")],
    model: Annotated[Literal["network", "thesis"], typer.Option(help="The recipe to train.")] = "network",
    split: Split = None,
    credit: Annotated[str, typer.Option(help="The data's source and licence, for the model card.")] = "",
    base: Annotated[
        str | None, typer.Option("--from", metavar="NAME|DIR", help="Fine-tune this model instead of starting anew.")
    ] = None,
    points_only: Annotated[
        bool, typer.Option("--points-only", help="Keep the --from model as it is, and only set its operating points.")
    ] = False,
    specific: Annotated[float, typer.Option(help="False marks an image at the specific operating point.")] = 0.25,
    sensitive: Annotated[float, typer.Option(help="False marks an image at the sensitive one.")] = 1.0,
    test: Annotated[
        list[Path] | None, typer.Option(metavar="SET", exists=True, help="Report on this set in the card. Repeatable.")
    ] = None,
    scout_steps: Annotated[int | None, typer.Option(help="[default: 8000, or 600 with --from]")] = None,
    judge_steps: Annotated[int | None, typer.Option(help="[default: 6000, or 400 with --from]")] = None,
    held_out: Annotated[
        float | None,
        typer.Option(help="The share of patients kept for calibration.  [default: 0.15, or 0.3 with --from]"),
    ] = None,
    checkpoints: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Keep checkpoints here.  [default: in --out, until training ends]"),
    ] = None,
    settings: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Segmentation settings that `tune` saved."),
    ] = None,
    classifier: Classifier = None,
    surround: Surround = False,
    false_regions: FalseRegions = 4.14,
    folds: Folds = 10,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train a mass detector, and write it with its model card.

    A network's training goes on from its checkpoint when the same command is run again.
    The options from --settings to --folds are those of the thesis's recipe.
    """
    from morava.mammo.models import load_model
    from morava.mammo.network.training.recipe import FINE_TUNING, Recipe

    if model == "thesis":
        _forbid(context, _POINT_OPTIONS | _NETWORK_OPTIONS, "does not go with --model thesis")
    else:
        _forbid(context, _THESIS_OPTIONS, "needs --model thesis")
    if points_only:
        _forbid(context, _NETWORK_OPTIONS, "does not go with --points-only")
        if base is None:
            raise typer.BadParameter("--points-only needs a model; name it with --from")
    with wrong_call():
        start = None if base is None else load_model(base)
        given = {field.name: context.params.get(field.name) for field in fields(Recipe)}
        recipe = replace(FINE_TUNING if start else Recipe(), **{k: v for k, v in given.items() if v is not None})

    job = Job([labelled_images(path, split, "train") for path in paths], named_test_sets(test or []), out, credit)
    if model == "thesis":
        options = {"false_regions": false_regions, "classifier": classifier, "surround": surround, "folds": folds}
        summary, results = train_thesis(job, settings, options | {"seed": seed})
    elif start and points_only:
        summary, results = set_points(job, start, recipe)
    else:
        summary, results = train_network(job, start, recipe, checkpoints)
    show({"model": str(out), **summary}, as_json)
    finish(results)


def _forbid(context: typer.Context, names: Collection[str], reason: str) -> None:
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source and source.name == "COMMANDLINE":
            raise typer.BadParameter(f"{option.opts[0]} {reason}")
