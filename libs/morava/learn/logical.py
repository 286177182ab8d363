"""Logical analysis of data (Golovenkin and others): a few short rules that can be applied on paper."""

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.choices import check_choice
from morava.learn.estimator import FormulaClassifier
from morava.learn.formula import Formula
from morava.learn.patterns import Literals, Pattern, cover, covering_subset, maximal_patterns, support_set
from morava.learn.sampling import spread_out
from morava.learn.scorecard import scorecard

MAX_ROWS = 10_000
"""Patterns are sought in at most this many evenly spaced rows."""

MAX_LITERALS = 4_000


class LogicalAnalysis(FormulaClassifier):
    """At most `rules` patterns of at most `conditions` conditions, on up to `cuts` cut points of each attribute.

    With `voting="equal"` it is the paper's method: a support set; through each case the greatest pattern that all
    but `allowed` opposite cases miss by `margin` literals; a covering subset; and the shares of patterns met.
    `allowed` below 1 is a share of the opposite cases. With `voting="points"` the patterns are chosen for what
    they add to each other, and each has its own whole number of points, in tenths of a log-odds;
    `smoothing` is how far the labels are first moved towards an additive model's probabilities.

    `weight` above 1 favours the second of two classes, trading specificity for sensitivity. `refit` learns again
    from only the attributes that the patterns used. `feature_importances_` are the shares of patterns that use each.
    """

    def __init__(
        self,
        rules: int = 20,
        conditions: int = 4,
        cuts: int = 7,
        voting: str = "points",
        smoothing: float = 0.85,
        margin: int = 1,
        allowed: float = 0.05,
        weight: float = 1.0,
        refit: bool = False,
    ) -> None:
        self.rules = rules
        self.conditions = conditions
        self.cuts = cuts
        self.voting = voting
        self.smoothing = smoothing
        self.margin = margin
        self.allowed = allowed
        self.weight = weight
        self.refit = refit

    def _learn(self, rows: Array, labels: Array) -> Formula:
        check_choice("voting", self.voting, ("points", "equal"))
        if not (1 <= self.margin <= self.conditions <= 20 and 1 <= self.rules <= 500 and self.cuts >= 1):
            raise Refused("logical analysis needs 1 <= margin <= conditions <= 20, 1 to 500 rules, and a cut or more")
        if not (self.weight > 0 and 0 <= self.smoothing <= 1):
            raise Refused("the weight must be above 0, and the smoothing between 0 and 1")
        sample = np.union1d(spread_out(len(rows), MAX_ROWS), np.unique(labels, return_index=True)[1])
        weights = self._rules(rows[sample], labels[sample])
        if self.refit:
            weights = self._rules(rows[sample] * (_uses(weights, rows.shape[1]) > 0), labels[sample])
        self.feature_importances_ = _uses(weights, rows.shape[1]) / max(len(weights["feature"]), 1)
        return Formula("rules", weights)

    def _rules(self, rows: Array, labels: Array) -> dict[str, Array]:
        classes = labels.max() + 1
        literals = Literals.of(rows, self.cuts)
        if len(literals.cuts) > MAX_LITERALS:
            raise Refused(f"logical analysis takes up to {MAX_LITERALS:,} cut points; select fewer columns or cuts")
        truths, intercepts = literals.truths(rows), np.zeros(classes)
        patterns: list[Pattern] = []
        points: list[Array] = []
        rarest_first = np.argsort(np.bincount(labels), kind="stable").tolist()
        judged = [1] if classes == 2 and self.voting == "points" else rarest_first
        for done, label in enumerate(judged):
            own, room = labels == label, (self.rules - len(patterns)) // (len(judged) - done)
            if self.voting == "points":
                found, log_odds, base = scorecard(truths, own, room, self.conditions, self.smoothing)
                worth, intercepts[label] = log_odds.round(1), round(base + np.log(self.weight) * (classes == 2), 1)
            else:
                found = self._covering(truths, own, room)
                worth = np.full(len(found), (self.weight if classes == 2 and label else 1) / max(len(found), 1))
            patterns += [pattern for pattern, value in zip(found, worth, strict=True) if value]
            points += [value * np.eye(classes)[label] for value in worth if value]
        if self.voting == "points":
            intercepts[1:] -= 1e-6  # A tie goes to the first class, whatever the rounding of the sum.
        return literals.bounds(patterns) | {"slopes": np.reshape(points, (-1, classes)), "intercepts": intercepts}

    def _covering(self, truths: Array, own: Array, room: int) -> list[Pattern]:
        support = support_set(truths, own, self.margin)
        if not len(support):
            return []
        allowed = int(self.allowed * (~own).sum() if self.allowed < 1 else self.allowed)
        found = maximal_patterns(truths[:, support], own, self.conditions, self.margin, allowed)
        patterns = [tuple(support[list(pattern)].tolist()) for pattern in found]
        covers = cover(patterns, truths)
        telling = covers[own].mean(axis=0) > covers[~own].mean(axis=0)
        return covering_subset([p for p, tells in zip(patterns, telling, strict=True) if tells], truths[own], room)


def _uses(weights: dict[str, Array], width: int) -> Array:
    real = np.isfinite(weights["low"]) | np.isfinite(weights["high"])
    return ((weights["feature"][..., None] == np.arange(width)) & real[..., None]).any(axis=1).sum(axis=0)
