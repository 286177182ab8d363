"""What `morava mammo train` can do: train a network, train the thesis's recipe, or set operating points."""

import logging
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from morava.errors import Refused
from morava_services.cli.sets import labelled_images
from morava_services.cli.terminal import finish, progress, warn, wrong_call

if TYPE_CHECKING:
    from morava.mammo.findings import Result
    from morava.mammo.labelled import LabelledImage
    from morava.mammo.network.training.recipe import Recipe
    from morava.mammo.pipeline import Detector
    from morava.modelstore import StoredModel


@dataclass(frozen=True)
class Job:
    sets: Sequence[Sequence[LabelledImage]]
    tests: dict[str, list[LabelledImage]]
    out: Path
    credit: str

    def __post_init__(self) -> None:
        used = {image.file.path.resolve() for image in self.images}
        for name, images in self.tests.items():
            if shared := [image for image in images if image.file.path.resolve() in used]:
                raise Refused(
                    f"the test set {name} shares {len(shared)} images with the training sets;"
                    " part them with a `split` column"
                )
            if not any(image.masses for image in images):
                raise Refused(f"the test set {name} has no labelled masses to find; list them in truth.csv")

    @property
    def name(self) -> str:
        return self.out.resolve().name

    @property
    def images(self) -> list[LabelledImage]:
        return [image for images in self.sets for image in images]

    @property
    def command(self) -> str:
        return shlex.join(["morava", *sys.argv[1:]])


type Outcome = tuple[dict[str, Any], Sequence[Result]]
"""A summary, and the results among which are those of the images left out."""


def named_test_sets(paths: Sequence[Path]) -> dict[str, list[LabelledImage]]:
    names = [(path if path.is_dir() else path.parent).resolve().name for path in paths]
    return {
        name if names.count(name) == 1 else str(path): labelled_images(path, None, "test")
        for name, path in zip(names, paths, strict=True)
    }


def _tested(job: Job, stored: StoredModel) -> dict[str, dict[str, Any]]:
    from morava.mammo.evaluation import evaluate
    from morava.mammo.models import open_model
    from morava.mammo.network.training.report import figures

    return {name: figures(evaluate(open_model(stored), images, progress)) for name, images in job.tests.items()}


def train_network(job: Job, base: Detector | None, recipe: Recipe, checkpoints: Path | None) -> Outcome:
    from morava.mammo.froc import USUAL_RATES
    from morava.mammo.network.detector import NetworkDetector
    from morava.mammo.network.training import run
    from morava.mammo.network.training.card import model_card

    if base is not None and not isinstance(base, NetworkDetector):
        raise typer.BadParameter(
            f"{base.stored.name!r} is no network, so it takes only --points-only", param_hint="--from"
        )
    steps = logging.getLogger("morava.mammo.network")
    steps.setLevel(logging.INFO)
    steps.addHandler(logging.StreamHandler())
    folder = checkpoints or job.out / "checkpoints"
    job.out.mkdir(parents=True, exist_ok=True)
    trained = run.train(job.name, job.sets, recipe, folder, base, progress)
    stored = trained.detector.stored
    tests = _tested(job, stored)
    stored.save(job.out, model_card(trained, recipe, base.stored if base else None, tests, job.command, job.credit))
    if checkpoints is None:
        for checkpoint in folder.glob("*.npz"):
            checkpoint.unlink()
        if not any(folder.iterdir()):
            folder.rmdir()
    if trained.detector.heads.malignancy is None:
        warn("The model gives no malignancy estimate: too few masses are labelled benign or malignant.")
    summary = {
        "images": len(trained.learnt),
        "held_out": len(trained.held_out),
        "sensitivity_by_false_marks": {f"{rate:g}": trained.curve.sensitivity_at(rate) for rate in USUAL_RATES},
        "operating_points": dict(trained.detector.operating_points),
    }
    return summary | ({"tests": tests} if tests else {}), trained.refused


def set_points(job: Job, base: Detector, recipe: Recipe) -> Outcome:
    from morava.mammo.evaluation import evaluate
    from morava.mammo.froc import froc
    from morava.mammo.network.training.calibration import operating_points
    from morava.mammo.network.training.card import operating_point_card

    job.out.mkdir(parents=True, exist_ok=True)
    done = evaluate(base, job.images, progress)
    # A refused image has no false marks, and would loosen the thresholds for the others.
    analysed = [index for index, result in enumerate(done.results) if result.analysis]
    if not analysed:
        finish(done.results)
    curve = froc([done.matches[index] for index in analysed])
    points = operating_points(curve, recipe.false_marks)
    stored = replace(base.stored, name=job.name, settings={**base.stored.settings, "operating_points": points})
    tests = _tested(job, stored)
    images = [done.images[index] for index in analysed]
    stored.save(job.out, operating_point_card(stored, base.stored, recipe, images, tests, job.command, job.credit))
    summary = {
        "images": len(images),
        "operating_points": points,
        "sensitivity": {name: curve.sensitivity_at(rate) for name, rate in recipe.false_marks.items()},
    }
    return summary | ({"tests": tests} if tests else {}), done.results


def train_thesis(job: Job, settings: Path | None, options: dict[str, Any]) -> Outcome:
    from morava.mammo.thesis import training
    from morava.mammo.thesis.card import model_card
    from morava.mammo.thesis.detector import read_segmenter

    with wrong_call():
        recipe = training.Recipe(**options)
        segmenter = read_segmenter(settings) if settings else None
    training.check_trainable(job.images, recipe)
    job.out.mkdir(parents=True, exist_ok=True)
    segmenter = segmenter or training.fit_segmenter(training.survey_set(job.images, recipe, progress), recipe)
    candidates = training.find_candidates(job.images, segmenter, recipe, progress)
    fitted = training.fit_detector(job.name, segmenter, candidates, recipe)
    fitted.detector.stored.save(job.out, model_card(fitted, recipe, job.command, job.credit))
    return {**candidates.summary(), "auc": fitted.aucs, "classifier": fitted.classifier}, candidates.refused
