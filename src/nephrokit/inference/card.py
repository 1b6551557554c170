"""A model is a folder with its card and its weights."""

import hashlib
import io
import os
import tomllib
import zipfile
import zlib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from nephrokit.errors import ModelError, one_line

SHIPPED = Path(str(files("nephrokit.shipped")))
CARD_FILE = "card.json"
LARGEST_WEIGHTS_MB = 2000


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
    least_area_px: float = Field(default=0, ge=0)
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
    level: Literal[
        "tested on human labels", "tested on kept-out labels", "model-labelled only", "untested"
    ] = "untested"
    detail: str = ""


class Source(Strict):
    name: str
    credit: str
    licence: str


class Architecture(Strict):
    """One of segmentation-models-pytorch, such as "Unet", or "panoptic" for Detectron2's."""

    name: str
    backbone: str = "resnet18"
    pretrained: bool = False
    options: dict[str, bool | int | float] = Field(default_factory=dict)


class Description(Strict):
    """What a recipe and the card of its model have in common."""

    name: str
    role: str  # the step of an analysis that the model can serve, or several, joined by +
    summary: str = ""
    mpp: float = Field(ge=0.1, le=32)
    blocks: tuple[PositiveInt, PositiveInt, PositiveInt] = (1, 1, 1)  # of our own network
    architecture: Architecture | None = None  # in place of our own
    members: int = Field(default=1, ge=1, le=10)
    by_majority: bool = False
    tile_px: int = Field(default=768, ge=64, le=4096, multiple_of=32)
    halo_px: int = Field(default=32, ge=32, le=512, multiple_of=32)
    decoding: Decoding
    stains: tuple[str, ...] = ()
    species: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    limits: tuple[str, ...] = ()

    @property
    def roles(self) -> list[str]:
        return self.role.split("+")

    @property
    def is_panoptic(self) -> bool:
        return bool(self.architecture and self.architecture.name == "panoptic")

    @property
    def input_px(self) -> int | None:
        """Many architectures export to ONNX for one size only. Ours and Detectron2's take any."""
        is_fixed = self.architecture and not self.is_panoptic
        return self.tile_px + 2 * self.halo_px if is_fixed else None

    @property
    def output_stride(self) -> int:
        return 1 if self.architecture else 2


class Card(Description):
    format_version: Literal[1] = 1
    preprocessing: str = (
        "RGB bytes at mpp, as batch x height x width x 3; scaled inside the network"
    )
    sha256: str
    trained_steps: NonNegativeInt
    evidence: dict[str, Evidence] = Field(default_factory=dict)

    @property
    def weights_file(self) -> str:
        return "weights.pth" if self.is_panoptic else "weights.onnx"

    def as_json(self) -> bytes:
        return f"{self.model_dump_json(indent=2)}\n".encode()

    def evidence_for(self, name: str) -> Evidence:
        return self.evidence.get(name, Evidence())


@dataclass(frozen=True)
class Model:
    card: Card
    weights: bytes

    def __repr__(self) -> str:
        return f"Model({self.card.name!r})"

    def as_zip(self) -> bytes:
        """As one file, which can be picked in HistomicsUI."""
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(CARD_FILE, self.card.as_json())
            archive.writestr(self.card.weights_file, self.weights)
        return file.getvalue()


def load_model(name: str | os.PathLike[str]) -> Model:
    """A shipped model by name; a model's folder, or a zip of it; or a Detectron2 checkpoint."""
    path = SHIPPED / name if name in shipped_names() else Path(name)
    try:
        model = _read(path)
    except (OSError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise ModelError(
            f"{name} is not a model, which is a folder or zip with {CARD_FILE} and its weights: "
            f"{one_line(error)}"
        ) from error
    if hashlib.sha256(model.weights).hexdigest() != model.card.sha256:
        raise ModelError(f"{name} does not match its card: its weights differ. Copy it again.")
    return model


def _read(path: Path) -> Model:
    if path.suffix.lower() == ".zip":
        return _unzipped(path)
    if path.suffix.lower() in (".pkl", ".pickle"):
        raise ModelError(f"{path} is refused: a pickle can run code when it is loaded.")
    if path.suffix.lower() in (".pth", ".pt") and path.name != "weights.pth":
        return _published(path)
    return _in_folder(path.parent if path.is_file() else path)


def _in_folder(folder: Path | zipfile.Path) -> Model:
    card = Card.model_validate_json((folder / CARD_FILE).read_text("utf-8-sig"))
    return Model(card, (folder / card.weights_file).read_bytes())


def _unzipped(path: Path) -> Model:
    with zipfile.ZipFile(path) as archive:
        if sum(each.file_size for each in archive.infolist()) > LARGEST_WEIGHTS_MB * 1e6:
            raise ValueError(f"it is over the limit of {LARGEST_WEIGHTS_MB} MB")
        cards = (n for n in archive.namelist() if n.rpartition("/")[2] == CARD_FILE)
        return _in_folder(zipfile.Path(archive, next(cards, CARD_FILE).removesuffix(CARD_FILE)))


def _published(checkpoint: Path) -> Model:
    """A bare checkpoint has no card, and is taken for the network of the panoptic recipe."""
    weights = checkpoint.read_bytes()
    recipe = tomllib.loads((SHIPPED / "recipes/panoptic.toml").read_text("utf-8"))
    described = {key: value for key, value in recipe.items() if key in Description.model_fields}
    own = {
        "name": checkpoint.name,
        "sha256": hashlib.sha256(weights).hexdigest(),
        "trained_steps": 0,
    }
    return Model(Card.model_validate(described | own), weights)


def shipped_names() -> list[str]:
    return sorted(card.parent.name for card in SHIPPED.glob(f"*/{CARD_FILE}"))
