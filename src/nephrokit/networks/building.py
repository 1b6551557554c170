"""The network that a recipe or a card describes."""

from collections.abc import Sequence

from torch import nn

from nephrokit.inference.card import Description
from nephrokit.networks.dense import Ensemble
from nephrokit.networks.slim import Network


def new_member(described: Description, pretrained: bool = False) -> nn.Module:
    if described.is_panoptic:
        from nephrokit.networks.panoptic import Panoptic

        return Panoptic(described.decoding)
    if described.architecture:
        from nephrokit.networks.zoo import ZooNetwork

        return ZooNetwork(described.decoding, described.architecture, pretrained)
    return Network(described.decoding, described.blocks)


def assembled(members: Sequence[nn.Module], described: Description) -> nn.Module:
    if len(members) == 1 and not described.by_majority:
        return members[0]
    return Ensemble(members, described.decoding, described.by_majority)


def members_of(network: nn.Module) -> list[nn.Module]:
    return list(network.members) if isinstance(network, Ensemble) else [network]
