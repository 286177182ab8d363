"""Inputs that give the outcome away, as those recorded after it do. Only a person can tell that, so they are named."""

from collections.abc import Sequence

import numpy as np

from morava.arrays import Array
from morava.learn.selection import mean_ranks
from morava.tables.inputs import Input

_LEAST_ROWS = 10
_NEAR_PERFECT = 0.98
_BY_CHANCE = 1e-5


def give_away(values: Array, of: Input, targets: Array, classes: Sequence[str]) -> str | None:
    """How an input's blanks or values do so, if they do. No `classes` means a number."""
    blank = np.isnan(values)
    if not classes:
        return _of_number(values, blank, of, targets)
    members = targets[:, None] == np.arange(len(classes))
    for rows, which in ((blank, "where it is blank"), (~blank, "where it is filled in")):
        if reason := _mostly_one_class(members, rows, classes, 0.9, 0.6):
            return f"{reason} {which}"
    values, members = values[~blank], members[~blank]
    if len(values) < 2 * _LEAST_ROWS:
        return None
    # Among many small classes, one would fit into some narrow interval by chance.
    least = _LEAST_ROWS // 2 if len(classes) == 2 else 2 * _LEAST_ROWS
    for label, own in zip(classes[::-1], members.T[::-1], strict=True):
        if min(own.sum(), (~own).sum()) >= least and _separation(values, own, of) >= _NEAR_PERFECT:
            return f"its values alone tell {label} from the rest"
    if of.two_valued or len(of.labels) == 2:
        for value in (values.min(), values.max()):
            if reason := _mostly_one_class(members, values == value, classes, 1.0, 0.25):
                return f"{reason} where it is {of.text(value)}"
    return None


def _mostly_one_class(members: Array, rows: Array, classes: Sequence[str], within: float, beyond: float) -> str | None:
    """Where a class has at least the share `within` of `rows`, and at most `beyond` of the others."""
    count = int(rows.sum())
    if count < _LEAST_ROWS or count == len(rows):
        return None
    inside = members[rows].sum(axis=0)
    label = int(inside.argmax())
    share, overall = inside[label] / count, members[:, label].mean()
    # Hoeffding's bound on seeing such a share by chance.
    unlikely = np.exp(-2 * count * (share - overall) ** 2) < _BY_CHANCE
    if share >= within and members[~rows, label].mean() <= beyond and unlikely:
        return f"the class is {classes[label]} in {share:.0%} of the {count} rows"
    return None


def _separation(values: Array, own: Array, of: Input) -> float:
    """The best of the lesser of sensitivity and specificity, by one interval or set of categories."""
    if of.labels:
        if len(of.labels) > len(values) / 5:
            return 0.0
        places = values.astype(int)
        ones, others = (np.bincount(places[side], minlength=len(of.labels)) / side.sum() for side in (own, ~own))
        return min(ones[ones > others].sum(), others[ones <= others].sum())
    ones, others = np.sort(values[own]), values[~own]
    spare = int(len(ones) * (1 - _NEAR_PERFECT))
    ends = ((ones[spare], ones[-1]), (ones[0], ones[-1 - spare]))
    return max(((others < low) | (others > high)).mean() for low, high in ends)


def _of_number(values: Array, blank: Array, of: Input, targets: Array) -> str | None:
    ranks = mean_ranks(targets) / len(targets)
    if min(blank.sum(), (~blank).sum()) >= _LEAST_ROWS and abs(ranks[blank].mean() - ranks[~blank].mean()) > 0.45:
        return "its blanks part the high outcomes from the low"
    values, targets = values[~blank], targets[~blank]
    if len(values) < 2 * _LEAST_ROWS or len(of.labels) > len(values) / 5 or not np.ptp(targets):
        return None
    if of.labels:
        places = values.astype(int)
        values = (np.bincount(places, targets) / np.maximum(np.bincount(places), 1))[places]
    if (
        np.ptp(values)
        and abs(correlation := np.corrcoef(mean_ranks(values), mean_ranks(targets))[0, 1]) >= _NEAR_PERFECT
    ):
        return f"its values follow the outcome, with a rank correlation of {correlation:.3f}"
    return None
