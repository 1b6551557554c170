"""The network: the first three stages of a ResNet-18 under a slim feature pyramid.

Dense 3x3 convolutions keep a CPU busier than depthwise ones, in training above all. Nothing pools
globally, so the output does not depend on the tile, and nothing runs at full resolution.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nephrokit.inference.card import Decoding

OUTPUT_STRIDE = 2
_MEAN, _SD = 170.0, 60.0


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _Block(nn.Module):
    """A residual block, with the names that published ResNet weights use."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(inputs, outputs, stride=stride)
        self.conv2, self.bn2 = _convolution(outputs, outputs)
        self.downsample = _convolution(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return (y + self.downsample(x)).relu_()


def _stage(inputs: int, outputs: int, stride: int, blocks: int) -> nn.Sequential:
    rest = (_Block(outputs, outputs) for _ in range(blocks - 1))
    return nn.Sequential(_Block(inputs, outputs, stride), *rest)


class _Merge(nn.Module):
    """Adds finer features to coarser ones."""

    def __init__(self, fine: int, coarse: int, outputs: int) -> None:
        super().__init__()
        self.lateral = _convolution(fine, coarse, 1)
        self.mix = _convolution(coarse, outputs)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        summed = self.lateral(fine) + functional.interpolate(coarse, scale_factor=2.0)
        return self.mix(summed.relu_()).relu_()


class Network(nn.Module):
    """RGB bytes in, with sides a multiple of 32; the channels of a card's `Decoding` out."""

    def __init__(self, decoding: Decoding, blocks: tuple[int, int, int]) -> None:
        super().__init__()
        self.decoding = decoding
        self.conv1, self.bn1 = _convolution(3, 64, 7, 2)
        self.layer1 = _stage(64, 64, 1, blocks[0])
        self.layer2 = _stage(64, 128, 2, blocks[1])
        self.layer3 = _stage(128, 256, 2, blocks[2])
        self.context = _stage(256, 96, 2, 2)  # sees an artery or glomerulus whole, at little cost
        self.merge3 = _Merge(256, 96, 64)
        self.merge2 = _Merge(128, 64, 32)
        self.merge1 = _Merge(64, 32, 32)
        self.head = nn.Conv2d(32, len(decoding.channels) * 4, 1)

    def logits(self, pixels: Tensor) -> Tensor:
        x = (pixels.permute(0, 3, 1, 2).float() - _MEAN) / _SD
        x = functional.max_pool2d(self.bn1(self.conv1(x)).relu_(), 3, 2, 1)
        x1 = self.layer1(x)
        x2 = self.layer2(x1)
        x3 = self.layer3(x2)
        x = self.merge1(x1, self.merge2(x2, self.merge3(x3, self.context(x3))))
        return functional.pixel_shuffle(self.head(x), 2)

    def forward(self, pixels: Tensor) -> Tensor:
        logits, classes = self.logits(pixels), len(self.decoding.classes)
        return torch.cat([logits[:, :classes].softmax(1), logits[:, classes:].sigmoid()], 1)

    def freeze_all_but_details(self) -> None:
        self.eval().requires_grad_(False)
        is_detail = [name in self.decoding.details for name in self.decoding.channels]
        rows = torch.tensor(is_detail, device=self.head.weight.device).repeat_interleave(4)
        for parameter in self.head.requires_grad_().parameters():
            mask = rows.view(-1, *[1] * (parameter.ndim - 1))
            parameter.register_hook(mask.mul)

    def head_by_channel(self) -> dict[str, tuple[Tensor, Tensor]]:
        """Views of the last layer's weights and biases."""
        assert self.head.bias is not None
        rows = zip(self.head.weight.data.split(4), self.head.bias.data.split(4), strict=True)
        return dict(zip(self.decoding.channels, rows, strict=True))
