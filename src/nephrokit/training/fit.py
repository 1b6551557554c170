"""The training loop. It needs only arrays, so it runs where no slide library is installed."""

import math
import time
from pathlib import Path

import torch

from nephrokit.errors import TrainingError
from nephrokit.progress import Progress
from nephrokit.training.loss import partial_loss
from nephrokit.training.network import Network
from nephrokit.training.patches import Patches
from nephrokit.training.recipe import Recipe

CHECKPOINT_EVERY_S = 60
WARM_UP_SHARE = 0.03


def fit(
    network: Network,
    patches: Patches,
    recipe: Recipe,
    checkpoint: Path,
    device: torch.device,
    progress: Progress,
) -> None:
    """Train in place, going on from `checkpoint` if a stopped run left one."""
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    first = _resume(checkpoint, network, optimizer, recipe)
    saved_at, recent_loss = time.monotonic(), math.nan
    for step in range(first, recipe.steps):
        optimizer.param_groups[0]["lr"] = recipe.learning_rate * _schedule(step / recipe.steps)
        pixels, allowed, depth_px = (torch.from_numpy(a).to(device) for a in patches.batch(step))
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            logits = network.logits(pixels)
        loss = partial_loss(logits.float(), allowed, depth_px, recipe)
        if not loss.isfinite():
            raise TrainingError(f"Training diverged at step {step}. Lower the learning_rate.")
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimizer.step()
        recent_loss = loss.item() if step == first else 0.98 * recent_loss + 0.02 * loss.item()
        if time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
            _save(checkpoint, network, optimizer, recipe, step + 1)
            saved_at = time.monotonic()
        progress(f"Training, loss {recent_loss:.3f}", (step + 1) / recipe.steps)
    network.cpu().eval()
    _undo_class_weights(network, recipe)


@torch.no_grad()
def _undo_class_weights(network: Network, recipe: Recipe) -> None:
    """A weight helps a rare class to be learned, but multiplies its odds and inflates its area."""
    biases = network.head.bias.view(len(recipe.learns) + 1, -1)  # type: ignore[union-attr]
    for bias, name in zip(biases, recipe.learns, strict=False):
        bias -= math.log(recipe.class_weights.get(name, 1))


def _schedule(done: float) -> float:
    return min(1, 0.05 + done / WARM_UP_SHARE) * (1 + math.cos(math.pi * done)) / 2


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware it doubles the speed; emulated, it is many times slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _save(
    path: Path, network: Network, optimizer: torch.optim.Optimizer, recipe: Recipe, step: int
) -> None:
    state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
    partial = path.with_suffix(".partial")
    torch.save({**state, "step": step, "recipe": recipe.model_dump_json()}, partial)
    partial.replace(path)


def _resume(path: Path, network: Network, optimizer: torch.optim.Optimizer, recipe: Recipe) -> int:
    if not path.exists():
        return 0
    state = torch.load(path, "cpu", weights_only=True)
    if state["recipe"] != recipe.model_dump_json():
        raise TrainingError(f"{path} is from another recipe. Delete it, or choose another --out.")
    network.load_state_dict(state["network"])
    optimizer.load_state_dict(state["optimizer"])
    return int(state["step"])
