"""`morava mammo train`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from morava_services.cli.sets import Classifier, FalseRegions, Folds, Surround, labelled_images
from morava_services.cli.terminal import AsJson, LabelledSet, Seed, Split, finish, progress, show, wrong_call


def train(
    path: LabelledSet,
    out: Annotated[Path, typer.Option(file_okay=False, help="The model folder to write; it names the model.")],
    model: Annotated[Literal["thesis"], typer.Option(help="The recipe to train.")] = "thesis",
    split: Split = None,
    credit: Annotated[str, typer.Option(help="The data's source and licence, for the model card.")] = "",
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
    """Train a mass detector, and write it with its model card."""
    from morava.mammo.thesis import training
    from morava.mammo.thesis.card import model_card
    from morava.mammo.thesis.detector import read_segmenter

    with wrong_call():
        recipe = training.Recipe(
            false_regions=false_regions, classifier=classifier, surround=surround, folds=folds, seed=seed
        )
        segmenter = read_segmenter(settings) if settings else None
    images = labelled_images(path, split, "train")
    training.check_trainable(images, recipe)
    out.mkdir(parents=True, exist_ok=True)
    segmenter = segmenter or training.fit_segmenter(training.survey_set(images, recipe, progress), recipe)
    candidates = training.find_candidates(images, segmenter, recipe, progress)
    fitted = training.fit_detector(out.resolve().name, segmenter, candidates, recipe)
    fitted.detector.stored.save(out, model_card(fitted, recipe, shlex.join(["morava", *sys.argv[1:]]), credit))
    show(
        {"model": str(out), **candidates.summary(), "auc": fitted.aucs, "classifier": fitted.classifier},
        as_json,
    )
    finish(candidates.refused)
