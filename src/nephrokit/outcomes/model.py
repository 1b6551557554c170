"""An outcome model is a folder with its card, its encoder and its head."""

import hashlib
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from nephrokit.errors import ModelError, one_line
from nephrokit.inference.card import CARD_FILE, Strict
from nephrokit.outcomes.head import Head
from nephrokit.outcomes.questions import STAGE, STAGES, probabilities, stage_of
from nephrokit.outcomes.tiles import Encoder, Grid

ENCODER_FILE, HEAD_FILE = "encoder.onnx", "head.npz"
MODEL_FILES = (CARD_FILE, ENCODER_FILE, HEAD_FILE)
HOW_TO_TRAIN = (
    "No outcome model ships, as the project has no outcome data. Train one on your patients: "
    "nephrokit train outcome SLIDES --clinical FILE --out MODEL. Then give it with --model."
)
LIMITS = (
    "Cross-validated within one cohort, and not tested on another centre's slides.",
    "Valid only for the stain, preparation and kind of patient that it was trained on.",
    "For research use, not for diagnosis or prognosis.",
)


class Score(Strict):
    patients: int
    auc: float
    auc_ci_low: float
    auc_ci_high: float


class OutcomeCard(Strict):
    format_version: Literal[1] = 1
    role: Literal["outcome"] = "outcome"
    method: str
    encoder: str
    tile_px: int = Field(ge=32, le=2048)
    mpp: float = Field(ge=0.1, le=32)
    questions: tuple[str, ...]  # the head's outputs
    measures: tuple[str, ...]  # the columns of summary.csv that follow the encoder's features
    measured_by: tuple[str, ...]  # the checksums of the models that drew their outlines
    patients: int
    scores: dict[str, Score]  # cross-validated, for the questions with enough of either answer
    limits: tuple[str, ...] = LIMITS
    sha256: dict[str, str] = Field(default_factory=dict)


@dataclass(frozen=True)
class OutcomeModel:
    card: OutcomeCard
    encoder: Encoder
    head: Head

    def predict(self, image: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
        """The stage, and the probability for each question that has a score."""
        given = measures.reindex(image.index, columns=self.card.measures)
        logits = self.head.logits(np.hstack([image, given.to_numpy(float)]))
        table = probabilities(pd.DataFrame(logits, image.index, self.card.questions))
        stage = {STAGE: stage_of(table)} if set(STAGES) <= set(table) else {}
        return pd.DataFrame(stage, image.index).join(table[list(self.card.scores)])

    def contributions(self, features: np.ndarray) -> pd.DataFrame:
        """The log odds that tissue like each row adds to those of the average training patient."""
        count = features.shape[1]
        added = (features - self.head.centre[:count]) @ self.head.slopes[:count]
        return pd.DataFrame(added, columns=self.card.questions)[list(self.card.scores)]

    def files(self) -> dict[str, bytes]:
        head = io.BytesIO()
        np.savez(head, allow_pickle=False, **self.head._asdict())
        weights = {ENCODER_FILE: self.encoder.weights, HEAD_FILE: head.getvalue()}
        card = self.card.model_copy(update={"sha256": _checksums(weights)})
        return weights | {CARD_FILE: card.model_dump_json(indent=2).encode()}


def load_outcome_model(name: str | os.PathLike[str] | None) -> OutcomeModel:
    """From its folder or one of its files."""
    if not name:
        raise ModelError(HOW_TO_TRAIN)
    folder = Path(name).parent if Path(name).is_file() else Path(name)
    try:
        card = OutcomeCard.model_validate_json((folder / CARD_FILE).read_text("utf-8-sig"))
        weights = {file: (folder / file).read_bytes() for file in (ENCODER_FILE, HEAD_FILE)}
    except (OSError, ValueError) as error:
        raise ModelError(
            f"{name} is not an outcome model of this version ({one_line(error)}). {HOW_TO_TRAIN}"
        ) from error
    if _checksums(weights) != card.sha256:
        raise ModelError(f"The weights in {folder} do not match their card. Copy the model again.")
    head = Head(**np.load(io.BytesIO(weights[HEAD_FILE]), allow_pickle=False))
    return OutcomeModel(card, Encoder(weights[ENCODER_FILE], Grid(card.tile_px, card.mpp)), head)


def _checksums(files: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
