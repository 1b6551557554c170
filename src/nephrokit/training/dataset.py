"""Reads the masks of an index.csv, and a recipe's own outlines, into samples.

docs/training.md has the layout.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from nephrokit.cases.index import read_indexes
from nephrokit.errors import TrainingError, one_line
from nephrokit.progress import Progress
from nephrokit.slides import Slide, open_slide
from nephrokit.training.recipe import Recipe
from nephrokit.training.sample import CONTEXT_PX, Sample
from nephrokit.window import Window


@dataclass
class _Entry:
    mpp: float | None = None
    held_out: bool = False
    mask: Path | None = None
    covers: list[str] = field(default_factory=list)
    fields: list[dict[str, Any]] = field(default_factory=list)


def indexed_samples(
    recipe: Recipe, data: Path, mpp: float | None, kept_out: Collection[str], progress: Progress
) -> Iterator[tuple[str, Sample]]:
    """Each image that the recipe may train on, by its name, at the recipe's scale."""
    entries: dict[str, _Entry] = defaultdict(_Entry)
    for row in read_indexes(data):
        entry = _Entry(row.mpp, bool(row.kept_out), row.mask, list(row.labelled or ()))
        entries[row.image.relative_to(data).as_posix()] = entry
    for file in sorted(Path(recipe.outlines).glob("*.jsonl")) if recipe.outlines else []:
        _read_fields(file, data, entries)
    usable = {
        image: entry
        for image, entry in sorted(entries.items())
        if (entry.mask or entry.fields)
        and not (entry.held_out or image in kept_out)
        and (entry.mpp or 0) <= recipe.coarsest_mpp
        and not any(fnmatch(image, pattern) for pattern in recipe.leave_out)
    }
    for done, (image, entry) in enumerate(usable.items()):
        progress("Reading images", done / len(usable))
        slide = open_slide(data / image, entry.mpp or mpp, override_mpp=bool(entry.mpp))
        yield image, _load(slide, entry, recipe.mpp)


def _read_fields(file: Path, data: Path, entries: dict[str, _Entry]) -> None:
    """Outlines of images that are not in this folder are for another data set, and are passed."""
    for line in file.read_text().splitlines():
        labelled = json.loads(line)
        if (data / labelled["image"]).is_file():
            entries[labelled["image"]].fields.append(labelled)


def _load(slide: Slide, entry: _Entry, mpp: float) -> Sample:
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
