"""The published ImageNet networks that ours start from, less their last layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import nn

Activation = Callable[..., nn.Module]


@dataclass(frozen=True)
class Shape:
    """One block: its channels inside, out and in the squeeze-and-excitation gate, its kernel and stride."""

    wide: int
    out: int
    squeezed: int
    kernel: int
    stride: int
    activation: Activation


@dataclass(frozen=True)
class Backbone:
    """`pretrained` names timm's weights on Hugging Face. `stem` and `activation` are the first layer's."""

    pretrained: str
    stem: int
    activation: Activation
    gate: tuple[Activation, Activation]
    shapes: Sequence[Shape]


def _mobilenet() -> Backbone:
    """MobileNetV3-Large (Howard and others, 2019)."""
    early = [(16, 16, 0, 3, 1), (64, 24, 0, 3, 2), (72, 24, 0, 3, 1), (72, 40, 24, 5, 2), *2 * [(120, 40, 32, 5, 1)]]
    late = [(240, 80, 0, 3, 2), (200, 80, 0, 3, 1), (184, 80, 0, 3, 1), (184, 80, 0, 3, 1)]
    late += [(480, 112, 120, 3, 1), (672, 112, 168, 3, 1), (672, 160, 168, 5, 2), (960, 160, 240, 5, 1)]
    shapes = [Shape(*row, nn.ReLU) for row in early] + [Shape(*row, nn.Hardswish) for row in late]
    return Backbone("timm/mobilenetv3_large_100.ra_in1k", 16, nn.Hardswish, (nn.ReLU, nn.Hardsigmoid), shapes)


def _efficientnet() -> Backbone:
    """EfficientNet-B0 (Tan and Le, 2019)."""
    shapes = [Shape(32, 16, 8, 3, 1, nn.SiLU)]
    for out, kernel, stride, count in [(24, 3, 2, 2), (40, 5, 2, 2), (80, 3, 2, 3), (112, 5, 1, 3), (192, 5, 2, 4)]:
        for step in [stride] + [1] * (count - 1):
            shapes.append(Shape(6 * shapes[-1].out, out, shapes[-1].out // 4, kernel, step, nn.SiLU))
    return Backbone("timm/efficientnet_b0.ra_in1k", 32, nn.SiLU, (nn.SiLU, nn.Sigmoid), shapes)


MOBILENET, EFFICIENTNET = _mobilenet(), _efficientnet()
