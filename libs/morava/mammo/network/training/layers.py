"""The two networks. Both are stacks of inverted residual blocks that start from ImageNet weights."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from morava.mammo.network.training.backbones import EFFICIENTNET, MOBILENET, Activation, Backbone, Shape

_FROZEN = 4
"""The first layers find edges as they are, and at their resolution would take a third of the time."""


def _unit(inputs: int, out: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, out, kernel, stride, kernel // 2, groups=groups, bias=False), nn.BatchNorm2d(out)]


class Block(nn.Module):
    def __init__(self, inputs: int, shape: Shape, gate: tuple[Activation, Activation]) -> None:
        super().__init__()
        wide = shape.wide
        widen = [*_unit(inputs, wide), shape.activation(inplace=True)] if wide != inputs else []
        self.spread = nn.Sequential(
            *widen, *_unit(wide, wide, shape.kernel, shape.stride, wide), shape.activation(inplace=True)
        )
        self.gate = (
            nn.Sequential(nn.Conv2d(wide, shape.squeezed, 1), gate[0](), nn.Conv2d(shape.squeezed, wide, 1), gate[1]())
            if shape.squeezed
            else None
        )
        self.narrow = nn.Sequential(*_unit(wide, shape.out))
        self.residual = shape.stride == 1 and inputs == shape.out

    def forward(self, x: Tensor) -> Tensor:
        y = self.spread(x)
        if self.gate is not None:
            y = y * self.gate(functional.adaptive_avg_pool2d(y, 1))
        y = self.narrow(y)
        if not self.residual:
            return y
        if self.training:  # Stochastic depth.
            y = y * functional.dropout(torch.ones_like(y[:, :1, :1, :1]), 0.1)
        return x + y


class Network(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        inputs = [backbone.stem, *(shape.out for shape in backbone.shapes)]
        self.body = nn.ModuleList(
            [nn.Sequential(*_unit(1, backbone.stem, 3, 2), backbone.activation(inplace=True))]
            + [Block(count, shape, backbone.gate) for count, shape in zip(inputs, backbone.shapes, strict=False)]
        )
        self.body[:_FROZEN].requires_grad_(False)
        # A CPU has no fast routine for the gradient of these few weights.
        for layer in self.body.modules():
            if isinstance(layer, nn.Conv2d) and layer.kernel_size == (5, 5):
                layer.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.body[:_FROZEN].train(False)
        return self

    def scales(self, x: Tensor) -> list[Tensor]:
        """The output of every block."""
        outputs = [x]
        for block in self.body:
            outputs.append(block(outputs[-1]))
        return outputs[2:]

    def load_pretrained(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        saved = load_file(hf_hub_download(self.backbone.pretrained, "model.safetensors"))
        saved["conv_stem.weight"] = saved["conv_stem.weight"].sum(1, keepdim=True)  # Grey in all three.
        places = sorted({tuple(map(int, key.split(".")[1:3])) for key in saved if key.startswith("blocks.")})
        names = ["conv_stem", "bn1"]
        for stage, index in places[: len(self.body) - 1]:
            gate = ["se.conv_reduce", "se.conv_expand"]
            parts = (
                ["conv_pw", "bn1", "conv_dw", "bn2", *gate, "conv_pwl", "bn3"]
                if stage
                else ["conv_dw", "bn1", *gate, "conv_pw", "bn2"]
            )
            names += [f"blocks.{stage}.{index}.{part}" for part in parts]
        layers = [layer for layer in self.body.modules() if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)]
        for layer, name in zip(layers, [name for name in names if f"{name}.weight" in saved], strict=True):
            layer.load_state_dict({key: saved[f"{name}.{key}"] for key in layer.state_dict()})


class Scout(Network):
    """A feature pyramid. Takes (n, 1, rows, columns) and gives `proposals.MAPS` at an eighth of that size."""

    _TAPS = (5, 11, 13)
    """The last block at each of the three coarsest scales."""

    def __init__(self) -> None:
        super().__init__(MOBILENET)
        shapes = MOBILENET.shapes
        width = 64
        self.sides = nn.ModuleList(nn.Sequential(*_unit(shapes[tap].out, width)) for tap in self._TAPS)
        self.blends = nn.ModuleList(
            nn.Sequential(*_unit(width, width, 3, groups=width), *_unit(width, width), nn.ReLU(inplace=True))
            for _ in range(2)
        )
        self.head = nn.Conv2d(width, 6, 1)
        nn.init.normal_(self.head.weight, std=0.01)
        self.head.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0, 0, 0]))

    def forward(self, x: Tensor) -> Tensor:
        scales = self.scales(x)
        *finer, y = (side(scales[tap]) for side, tap in zip(self.sides, self._TAPS, strict=True))
        for blend, side in zip(self.blends, finer[::-1], strict=True):
            y = blend(side + functional.interpolate(y, scale_factor=2.0))
        return self.head(y)


class Judge(Network):
    """Takes close-ups, (n, 1, 128, 128), and gives the logits of a mass and of its malignancy, (n, 2)."""

    def __init__(self) -> None:
        super().__init__(EFFICIENTNET)
        self.mix = nn.Sequential(*_unit(192, 384), nn.SiLU(inplace=True))
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * 384, 2))

    def forward(self, x: Tensor) -> Tensor:
        y = self.mix(self.scales(x)[-1])
        return self.head(torch.cat([y[:, :, 1:3, 1:3].mean((2, 3)), y.mean((2, 3))], 1))
