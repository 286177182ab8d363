"""The settings of one training run."""

from dataclasses import dataclass

from morava.errors import Refused


@dataclass(frozen=True)
class Recipe:
    """`held_out` is the share of patients kept for calibration. `specific` and `sensitive` are the false
    marks an image that each operating point may make on them.
    """

    scout_steps: int = 8000
    judge_steps: int = 6000
    held_out: float = 0.15
    specific: float = 0.25
    sensitive: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.scout_steps, self.judge_steps) < 1:
            raise Refused(f"each network needs at least one step, not {min(self.scout_steps, self.judge_steps)}")
        if not 0 < self.held_out < 1:
            raise Refused(f"the held-out share is {self.held_out:g}, and must lie between 0 and 1")
        if not 0 < self.specific <= self.sensitive:
            raise Refused(
                f"the specific point allows {self.specific:g} false marks an image and the sensitive one"
                f" {self.sensitive:g}; the first must be positive, and no larger than the second"
            )

    @property
    def false_marks(self) -> dict[str, float]:
        return {"specific": self.specific, "sensitive": self.sensitive}


FINE_TUNING = Recipe(scout_steps=600, judge_steps=400, held_out=0.3)
"""A site's set is small: it is soon learnt, and calibration needs a larger part of it."""
