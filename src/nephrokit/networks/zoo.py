"""Any architecture of segmentation-models-pytorch."""

from torch import Tensor, nn

from nephrokit.errors import ModelError, one_line, require
from nephrokit.inference.card import Architecture, Decoding
from nephrokit.networks.dense import Dense

require("segmentation_models_pytorch", "zoo")

import segmentation_models_pytorch as smp  # noqa: E402


class ZooNetwork(Dense):
    def __init__(self, decoding: Decoding, architecture: Architecture, pretrained: bool) -> None:
        super().__init__()
        self.decoding = decoding
        weights = architecture.backbone.startswith("tu-") or "imagenet"  # timm's names say which
        try:
            self.body = smp.create_model(
                architecture.name,
                architecture.backbone,
                weights if pretrained else None,
                classes=len(decoding.channels),
                **architecture.options,
            )
        except Exception as error:  # an unknown name, or weights that cannot be downloaded
            raise ModelError(
                f"{architecture.name} on {architecture.backbone} cannot be built: "
                f"{one_line(error)[:400]}"
            ) from error

    @property
    def last_layer(self) -> nn.Conv2d:
        layers = self.body.segmentation_head.modules()
        return [layer for layer in layers if isinstance(layer, nn.Conv2d)][-1]

    def from_scaled(self, x: Tensor) -> Tensor:
        return self.body(x)
