"""Information-extreme learning (Dovbysh, Dzhulgam, Stadnyk): classes as containers in a Hamming space.

The three-alternative criterion, and the meaning of its two errors, are reconstructed from the paper's prose.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.choices import check_choice
from morava.learn.estimator import FormulaClassifier
from morava.learn.formula import Formula
from morava.learn.sampling import class_sample

MAX_ROWS_A_CLASS = 2_000
_LEVEL_STEP = 1.6
_TOLERANCES = np.geomspace(0.2, 20, 41)


class InformationExtreme(FormulaClassifier):
    """Codes an attribute as 1 within a tolerance of the mean of the `base` class, by default the largest.

    Each class is a ball round its own centre; or, where `order` lists the classes from the base outwards, a shell
    round the base's. Tolerances are multiples of the base class's standard deviation. They are set all together,
    then one by one for up to `passes` passes, for the greatest mean normalised Kullback criterion. Unless
    `symmetric`, as in the paper, further passes then set each attribute's lower and upper tolerance apart.
    With more `levels` than the paper's one, an attribute gives that many digits, each with its own tolerances.

    `floor` is added to both sides of the criterion's odds. With a small one the criterion soars near no errors,
    and will give up one class to perfect another.

    `tolerance_curve_` (multiple, criterion, whether all classes are in the working region), `progress_` and
    `radius_curves_` (classes, distances) record the search.
    """

    def __init__(
        self,
        alternatives: int = 2,
        base: Any = None,
        order: Sequence[Any] | None = None,
        levels: int = 1,
        symmetric: bool = False,
        floor: float = 0.1,
        passes: int = 5,
    ) -> None:
        self.alternatives = alternatives
        self.base = base
        self.order = order
        self.levels = levels
        self.symmetric = symmetric
        self.floor = floor
        self.passes = passes

    def _learn(self, rows: Array, labels: Array) -> Formula:
        check_choice("number of alternatives", self.alternatives, (2, 3))
        if not (self.floor > 0 and 1 <= self.levels <= 10):
            raise Refused("the floor must be above 0, and the levels between 1 and 10")
        sequence, nested = self._sequence(labels), self.order is not None
        columns = np.repeat(np.arange(rows.shape[1]), self.levels)
        rows = rows[:, columns]
        base = rows[labels == sequence[0]]
        norm = base.mean(axis=0)
        spread = np.where(np.ptp(base, axis=0) > 0, base.std(axis=0), rows.std(axis=0))
        spread = spread * np.resize(_LEVEL_STEP ** (np.arange(self.levels) - (self.levels - 1) / 2), len(columns))
        kept = class_sample(labels, MAX_ROWS_A_CLASS)
        ranks = sequence.argsort()[labels[kept]]
        search = _Search(rows[kept] - norm, spread, ranks, nested, self.alternatives == 3, float(self.floor))
        self.tolerance_curve_ = search.together()
        merits = self.tolerance_curve_[:, 1]
        tolerances, progress = np.tile(_TOLERANCES[_middle_best(merits)] * spread, (2, 1)), [merits.max()]
        for sides in [[[0, 1]]] if self.symmetric else [[[0, 1]], [[0], [1]]]:
            for _ in range(self.passes):
                progress.append(search.one_by_one(tolerances, sides))
                if progress[-1] <= progress[-2] + 1e-9:
                    break
        self.tolerance_curve_[:, 1] = merits.clip(0)
        centres, distances = search.coded(tolerances)
        _, radii, curves = search.judged(distances)
        outer = radii + 1
        inner = np.append(-outer[0], radii[:-1]) if nested else -outer
        back = sequence.argsort()
        self.progress_, self.radius_curves_ = np.clip(progress, 0, None), curves[back].clip(0)
        shells = {"centres": centres[back], "inner": inner[back], "outer": outer[back]}
        return Formula(
            "containers",
            {
                "columns": columns,
                "low": norm - tolerances[0],
                "high": norm + tolerances[1],
                "ties": 1e-9 * (np.bincount(labels) / len(labels) - 1),
            }
            | shells,
        )

    def _sequence(self, labels: Array) -> Array:
        """The classes' numbers, the base first."""
        classes = self.classes_.tolist()
        if self.order is None:
            base = classes.index(self.base) if self.base in classes else np.bincount(labels).argmax()
            return np.roll(np.arange(len(classes)), -base)
        listed = [classes.index(label) for label in self.order if label in classes]
        if sorted(listed) != list(range(len(classes))) or len(classes) > self.n_features_in_ * self.levels + 1:
            raise Refused("the order must name every class once, and there must be an attribute for each step in it")
        return np.array(listed)


@dataclass(frozen=True)
class _Search:
    """`gaps` are the rows less the base's mean, and `ranks` their classes, the base being 0.

    Tolerances are (2, attributes): below the mean, and above it.
    """

    gaps: Array
    spread: Array
    ranks: Array
    nested: bool
    three: bool
    floor: float

    @cached_property
    def _members(self) -> Array:
        return (np.eye(self.ranks.max() + 1)[self.ranks] / np.bincount(self.ranks)).T

    def coded(self, tolerances: Array, columns: Any = slice(None)) -> tuple[Array, Array]:
        """The classes' centres, and each row's distance from each, over these columns."""
        codes = (-tolerances[0] <= self.gaps[:, columns]) & (self.gaps[:, columns] <= tolerances[1])
        centres = (self._members @ codes > 0.5 + 1e-9)[[0] * len(self._members) if self.nested else slice(None)]
        if codes.shape[1] == 1:
            return centres, codes != centres.T
        return centres, (codes @ (1.0 - 2 * centres.T) + centres.sum(axis=1)).astype(np.int64)

    def judged(self, distances: Array) -> tuple[float, Array, Array]:
        from morava.learn.containers import best_containers  # Only this learner needs numba.

        return best_containers(
            distances.astype(np.int64, copy=False), self.ranks, len(self.spread), self.nested, self.three, self.floor
        )

    def together(self) -> Array:
        """For each common multiple: it, the criterion, and whether every class is in the working region."""
        found = [self.judged(self.coded(np.tile(multiple * self.spread, (2, 1)))[1]) for multiple in _TOLERANCES]
        working = [(curves[np.arange(len(radii)), radii] > 0).all() for _, radii, curves in found]
        return np.column_stack([_TOLERANCES, [merit for merit, _, _ in found], working])

    def one_by_one(self, tolerances: Array, sides: list[list[int]]) -> float:
        """One pass that improves `tolerances` in place, each group of `sides` as one. Gives the criterion."""
        distances = self.coded(tolerances)[1].astype(np.int64)
        for column, side in product(np.flatnonzero(self.spread), sides):
            gaps, options = self.gaps[:, column], np.tile(tolerances[:, column], (len(_TOLERANCES), 1))
            options[:, side] = _TOLERANCES[:, None] * self.spread[column]
            # Tolerances that code the rows alike are judged once.
            inside = np.sort(gaps).searchsorted(options[:, 1], "right") - np.sort(gaps).searchsorted(-options[:, 0])
            _, firsts, same = np.unique(inside, return_index=True, return_inverse=True)
            others = distances - self.coded(tolerances[:, column], [column])[1]
            tried = [others + self.coded(option, [column])[1] for option in options[firsts]]
            best = _middle_best(np.array([self.judged(each)[0] for each in tried])[same])
            tolerances[:, column], distances = options[best], tried[same[best]]
        return self.judged(distances)[0]


def _middle_best(merits: Array) -> int:
    """The middle of the first plateau at the top, which leaves room on both sides."""
    top = np.append(merits >= merits.max() - 1e-12, False)
    first = int(top.argmax())
    return first + int(top[first:].argmin() - 1) // 2
