"""A loss for partial labels: a pixel is right if it has any class that it is allowed."""

import torch
from torch import Tensor
from torch.nn import functional

from nephrokit.training.recipe import Recipe
from nephrokit.training.vocabulary import bits

RIM_WEIGHT = 2.0  # a missed rim joins two objects, which costs more than a missed core pixel


def partial_loss(logits: Tensor, allowed: Tensor, depth_px: Tensor, recipe: Recipe) -> Tensor:
    class_bits = allowed.new_tensor([bits(labels) for labels in recipe.learns.values()])
    may_be = (allowed[:, None] & class_bits[:, None, None]) > 0
    must_be = may_be & (may_be.sum(1, keepdim=True) == 1)
    log_chances = logits[:, :-1].contiguous().log_softmax(1)

    extra = logits.new_tensor([recipe.class_weights.get(name, 1) - 1 for name in recipe.learns])
    weights = 1 + (must_be * extra[:, None, None]).sum(1)
    surprise = -log_chances.masked_fill(~may_be, -1e4).logsumexp(1)
    loss = (surprise * weights).mean() + _dice_loss(log_chances.exp(), may_be, must_be)
    if recipe.decoding.rim_px:
        loss = loss + _core_loss(logits[:, -1], depth_px, must_be[:, 0], recipe.decoding.rim_px)
    return loss


def _dice_loss(chances: Tensor, may_be: Tensor, must_be: Tensor) -> Tensor:
    """Over the pixels that are surely in or surely out of each class, so rare classes count."""
    hits = (chances * must_be).sum((0, 2, 3))
    false_alarms = (chances * ~may_be).sum((0, 2, 3))
    truth = must_be.sum((0, 2, 3))
    dice = 2 * hits / (hits + false_alarms + truth + 1)
    return ((1 - dice) * (truth > 0)).mean()


def _core_loss(logits: Tensor, depth_px: Tensor, background: Tensor, rim_px: float) -> Tensor:
    depth_px = depth_px * ~background  # objects that this model ignores have no core
    core = (depth_px - rim_px + 0.5).clamp(0, 1)
    weights = torch.where(depth_px > 0, RIM_WEIGHT - (RIM_WEIGHT - 1) * core, background.float())
    return functional.binary_cross_entropy_with_logits(logits, core, weights)
