"""Turns the files and folders that a user names into a list of slides."""

import os
from collections.abc import Iterable
from pathlib import Path

import openslide

from nephrokit.errors import SlideError
from nephrokit.slides.sources import SLIDE_ENDINGS


def find_slides(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Each slide once. Folders are searched to any depth; a named file is taken as it is."""
    slides: dict[object, Path] = {}
    for path in map(Path, paths):
        found = _search(path) if path.is_dir() else [path]
        if not found:
            endings = " ".join(sorted(SLIDE_ENDINGS))
            raise SlideError(f"{path} holds no slides. These endings are looked for: {endings}")
        for file in found:
            slides.setdefault(_identity(file), file)
    return list(slides.values())


def _search(folder: Path) -> list[Path]:
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in SLIDE_ENDINGS
        and not file.is_dir()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    # Pictures in a MIRAX slide's data folder are parts of that slide.
    data_folders = {file.with_suffix("") for file in files if file.suffix.lower() == ".mrxs"}
    return [file for file in files if file.parent not in data_folders]


def _identity(file: Path) -> object:
    """The files of a DICOM series are one slide, and any of them opens it."""
    if file.suffix.lower() == ".dcm":
        try:
            with openslide.OpenSlide(file) as scan:
                return file.resolve().parent, scan.properties.get("dicom.SeriesInstanceUID")
        except openslide.OpenSlideError:
            pass  # it fails by name when its turn comes
    return file.resolve()
