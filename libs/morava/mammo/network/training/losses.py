"""What each network is asked to get right, given its outputs and the targets of `batches`."""

from collections.abc import Mapping

from torch import Tensor
from torch.nn import functional


def scout_loss(maps: Tensor, targets: Mapping[str, Tensor]) -> Tensor:
    """A focal loss in which every mass counts the same, whatever its size."""
    heat, share = maps[:, 0], targets["share"]
    chance = heat.sigmoid()
    missed = share * (1 - chance) * functional.softplus(-heat)
    invented = 0.5 * targets["clear"] * chance.square() * functional.softplus(heat)
    errors = functional.smooth_l1_loss(maps[:, 1:5], targets["box"], reduction="none", beta=0.1)
    box = share * (0.15 * errors[:, :2].sum(1) + 0.5 * errors[:, 2:].sum(1))
    malignancy = 0.5 * share * _where_known(maps[:, 5], targets["malignant"])
    return (missed + invented + box + malignancy).sum() / len(maps)


def judge_loss(logits: Tensor, targets: Mapping[str, Tensor]) -> Tensor:
    return (_where_known(logits[:, 0], targets["mass"]) + _where_known(logits[:, 1], targets["malignant"])).mean()


def _where_known(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy, softened because some labels are wrong, and zero where the truth is NaN."""
    softened = 0.02 + 0.96 * truth.nan_to_num()
    return functional.binary_cross_entropy_with_logits(logits, softened, reduction="none") * truth.isfinite()
