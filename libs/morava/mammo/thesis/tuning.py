"""Tuning the six segmentation numbers of each tissue type (section 5.6)."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from morava.arrays import Array
from morava.mammo.labelled import TISSUES
from morava.mammo.thesis.segmentation import Settings, threshold
from morava.mammo.thesis.survey import MEDIANS, RADII, Survey

FALSE_REGIONS = 4.14
"""An image, as the thesis had."""

_DRAWS = 3000
_POLISHED = 12


class _Search:
    """One tissue type's images, and the best settings seen so far for each count of false regions."""

    def __init__(self, surveys: Sequence[Survey]) -> None:
        self.terms = np.stack([survey.terms for survey in surveys], axis=1)
        self.merit = np.stack([survey.merit for survey in surveys], axis=2)
        self.false = np.stack([survey.false_regions for survey in surveys], axis=2)
        self.best: dict[int, tuple[float, Settings]] = {}
        self._image = np.arange(len(surveys))

    def judge(self, coefficients: Array, median: int, radii: Sequence[int]) -> tuple[Array, Array]:
        """Merit and false regions, (radii, points), of coefficients (points, 4), by index into the surveys."""
        coefficients = coefficients.round(4)
        levels = threshold(self.terms[median], coefficients[:, None])
        merit = np.array([self.merit[median, radius, self._image, levels].sum(axis=1) for radius in radii])
        false = np.array([self.false[median, radius, self._image, levels].sum(axis=1) for radius in radii])
        for row, radius in enumerate(radii):
            order = np.argsort(-merit[row], kind="stable")
            for point in order[np.unique(false[row, order], return_index=True)[1]]:
                if merit[row, point] > self.best.get(int(false[row, point]), (-1,))[0]:
                    a, b, c, d = coefficients[point].tolist()
                    settings = Settings(a, b, c, d, RADII[radius], MEDIANS[median])
                    self.best[int(false[row, point])] = float(merit[row, point]), settings
        return merit, false

    def explore(self, rng: np.random.Generator) -> None:
        """The landscape is a staircase, on which Nelder-Mead stops at the first step; so draw widely first."""
        for median in range(len(MEDIANS)):
            usual = self.terms[median].mean(axis=0)
            slopes = rng.uniform(0, [1.2, 1.0, 2.0], (_DRAWS, 3))
            offsets = rng.uniform(usual[0], usual[1], _DRAWS) - slopes @ usual[:3]
            silent = [0, 0, 0, 256]  # Keeps every budget within reach.
            self.judge(np.vstack([np.column_stack([slopes, offsets]), silent]), median, range(len(RADII)))

    def polish(self, allowed: int) -> None:
        """Nelder-Mead from the best settings near the allowed count of false regions."""

        def shortfall(merit: Array | float, false: Array | int) -> float:
            return float(np.sum(0.05 * np.maximum(false - allowed, 0) - merit))

        for count in sorted(self.best, key=lambda count: shortfall(self.best[count][0], count))[:_POLISHED]:
            start = self.best[count][1]
            median, radius = MEDIANS.index(start.median), RADII.index(start.radius)
            # Each slope's step keeps the usual threshold where it is.
            steps = np.diag([0.1, 0.1, 0.2, 3.0])
            steps[:3, 3] = -steps.diagonal()[:3] * self.terms[median].mean(axis=0)[:3]
            simplex = np.array([start.a, start.b, start.c, start.d]) + np.vstack([np.zeros(4), steps])
            minimize(
                lambda point, median, radius: shortfall(*self.judge(point[None], median, [radius])),
                simplex[0],
                args=(median, radius),
                method="Nelder-Mead",
                options={"initial_simplex": simplex, "maxfev": 150},
            )

    def frontier(self) -> list[int]:
        """The counts of false regions that buy more merit than any smaller count."""
        counts = sorted(self.best)
        record = np.maximum.accumulate([self.best[count][0] for count in counts])
        return np.array(counts)[np.diff(record, prepend=-1) > 0].tolist()


def tune(
    surveys: Sequence[Survey], tissues: Sequence[str], false_regions: float = FALSE_REGIONS, seed: int = 0
) -> dict[str, Settings]:
    """The settings of most merit that give, over all images, at most `false_regions` an image.

    A tissue type without images takes the settings of the commonest.
    """
    rng = np.random.default_rng(seed)
    searches = {
        tissue: _Search([survey for survey, own in zip(surveys, tissues, strict=True) if own == tissue])
        for tissue in TISSUES
        if tissue in tissues
    }
    budget = false_regions * len(surveys)
    for search in searches.values():
        search.explore(rng)
    for _ in range(2):
        for search, allowed in zip(searches.values(), _share(list(searches.values()), budget), strict=True):
            search.polish(allowed)
    counts = dict(zip(searches, _share(list(searches.values()), budget), strict=True))
    chosen = {tissue: searches[tissue].best[count][1] for tissue, count in counts.items()}
    return {tissue: chosen.get(tissue, chosen[max(chosen, key=tissues.count)]) for tissue in TISSUES}


def _share(searches: Sequence[_Search], budget: float) -> list[int]:
    """Each search's part of the budget of false regions."""
    frontiers = [search.frontier() for search in searches]
    merits = [[search.best[count][0] for count in counts] for search, counts in zip(searches, frontiers, strict=True)]
    merit = np.where(sum(np.ix_(*frontiers)) <= budget, sum(np.ix_(*merits)), -1)
    return [counts[at] for counts, at in zip(frontiers, np.unravel_index(merit.argmax(), merit.shape), strict=True)]
