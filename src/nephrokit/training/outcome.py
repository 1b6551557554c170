"""What a run leaves in the model's folder: weights, a card, scores and a page."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from torch import nn

from nephrokit.analyses.compartments import layers_drawn_by
from nephrokit.cases import Case
from nephrokit.errors import NephrokitError
from nephrokit.evaluation import pages, study
from nephrokit.evaluation.classes import ALL_GLOMERULI
from nephrokit.inference.card import CARD_FILE, Card, Description, Evidence, Model
from nephrokit.networks import weights
from nephrokit.outputs.tables import as_csv
from nephrokit.progress import Progress
from nephrokit.settings import Settings
from nephrokit.training.recipe import Recipe

OLD, NEW = "old", "new"


@dataclass(frozen=True, repr=False)
class Trained(Model):
    """`scores` has those of the classes that it draws, for the old and the new model."""

    scores: pd.DataFrame
    notes: list[str]


def save_model(network: nn.Module, recipe: Recipe, folder: Path, earlier_steps: int = 0) -> Model:
    """The card claims no evidence: that comes from scoring the model, not from training it."""
    stored = weights.to_bytes(network, recipe)
    card = Card(
        **recipe.model_dump(include=set(Description.model_fields) - {"name"}),
        name=folder.resolve().name,
        sha256=hashlib.sha256(stored).hexdigest(),
        trained_steps=earlier_steps + recipe.steps,
    )
    (folder / card.weights_file).write_bytes(stored)
    (folder / CARD_FILE).write_bytes(card.as_json())
    return Model(card, stored)


def conclude(
    model: Model,
    start: Model | None,
    folder: Path,
    curves: pd.DataFrame,
    kept_out: list[Case],
    notes: list[str],
    settings: Settings,
    progress: Progress,
) -> Trained:
    """The model is saved already, so a slide that cannot be scored costs only the scores."""
    evaluation, scores, card = None, pd.DataFrame(), model.card
    try:
        if kept_out:
            candidates = {
                OLD: study.of_models([start] if start else []),
                NEW: study.of_models([model]),
            }
            evaluation = study.score(kept_out, candidates, settings, progress)
        else:
            notes = [*notes, "No slide was kept out, so the model has no scores."]
    except NephrokitError as error:
        notes = [*notes, f"The model could not be scored. {error}"]
    if evaluation:
        patients = ", ".join(sorted({case.patient for case in kept_out}))
        notes = [*notes, f"Patients kept out: {patients}.", *evaluation.notes]
        scores = evaluation.scores[evaluation.scores["class"].isin(_scored_as(card).values())]
        card = card.model_copy(update={"evidence": _evidence(card, scores)})
        (folder / CARD_FILE).write_bytes(card.as_json())
        (folder / "scores.csv").write_bytes(as_csv(evaluation.scores))
    (folder / "losses.csv").write_bytes(as_csv(curves))
    (folder / "training.html").write_bytes(
        pages.training_page(card.name, curves, evaluation, notes)
    )
    return Trained(card, model.weights, scores, notes)


def _scored_as(card: Card) -> dict[str, str]:
    layers = {name: layer.value for name, layer in layers_drawn_by(card).items()}
    return layers | ({"glomerulus": ALL_GLOMERULI} if "viable" in layers else {})


def _evidence(card: Card, scores: pd.DataFrame) -> dict[str, Evidence]:
    rows = scores[(scores["model"] == NEW) & (scores["true_area_um2"] > 0)].set_index("class")
    evidence = {}
    for name, scored in _scored_as(card).items():
        if scored in rows.index and name != "glomerulus":
            row = rows.loc[scored]
            objects = f" and object F1 {row.f1:.2f} on {row.true_objects:.0f} objects"
            detail = (
                f"Dice {row.dice:.2f}{objects if row.true_objects else ''}; slides: {row.slides}."
            )
            evidence[name] = Evidence(level="tested on kept-out labels", detail=detail)
    return evidence
