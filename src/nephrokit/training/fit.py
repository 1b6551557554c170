"""The training loop. It needs only arrays, so it runs where no slide library is installed."""

import copy
import math
import time
from pathlib import Path

import torch

from nephrokit.errors import TrainingError
from nephrokit.progress import Progress
from nephrokit.training.loss import partial_loss, teacher_loss
from nephrokit.training.network import Network
from nephrokit.training.patches import Patches
from nephrokit.training.recipe import Recipe

CHECKPOINT_EVERY_S = 60
WARM_UP_SHARE = 0.03
TEACHER_MEMORY_STEPS = 200
TEACHER_FROM_STEP = 3000  # counting those of the starting model; sooner, its guesses are poor
State = dict[str, Network | torch.optim.Optimizer]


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
    if recipe.details_only:
        network.freeze_all_but_details()
    decay = 0 if recipe.details_only else 0.05
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)
    _weigh_odds(network, recipe, +1)
    teacher = copy.deepcopy(network).eval().requires_grad_(False)
    state: State = {"network": network, "teacher": teacher, "optimizer": optimizer}
    first = _resume(checkpoint, state, recipe)
    saved_at, recent_loss = time.monotonic(), math.nan
    for step in range(first, recipe.steps):
        optimizer.param_groups[0]["lr"] = recipe.learning_rate * _schedule(step / recipe.steps)
        batch = patches.batch(step)
        pixels, plain, allowed, depth_px = (torch.from_numpy(a).to(device) for a in batch)
        logits = _logits(network, pixels)
        loss = partial_loss(logits, allowed, depth_px, recipe)
        if recipe.self_teaching and patches.earlier_steps + step >= TEACHER_FROM_STEP:
            # The teacher has the easier view, and a mirrored one, so that neither may matter.
            taught = _logits(teacher, plain.transpose(1, 2).contiguous()).transpose(2, 3)
            loss = loss + recipe.self_teaching * teacher_loss(
                logits, taught, allowed, depth_px, recipe
            )
        if not loss.isfinite():
            raise TrainingError(f"Training diverged at step {step}. Lower the learning_rate.")
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimizer.step()
        _follow(teacher, network, 1 / min(step + 1, TEACHER_MEMORY_STEPS))
        recent_loss = loss.item() if step == first else 0.98 * recent_loss + 0.02 * loss.item()
        if time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
            _save(checkpoint, state, recipe, step + 1)
            saved_at = time.monotonic()
        progress(f"Training, loss {recent_loss:.3f}", (step + 1) / recipe.steps)
    network.cpu().eval()
    _weigh_odds(network, recipe, -1)


def _logits(network: Network, pixels: torch.Tensor) -> torch.Tensor:
    with torch.autocast(pixels.device.type, torch.bfloat16, enabled=_has_bfloat16(pixels.device)):
        return network.logits(pixels).float()


def _follow(teacher: Network, network: Network, rate: float) -> None:
    """The teacher is a running mean of the network, and so steadier than it."""
    for mean, now in zip(teacher.state_dict().values(), network.state_dict().values(), strict=True):
        if mean.is_floating_point():
            mean.lerp_(now, rate)


def _weigh_odds(network: Network, recipe: Recipe, power: int) -> None:
    """A weight helps a rare class to be learned, but multiplies its odds and inflates its area.
    So it is in the network only while that trains."""
    for name, (_, bias) in network.head_by_channel().items():
        bias += power * math.log(recipe.class_weights.get(name, 1))


def _schedule(done: float) -> float:
    return min(1, 0.05 + done / WARM_UP_SHARE) * (1 + math.cos(math.pi * done)) / 2


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware it doubles the speed; emulated, it is many times slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _save(path: Path, state: State, recipe: Recipe, step: int) -> None:
    saved = {name: each.state_dict() for name, each in state.items()}
    partial = path.with_suffix(".partial")
    torch.save({**saved, "step": step, "recipe": recipe.model_dump_json()}, partial)
    partial.replace(path)


def _resume(path: Path, state: State, recipe: Recipe) -> int:
    if not path.exists():
        return 0
    saved = torch.load(path, "cpu", weights_only=True)
    if saved["recipe"] != recipe.model_dump_json():
        raise TrainingError(f"{path} is from another recipe. Delete it, or choose another --out.")
    for name, each in state.items():
        each.load_state_dict(saved[name])
    return int(saved["step"])
