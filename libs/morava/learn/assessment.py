"""Outer validation: each row is predicted by a Recipe that was carried out, whole, without its patient."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from morava.arrays import Array
from morava.learn.fitting import fit_predictor, sensitivities
from morava.learn.folds import Split
from morava.learn.predictor import Choice
from morava.learn.recipe import Recipe
from morava.progress import Progress

SENSITIVITY_ROWS = 100


@dataclass(frozen=True)
class HeldOut:
    """For each of the table's `rows` that was held out: what `Predictor.judge` gave, and more.

    `trivial` is the training rows' mean, or their classes' shares. `reach` is half a number's interval.
    """

    rows: Array
    outputs: Array
    answers: Array
    abstains: Array
    trivial: Array
    reach: Array
    reliability: dict[str, Array]
    choices: list[Choice]


def held_out(
    recipe: Recipe,
    cases: Array,
    targets: Array,
    patients: Array | None,
    splits: Sequence[Split],
    sensitivity: bool = False,
    progress: Progress | None = None,
) -> HeldOut:
    """With `sensitivity`, about a hundred rows of a numeric target also get SAvar and SAbias; the rest get NaN."""
    classes = 0 if targets.dtype.kind == "f" else int(targets.max()) + 1
    recipe.check(cases, classes)
    parts, estimates, choices = [], [], []
    for train, test in progress(splits, "Folds") if progress else splits:
        present, taught = np.unique(targets[train], return_inverse=True) if classes else (None, targets[train])
        own = recipe if present is None else recipe.for_classes(present)
        predictor = fit_predictor(own, cases[train], taught, None if patients is None else patients[train])
        viewed = predictor.view(cases[test])
        outputs, answers, abstains = predictor.judge(viewed)
        estimates.append(predictor.reliability(viewed, outputs))
        if present is None:
            trivial = np.array([taught.mean()])
            if sensitivity:
                found = sensitivities(predictor, viewed[: max(1, SENSITIVITY_ROWS // len(splits))])
                estimates[-1] |= {name: np.append(v, [np.nan] * (len(test) - len(v))) for name, v in found.items()}
        else:
            trivial = np.bincount(targets[train], minlength=classes) / len(train)
            outputs, answers = outputs @ np.eye(classes)[present], present[answers]
        reach = np.full(len(test), predictor.choice.reach)
        parts.append((test, outputs, answers, abstains, np.tile(trivial, (len(test), 1)), reach))
        choices.append(predictor.choice)
    rows, outputs, answers, abstains, trivial, reach = map(np.concatenate, zip(*parts, strict=True))
    reliability = {name: np.concatenate([each[name] for each in estimates]) for name in estimates[0]}
    return HeldOut(rows, outputs, answers, abstains, trivial, reach, reliability, choices)
