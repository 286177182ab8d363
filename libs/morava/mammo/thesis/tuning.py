"""Tuning the six segmentation numbers of each tissue type (section 5.6).

The search is made of tasks that depend only on the surveys, so a fleet gives the same settings as one process.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
from scipy.optimize import minimize

from morava.arrays import Array, pack_arrays, unpack_arrays
from morava.mammo.labelled import TISSUES
from morava.mammo.thesis.segmentation import Settings, threshold
from morava.mammo.thesis.survey import MEDIANS, RADII, Survey

FALSE_REGIONS = 4.14
"""An image, as the thesis had."""

_DRAWS = 3000
_POLISHED = 12
_PARTS = {"terms": 1, "merit": 2, "false_regions": 2}
"""Of a Survey, each with the axis along which images are stacked."""

Task = dict[str, Any]
Finds = list[list[Any]]
"""The best that a task saw for each count of false regions: rows of the count, the merit and the six settings."""
Spread = Callable[[bytes, Sequence[Task]], list[Finds]]
"""Has tasks done elsewhere, by `segmentation` with these bytes as its attachment."""

_Best = dict[int, tuple[float, Settings]]


class _Landscape:
    """One tissue type's surveys, stacked."""

    def __init__(self, terms: Array, merit: Array, false: Array) -> None:
        self.terms, self.merit, self.false = terms, merit, false
        self._image = np.arange(terms.shape[1])
        self._drawn = functools.lru_cache(1)(self._draw)

    def perform(self, task: Task) -> Finds:
        best: _Best = {}
        if "start" in task:
            self._polish(Settings(*task["start"]), task["allowed"], best)
        else:
            self._judge(*self._drawn(task["seed"], task["turn"], task["median"]), task["median"], task["radius"], best)
        return [[count, merit, *vars(settings).values()] for count, (merit, settings) in best.items()]

    def _levels(self, coefficients: Array, median: int) -> tuple[Array, Array]:
        coefficients = coefficients.round(4)
        return coefficients, threshold(self.terms[median], coefficients[:, None])

    def _judge(self, coefficients: Array, levels: Array, median: int, radius: int, best: _Best) -> tuple[Array, Array]:
        """Merit and false regions of each of the coefficients (points, 4), by index into the surveys."""
        merit, false = (table[median, radius, self._image, levels].sum(axis=1) for table in (self.merit, self.false))
        order = np.argsort(-merit, kind="stable")
        for point in order[np.unique(false[order], return_index=True)[1]]:
            if merit[point] > best.get(int(false[point]), (-1,))[0]:
                a, b, c, d = coefficients[point].tolist()
                best[int(false[point])] = float(merit[point]), Settings(a, b, c, d, RADII[radius], MEDIANS[median])
        return merit, false

    def _draw(self, seed: int, turn: int, median: int) -> tuple[Array, Array]:
        """The landscape is a staircase, on which Nelder-Mead stops at the first step; so draw widely first."""
        rng = np.random.Generator(np.random.PCG64(seed).advance(4 * _DRAWS * turn))
        usual = self.terms[median].mean(axis=0)
        slopes = rng.uniform(0, [1.2, 1.0, 2.0], (_DRAWS, 3))
        offsets = rng.uniform(usual[0], usual[1], _DRAWS) - slopes @ usual[:3]
        silent = [0, 0, 0, 256]  # Keeps every budget within reach.
        return self._levels(np.vstack([np.column_stack([slopes, offsets]), silent]), median)

    def _polish(self, start: Settings, allowed: int, best: _Best) -> None:
        median, radius = MEDIANS.index(start.median), RADII.index(start.radius)
        # Each slope's step keeps the usual threshold where it is.
        steps = np.diag([0.1, 0.1, 0.2, 3.0])
        steps[:3, 3] = -steps.diagonal()[:3] * self.terms[median].mean(axis=0)[:3]
        simplex = np.array([start.a, start.b, start.c, start.d]) + np.vstack([np.zeros(4), steps])
        minimize(
            lambda point: _shortfall(*self._judge(*self._levels(point[None], median), median, radius, best), allowed),
            simplex[0],
            method="Nelder-Mead",
            options={"initial_simplex": simplex, "maxfev": 150},
        )


class _Search:
    """The best settings seen so far, for each tissue type and count of false regions."""

    def __init__(self, tables: Mapping[str, Array], spread: Spread | None) -> None:
        self._landscapes = _landscapes(tables)
        self._spread = spread and functools.partial(spread, pack_arrays(tables))
        self._done: dict[str, Finds] = {}
        self.best: dict[str, _Best] = {tissue: {} for tissue in self._landscapes}

    def explore(self, seed: int) -> None:
        turns = enumerate((tissue, median) for tissue in self.best for median in range(len(MEDIANS)))
        tasks = [
            {"tissue": tissue, "seed": seed, "turn": turn, "median": median, "radius": radius}
            for turn, (tissue, median) in turns
            for radius in range(len(RADII))
        ]
        self._send_ahead(tasks)
        for task in tasks:
            self._take(task)

    def polish(self, shares: Mapping[str, int]) -> None:
        """Nelder-Mead from the best settings near each tissue type's share of false regions."""

        def task(tissue: str, count: int) -> Task:
            return {"tissue": tissue, "start": list(astuple(self.best[tissue][count][1])), "allowed": shares[tissue]}

        starts = [
            (tissue, count)
            for tissue, best in self.best.items()
            for count in sorted(best, key=lambda count: _shortfall(best[count][0], count, shares[tissue]))[:_POLISHED]
        ]
        for at, start in enumerate(starts):
            # One polish may better the start of a later one, which then has to be sent again.
            if repr(task(*start)) not in self._done:
                self._send_ahead([task(*later) for later in starts[at:]])
            self._take(task(*start))

    def share(self, budget: float) -> dict[str, int]:
        """Each tissue type's part of the budget of false regions."""
        frontiers = [_frontier(best) for best in self.best.values()]
        merits = [
            [best[count][0] for count in counts] for best, counts in zip(self.best.values(), frontiers, strict=True)
        ]
        merit = np.where(sum(np.ix_(*frontiers)) <= budget, sum(np.ix_(*merits)), -1)
        places = np.unravel_index(merit.argmax(), merit.shape)
        return {tissue: counts[at] for tissue, counts, at in zip(self.best, frontiers, places, strict=True)}

    def _send_ahead(self, tasks: Sequence[Task]) -> None:
        if self._spread and (new := [task for task in tasks if repr(task) not in self._done]):
            self._done |= zip(map(repr, new), self._spread(new), strict=True)

    def _take(self, task: Task) -> None:
        best = self.best[task["tissue"]]
        finds = self._done[repr(task)] if self._spread else self._landscapes[task["tissue"]].perform(task)
        for count, merit, *settings in finds:
            if merit > best.get(count, (-1,))[0]:
                best[count] = merit, Settings(*settings)


def tune(
    surveys: Sequence[Survey],
    tissues: Sequence[str],
    false_regions: float = FALSE_REGIONS,
    seed: int = 0,
    spread: Spread | None = None,
) -> dict[str, Settings]:
    """The settings of most merit that give, over all images, at most `false_regions` an image.

    A tissue type without images takes the settings of the commonest.
    """
    tables = {
        f"{tissue}-{part}": np.stack(
            [getattr(s, part) for s, own in zip(surveys, tissues, strict=True) if own == tissue], axis
        )
        for tissue in TISSUES
        if tissue in tissues
        for part, axis in _PARTS.items()
    }
    search, budget = _Search(tables, spread), false_regions * len(surveys)
    search.explore(seed)
    for _ in range(2):
        search.polish(search.share(budget))
    chosen = {tissue: search.best[tissue][count][1] for tissue, count in search.share(budget).items()}
    return {tissue: chosen.get(tissue, chosen[max(chosen, key=tissues.count)]) for tissue in TISSUES}


def segmentation(x: Mapping[str, int], data: Mapping[str, Any], attachment: bytes) -> dict[str, Any]:
    """The fleet's objective: it does one of `data`'s tasks, and its value is the most merit that it saw."""
    task = data["tasks"][x["task"]]
    finds = _unpacked(attachment)[task["tissue"]].perform(task)
    return {"value": max(merit for _, merit, *_ in finds), "finds": finds}


@functools.lru_cache(1)
def _unpacked(attachment: bytes) -> dict[str, _Landscape]:
    return _landscapes(unpack_arrays(attachment))


def _landscapes(tables: Mapping[str, Array]) -> dict[str, _Landscape]:
    present = (tissue for tissue in TISSUES if f"{tissue}-terms" in tables)
    return {tissue: _Landscape(*(tables[f"{tissue}-{part}"] for part in _PARTS)) for tissue in present}


def _shortfall(merit: Array | float, false: Array | int, allowed: int) -> float:
    return float(np.sum(0.05 * np.maximum(false - allowed, 0) - merit))


def _frontier(best: _Best) -> list[int]:
    """The counts of false regions that buy more merit than any smaller count."""
    counts = sorted(best)
    record = np.maximum.accumulate([best[count][0] for count in counts])
    return np.array(counts)[np.diff(record, prepend=-1) > 0].tolist()
