"""From a recipe and annotated slides or images to a model, with its card and its scores."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import chain
from operator import attrgetter
from pathlib import Path

import pandas as pd
import torch
from torch import nn

from nephrokit.cases import Case, find_cases, splitting
from nephrokit.errors import TrainingError
from nephrokit.inference.card import CARD_FILE, Model, load_model
from nephrokit.networks import building, weights
from nephrokit.networks.slim import Network
from nephrokit.progress import Progress, silent
from nephrokit.settings import Settings
from nephrokit.training import blocks, store
from nephrokit.training.dataset import indexed_samples
from nephrokit.training.fit import fit
from nephrokit.training.outcome import Trained, conclude, save_model
from nephrokit.training.patches import Patches
from nephrokit.training.recipe import Recipe, load_recipe
from nephrokit.training.sample import Sample

Named = tuple[str, Sample]  # with the name of its image


def train(
    recipe: Recipe | str | os.PathLike[str],
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
    steps: int | None = None,
    keep_out: float = 0.2,
    score: bool = True,
    species: str = "human",
    mpp: float | None = None,
    layer_names: Mapping[str, str] | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Trained:
    """Train a recipe on the folder `data`, and save the model in the folder `out`.

    Training starts from `model` if one is given. A share of the patients is kept out, and the new
    model is scored on them beside the old. A stopped run goes on when called again.
    """
    plan = load_recipe(recipe, steps)
    run = Training(plan, Path(out), model, Settings(species=species, device=device), progress)
    cases, notes = find_cases(Path(data), mpp, layer_names)
    taught, kept_out = splitting.split(cases, keep_out)
    indexed = indexed_samples(plan, Path(data), mpp, {case.name for case in kept_out}, progress)
    return run.on(taught, kept_out if score else [], notes, indexed)


@dataclass
class Training:
    recipe: Recipe
    folder: Path
    start_from: str | os.PathLike[str] | None
    settings: Settings
    progress: Progress

    def __post_init__(self) -> None:
        if (self.folder / CARD_FILE).exists():
            raise TrainingError(f"{self.folder} already holds a model. Choose another --out.")
        self._start = load_model(self.start_from) if self.start_from else None
        self._earlier_steps = self._start.card.trained_steps if self._start else 0
        self._members = _starting_members(self.recipe, self._start)

    def on(
        self,
        taught: list[Case],
        kept_out: list[Case],
        notes: list[str],
        indexed: Iterable[Named] = (),
    ) -> Trained:
        folder, notes = self.folder, list(notes)
        folder.mkdir(parents=True, exist_ok=True)
        samples = store.on_disk(chain(indexed, self._cut(taught, notes)), folder)
        if not (images := {name for name, _ in samples}):
            raise TrainingError(" ".join(["No annotated image is left to train on.", *notes]))
        patient_of = {case.name: case.patient for case in taught}
        patients = {patient_of.get(name, name) for name in images}
        notes.insert(0, f"Images trained on: {len(images)}. Patients: {len(patients)}.")

        folds = splitting.folds(taught, self.recipe.members)
        curves = pd.concat(self._fit(n, samples, fold) for n, fold in enumerate(folds))
        self.progress("Saving", 0)
        network = building.assembled(self._members, self.recipe)
        model = save_model(network, self.recipe, folder, self._earlier_steps)
        trained = conclude(
            model, self._start, folder, curves, kept_out, notes, self.settings, self.progress
        )
        for checkpoint in folder.glob("checkpoint*.pt"):
            checkpoint.unlink()
        return trained

    def _fit(self, n: int, samples: list[Named], left_out: list[Case]) -> pd.DataFrame:
        """Train one member, and return its losses."""
        recipe = self.recipe.model_copy(update={"seed": self.recipe.seed + n})
        names = {case.name for case in left_out}
        patches = Patches(
            [s for name, s in samples if name not in names], recipe, self._earlier_steps
        )
        checkpoint = self.folder / (f"checkpoint-{n + 1}.pt" if n else "checkpoint.pt")

        def progress(step: str, done: float) -> None:
            self.progress(step, (n + done) / recipe.members)

        device = torch.device(self.settings.device)
        losses = fit(self._members[n], patches, recipe, checkpoint, device, progress)
        return pd.DataFrame({"member": n + 1, "step": range(1, len(losses) + 1), "loss": losses})

    def _cut(self, cases: list[Case], notes: list[str]) -> Iterator[Named]:
        wanted = [
            case
            for case in cases
            if not case.is_indexed_mask
            and not any(fnmatch(case.name, pattern) for pattern in self.recipe.leave_out)
        ]
        for n, case in enumerate(wanted):
            with case.open() as labelled:
                notes += labelled.notes
                if max(size := labelled.slide.pixel_size) > self.recipe.coarsest_mpp:
                    notes.append(f"{case.name} is left out: {size} is too coarse for this recipe.")
                    continue
                for sample in blocks.samples_of(labelled, self.recipe.mpp):
                    self.progress("Reading slides", n / len(wanted))
                    yield case.name, sample


def _starting_members(recipe: Recipe, start: Model | None) -> list[nn.Module]:
    torch.manual_seed(recipe.seed)
    if start and recipe.architecture:
        shape = ("architecture", "members", "decoding.channels")
        if attrgetter(*shape)(start.card) != attrgetter(*shape)(recipe):
            raise TrainingError(
                f"{start.card.name} has another network or classes than the recipe."
            )
        return building.members_of(weights.to_torch(start))
    pretrained = bool(recipe.architecture and recipe.architecture.pretrained)
    members = [building.new_member(recipe, pretrained) for _ in range(recipe.members)]
    for member in (each for each in members if isinstance(each, Network)):
        if start:
            weights.inherit(member, _parent(recipe, start))
        elif recipe.encoder:
            weights.load_encoder(member, recipe.encoder)
    return members


def _parent(recipe: Recipe, start: Model) -> Network:
    parent = weights.to_torch(start)
    shared = set(start.card.decoding.outlined) & set(recipe.decoding.outlined)
    if not (isinstance(parent, Network) and shared and start.card.blocks == recipe.blocks):
        raise TrainingError(f"{start.card.name} has other classes or blocks than the recipe.")
    return parent
