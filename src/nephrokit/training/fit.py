"""The training loop. It needs only arrays, so it runs where no slide library is installed."""

import copy
import math
import time
from pathlib import Path
from statistics import fmean

import torch
from torch import nn

from nephrokit.errors import TrainingError
from nephrokit.networks.dense import Dense
from nephrokit.progress import Progress
from nephrokit.training.loss import partial_loss, teacher_loss
from nephrokit.training.patches import Batch, Patches
from nephrokit.training.recipe import Recipe

CHECKPOINT_EVERY_S = 60
WARM_UP_SHARE = 0.03
TEACHER_MEMORY_STEPS = 200
TEACHER_FROM_STEP = 3000  # counting those of the starting model; sooner, its guesses are poor
State = dict[str, nn.Module | torch.optim.Optimizer]


def fit(
    network: nn.Module,
    patches: Patches,
    recipe: Recipe,
    checkpoint: Path,
    device: torch.device,
    progress: Progress,
) -> list[float]:
    """Train in place, going on from `checkpoint` if a stopped run left one. Returns the losses."""
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    if recipe.details_only and isinstance(network, Dense):
        network.freeze_all_but_details()
    decay = 0 if recipe.details_only else 0.05
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)
    _weigh_odds(network, recipe, +1)
    teacher = copy.deepcopy(network).eval().requires_grad_(False) if recipe.self_teaching else None
    state: State = {"network": network, "optimizer": optimizer}
    state |= {"teacher": teacher} if teacher else {}
    losses, saved_at = _resume(checkpoint, state, recipe), time.monotonic()
    for step in range(len(losses), recipe.steps):
        optimizer.param_groups[0]["lr"] = recipe.learning_rate * _schedule(step / recipe.steps)
        is_taught = patches.earlier_steps + step >= TEACHER_FROM_STEP
        loss = _loss(network, teacher if is_taught else None, patches.batch(step), recipe, device)
        if not loss.isfinite():
            raise TrainingError(f"Training diverged at step {step}. Lower the learning_rate.")
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimizer.step()
        if teacher:
            _follow(teacher, network, 1 / min(step + 1, TEACHER_MEMORY_STEPS))
        losses.append(loss.item())
        if time.monotonic() - saved_at > CHECKPOINT_EVERY_S or len(losses) == recipe.steps:
            _save(checkpoint, state, recipe, losses)
            saved_at = time.monotonic()
        progress(f"Training, loss {fmean(losses[-50:]):.3f}", len(losses) / recipe.steps)
    network.cpu().eval()
    _weigh_odds(network, recipe, -1)
    return losses


def _loss(
    network: nn.Module,
    teacher: nn.Module | None,
    batch: Batch,
    recipe: Recipe,
    device: torch.device,
) -> torch.Tensor:
    if not isinstance(network, Dense):
        from nephrokit.training.instances import panoptic_loss

        return panoptic_loss(network, batch)
    pixels, plain, allowed, depth_px = (torch.from_numpy(each).to(device) for each in batch)
    logits = _logits(network, pixels)
    loss = partial_loss(logits, allowed, depth_px, recipe)
    if isinstance(teacher, Dense):
        # The teacher has the easier view, and a mirrored one, so that neither may matter.
        taught = _logits(teacher, plain.transpose(1, 2).contiguous()).transpose(2, 3)
        loss = loss + recipe.self_teaching * teacher_loss(logits, taught, allowed, depth_px, recipe)
    return loss


def _logits(network: Dense, pixels: torch.Tensor) -> torch.Tensor:
    with torch.autocast(pixels.device.type, torch.bfloat16, enabled=_has_bfloat16(pixels.device)):
        return network.logits(pixels).float()


def _follow(teacher: nn.Module, network: nn.Module, rate: float) -> None:
    """The teacher is a running mean of the network, and so steadier than it."""
    for mean, now in zip(teacher.state_dict().values(), network.state_dict().values(), strict=True):
        if mean.is_floating_point():
            mean.lerp_(now, rate)


def _weigh_odds(network: nn.Module, recipe: Recipe, power: int) -> None:
    """A weight helps a rare class to be learned, but multiplies its odds and inflates its area.
    So it is in the network only while that trains."""
    if not isinstance(network, Dense):
        return
    for name, (_, bias) in network.head_by_channel().items():
        bias += power * math.log(recipe.class_weights.get(name, 1))


def _schedule(done: float) -> float:
    return min(1, 0.05 + done / WARM_UP_SHARE) * (1 + math.cos(math.pi * done)) / 2


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware it doubles the speed; emulated, it is many times slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _save(path: Path, state: State, recipe: Recipe, losses: list[float]) -> None:
    saved = {name: each.state_dict() for name, each in state.items()}
    partial = path.with_suffix(".partial")
    torch.save({**saved, "losses": losses, "recipe": recipe.model_dump_json()}, partial)
    partial.replace(path)


def _resume(path: Path, state: State, recipe: Recipe) -> list[float]:
    if not path.exists():
        return []
    saved = torch.load(path, "cpu", weights_only=True)
    if saved["recipe"] != recipe.model_dump_json():
        raise TrainingError(f"{path} is from another recipe. Delete it, or choose another --out.")
    for name, each in state.items():
        each.load_state_dict(saved[name])
    return list(saved["losses"])
