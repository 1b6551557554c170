"""What all networks that label each pixel have in common."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from nephrokit.inference.card import Decoding

_MEAN, _SD = 170.0, 60.0


class Dense(nn.Module):
    """RGB bytes in, with sides a multiple of 32; the channels of a card's `Decoding` out."""

    decoding: Decoding

    @property
    def last_layer(self) -> nn.Conv2d:
        raise NotImplementedError

    def from_scaled(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def logits(self, pixels: Tensor) -> Tensor:
        return self.from_scaled((pixels.permute(0, 3, 1, 2).float() - _MEAN) / _SD)

    def forward(self, pixels: Tensor) -> Tensor:
        logits, classes = self.logits(pixels), len(self.decoding.classes)
        return torch.cat([logits[:, :classes].softmax(1), logits[:, classes:].sigmoid()], 1)

    def freeze_all_but_details(self) -> None:
        self.eval().requires_grad_(False)
        head, channels = self.last_layer.requires_grad_(), self.decoding.channels
        is_detail = head.weight.new_tensor([name in self.decoding.details for name in channels])
        rows = is_detail.repeat_interleave(head.out_channels // len(channels))
        for parameter in head.parameters():
            parameter.register_hook(rows.view(-1, *[1] * (parameter.ndim - 1)).mul)

    def head_by_channel(self) -> dict[str, tuple[Tensor, Tensor]]:
        """Views of the last layer's weights and biases."""
        head, channels = self.last_layer, self.decoding.channels
        assert head.bias is not None
        rows = (each.data.chunk(len(channels)) for each in (head.weight, head.bias))
        return dict(zip(channels, zip(*rows, strict=True), strict=True))


class Ensemble(nn.Module):
    """The mean of its members' probabilities.

    With `by_majority`, each pixel then commits to its likeliest class and kind, so that an object
    takes those that have most of its area.
    """

    def __init__(self, members: Iterable[nn.Module], decoding: Decoding, by_majority: bool) -> None:
        super().__init__()
        self.members, self._by_majority = nn.ModuleList(members), by_majority
        self._rivals = [len(decoding.classes), *map(len, decoding.kinds.values())]

    def forward(self, pixels: Tensor) -> Tensor:
        mean = torch.stack([member(pixels) for member in self.members]).mean(0)
        if not self._by_majority:
            return mean
        *choices, rest = mean.split([*self._rivals, mean.shape[1] - sum(self._rivals)], 1)
        return torch.cat([*((c >= c.amax(1, keepdim=True)).float() for c in choices), rest], 1)
