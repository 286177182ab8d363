"""A Recipe carried out on some rows. Inner validation chooses the method and settings, and calibrates the result."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.calibration import calibrate, calibrated
from morava.learn.export import formula_of
from morava.learn.folds import Split, Validation
from morava.learn.formula import Formula, rules_met
from morava.learn.methods import METHODS, Candidate, candidates
from morava.learn.predictor import INTERVAL, Choice, Predictor
from morava.learn.preparation import Preparation
from morava.learn.recipe import Recipe
from morava.learn.reliability import Neighbourhood, sensitivity
from morava.learn.sampling import spread_out

MAX_KEPT_ROWS = 5_000
_TRACES = ("tolerance_curve", "progress", "radius_curves")


def fit_predictor(recipe: Recipe, cases: Array, targets: Array, patients: Array | None = None) -> Predictor:
    """`cases` may have blanks. `targets` are floats, or class numbers from 0 with none missing."""
    classes = 0 if targets.dtype.kind == "f" else int(targets.max()) + 1
    recipe.check(cases, classes)
    patients = np.arange(len(cases)) if patients is None else patients
    centre, scale = (0, 1) if classes else (targets.mean(), targets.std() or 1.0)
    goals = targets if classes else (targets - centre) / scale

    preparation, rows, taught = recipe.prepare(cases, goals, patients)
    if classes and len(np.unique(taught)) < classes:
        raise Refused("a class has no row without a blank; impute, or exclude the emptiest columns")
    options = candidates(recipe.model, recipe.settings, len(cases), rows.shape[1], classes)
    best, held, scores = _race(recipe, options, cases, goals, patients, classes)
    fitted, formula = _fit(best, preparation, rows, taught, classes, recipe.seed)

    if classes:
        calibration, reach = calibrate(scores, targets[held]), 0.0
        errors = 1 - calibrated(scores, calibration)[np.arange(len(held)), targets[held]]
    else:
        calibration, errors = np.array([scale, centre]), np.abs(scores[:, 0] - goals[held]) * scale
        reach = float(np.sort(errors)[min(int(np.ceil((len(held) + 1) * INTERVAL)), len(held)) - 1])
    kept = spread_out(len(held), MAX_KEPT_ROWS)
    near = Neighbourhood(
        preparation.standardised(preparation.prepared(cases[held[kept]])), targets[held[kept]], errors[kept]
    )
    traces = {name: getattr(fitted, f"{name}_") for name in _TRACES if hasattr(fitted, f"{name}_")}
    if formula.form == "rules":
        traces["covered"] = rules_met(formula.weights, preparation.prepared(cases)).T @ np.eye(classes)[targets]
    method = METHODS[best.method]
    # Calibration would undo the shift towards the rare class that SMOTE is asked for.
    reading = method.own_units, method.own_rule or recipe.smote, reach, recipe.threshold, recipe.abstain_below
    choice = Choice(best.method, dict(best.settings), classes, *reading)
    return Predictor(choice, preparation, formula, calibration, near, traces)


def sensitivities(predictor: Predictor, viewed: Array) -> dict[str, Array]:
    """SAvar and SAbias of each predicted number, by refitting the chosen method on the rows that the model keeps."""
    candidate, (scale, centre) = Candidate(predictor.choice.method, predictor.choice.settings), predictor.calibration

    def refitted(rows: Array, targets: Array, case: Array) -> float:
        formula = _fit(candidate, None, rows, (targets - centre) / scale, 0, 0)[1]
        return formula.scores(case[None])[0, 0] * scale + centre

    found = [sensitivity(refitted, predictor.known_rows(), predictor.neighbourhood.labels, case) for case in viewed]
    return {name: np.array([each[name] for each in found]) for name in found[0]}


def _race(
    recipe: Recipe, options: Sequence[Candidate], cases: Array, goals: Array, patients: Array, classes: int
) -> tuple[Candidate, Array, Array]:
    """The candidate of least held-out squared error, the held-out rows, and its scores for them.

    After each inner fold, those that trail the best by more than two standard errors are dropped.
    """
    running: dict[int, list[Array]] = {index: [] for index in range(len(options))}
    held, best = np.zeros(0, int), 0
    for train, test in _inner_splits(goals, patients, recipe.seed):
        preparation, rows, taught = recipe.prepare(cases[train], goals[train], patients[train])
        unseen, held = preparation.prepared(cases[test]), np.append(held, test)
        for index, scores in running.items():
            formula = _fit(options[index], preparation, rows, taught, classes, recipe.seed)[1]
            own = formula.scores(_view(options[index], preparation, unseen))
            if not np.isfinite(own).all():
                raise Refused(f"{options[index].method} gives no number with {dict(options[index].settings)}")
            scores.append(_all_classes(own, np.unique(taught), classes) if classes else own)
        if len(running) > 1:
            losses = {index: _losses(np.vstack(scores), goals[held]) for index, scores in running.items()}
            best = min(losses, key=lambda index: losses[index].mean())
            for index, gap in ((index, loss - losses[best]) for index, loss in losses.items()):
                if len(held) >= 50 and gap.mean() > 2 * gap.std() / np.sqrt(len(gap)):
                    del running[index]
    return options[best], held, np.vstack(running[best])


def _inner_splits(goals: Array, patients: Array, seed: int) -> list[Split]:
    rows = len(goals)
    scheme = Validation(5 if rows <= 1_000 else 3) if rows <= 10_000 else Validation(hold_out=0.2)
    splits = [split for split in scheme.splits(goals, patients, seed) if len(np.unique(goals[split[0]])) > 1]
    if not splits:
        raise Refused(f"{rows} rows are too few, or too alike in their target, to validate a model on")
    return splits


def _losses(scores: Array, goals: Array) -> Array:
    if goals.dtype.kind == "f":
        return (scores[:, 0] - goals) ** 2
    return ((calibrated(scores, calibrate(scores, goals)) - np.eye(scores.shape[1])[goals]) ** 2).sum(axis=1)


def _all_classes(scores: Array, present: Array, classes: int) -> Array:
    """A class that a fold never saw scores below all others."""
    whole = np.repeat(scores.min(axis=1, keepdims=True) - 1, classes, axis=1)
    whole[:, present] = scores
    return whole


def _view(candidate: Candidate, preparation: Preparation | None, rows: Array) -> Array:
    return rows if preparation is None or METHODS[candidate.method].own_units else preparation.standardised(rows)


def _fit(
    candidate: Candidate, preparation: Preparation | None, rows: Array, targets: Array, classes: int, seed: int
) -> tuple[Any, Formula]:
    rows = _view(candidate, preparation, rows)
    with warnings.catch_warnings(), config_context(assume_finite=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        try:
            fitted = candidate.estimator(classes, seed).fit(rows, targets)
            return fitted, formula_of(fitted, rows, targets)
        except Refused:
            raise
        except (TypeError, ValueError) as error:
            raise Refused(f"{candidate.method} cannot learn with {dict(candidate.settings)}: {error}") from error
