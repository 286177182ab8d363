"""Finding the steady state: Anderson's acceleration of Newton's step with an old inverse, and continuation."""

from dataclasses import dataclass

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.flow.fem.equations import Equations, Inverse

# Root-mean-square changes of velocity, over the mean inflow.
TOLERANCE = 1e-6
_ON_THE_WAY = 3e-3
_MEMORY = 20
_PATIENCE = 10
_MAX_FACTORISATIONS = 40
DEBUG = False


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
        """Raise the Reynolds number from Stokes flow, in steps as long as will converge."""
        goal, state = self.equations.reynolds, self.equations.rest()
        self._invert(state, 0.0)
        state, _, _ = self._accelerate(state, 0.0, 0.1)
        reached, stride = 0.0, min(goal, 150.0)
        while self.factorisations < _MAX_FACTORISATIONS and stride > reached / 100:
            aim = min(goal, reached + stride)
            before = self.factorisations
            found = self.settle(state, aim, self.tolerance if aim == goal else _ON_THE_WAY)
            if found is None:
                self.inverse, stride = None, (aim - reached) / 3
            elif aim == goal:
                return found
            else:
                state, reached, stride = found, aim, stride * (2 if self.factorisations - before < 2 else 1.2)
        raise NotConverged(
            f"no steady flow was found past a Reynolds number of {reached:.0f}, and this one is {goal:.0f}: "
            "the flow may be unsteady, or the mesh too coarse for it; lower the inflow or raise the level"
        )

    def settle(self, state: Array, reynolds: float, tolerance: float) -> Array | None:
        """Iterate from a state nearby, with a new inverse whenever the old one is slow. None if that leads nowhere."""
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

    def _invert(self, state: Array, reynolds: float) -> None:
        self.inverse = self.equations.invert(state, reynolds)
        self.factorisations += 1

    def _accelerate(self, state: Array, reynolds: float, tolerance: float) -> tuple[Array, float, float]:
        """The best state met before progress slowed, and the sizes of the first correction and of its own."""
        assert self.inverse is not None
        weights = self.equations.weights
        changes, moves = np.empty((2, _MEMORY, len(state)), np.float32)
        gram = np.zeros((_MEMORY, _MEMORY))
        sizes: list[float] = []
        best, least, last, last_weighted = state, np.inf, state, weights
        while True:
            with np.errstate(all="ignore"):
                correction = self.equations.correction(state, reynolds, self.inverse)
                weighted = np.multiply(correction, weights, dtype=np.float32)
                size = float(np.linalg.norm(weighted))
            self.iterations += 1
            corrected = state + correction
            if size < tolerance:
                if DEBUG:
                    print("  Re %.0f done" % reynolds, len(sizes), " ".join("%.1e" % s for s in sizes[::4]))
                return corrected, size, size
            if size < least:
                best, least = state, size
            sizes.append(size)
            if not size < 1e3 or _too_slow(sizes, tolerance):
                if DEBUG:
                    print("  Re %.0f slow" % reynolds, len(sizes), " ".join("%.1e" % s for s in sizes[::2]))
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
