"""`morava mammo evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from morava_services.cli.sets import Classifier, Folds, Surround, labelled_images
from morava_services.cli.terminal import (
    AsJson,
    LabelledSet,
    ModelName,
    Seed,
    Split,
    finish,
    progress,
    show,
    wrong_call,
)
from morava_services.runtime.processes import usable_cores

_PROTOCOLS = (
    "model: run a trained model. thesis: tune the thesis's recipe on all images, with tissue types given, and"
    " cross-validate its classifiers. nested: tune and train that recipe inside folds split by patient."
)


def evaluate(
    path: LabelledSet,
    model: ModelName = None,
    protocol: Annotated[Literal["model", "thesis", "nested"], typer.Option(help=_PROTOCOLS)] = "model",
    out: Annotated[Path, typer.Option(file_okay=False, help="A folder for the curves and figures.")] = Path(
        "evaluation"
    ),
    split: Split = None,
    classifier: Classifier = None,
    surround: Surround = False,
    folds: Folds = 10,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Score a detector on a labelled set, and draw its FROC and ROC curves."""
    import numpy as np

    from morava.mammo import evaluation
    from morava.mammo.models import DEFAULT_MODEL, load_model
    from morava.mammo.thesis import protocols, training
    from morava.mammo.thesis.truth import HitRule
    from morava.reports.curves import draw_froc, draw_roc

    if protocol != "model" and model not in (None, "thesis"):
        raise typer.BadParameter(f"the protocol `{protocol}` trains the thesis's recipe anew", param_hint="--model")
    if protocol == "model" and (classifier or surround):
        raise typer.BadParameter("--classifier and --surround need --protocol thesis or nested")
    as_thesis = protocol == "thesis"
    with wrong_call():
        rule = HitRule.OVERLAP if as_thesis else HitRule.CENTRE
        recipe = training.Recipe(rule, as_thesis, classifier=classifier, surround=surround, folds=folds, seed=seed)
        detector = load_model(model or DEFAULT_MODEL) if protocol == "model" else None
    images = labelled_images(path, split, "test" if detector else "train")
    out.mkdir(parents=True, exist_ok=True)
    title = detector.stored.name if detector else f"The thesis's recipe, {protocol} protocol"

    if as_thesis:
        training.check_trainable(images, recipe)
        surveyed = training.survey_set(images, recipe, progress)
        fitted = training.train("thesis", surveyed, recipe, progress)
        summary, curve, results = (
            protocols.thesis_summary(fitted),
            protocols.thesis_froc(fitted),
            surveyed.refused,
        )
        labels, scores = fitted.candidates.labels, fitted.held_out
    else:
        done = (
            evaluation.evaluate(detector, images, progress, usable_cores())
            if detector
            else protocols.nested(images, recipe, progress)
        )
        summary, curve, results = done.summary(), done.froc, list(done.results)
        marks, labels = done.marks
        scores = {"score": np.array([mark.score for mark in marks])}
        (out / "found.jsonl").write_text("".join(json.dumps(result.to_json()) + "\n" for result in results))
    draw_froc(curve, title, out / "froc.png")
    draw_roc(labels, scores, title, out / "roc.png")
    (out / "summary.json").write_text(json.dumps(summary, indent=1) + "\n")
    show(summary | {"out": str(out)}, as_json)
    finish(results)
