"""Finding the steady state: Anderson's acceleration of Newton's step with an old inverse, and steps in time."""

from dataclasses import dataclass

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.flow.fem.equations import Equations, Inverse

# Root-mean-square changes of velocity, over the mean inflow.
TOLERANCE = 1e-6
_NEARLY_STEADY = 0.02
# A step in time is solved until its first correction has shrunk to this share.
_STEP_ACCURACY = 0.15
# Newton's method converges from Stokes flow below about this Reynolds number.
_GENTLE = 120.0
_MEMORY = 20
_PATIENCE = 10
_MAX_FACTORISATIONS, _MAX_FAILURES = 25, 6


class NotConverged(Refused):
    """No steady flow was found."""


@dataclass
class Search:
    equations: Equations
    tolerance: float
    inverse: Inverse | None = None
    iterations: int = 0
    factorisations: int = 0

    def from_rest(self) -> Array:
        """Start at Stokes flow and take long implicit steps in time, raising the Reynolds number on the way.

        Unlike continuation in the Reynolds number alone, this passes the folds of a branch of solutions.
        """
        goal, state = self.equations.reynolds, self.equations.rest()
        self._invert(state, 0.0)
        state, _, _ = self._accelerate(state, 0.0, 0.1)
        if goal < _GENTLE:
            if goal > _GENTLE / 5:
                self.inverse = None
            if (found := self.settle(state)) is not None:
                return found
        reached, aim, rate, failures = 0.0, min(goal, _GENTLE), 1.0, 0
        for _ in range(_MAX_FACTORISATIONS):
            state, steps, moved = self._march(state, aim, rate, 6 if aim == goal else 2)
            if not steps:
                failures += 1
                if failures == _MAX_FAILURES:
                    break
                aim, rate = (aim + reached) / 2, min(4.0, 2.5 * rate)
            elif aim < goal:
                reached, aim, rate = aim, min(goal, 2.5 * aim), max(rate / 2, 0.7)
            else:
                reached, rate = goal, rate / (2 if steps < 3 else 3)
                if moved < _NEARLY_STEADY:
                    nearer, first, least = self._accelerate(state, goal, self.tolerance)
                    if least < self.tolerance:
                        return nearer
                    state = nearer if least < first / 10 else state
        raise NotConverged(
            f"no steady flow was found at a Reynolds number of {goal:.0f}: the flow may be unsteady, "
            "or the mesh too coarse for it; lower the inflow or raise the level"
        )

    def _march(self, state: Array, reynolds: float, rate: float, most: int) -> tuple[Array, int, float]:
        """Steps of 1 / rate, for as long as one inverse serves: the state, their count, and the last one's size."""
        self._invert(state, reynolds, rate)
        moved = np.inf
        for step in range(most):
            before = self.iterations
            later, first, least = self._accelerate(state, reynolds, _STEP_ACCURACY, rate)
            if not least <= 0.4 * first and first > self.tolerance:
                return state, step, moved
            state, moved = later, float(np.linalg.norm((later - state) * self.equations.weights))
            if self.iterations - before > 8 or moved < _NEARLY_STEADY / 5:
                return state, step + 1, moved
        return state, most, moved

    def settle(self, state: Array) -> Array | None:
        """Iterate from a state nearby, with a new inverse whenever the old one is slow. None if that leads nowhere."""
        reynolds, tolerance = self.equations.reynolds, self.tolerance
        for _ in range(5):
            fresh = self.inverse is None
            if fresh:
                self._invert(state, reynolds)
            state, first, least = self._accelerate(state, reynolds, tolerance)
            if least < tolerance:
                return state
            if fresh and not least < first / 3:
                break
            self.inverse = None
        return None

    def _invert(self, state: Array, reynolds: float, rate: float = 0.0) -> None:
        self.inverse = self.equations.invert(state, reynolds, rate)
        self.factorisations += 1

    def _accelerate(
        self, state: Array, reynolds: float, tolerance: float, rate: float = 0.0
    ) -> tuple[Array, float, float]:
        """The best state met before progress slowed, and the sizes of the first correction and of its own.

        With a `rate`, this solves one implicit step in time, and `tolerance` is a share of the first correction.
        """
        assert self.inverse is not None
        weights = self.equations.weights
        changes, moves = np.empty((2, _MEMORY, len(state)), np.float32)
        gram = np.zeros((_MEMORY, _MEMORY))
        sizes: list[float] = []
        best, least, last, last_weighted = state, np.inf, state, weights
        before, masses = state, reynolds * rate * self.equations.masses if rate else None
        while True:
            with np.errstate(all="ignore"):
                inertia = 0.0 if masses is None else masses * (state - before)[: len(masses)]
                correction = self.equations.correction(state, reynolds, self.inverse, inertia)
                weighted = np.multiply(correction, weights, dtype=np.float32)
                size = float(np.linalg.norm(weighted))
            self.iterations += 1
            corrected = state + correction
            if rate and not sizes:
                tolerance = max(size * tolerance, self.tolerance / 10)
            if size < tolerance:
                return corrected, (sizes or [size])[0], size
            if size < least:
                best, least = state, size
            sizes.append(size)
            if not size < 1e3 or _too_slow(sizes, tolerance):
                return best, sizes[0], least
            state = corrected
            if held := min(len(sizes) - 1, _MEMORY):
                slot = (len(sizes) - 2) % _MEMORY
                change = weighted - last_weighted
                scale = 1 / max(float(np.linalg.norm(change)), 1e-30)
                changes[slot], moves[slot] = change * scale, (corrected - last) * scale
                gram[slot, :held] = gram[:held, slot] = changes[:held] @ changes[slot]
                mix = np.linalg.solve(gram[:held, :held] + 1e-5 * np.eye(held), changes[:held] @ weighted)
                state = corrected - mix.astype(np.float32) @ moves[:held]
            last, last_weighted = corrected, weighted


def _too_slow(sizes: list[float], tolerance: float) -> bool:
    """Whether, at the recent rate, finishing would cost more than a new inverse does."""
    if len(sizes) <= _PATIENCE:
        return False
    least = min(sizes)
    gained = np.log(min(sizes[:-_PATIENCE]) / least) / _PATIENCE
    return bool(np.log(least / tolerance) > 50 * gained)
