"""Gradient descent that can stop at any moment and go on from its checkpoint."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from morava.arrays import Array, pack_arrays, unpack_arrays
from morava.errors import Refused
from morava.mammo.network.proposals import Run
from morava.mammo.network.training.batches import Batch

CHECKPOINT_FORMAT = 1

_AVERAGE_EVERY = 10
_SAVE_EVERY = 250
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Course:
    """`fingerprint` stands for the data and the starting weights: a checkpoint of another is refused."""

    steps: int
    rate: float
    seed: int
    checkpoint: Path
    fingerprint: str


def descend(
    network: nn.Module,
    batches: Callable[[np.random.Generator], Batch],
    loss_of: Callable[[Tensor, Mapping[str, Tensor]], Tensor],
    course: Course,
) -> None:
    """AdamW on a cosine schedule, on a GPU if there is one. `network` ends as the running mean of itself."""
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    decay = max(1 - _AVERAGE_EVERY / (0.1 * course.steps + 1), 0)
    running_mean = get_ema_multi_avg_fn(decay)  # type: ignore[no-untyped-call]
    average = AveragedModel(network, multi_avg_fn=running_mean, use_buffers=True)
    learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [parameter for parameter in learnt if parameter.ndim > 1], "weight_decay": 0.05},
        {"params": [parameter for parameter in learnt if parameter.ndim == 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    modules = nn.ModuleDict({"network": network, "average": average})

    losses = []
    for step in range(_resume(modules, optimiser, course), course.steps):
        random = np.random.default_rng([course.seed, step])
        torch.manual_seed(random.integers(2**32))
        batch = {name: torch.from_numpy(values).to(device) for name, values in batches(random).items()}
        progress = (step + 1) / course.steps
        for group in optimiser.param_groups:
            group["lr"] = course.rate * min(progress / 0.02, 0.51 + 0.49 * math.cos(math.pi * progress))
        loss = loss_of(network(batch["pixels"].to(memory_format=torch.channels_last)), batch)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(learnt, 5.0, foreach=True)
        optimiser.step()
        losses.append(loss.item())
        done = step + 1
        if (course.steps - done) % _AVERAGE_EVERY == 0:
            average.update_parameters(network)
        if done % _SAVE_EVERY == 0 or done == course.steps:
            _save(modules, optimiser, course, done)
            _log.info("%s: step %d of %d, loss %.3f", course.checkpoint.stem, done, course.steps, np.mean(losses))
            losses.clear()
    network.load_state_dict(average.module.state_dict())
    network.eval()


def runner(network: nn.Module) -> Run:
    def run(pixels: Array) -> Array:
        with torch.inference_mode():
            batch = torch.from_numpy(pixels).to(next(network.parameters()).device)
            return network(batch.to(memory_format=torch.channels_last)).cpu().numpy()

    return run


def _identity(course: Course) -> str:
    return f"{course.steps} {course.rate} {course.seed} {course.fingerprint}"


def _save(modules: nn.Module, optimiser: torch.optim.Optimizer, course: Course, done: int) -> None:
    tensors = modules.state_dict()
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{index}.{name}": tensor for name, tensor in moments.items()}
    arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()}
    course.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    partial = course.checkpoint.with_suffix(".partial")
    partial.write_bytes(pack_arrays({"format": CHECKPOINT_FORMAT, "course": _identity(course), "done": done, **arrays}))
    partial.replace(course.checkpoint)


def _resume(modules: nn.Module, optimiser: torch.optim.Optimizer, course: Course) -> int:
    """The number of steps already taken."""
    if not course.checkpoint.exists():
        return 0
    saved = unpack_arrays(course.checkpoint.read_bytes())
    if saved["format"] > CHECKPOINT_FORMAT:
        raise Refused(f"{course.checkpoint} was written by a newer Morava; upgrade, or delete it to start again")
    if saved["course"] != _identity(course):
        raise Refused(
            f"{course.checkpoint} belongs to a run with other images or settings;"
            " repeat that run's command, or delete the file to start again"
        )
    modules.load_state_dict({name: torch.from_numpy(saved[name]) for name in modules.state_dict()})
    learnt = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    for index, parameter in enumerate(learnt):
        # The fused step needs each moment laid out in memory as its parameter is.
        optimiser.state[parameter] = {
            name: torch.empty_like(parameter).copy_(torch.from_numpy(saved[f"optimiser.{index}.{name}"]))
            for name in ("exp_avg", "exp_avg_sq")
        } | {"step": torch.tensor(float(saved["done"]), device=parameter.device)}
    return int(saved["done"])
