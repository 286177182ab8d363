"""Training the scout, and then the judge on the scout's mistakes."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch

from morava.mammo.network.detector import NetworkDetector
from morava.mammo.network.proposals import propose
from morava.mammo.network.runtime import StoredNetwork
from morava.mammo.network.training.batches import JudgeBatches, ScoutBatches
from morava.mammo.network.training.descent import Course, descend, runner
from morava.mammo.network.training.examples import Example, fingerprint
from morava.mammo.network.training.layers import Judge, Scout
from morava.mammo.network.training.losses import judge_loss, scout_loss
from morava.mammo.network.training.onnx_file import load_onnx, to_onnx
from morava.mammo.network.training.recipe import Recipe
from morava.progress import Progress

_SCOUT_RATE, _JUDGE_RATE = 2e-3, 1e-3
_FINE_TUNING = 0.2
"""The share of those rates that moves a trained model without wiping it."""
_LOOKALIKES_AN_IMAGE = 10


def train_networks(
    examples: Sequence[Example], recipe: Recipe, base: NetworkDetector | None, checkpoints: Path, progress: Progress
) -> tuple[StoredNetwork, StoredNetwork]:
    """From `base`'s weights, or else ImageNet's."""
    torch.set_flush_denormal(True)
    torch.manual_seed(recipe.seed)
    scout = Scout()
    torch.manual_seed(recipe.seed + 1)
    judge = Judge()
    origin, pace = fingerprint(examples), 1.0
    if base:
        load_onnx(scout, base.scout.onnx)
        load_onnx(judge, base.judge.onnx)
        origin, pace = origin + hashlib.sha256(base.scout.onnx + base.judge.onnx).hexdigest(), _FINE_TUNING
    else:
        scout.load_pretrained()
        judge.load_pretrained()

    course = Course(recipe.scout_steps, pace * _SCOUT_RATE, recipe.seed, checkpoints / "scout.npz", origin)
    descend(scout, ScoutBatches(examples), scout_loss, course)

    @cache  # Not needed at all where the judge's checkpoint is complete.
    def close_ups() -> JudgeBatches:
        searched = progress(examples, "Finding the scout's mistakes")
        proposals = [propose(runner(scout), each.scene, _LOOKALIKES_AN_IMAGE, flips=1) for each in searched]
        return JudgeBatches(examples, proposals)

    course = Course(recipe.judge_steps, pace * _JUDGE_RATE, recipe.seed + 1, checkpoints / "judge.npz", origin)
    descend(judge, lambda random: close_ups()(random), judge_loss, course)
    torch.set_flush_denormal(False)
    return StoredNetwork(to_onnx(scout, any_size=True)), StoredNetwork(to_onnx(judge, any_size=False))
