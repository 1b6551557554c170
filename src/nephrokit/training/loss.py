"""A loss for partial labels: a pixel is right if it has any class that it is allowed."""

import torch
from torch import Tensor
from torch.nn import functional

from nephrokit.training.recipe import Recipe
from nephrokit.training.vocabulary import LABELS, WHOLES, bits, rivals

RIM_WEIGHT = 2.0  # a missed rim joins two objects, which costs more than a missed core pixel
DETAIL_WEIGHT = 0.15  # of each kind and part: the outlines matter more
FEWEST_DETAIL_PIXELS = 0.02  # as a share of the batch; a few pixels must not steer it
_RULED_OUT = -1e4


def partial_loss(logits: Tensor, allowed: Tensor, depth_px: Tensor, recipe: Recipe) -> Tensor:
    may_be, must_be = _classes(allowed, recipe)
    log_chances = logits[:, : len(recipe.learns)].contiguous().log_softmax(1)

    extra = logits.new_tensor([recipe.class_weights.get(name, 1) - 1 for name in recipe.learns])
    weights = 1 + (must_be * extra[:, None, None]).sum(1)
    surprise = -log_chances.masked_fill(~may_be, _RULED_OUT).logsumexp(1)
    loss = (surprise * weights).mean()
    if recipe.dice:
        loss = loss + _dice_loss(log_chances.exp(), may_be, must_be)
    *details, core = logits[:, len(recipe.learns) :].unbind(1)
    for name, detail in zip(recipe.decoding.details, details, strict=True):
        loss = loss + DETAIL_WEIGHT * _detail_loss(detail, allowed, name)
    if recipe.decoding.rim_px:
        loss = loss + _core_loss(core, depth_px, must_be[:, 0], recipe.decoding.rim_px)
    return loss


def teacher_loss(
    logits: Tensor, taught: Tensor, allowed: Tensor, depth_px: Tensor, recipe: Recipe
) -> Tensor:
    """Where the labels leave a pixel open, agree with the teacher on the choices that remain."""
    may_be, must_be = _classes(allowed, recipe)
    count = len(recipe.learns)
    guess = taught[:, :count].contiguous().masked_fill(~may_be, _RULED_OUT).softmax(1)
    surprise = -(guess * logits[:, :count].contiguous().log_softmax(1)).sum(1)
    loss = (surprise * ~must_be.any(1)).mean()
    if recipe.decoding.rim_px:
        core, unknown = taught[:, -1].sigmoid(), (depth_px == 0) & ~must_be[:, 0]
        loss = loss + functional.binary_cross_entropy_with_logits(
            logits[:, -1], core, unknown.float()
        )
    return loss


def _classes(allowed: Tensor, recipe: Recipe) -> tuple[Tensor, Tensor]:
    """For each of the model's classes, the pixels that may have it and those that must."""
    class_bits = allowed.new_tensor([bits(labels) for labels in recipe.learns.values()])
    may_be = (allowed[:, None] & class_bits[:, None, None]) > 0
    return may_be, may_be & (may_be.sum(1, keepdim=True) == 1)


def _detail_loss(logits: Tensor, allowed: Tensor, name: str) -> Tensor:
    """Only where its whole may be, since elsewhere a kind or a part is never asked for."""
    label = LABELS[name]
    yes, no = allowed & rivals(label) == label, allowed & label == 0
    known = (yes | no) & (allowed & LABELS[WHOLES[name]] > 0)
    total = functional.binary_cross_entropy_with_logits(
        logits[known], yes[known].float(), reduction="sum"
    )
    return total / (known.sum() + FEWEST_DETAIL_PIXELS * known.numel())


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
