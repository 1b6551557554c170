"""A model is a folder with its card and its weights."""

import hashlib
import os
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

from nephrokit.errors import ModelError, one_line

SHIPPED = Path(str(files("nephrokit.shipped")))
CARD_FILE, WEIGHTS_FILE = "card.json", "weights.onnx"


class Strict(BaseModel):
    """A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Decoding(Strict):
    """How a network's channels become objects.

    The channels are one probability for each of `classes`, one for each of the `details`, then
    that of an object's core: the pixels deeper than `rim_px`. The classes of one of the `groups`
    form objects together, and each object takes the class that wins its vote. It is kept if the
    mean probability of its group, over its pixels, reaches that class's `least_confidence`. With no
    rim, touching objects are one.

    An object also takes the one of its class's `kinds` that wins their vote, if that kind's share
    of it reaches its `least_confidence`. One of the `parts` is outlined within its class.
    """

    classes: tuple[str, ...]
    groups: tuple[tuple[str, ...], ...]
    rim_px: float = Field(default=0, ge=0, le=8)
    core_threshold: float = Field(default=0.5, gt=0, lt=1)
    least_confidence: dict[str, float] = Field(default_factory=dict)
    kinds: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    parts: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_consistent(self) -> "Decoding":
        if unknown := set(self.outlined) - set(self.classes):
            raise ValueError(f"groups name classes that the model lacks: {sorted(unknown)}")
        if unknown := {*self.kinds, *self.parts} - set(self.outlined):
            raise ValueError(f"kinds or parts name classes of no group: {sorted(unknown)}")
        return self

    @property
    def outlined(self) -> tuple[str, ...]:
        return tuple(name for group in self.groups for name in group)

    @property
    def all_kinds(self) -> tuple[str, ...]:
        return tuple(kind for kinds in self.kinds.values() for kind in kinds)

    @property
    def details(self) -> tuple[str, ...]:
        return *self.all_kinds, *self.parts.values()

    @property
    def channels(self) -> tuple[str, ...]:
        return *self.classes, *self.details, "core"


class Evidence(Strict):
    level: Literal["tested on human labels", "model-labelled only", "untested"] = "untested"
    detail: str = ""


class Source(Strict):
    name: str
    credit: str
    licence: str


class Description(Strict):
    """What a recipe and the card of its model have in common."""

    name: str
    role: str  # the step of an analysis that the model can serve
    summary: str = ""
    mpp: float = Field(ge=0.1, le=32)
    blocks: tuple[PositiveInt, PositiveInt, PositiveInt]
    decoding: Decoding
    stains: tuple[str, ...] = ()
    species: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    limits: tuple[str, ...] = ()


class Card(Description):
    format_version: Literal[1] = 1
    preprocessing: str = (
        "RGB bytes at mpp, as batch x height x width x 3; scaled inside the network"
    )
    sha256: str
    trained_steps: PositiveInt
    evidence: dict[str, Evidence] = Field(default_factory=dict)

    def evidence_for(self, name: str) -> Evidence:
        return self.evidence.get(name, Evidence())


@dataclass(frozen=True)
class Model:
    card: Card
    weights: bytes

    def __repr__(self) -> str:
        return f"Model({self.card.name!r})"


def load_model(name: str | os.PathLike[str]) -> Model:
    """Load a shipped model by name, or any model from its folder or one of its files."""
    path = SHIPPED / name if name in shipped_names() else Path(name)
    folder = path.parent if path.is_file() else path
    try:
        card = Card.model_validate_json((folder / CARD_FILE).read_text("utf-8-sig"))
        weights = (folder / WEIGHTS_FILE).read_bytes()
    except (OSError, ValueError) as error:
        raise ModelError(
            f"{name} is not a model, which is a folder with {CARD_FILE} and {WEIGHTS_FILE}: "
            f"{one_line(error)}"
        ) from error
    if hashlib.sha256(weights).hexdigest() != card.sha256:
        raise ModelError(f"{folder / WEIGHTS_FILE} does not match its card. Copy the model again.")
    return Model(card, weights)


def shipped_names() -> list[str]:
    return sorted(card.parent.name for card in SHIPPED.glob(f"*/{CARD_FILE}"))
