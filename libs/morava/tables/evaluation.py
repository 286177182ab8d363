"""A recipe's held-out results on a study, each beside its interval and the trivial baseline."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from morava.errors import Refused
from morava.learn.assessment import HeldOut, held_out
from morava.learn.folds import Validation
from morava.learn.metrics import Estimate, class_measures, correlation, number_measures, one_class_measures, share
from morava.learn.predictor import INTERVAL
from morava.learn.recipe import Recipe
from morava.progress import Progress
from morava.tables.study import Study


@dataclass(frozen=True)
class Evaluation:
    study: Study
    recipe: Recipe
    scheme: str
    held: HeldOut

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Plain data. A measure that has no cases is None."""
        held, classes = self.held, self.study.outcome.classes
        truth, patients = self.study.targets[held.rows], self.study.patients[held.rows]
        if classes:
            measures = class_measures(truth, held.outputs, held.answers, patients)
            trivial = class_measures(truth, held.trivial, held.trivial.argmax(axis=1), patients)
            baseline = {"accuracy": trivial["accuracy"].value, "auc": 0.5, "brier": trivial["brier"].value}
            errors, more = 1 - held.outputs[np.arange(len(truth)), truth], self._of_classes()
        else:
            measures = number_measures(truth, held.answers, held.trivial[:, 0], patients)
            baseline = _values(number_measures(truth, held.trivial[:, 0], held.trivial[:, 0], patients))
            errors = np.abs(truth - held.answers)
            more = {"interval_level": INTERVAL, "interval_coverage": float((errors <= held.reach).mean())}
        # The signed estimates say which way a number errs, so they are set against the signed error.
        signed = () if classes else ("cnk", "sa_bias")
        judged = {
            name: correlation(values, truth - held.answers if name in signed else errors)
            for name, values in held.reliability.items()
        }
        return self.study.summary | {
            "model": self.recipe.model,
            "chosen": dict(Counter(choice.method for choice in held.choices).most_common()),
            "validation": self.scheme,
            "seed": self.recipe.seed,
            "held_out_rows": len(truth),
            **_values(measures),
            "intervals": _intervals(measures),
            "baseline": baseline,
            **more,
            "reliability": {name: {"r": _plain(r), "p": _plain(p)} for name, (r, p) in judged.items()},
        }

    def _of_classes(self) -> dict[str, Any]:
        held, classes = self.held, self.study.outcome.classes
        truth, patients = self.study.targets[held.rows], self.study.patients[held.rows]
        confusion = np.bincount(truth * len(classes) + held.answers, minlength=len(classes) ** 2)
        about = {"confusion": confusion.reshape(len(classes), -1).tolist(), "abstained": int(held.abstains.sum())}
        if held.abstains.any():
            answered = share((truth == held.answers) & ~held.abstains, ~held.abstains, patients)
            about["accuracy_when_answering"] = _plain(answered.value)
        if len(classes) > 2:
            each = (
                one_class_measures(truth == label, held.answers == label, patients) for label in range(len(classes))
            )
            about["by_class"] = {
                name: _values(own) | {"intervals": _intervals(own)} for name, own in zip(classes, each, strict=True)
            }
        return about


def evaluate(
    study: Study,
    recipe: Recipe | None = None,
    validation: Validation | None = None,
    sensitivity: bool = False,
    progress: Progress | None = None,
) -> Evaluation:
    """`sensitivity` also judges SAvar and SAbias, which refit the model eleven times for each of a hundred rows."""
    recipe, validation = study.fitted_to(recipe or Recipe()), validation or Validation()
    if sensitivity and study.outcome.classes:
        raise Refused("SAvar and SAbias nudge a predicted number, and this target has classes")
    splits = validation.splits(study.targets, study.patients, recipe.seed)
    held = held_out(recipe, study.cases, study.targets, study.patients, splits, sensitivity, progress)
    return Evaluation(study, recipe, validation.name(len(study.rows), len(splits)), held)


def _plain(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _values(measures: dict[str, Estimate]) -> dict[str, Any]:
    return {name: _plain(estimate.value) for name, estimate in measures.items()}


def _intervals(measures: dict[str, Estimate]) -> dict[str, list[float | None]]:
    return {name: [_plain(estimate.low), _plain(estimate.high)] for name, estimate in measures.items()}
