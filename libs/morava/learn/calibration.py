"""Scores into probabilities: one slope and an intercept for each class, from held-out scores.

A calibration is the slope followed by the intercepts. For two classes it is Platt's method.
"""

import numpy as np

from morava.arrays import Array
from morava.learn.formula import softmax

_TAME_PAST = 8.0
_LONGEST_STEP = 5.0


def calibrated(scores: Array, calibration: Array) -> Array:
    return softmax(calibration[0] * _tamed(scores) + calibration[1:])


def calibrate(scores: Array, labels: Array) -> Array:
    """The slope is never negative: a model that is worse than chance gives the prevalence, not its own opposite."""
    gaps, classes = _tamed(scores), scores.shape[1]
    # Platt's targets: a class seen n times is sure to (n + 1) / (n + 2).
    doubt = 1 / (np.bincount(labels, minlength=classes)[labels, None] + 2)
    wanted = np.where(np.eye(classes, dtype=bool)[labels], 1 - doubt, doubt * _others(labels, classes))
    wanted = np.asfortranarray(wanted)
    prior = np.append(1.0, np.zeros(classes))

    def fit_at(weights: Array) -> tuple[float, Array]:
        chances = softmax(weights[0] * gaps + weights[1:])
        return -(wanted * np.log(chances + 1e-300)).sum() + 0.05 * ((weights - prior) ** 2).sum(), chances

    weights = np.append(0.0, np.log(wanted.mean(axis=0) * classes + 1e-9))
    loss, chances = fit_at(weights)
    for _ in range(100):
        centred = gaps - (chances * gaps).sum(axis=1, keepdims=True)
        gradient = np.append(((chances - wanted) * gaps).sum(), (chances - wanted).sum(axis=0)) + (weights - prior) / 10
        curvature = np.eye(classes + 1) / 10
        curvature[1:, 1:] += np.diag(chances.sum(axis=0)) - chances.T @ chances
        curvature[0, 1:] = curvature[1:, 0] = (chances * centred).sum(axis=0)
        curvature[0, 0] += (chances * centred**2).sum()
        step = -np.linalg.solve(curvature, gradient)
        if weights[0] + step[0] < 0 and weights[0] > 1e-3:
            step *= -weights[0] / step[0]
        elif weights[0] + step[0] < 0:
            step = np.append(0, -np.linalg.solve(curvature[1:, 1:], gradient[1:]))
        # Where the probabilities saturate, the curvature vanishes and a full step would overshoot far.
        step /= max(1, np.abs(step[0] * gaps + step[1:]).max() / _LONGEST_STEP)
        while (far := np.abs(step).max() > 1e-4) and (tried := fit_at(weights + step))[0] > loss:
            step /= 2
        weights = weights + step
        weights[0] = max(weights[0], 0)
        if not far:
            break
        loss, chances = tried
    return weights


def _others(labels: Array, classes: int) -> Array:
    """(rows, classes): each class's share of the rows outside the row's own."""
    sizes = np.bincount(labels, minlength=classes) + 0.5
    return sizes / (sizes.sum() - sizes[labels, None])


def _tamed(scores: Array) -> Array:
    """Gaps to the best class, shrunk once they are large, so that a few overconfident scores cannot set the slope."""
    scores = np.asfortranarray(scores)
    return -_TAME_PAST * np.arcsinh((scores.max(axis=1, keepdims=True) - scores) / _TAME_PAST)
