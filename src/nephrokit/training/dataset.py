"""Reads a folder of images, masks and outlines into samples. docs/training.md has the layout."""

import csv
import json
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from nephrokit.errors import TrainingError, one_line
from nephrokit.progress import Progress
from nephrokit.slides import open_slide
from nephrokit.training.recipe import Recipe
from nephrokit.training.sample import Sample
from nephrokit.window import Window

CONTEXT_PX = 64


@dataclass
class _Entry:
    mpp: float | None = None
    held_out: bool = False
    mask: Path | None = None
    covers: list[str] = field(default_factory=list)
    fields: list[dict[str, Any]] = field(default_factory=list)


def load_samples(recipe: Recipe, data: Path, progress: Progress) -> list[Sample]:
    """Every labelled image that the recipe may train on, at the recipe's scale."""
    entries: dict[str, _Entry] = defaultdict(_Entry)
    for index in sorted(data.rglob("index.csv")):
        _read_index(index, data, entries)
    for file in sorted(Path(recipe.outlines).glob("*.jsonl")) if recipe.outlines else []:
        _read_fields(file, data, entries)
    usable = {
        image: entry
        for image, entry in sorted(entries.items())
        if (entry.mask or entry.fields)
        and not entry.held_out
        and (entry.mpp or 0) <= recipe.coarsest_mpp
        and not any(fnmatch(image, pattern) for pattern in recipe.leave_out)
    }
    if not usable:
        raise TrainingError(f"{data} has no index.csv that lists images with masks to train on.")
    samples = []
    for image, entry in usable.items():
        samples.append(_load(data / image, entry, recipe.mpp))
        progress("Reading images", len(samples) / len(usable))
    return samples


def _read_index(index: Path, data: Path, entries: dict[str, _Entry]) -> None:
    try:
        for row in csv.DictReader(index.read_text("utf-8-sig").splitlines(), restval=""):
            if not row["image"]:
                continue
            entry = entries[(index.parent / row["image"]).relative_to(data).as_posix()]
            entry.mpp = float(row["um_per_px"]) if row.get("um_per_px") else None
            entry.held_out = row.get("split", "").strip().lower() not in ("", "train")
            if row.get("mask"):
                entry.mask = index.parent / row["mask"]
                entry.covers = row["labelled"].lower().split()
    except KeyError as error:
        raise TrainingError(f"{index} needs a comma-separated column named {error}.") from error
    except ValueError as error:
        raise TrainingError(f"{index} cannot be read: {one_line(error)}") from error


def _read_fields(file: Path, data: Path, entries: dict[str, _Entry]) -> None:
    """Outlines of images that are not in this folder are for another data set, and are passed."""
    for line in file.read_text().splitlines():
        labelled = json.loads(line)
        if (data / labelled["image"]).is_file():
            entries[labelled["image"]].fields.append(labelled)


def _load(path: Path, entry: _Entry, mpp: float) -> Sample:
    slide = open_slide(path, entry.mpp, override_mpp=True)
    scale = np.array(slide.pixel_size) / mpp
    corners = [np.cumsum(np.reshape(each["box"], (2, 2)), axis=0) * scale for each in entry.fields]
    window = slide.extent(mpp)
    if not entry.mask:
        points = np.concatenate(corners)
        window &= Window.around(*points.min(axis=0), *points.max(axis=0)).grown(CONTEXT_PX)
    sample = Sample(slide.read(window, mpp))
    if entry.mask:
        sample.add_mask(_read_mask(entry.mask, (slide.height_px, slide.width_px)), entry.covers)
    origin = np.array(window[:2])
    for each, box in zip(entry.fields, corners, strict=True):
        outlines = [
            (name, np.reshape(xy, (-1, 2)) * scale - origin) for name, xy in each["outlines"]
        ]
        sample.add_field(Window(*(box - origin).round().astype(int).flat), each["covers"], outlines)
    return sample


def _read_mask(path: Path, shape: tuple[int, int]) -> np.ndarray:
    try:
        codes = np.asarray(Image.open(path))
    except OSError as error:
        raise TrainingError(f"{path} cannot be read: {one_line(error)}") from error
    if codes.shape != shape:
        raise TrainingError(f"{path} must be one channel of class codes, the size of its image.")
    return codes.astype(np.uint8)
