"""Converts annotations from one format to another."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from nephrokit.annotations import Layers, read_annotations
from nephrokit.annotations.formats import WRITTEN
from nephrokit.errors import SettingError
from nephrokit.outputs.bundle import write_whole

PathLike = str | os.PathLike[str]


def convert(
    source: PathLike | Iterable[PathLike],
    target: PathLike,
    *,
    format: str | None = None,
    layer_names: Mapping[str, str] | None = None,
    slide: PathLike | None = None,
    force: bool = False,
) -> Layers:
    """Write the outlines of one or more files in the format of `target`'s ending, or in `format`.

    Classes that nephrokit does not know are kept, and a label mask is scaled to the `slide`.
    Returns what was written, with its `warnings`.
    """
    sources, target = [source] if isinstance(source, str | os.PathLike) else source, Path(target)
    by_ending = (n for n in reversed(WRITTEN) if target.name.lower().endswith(WRITTEN[n].ending))
    name = format.strip().lower() if format else next(by_ending, "")
    if name not in WRITTEN:
        known = ", ".join(f"{name} ({each.ending})" for name, each in WRITTEN.items())
        raise SettingError(f"{format or target.name} names no format that is written: {known}.")
    layers = read_annotations(*sources, names=layer_names, as_drawn=True, slide_px=_size_of(slide))
    content = WRITTEN[name].dump(layers)
    if target.exists() and not force and target.read_bytes() != content:
        raise SettingError(f"{target} exists. Choose another name, or replace it with --force.")
    target.parent.mkdir(parents=True, exist_ok=True)
    write_whole(target, content)
    return layers


def _size_of(slide: PathLike | None) -> tuple[int, int] | None:
    if slide is None:
        return None
    from nephrokit.slides.sources import open_source

    source = open_source(Path(slide))
    return source.sizeX, source.sizeY
