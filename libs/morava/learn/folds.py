"""Splits of a table in which no patient is on both sides. Rare classes and numbers are spread evenly too."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from morava.arrays import Array
from morava.errors import Refused

MAX_LEFT_OUT_PATIENTS = 500
HOLD_OUT_ABOVE_ROWS = 20_000

Split = tuple[Array, Array]
"""The indices of the training rows and of the held-out rows."""


def deal_folds(targets: Array, patients: Array | None, count: int, seed: int) -> Array:
    """Each row's fold. Integer `targets` are classes. Patients are dealt like cards, one stratum after another."""
    owner, order = _dealing_order(targets, patients, seed)
    return (order.argsort() % count)[owner]


@dataclass(frozen=True)
class Validation:
    """`folds` folds, or one `hold_out` share, or `leave_one_out`; by default 10 folds, or a fifth of a large table."""

    folds: int | None = None
    hold_out: float | None = None
    leave_one_out: bool = False

    def __post_init__(self) -> None:
        if (self.folds is not None) + (self.hold_out is not None) + self.leave_one_out > 1:
            raise Refused("choose one of folds, a hold-out share and leave-one-out")
        if self.folds is not None and not 2 <= self.folds <= 100:
            raise Refused(f"{self.folds} folds are not between 2 and 100")
        if self.hold_out is not None and not 0 < self.hold_out <= 0.5:
            raise Refused(f"the hold-out share {self.hold_out} is not above 0 and at most 0.5")

    def splits(self, targets: Array, patients: Array | None, seed: int) -> list[Split]:
        owner, order = _dealing_order(targets, patients, seed)
        place = order.argsort()[owner]
        if self.leave_one_out:
            if len(order) > MAX_LEFT_OUT_PATIENTS:
                raise Refused(
                    f"leave-one-out takes up to {MAX_LEFT_OUT_PATIENTS} patients, not {len(order)}; use folds"
                )
            return list(_one_out(targets, owner, seed))
        if share := self._share(len(targets)):
            tests = [np.ceil((place + 1) * share) > np.ceil(place * share)]
        else:
            count = min(self.folds or 10, len(order))
            tests = [place % count == fold for fold in range(count)]
        return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]

    def name(self, rows: int, splits: int) -> str:
        if share := self._share(rows):
            return f"hold-out of {share:.0%}"
        return "leave-one-out" if self.leave_one_out else f"{splits} folds"

    def _share(self, rows: int) -> float | None:
        return 0.2 if self == Validation() and rows > HOLD_OUT_ABOVE_ROWS else self.hold_out


def _dealing_order(targets: Array, patients: Array | None, seed: int) -> tuple[Array, Array]:
    """Each row's patient, from 0, and the patients shuffled within strata: their rarest class, or a quintile."""
    owner = np.arange(len(targets)) if patients is None else np.unique(patients, return_inverse=True)[1]
    if targets.dtype.kind == "f":
        strata = np.quantile(targets, [0.2, 0.4, 0.6, 0.8]).searchsorted(targets)
    else:
        # By size and first row, so that the classes' names do not change the folds.
        _, first, labels, sizes = np.unique(targets, return_index=True, return_inverse=True, return_counts=True)
        strata = np.lexsort((first, sizes)).argsort()[labels]
    stratum = np.full(owner.max() + 1, strata.max())
    np.minimum.at(stratum, owner, strata)
    return owner, np.lexsort((np.random.default_rng(seed).random(len(stratum)), stratum))


def _one_out(targets: Array, owner: Array, seed: int) -> Iterator[Split]:
    """One patient of each other class sits out too. Else the classes' sizes alone would point away from the truth."""
    random = np.random.default_rng(seed)
    members = [] if targets.dtype.kind == "f" else [np.unique(owner[targets == label]) for label in np.unique(targets)]
    for patient in range(owner.max() + 1):
        out = [patient, *(random.choice(own) for own in members if patient not in own and len(own) > 2)]
        yield np.flatnonzero(~np.isin(owner, out)), np.flatnonzero(owner == patient)
