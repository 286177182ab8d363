"""A study's attributes in order of merit, and the error landscape of the best of them.

Both look at all rows. To judge a model on selected attributes, let the recipe select them inside its folds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.imputation import impute
from morava.learn.landscape import Landscape
from morava.learn.rankings import RANKINGS, overlap, ranked
from morava.learn.recipe import Recipe
from morava.tables.inputs import headings, owners
from morava.tables.rules import bracketed, inequality
from morava.tables.study import Study


def rank(study: Study, recipe: Recipe | None = None) -> dict[str, Any]:
    """By the recipe's selector: by default the rank sum, or RReliefF for a number. A search gives its subset."""
    recipe = recipe or Recipe()
    recipe = replace(recipe, select=recipe.select or ("rank-sum" if study.outcome.classes else "rrelieff"))
    recipe.check(study.cases, len(study.outcome.classes))
    rows, names = impute(study.cases)[0], headings(study.inputs)
    if recipe.select in RANKINGS:
        scores, places = ranked(recipe.select, rows, study.targets)
        found = [{"name": names[column], "score": float(scores[column])} for column in places.argsort()]
    else:
        found = [
            {"name": names[column]} for column in recipe.selection(rows, study.targets, study.patients).nonzero()[0]
        ]
    return study.summary | {"method": recipe.select, "ranking": found}


@dataclass(frozen=True)
class Survey:
    """The landscape over `features`, from the rows in which none of them is blank."""

    features: list[str]
    classes: Sequence[str]
    landscape: Landscape
    summary: dict[str, Any]

    @classmethod
    def of(cls, study: Study, count: int | None = 2) -> Self:
        """On the `count` attributes whose classes overlap least; with None, on all the inputs in their order."""
        if len(study.outcome.classes) != 2:
            raise Refused(f"a hyperplane parts two classes; name the positive ones of {study.outcome.name!r}")
        overlaps = _overlaps(study)
        return cls._over(
            study, np.arange(len(overlaps)) if count is None else overlaps.argsort(kind="stable")[:count], overlaps
        )

    @classmethod
    def among(cls, study: Study, columns: Array) -> Self:
        """On these encoded columns, taken in the order in which the hyperplane's own search takes them."""
        overlaps = _overlaps(study)
        return cls._over(study, columns[overlaps[columns].argsort(kind="stable")], overlaps)

    @classmethod
    def _over(cls, study: Study, columns: Array, overlaps: Array) -> Self:
        classes, names = study.outcome.classes, headings(study.inputs)
        whole = ~np.isnan(study.cases[:, columns]).any(axis=1)
        if len(set(study.targets[whole])) < 2:
            raise Refused("the rows without a blank in those attributes hold fewer than two classes")
        landscape = Landscape.of(study.cases[whole][:, columns], study.targets[whole] == 1)
        features, weights, owner = (
            [names[column] for column in columns],
            landscape.weights.tolist(),
            owners(study.inputs),
        )
        terms = [bracketed(names[column], study.inputs[owner[column]]) for column in columns]
        leeway = [[end if np.isfinite(end) else None for end in landscape.leeway(w)] for w in range(len(features))]
        found = {
            "features": features,
            "errors": landscape.errors,
            "exact": landscape.exact,
            "rows_used": int(whole.sum()),
            "accuracy_in_sample": 1 - landscape.errors / int(whole.sum()),
            "weights": weights[:-1],
            "intercept": weights[-1],
            "rule": f"IF {inequality(terms, weights)} THEN {classes[1]} ELSE {classes[0]}",
            "leeway": dict(zip(features, leeway, strict=True)),
            "overlap": {names[column]: float(overlaps[column]) for column in overlaps.argsort(kind="stable")},
        }
        return cls(features, classes, landscape, study.summary | found)


def _overlaps(study: Study) -> Array:
    return overlap(impute(study.cases)[0], study.targets)
