"""Cross-validation in which no patient is on both sides."""

from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.classifiers import fit_scorers


def patient_folds(patients: Sequence[str] | Array, labels: Array, count: int, seed: int = 0) -> Array:
    """Each row's fold, from 0, with the labels spread as evenly as whole patients allow."""
    patients = np.strings.lower(np.asarray(patients, str))
    if not all(patients):
        raise Refused("folds are split by patient, and some images have none; fill in the `patient` column")
    if (distinct := len(set(patients))) < count or np.unique(labels, return_counts=True)[1].min() < count:
        raise Refused(f"{len(labels)} cases of {distinct} patients are too few for {count} folds; use fewer folds")
    folds = np.empty(len(labels), int)
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    for fold, (_, held_out) in enumerate(splitter.split(labels, labels, patients)):
        folds[held_out] = fold
    return folds


def held_out_log_odds(
    names: Sequence[str], features: Array, labels: Array, folds: Array, seed: int = 0
) -> dict[str, Array]:
    """For each classifier, every row's score from a fit, selection and SMOTE that never saw its fold."""
    log_odds = {name: np.empty(len(labels)) for name in names}
    for fold in np.unique(folds):
        out = folds == fold
        for name, scorer in fit_scorers(names, features[~out], labels[~out], seed).items():
            log_odds[name][out] = scorer.log_odds(features[out])
    return log_odds
