"""Random training batches: windows turned, scaled and processed as another machine might have."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from morava.arrays import Array
from morava.mammo.froc import lies_on
from morava.mammo.labelled import Mass
from morava.mammo.network.proposals import USUAL_MM, Proposal
from morava.mammo.network.training.examples import Example, size_of
from morava.mammo.network.views import SCOUT_MM, STRIDE, Scene, Window, close_up, levelled

Batch = dict[str, Array]

_SCOUT_WINDOW = (256, 160)
_WINDOWS = 8
_MASSES, _LOOKALIKES = 8, 8


class ScoutBatches:
    """Most of a breast in each window, with these targets per cell:

    `share` sums to 1 over each mass, `clear` is how surely no mass is there, `box` is the four
    geometric maps, and `malignant` is 0, 1 or NaN.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = [e for e in examples if e.labels.masses or not _mostly_ignored(e)]

    def __call__(self, random: Generator) -> Batch:
        return _stacked(
            [self._one(self._examples[i], random) for i in random.integers(len(self._examples), size=_WINDOWS)]
        )

    def _one(self, example: Example, random: Generator) -> Batch:
        scene, masses = example.scene, example.labels.masses
        axes = SCOUT_MM * _distortion(random, turn=0.45, zoom=0.3)
        reach = np.array(_SCOUT_WINDOW[::-1]) / 2 * np.sqrt(abs(np.linalg.det(axes)))
        slack = np.maximum(scene.size_mm / 2 - reach, 0) + 6
        centre = scene.size_mm / 2 + random.uniform(-slack, slack)
        if masses and random.random() < 0.8:
            within = np.array(masses[random.integers(len(masses))].centre)
            centre = centre.clip(within - 0.75 * reach, within + 0.75 * reach)
        window = Window(centre, axes, _SCOUT_WINDOW)
        return {"pixels": _seen(scene, window, random), **cell_targets(example, window)}


def cell_targets(example: Example, window: Window) -> Batch:
    cells = window.cell_centres_mm()
    cell_mm = STRIDE * np.sqrt(abs(np.linalg.det(window.axes)))
    to_window = np.linalg.inv(window.axes)
    share, clear = np.zeros(cells.shape[:2]), np.ones(cells.shape[:2])
    box, malignant = np.zeros((4, *share.shape)), np.full(share.shape, np.nan)
    for other in example.labels.others:
        clear[(np.abs(cells - other.centre) <= size_of(other) / 2 + cell_mm / 2).all(-1)] = 0
    for mass in example.labels.masses:
        away = mass.centre - cells
        radii = np.maximum(size_of(mass) / 2, cell_mm)
        distance = np.square(away / radii).sum(-1)
        clear *= np.clip((distance - 0.5) / 1.0, 0, 1)
        if (np.abs(to_window @ (mass.centre - window.centre_mm)) > np.array(window.shape[::-1]) / 2 - 2).any():
            continue
        bell = np.exp(-4 * distance) * (distance < 0.7)
        bell /= bell.sum() + 1e-9
        own = bell > share
        share[own] = bell[own]
        box[:2, own] = (away[own] @ to_window.T).T / STRIDE
        # The box of the turned ellipse that the labelled box holds.
        size_mm = SCOUT_MM * np.linalg.norm(to_window * size_of(mass), axis=1)
        box[2:, own] = np.log(size_mm / USUAL_MM)[:, None]
        malignant[own] = _pathology(mass)
    return {"share": share, "clear": clear, "box": box, "malignant": malignant}


class JudgeBatches:
    """Close-ups of labelled masses, and of what the scout took for one. `malignant` is 0, 1 or NaN."""

    def __init__(self, examples: Sequence[Example], proposals: Sequence[Sequence[Proposal]]) -> None:
        self._masses = [(e.scene, mass) for e in examples for mass in e.labels.masses]
        self._lookalikes = [
            (example.scene, proposal)
            for example, found in zip(examples, proposals, strict=True)
            for proposal in found
            if not any(
                lies_on(proposal.centre_mm[0], proposal.centre_mm[1], _grown(mass), None)
                for mass in example.labels.masses + example.labels.others
            )
        ]
        # The strongest are drawn no more often than the strong: some are masses that nobody labelled.
        odds = np.exp(2 * np.minimum([proposal.mass for _, proposal in self._lookalikes], -0.8))
        self._chances = odds / odds.sum()

    def __call__(self, random: Generator) -> Batch:
        rows = []
        for index in random.integers(len(self._masses), size=_MASSES):
            scene, mass = self._masses[index]
            pixels = self._near(scene, np.array(mass.centre), size_of(mass), random)
            rows.append({"pixels": pixels, "mass": np.array(1), "malignant": np.array(_pathology(mass))})
        for index in random.choice(len(self._lookalikes), _LOOKALIKES, p=self._chances):
            scene, proposal = self._lookalikes[index]
            pixels = self._near(scene, proposal.centre_mm, proposal.size_mm, random)
            rows.append({"pixels": pixels, "mass": np.array(0), "malignant": np.array(np.nan)})
        return _stacked(rows)

    def _near(self, scene: Scene, centre_mm: Array, size_mm: Array, random: Generator) -> Array:
        window = close_up(centre_mm + random.normal(0, 0.09 * size_mm), size_mm)
        return _seen(scene, replace(window, axes=window.axes @ _distortion(random, np.pi, 0.27)), random)


def _distortion(random: Generator, turn: float, zoom: float) -> Array:
    angle = random.uniform(-turn, turn)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    scales = np.exp(random.uniform(-zoom, zoom) + random.uniform(-0.1, 0.1, 2))
    return rotation * scales * random.choice([-1, 1], 2)


def _seen(scene: Scene, window: Window, random: Generator) -> Array:
    """(1, rows, columns), after a random tone curve, edge enhancement, blur and noise."""
    greys, mask = scene.through(window)
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(random.uniform(-0.5, 0.6))
    greys = cv2.LUT(greys.astype(np.uint8), curve.astype(np.float32))
    if random.random() < 0.5:
        blurred = cv2.GaussianBlur(greys, (0, 0), np.exp(random.uniform(0, 2)))
        greys += random.uniform(-0.4, 1.5) * (greys - blurred)
    if random.random() < 0.3 and mask.any():
        mean, spread = (value.item() for value in cv2.meanStdDev(greys, mask=(mask > 0).astype(np.uint8)))
        middle, width = mean + spread * random.uniform(-0.5, 1.5), 1 + spread * random.uniform(1.5, 3)
        greys = 128 + 127 * np.tanh((greys - middle) / width)
    if random.random() < 0.3:
        greys = cv2.GaussianBlur(greys, (0, 0), random.uniform(0.4, 1.0))
    pixels = levelled(greys, mask) * np.float32(np.exp(random.uniform(-0.25, 0.25)))
    if random.random() < 0.3:
        pixels += random.uniform(0, 0.15) * random.standard_normal(pixels.shape, np.float32) * mask
    return pixels[None]


def _mostly_ignored(example: Example) -> bool:
    return sum(size_of(other).prod() for other in example.labels.others) > example.scene.size_mm.prod() / 3


def _grown(mass: Mass) -> Mass:
    return Mass(mass.left - 3, mass.top - 3, mass.width + 6, mass.height + 6)


def _pathology(mass: Mass) -> float:
    return np.nan if mass.malignant is None else float(mass.malignant)


def _stacked(rows: Sequence[Batch]) -> Batch:
    return {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}
