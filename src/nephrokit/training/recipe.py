"""A recipe says, as data, what to learn and how."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from nephrokit.errors import TrainingError, one_line
from nephrokit.inference.card import SHIPPED, Description, Strict
from nephrokit.training.vocabulary import LABELS, WHOLES


class Sampling(Strict):
    """Shares of the patches that lie `around` objects of a label, or `within` areas that are
    labelled for it without omission."""

    around: dict[str, PositiveFloat] = Field(default_factory=dict)
    within: dict[str, PositiveFloat] = Field(default_factory=dict)


class Recipe(Description):
    learns: dict[str, tuple[str, ...]] = Field(
        default_factory=dict
    )  # the labels behind each of the model's classes
    class_weights: dict[str, PositiveFloat] = Field(default_factory=dict)
    sampling: Sampling
    outlines: str | None = None  # a folder of label files, relative to the recipe
    leave_out: tuple[str, ...] = ()  # patterns of image paths
    coarsest_mpp: PositiveFloat = 10
    encoder: str | None = "timm/resnet18.a1_in1k"
    steps: PositiveInt
    batch: int = Field(8, ge=2)
    patch_px: int = Field(224, ge=64, multiple_of=32)
    zoom: tuple[PositiveFloat, PositiveFloat] = (0.75, 1.33)
    needle_cores: float = Field(0, ge=0, le=1)  # the share of patches cut down to a strip
    pasting: float = Field(0, ge=0, le=1)  # the share that get an object from another image
    self_teaching: float = Field(0, ge=0)  # the weight of its own guesses where labels are open
    dice: bool = True  # beside cross-entropy
    details_only: bool = False  # learn kinds and parts, and leave the objects as they are
    learning_rate: PositiveFloat = 1e-3
    seed: int = 0

    @model_validator(mode="after")
    def _names_are_known(self) -> "Recipe":
        if tuple(self.learns) != self.decoding.classes and not self.is_panoptic:
            raise ValueError("learns must list decoding.classes, in the same order")
        used = {*self.sampling.around, *self.sampling.within}.union(*self.learns.values())
        if unknown := used - set(LABELS):
            raise ValueError(f"unknown labels {sorted(unknown)}; known are {sorted(LABELS)}")
        if unknown := set(self.decoding.details) - set(WHOLES):
            raise ValueError(f"unknown kinds or parts {sorted(unknown)}; known are {list(WHOLES)}")
        return self


def load_recipe(name: Recipe | str | os.PathLike[str], steps: int | None = None) -> Recipe:
    """Load a shipped recipe by name, or a TOML file, with `steps` in place of its own."""
    recipe = name if isinstance(name, Recipe) else _named(name)
    if steps is not None and steps < 1:
        raise TrainingError("--steps must be at least 1.")
    return recipe.model_copy(update={"steps": steps or recipe.steps})


def _named(name: str | os.PathLike[str]) -> Recipe:
    shipped = {file.stem: file for file in sorted(SHIPPED.glob("recipes/*.toml"))}
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise TrainingError(f"{name} is neither a recipe file nor one of {', '.join(shipped)}.")
    try:
        own = _read(path)
        base = _read(path.parent / str(own.pop("based_on"))) if "based_on" in own else {}
        recipe = Recipe.model_validate(base | own)
    except (OSError, ValueError) as error:
        raise TrainingError(f"{path} is not a valid recipe: {one_line(error)}") from error
    outlines = recipe.outlines and str(path.parent / recipe.outlines)
    return recipe.model_copy(update={"outlines": outlines})


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8-sig"))
