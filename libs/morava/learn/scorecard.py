"""Patterns chosen one after another for what they add to a score, each with its own points."""

import numpy as np

from morava.arrays import Array
from morava.learn.patterns import Pattern, cover
from morava.learn.scorer import sigmoid

_BEAM = 6
_RIDGE = 1.0
_SMOOTH_RIDGE = 300.0
_SMOOTH_LITERALS = 400
_WORTH_OF_A_LONGER_RULE = 0.95


def scorecard(
    truths: Array, positive: Array, rules: int, conditions: int, smoothing: float
) -> tuple[list[Pattern], Array, float]:
    """The patterns, the log-odds that each adds when it is met, and the log-odds where none is.

    They are fitted to labels that were moved the share `smoothing` of the way to an additive model's probabilities.
    """
    wanted = positive + smoothing * (_smoothed(truths, positive) - positive) if smoothing else positive
    patterns: list[Pattern] = []
    design = np.ones((len(truths), 1))
    points = _logistic(design, wanted, np.zeros(1), _RIDGE)
    while len(patterns) < rules:
        chance = sigmoid(design @ points)
        pattern = _best_pattern(truths, wanted - chance, chance * (1 - chance), conditions)
        if not pattern or pattern in patterns:
            break
        patterns.append(pattern)
        design = np.column_stack([design, cover([pattern], truths)])
        points = _logistic(design, wanted, np.append(points, 0), _RIDGE)
    if smoothing:  # It shrinks all the points alike, so the labels themselves set their scale.
        totals = np.column_stack([design[:, 0], design[:, 1:] @ points[1:]])
        base, scale = _logistic(totals, positive, np.array([points[0], 1]), _RIDGE)
        points = np.append(base, scale * points[1:])
    return patterns, points[1:], float(points[0])


def _smoothed(truths: Array, positive: Array) -> Array:
    """Each row's probability by a ridge logistic regression on the literals, or on those that tell most.

    With few events, patterns that are fitted to the labels themselves mostly describe chance.
    """
    half = truths[:, : truths.shape[1] // 2]
    half = (half - half.mean(axis=0)) / np.maximum(half.std(axis=0), 0.05)
    design = np.column_stack([np.ones(len(half)), half[:, np.argsort(-np.abs(positive @ half))[:_SMOOTH_LITERALS]]])
    return sigmoid(design @ _logistic(design, positive, np.zeros(design.shape[1]), _SMOOTH_RIDGE))


def _logistic(design: Array, wanted: Array, weights: Array, ridge: float) -> Array:
    """Newton's method from `weights`. The first column is the intercept, which the ridge spares."""
    penalty = np.append(1e-6, np.full(len(weights) - 1, ridge))

    def loss(weights: Array) -> float:
        log_odds = design @ weights
        return np.logaddexp(0, log_odds).sum() - wanted @ log_odds + penalty @ weights**2 / 2

    for _ in range(25):
        chance = sigmoid(design @ weights)
        weighted = design * np.sqrt(chance * (1 - chance))[:, None]
        step = np.linalg.solve(weighted.T @ weighted + np.diag(penalty), (wanted - chance) @ design - penalty * weights)
        before = loss(weights)
        while loss(weights + step) > before and np.abs(step).max() > 1e-6:
            step /= 2
        weights = weights + step
        if np.abs(step).max() < 1e-2:
            break
    return weights


def _best_pattern(truths: Array, residuals: Array, curvature: Array, conditions: int) -> Pattern:
    """By beam search, the pattern whose Newton step lowers the loss most."""
    beam: list[Pattern] = [()]
    best, best_gain = tuple[int, ...](), 1e-3
    weights = np.array([residuals, curvature], np.float32)
    for length in range(conditions):
        masks = cover(beam, truths).T
        pull, mass = ((weights[:, None] * masks).reshape(-1, len(truths)) @ truths).reshape(2, len(beam), -1)
        gains = pull**2 / (np.maximum(mass * (1 - mass / curvature.sum()), 0) + _RIDGE)
        gains *= _WORTH_OF_A_LONGER_RULE**length
        grown: dict[Pattern, float] = {}
        for place in np.argsort(-gains, axis=None, kind="stable")[: 4 * _BEAM]:
            parent, literal = divmod(int(place), truths.shape[1])
            if literal not in beam[parent] and len(grown) < _BEAM:
                grown.setdefault(tuple(sorted((*beam[parent], literal))), gains[parent, literal])
        if not (beam := list(grown)):
            break
        if grown[beam[0]] > best_gain:
            best, best_gain = beam[0], grown[beam[0]]
    return best
