"""Oxidised LDL (O), macrophages (M) and cytokines (S), in cells that move with the tissue.

In such cells an amount changes only by diffusion and reaction, which takes care of div(v M).
"""

import numpy as np

from morava.arrays import Array
from morava.plaque.coefficients import Coefficients
from morava.plaque.volumes import Fluxes, Unsettled
from morava.plaque.wall import Wall

DAY_S = 86_400.0
_SETTLED = 1e-4
_FREE_ITERATIONS = 30


class Inflammation:
    """Backward Euler steps of `days` in one wall. `supply` is the LDL that oxidises in each cell, per day."""

    def __init__(self, wall: Wall, supply: Array, of: Coefficients, days: float) -> None:
        self._volumes, self._supply, self._of, self._days = wall.volumes_mm3, supply, of, days
        diffusivities = of.wall_diffusivity_mm2_s, of.macrophage_diffusivity_mm2_s, of.cytokine_diffusivity_mm2_s
        self._diffusion = [Fluxes.diffusive(each * DAY_S * wall.conductances_mm) for each in diffusivities]
        self._storage = wall.volumes_mm3 / days
        self._loss = self._storage.copy()
        self._loss[..., -1] += of.wall_diffusivity_mm2_s * DAY_S * wall.outer_conductance_mm

    def step(self, amounts: Array) -> tuple[Array, Array]:
        """The amounts (3, *cells) of O, M and S a step later, and the amount of O that was ingested in it."""
        oxidised, macrophages, cytokines = amounts / self._volumes
        macrophages = self._diffusion[1].solve(self._storage, self._storage * macrophages, macrophages)
        cytokines = self._diffusion[2].solve(self._storage, self._storage * cytokines, cytokines)
        source = self._storage * oxidised + self._volumes * self._supply
        slope, threshold = np.zeros_like(oxidised), self._of.oxidised_threshold
        # M and S follow from O in closed form, so Newton's method has only O to find.
        for iteration in range(200):
            tried = np.stack([oxidised, oxidised * (1 + 1e-6) + 1e-12])
            called = self._react(tried, macrophages, cytokines)[0]
            rate, nudged = self._of.ingestion_per_day * tried * called
            # A slope of at least rate / O keeps the source positive; one that never falls ends any cycling.
            steepest = np.maximum((nudged - rate) / (tried[1] - tried[0]), self._of.ingestion_per_day * called[0])
            slope = np.maximum(steepest, slope) if iteration > _FREE_ITERATIONS else steepest
            lift = self._volumes * np.maximum(slope * oxidised - rate, 0)
            oxidised = self._diffusion[0].solve(self._loss + self._volumes * slope, source + lift, oxidised, 1e-6)
            if np.abs(oxidised - tried[0]).max() <= _SETTLED * oxidised.max():
                state = np.stack([oxidised, *self._react(oxidised, macrophages, cytokines)])
                ingested = self._of.ingestion_per_day * state[0] * state[1] * self._days
                return state * self._volumes, ingested * self._volumes
            # Past its threshold the rate saturates, so a step down from there overshoots. It halts at the threshold.
            if iteration > 1:
                oxidised[(tried[0] > threshold) & (oxidised < threshold)] = threshold
        raise Unsettled("the inflammation equations did not converge")

    def _react(self, oxidised: Array, macrophages: Array, cytokines: Array) -> tuple[Array, Array]:
        """M and S at the step's end, given O there: S = base + gain S / (1 + S) is a quadratic."""
        of, pace = self._of, 1 / self._days
        appetite = of.ingestion_per_day * oxidised
        spent, decay = appetite / (pace + appetite), pace + of.cytokine_decay_per_day
        alarm = of.detection_per_day * np.maximum(oxidised - of.oxidised_threshold, 0)
        base = (pace * (cytokines + spent * macrophages) + alarm) / decay
        half = (1 - base - spent / decay) / 2
        signal = np.sqrt(half * half + base) - half
        return (pace * macrophages + signal / (1 + signal)) / (pace + appetite), signal
