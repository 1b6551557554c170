"""From a recipe and a folder of labelled images to a model with its card."""

import hashlib
import os
from pathlib import Path

import torch

from nephrokit.errors import SettingError, TrainingError
from nephrokit.inference.card import CARD_FILE, WEIGHTS_FILE, Card, Description, Model, load_model
from nephrokit.progress import Progress, silent
from nephrokit.training import weights
from nephrokit.training.dataset import load_samples
from nephrokit.training.fit import fit
from nephrokit.training.network import Network
from nephrokit.training.patches import Patches
from nephrokit.training.recipe import Recipe, load_recipe


def train(
    recipe: Recipe | str | os.PathLike[str],
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
    steps: int | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Model:
    """Train a recipe on `data` and save the model in the folder `out`.

    Training starts from `model` if one is given. A stopped run goes on when called again.
    """
    plan, folder = recipe if isinstance(recipe, Recipe) else load_recipe(recipe), Path(out)
    if steps is not None:
        plan = Recipe.model_validate(plan.model_dump() | {"steps": steps})
    if (folder / CARD_FILE).exists():
        raise TrainingError(f"{folder} already holds a model. Choose another --out.")
    where = _device(device)
    start = load_model(model) if model else None
    earlier_steps = start.card.trained_steps if start else 0
    patches = Patches(load_samples(plan, Path(data), progress), plan, earlier_steps)
    network = _starting_network(plan, start)
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint = folder / "checkpoint.pt"
    fit(network, patches, plan, checkpoint, where, progress)
    trained = save_model(network, plan, folder, earlier_steps)
    checkpoint.unlink(missing_ok=True)
    return trained


def save_model(network: Network, recipe: Recipe, folder: Path, earlier_steps: int = 0) -> Model:
    """The card claims no evidence: that comes from scoring the model, not from training it."""
    exported = weights.to_onnx(network)
    card = Card(
        **recipe.model_dump(include=set(Description.model_fields)),
        sha256=hashlib.sha256(exported).hexdigest(),
        trained_steps=earlier_steps + recipe.steps,
    )
    (folder / WEIGHTS_FILE).write_bytes(exported)
    (folder / CARD_FILE).write_text(card.model_dump_json(indent=2) + "\n", "utf-8")
    return Model(card, exported)


def _starting_network(recipe: Recipe, start: Model | None) -> Network:
    torch.manual_seed(recipe.seed)
    network = Network(recipe.decoding, recipe.blocks)
    if start:
        shared = set(start.card.decoding.outlined) & set(recipe.decoding.outlined)
        if not shared or start.card.blocks != recipe.blocks:
            raise TrainingError(f"{start.card.name} has other classes or blocks than the recipe.")
        weights.inherit(network, weights.to_torch(start))
    elif recipe.encoder:
        weights.load_encoder(network, recipe.encoder)
    return network


def _device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise SettingError("torch finds no CUDA device. Use --device cpu or auto.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")
