"""What is to be learnt and how: every step that looks at the targets, so that validation can repeat them all."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.choices import check_choice
from morava.learn.discretisation import DISCRETISERS, cut_table
from morava.learn.formula import bins
from morava.learn.imputation import IMPUTERS, impute
from morava.learn.methods import METHODS, candidates, check_model
from morava.learn.preparation import Preparation
from morava.learn.rankings import RANKINGS, check_ranking, ranked
from morava.learn.subsets import SEARCHES, check_wrappable, correlated_subset, wrapped_subset

WRAPPERS = {f"{search}-{way}": (search, way) for search in SEARCHES for way in ("forward", "backward")}
SELECTORS = (*RANKINGS, "cfs", *WRAPPERS)


@dataclass(frozen=True)
class Recipe:
    """`impute` may also be `drop`, which learns from complete rows only. `keep` is how many inputs a ranking keeps.

    With two classes, `threshold` is the probability from which the second is named. The model abstains where no
    class reaches `abstain_below`.
    """

    model: str = "auto"
    settings: Mapping[str, Any] = field(default_factory=dict)
    impute: str = "median"
    constant: float = 0.0
    discretise: str | None = None
    select: str | None = None
    keep: int = 10
    smote: bool = False
    threshold: float | None = None
    abstain_below: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("model", self.model, ("auto", *METHODS))
        check_choice("imputer", self.impute, (*IMPUTERS, "drop"))
        if self.discretise:
            check_choice("discretiser", self.discretise, DISCRETISERS)
            if self.model != "auto" and METHODS[self.model].own_rule:
                raise Refused(f"{self.model} works in the table's own units, so it takes no discretiser")
        if self.select:
            check_choice("selector", self.select, SELECTORS)
        if self.keep < 1 or not all(0 <= (share or 0) <= 1 for share in (self.threshold, self.abstain_below)):
            raise Refused("keep must be at least 1, and the threshold and abstain-below between 0 and 1")
        for name, value in {"constant": self.constant, **self.settings}.items():
            if any(isinstance(part, float) and not np.isfinite(part) for part in np.array(value, object).flat):
                raise Refused(f"{name} is {value}; give a finite number")

    def check(self, cases: Array, classes: int) -> None:
        """Refuses at once what could not be done on such a table. `classes` is 0 for a number."""
        check_model(self.model, self.settings, len(cases), classes)
        if self.select in RANKINGS:
            check_ranking(self.select, classes)
        if self.select in WRAPPERS:
            check_wrappable(*cases.shape)
        if self.threshold is not None and classes != 2:
            raise Refused("a threshold needs two classes; name the positive ones")
        if not classes and (self.smote or self.discretise or self.impute == "per-class" or self.abstain_below):
            raise Refused("SMOTE, discretisers, per-class imputation and abstaining need classes, not a number")

    def for_classes(self, present: Array) -> Self:
        """With the settings that name classes renumbered, for rows in which only `present` occur."""
        numbers, settings = {label: number for number, label in enumerate(present.tolist())}, dict(self.settings)
        if "base" in settings:
            settings["base"] = numbers.get(settings["base"])
        if "order" in settings:
            settings["order"] = [numbers[label] for label in settings["order"] if label in numbers]
        return replace(self, settings=settings)

    def prepare(self, cases: Array, targets: Array, patients: Array) -> tuple[Preparation, Array, Array]:
        """The Preparation that these rows teach, and the prepared rows and targets to learn from."""
        if self.impute == "drop":
            whole = ~np.isnan(cases).any(axis=1)
            if len(np.unique(targets[whole])) < 2:
                raise Refused(
                    f"only {whole.sum()} training rows have no blank; impute, or exclude the emptiest columns"
                )
            cases, targets, patients = cases[whole], targets[whole], patients[whole]
        rows, fill, slopes = impute(cases, targets, "median" if self.impute == "drop" else self.impute, self.constant)
        columns = np.flatnonzero(spans) if (spans := np.ptp(rows, axis=0)).any() else np.zeros(1, int)
        rows = rows[:, columns]
        if self.select:
            kept = self.selection(rows, targets, patients)
            columns, rows = columns[kept], rows[:, kept]
        cuts = np.zeros((0, 0))
        if self.discretise:
            cuts = cut_table(rows, np.unique(targets, return_inverse=True)[1], self.discretise)
            rows = bins(cuts, rows).astype(float)
        preparation = Preparation(fill, slopes, columns, cuts, rows.mean(axis=0), _scale(rows))
        return preparation, *(self._balanced(preparation, rows, targets) if self.smote else (rows, targets))

    def selection(self, rows: Array, targets: Array, patients: Array) -> Array:
        """A mask of the columns to keep. A wrapper wraps the model's first candidate, which for `auto` is linear."""
        if self.select in RANKINGS:
            return ranked(self.select, rows, targets)[1] <= self.keep
        if self.select not in WRAPPERS:
            return correlated_subset(rows, targets)
        classes = 0 if targets.dtype.kind == "f" else len(np.unique(targets))
        first = candidates(self.model, self.settings, len(rows), rows.shape[1], classes)[0]
        standard = (rows - rows.mean(axis=0)) / _scale(rows)
        return wrapped_subset(first.estimator(classes, self.seed), standard, targets, patients, *WRAPPERS[self.select])

    def _balanced(self, preparation: Preparation, rows: Array, labels: Array) -> tuple[Array, Array]:
        """A class of one row has no neighbour to mix with, and stays as it is."""
        from imblearn.over_sampling import SMOTE

        sizes = np.bincount(labels)
        if not (rarer := np.flatnonzero((sizes > 1) & (sizes < sizes.max()))).size:
            return rows, labels
        smote = SMOTE(
            sampling_strategy=dict.fromkeys(rarer.tolist(), int(sizes.max())),
            k_neighbors=min(5, int(sizes[rarer].min()) - 1),
            random_state=self.seed,
        )
        mixed, labels = smote.fit_resample(preparation.standardised(rows), labels)
        made = mixed[len(rows) :] * preparation.scale + preparation.centre
        return np.vstack([rows, np.where(_two_valued(rows), _nearer_end(made, rows), made)]), labels


def _two_valued(rows: Array) -> Array:
    return ((rows == rows.min(axis=0)) | (rows == rows.max(axis=0))).all(axis=0)


def _nearer_end(made: Array, rows: Array) -> Array:
    low, high = rows.min(axis=0), rows.max(axis=0)
    return np.where(made - low < high - made, low, high)


def _scale(rows: Array) -> Array:
    """The standard deviation, but half the step of a yes/no column: else a rare yes would outweigh everything."""
    spans = np.ptp(rows, axis=0)
    return np.where(spans > 0, np.where(_two_valued(rows), spans / 2, rows.std(axis=0)), 1)
