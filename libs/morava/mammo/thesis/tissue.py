"""Estimating the tissue type, which the thesis took from the radiologist."""

from collections.abc import Sequence

import numpy as np

from morava.arrays import Array
from morava.mammo.breast import TISSUE, WORKING_MM, Breast
from morava.mammo.labelled import TISSUES

_STEP = 4
_TRAITS = 11


def tissue_traits(breast: Breast) -> Array:
    """The shape of the tissue's histogram, whatever its exposure, then the log of its area, and 1."""
    greys = np.sort(breast.pixels[::_STEP, ::_STEP][breast.parts[::_STEP, ::_STEP] == TISSUE]).astype(float)
    if not greys.size:
        return np.eye(_TRAITS)[-1]
    *quantiles, top = greys[(np.array([0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.99]) * len(greys)).astype(int)]
    top = max(top, 1)
    area_cm2 = len(greys) * (_STEP * WORKING_MM / 10) ** 2
    return np.array([*np.divide(quantiles, top), greys.std() / top, np.mean(greys > 0.8 * top), np.log(area_cm2), 1])


def estimate_tissue(traits: Array, weights: Array) -> str:
    return TISSUES[int((weights @ traits).argmax())]


def fit_tissue_weights(traits: Array, tissues: Sequence[str]) -> Array:
    """(3, traits) of a multinomial logistic model. With one type or none labelled, it always gives one."""
    from sklearn.linear_model import LogisticRegression

    known = np.array([bool(tissue) for tissue in tissues])
    labels = [TISSUES.index(tissue) for tissue in tissues if tissue]
    present = sorted(set(labels)) or [1]
    weights = np.zeros((len(TISSUES), _TRAITS))
    weights[:, -1] = -1e9
    weights[present] = 0
    if len(present) > 1:
        centre, scale = traits[known, :-1].mean(axis=0), traits[known, :-1].std(axis=0) + 1e-9
        fitted = LogisticRegression(class_weight="balanced", max_iter=1000)
        fitted.fit((traits[known, :-1] - centre) / scale, labels)
        slopes = fitted.coef_ / scale
        # With two types there is one row, that of the second against the first.
        weights[present[-len(slopes) :]] = np.column_stack([slopes, fitted.intercept_ - slopes @ centre])
    return weights
