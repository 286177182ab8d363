"""What the two networks say about each candidate, as the features that the later stages use."""

from collections.abc import Sequence

import numpy as np

from morava.arrays import Array
from morava.mammo.network.proposals import Proposal, Run
from morava.mammo.network.views import Scene, close_up, levelled

FEATURE_NAMES = (
    "scout_mass",
    "scout_log_chance",
    "judge_mass",
    "scout_malignancy",
    "judge_malignancy",
)

_VIEWS = (4, 4, 4, 4, 2, 2)
"""How many turns of each candidate the judge sees, from the strongest down."""
CANDIDATES = len(_VIEWS)


def to_evidence(proposal: Proposal) -> Array:
    return np.array([*proposal.centre_mm, *proposal.size_mm, proposal.mass, proposal.malignancy])


def from_evidence(evidence: Array) -> Proposal:
    return Proposal(evidence[:2], evidence[2:4], *evidence[4:].tolist())


def judged(judge: Run, scene: Scene, proposals: Sequence[Proposal]) -> Array:
    """(proposals, FEATURE_NAMES)."""
    rows = []
    for proposal, views in zip(proposals, _VIEWS, strict=False):
        pixels = levelled(*scene.through(close_up(proposal.centre_mm, proposal.size_mm)))
        turns = (pixels, pixels.T[::-1, ::-1], pixels[::-1, ::-1], pixels.T)[:views]
        mass, malignancy = np.vstack([judge(np.ascontiguousarray(turn[None, None])) for turn in turns]).T
        # Beside the logit, this lets a linear head bend (beta calibration).
        log_chance = -np.logaddexp(0, -proposal.mass)
        rows.append([proposal.mass, log_chance, mass.mean(), proposal.malignancy, malignancy.mean()])
    return np.array(rows, float).reshape(-1, len(FEATURE_NAMES))


def columns(*names: str) -> Array:
    return np.array([FEATURE_NAMES.index(name) for name in names])
