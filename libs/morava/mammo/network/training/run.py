"""From labelled sets to a detector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from morava.errors import Refused
from morava.mammo.breast import isolate_breast
from morava.mammo.findings import Result, Status
from morava.mammo.froc import Froc
from morava.mammo.labelled import LabelledImage
from morava.mammo.network.detector import NetworkDetector
from morava.mammo.network.evidence import CANDIDATES, judged
from morava.mammo.network.familiarity import Familiarity, traits
from morava.mammo.network.proposals import propose
from morava.mammo.network.training.calibration import (
    FEWEST_OF_A_KIND,
    Candidates,
    fit_heads,
    held_out_froc,
    operating_points,
)
from morava.mammo.network.training.examples import (
    MASS_RANGE_MM,
    Example,
    example,
    is_held_out,
    without_lone_pathology,
)
from morava.mammo.network.training.recipe import Recipe
from morava.progress import Progress, quietly

_FEWEST_FOR_A_LOOK = 20
"""Fewer images than this do not show what a set looks like."""


@dataclass(frozen=True)
class Trained:
    """`curve` is that of the `held_out` images; the networks saw only the `learnt` ones."""

    detector: NetworkDetector
    learnt: Sequence[LabelledImage]
    held_out: Sequence[LabelledImage]
    curve: Froc
    refused: Sequence[Result]


def train(
    name: str,
    sets: Sequence[Sequence[LabelledImage]],
    recipe: Recipe,
    checkpoints: Path,
    base: NetworkDetector | None = None,
    progress: Progress = quietly,
) -> Trained:
    """Train anew, or fine-tune `base`. A run with the same arguments goes on from `checkpoints`."""
    if not all(image.patient for images in sets for image in images):
        raise Refused("images are held out by patient, and some have none; fill in the `patient` column")

    refused: list[Result] = []
    groups = [_examples(without_lone_pathology(images), refused, progress) for images in sets]
    examples = [each for group in groups for each in group]
    learnt = [each for each in examples if not is_held_out(each.labels, recipe.held_out)]
    held_out = [each for each in examples if is_held_out(each.labels, recipe.held_out)]
    for part, role in ((learnt, "to learn from"), (held_out, "held out")):
        if (masses := sum(len(each.labels.masses) for each in part)) < 2 * FEWEST_OF_A_KIND:
            raise Refused(
                f"the {len(part)} images {role} have {masses} masses of {MASS_RANGE_MM[0]:g} to"
                f" {MASS_RANGE_MM[1]:g} mm, and need {2 * FEWEST_OF_A_KIND}; add images, or change the held-out share"
                + (f" ({len(refused)} images were refused, the first as {refused[0].reason})" if refused else "")
            )

    try:
        from morava.mammo.network.training.networks import train_networks
    except ModuleNotFoundError as error:
        raise Refused(f"training a network needs {error.name}; install Morava with its `train` extra") from None
    scout, judge = train_networks(learnt, recipe, base, checkpoints, progress)
    candidates = []
    for each in progress(held_out, "Calibrating"):
        proposals = propose(scout, each.scene, CANDIDATES)
        candidates.append(Candidates(each.labels, proposals, judged(judge, each.scene, proposals)))
    heads = fit_heads(candidates)
    if not any(mass.malignant is not None for each in learnt for mass in each.labels.masses):
        heads = replace(heads, malignancy=None)
    curve = held_out_froc(heads, candidates)

    looks = [group for group in groups if len(group) >= _FEWEST_FOR_A_LOOK] or [examples]
    familiarity = Familiarity.of([np.array([traits(each.scene) for each in group]) for group in looks])
    if base:
        familiarity = base.familiarity.joined(familiarity)
    detector = NetworkDetector(name, scout, judge, heads, familiarity, operating_points(curve, recipe.false_marks))
    return Trained(detector, [each.labels for each in learnt], [each.labels for each in held_out], curve, refused)


def _examples(images: Sequence[LabelledImage], refused: list[Result], progress: Progress) -> list[Example]:
    examples = []
    for image in progress(images, "Reading"):
        try:
            examples.append(example(image, isolate_breast(image.read())))
        except Refused as refusal:
            refused.append(Result(str(image.file.path), Status.REFUSED, str(refusal)))
    return examples
