"""Reads annotation files into the standard layers, and says what it left out or repaired."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import shapely

from nephrokit import geometry
from nephrokit.annotations import histomicsui
from nephrokit.annotations.formats import parse_file
from nephrokit.annotations.found import Found
from nephrokit.annotations.layers import (
    Layer,
    Layers,
    Origin,
    Outline,
    kind_named,
    layer_named,
    make_id,
    marks_area,
    plain_name,
    shapes_of,
)
from nephrokit.errors import AnnotationError, SettingError, one_line

# GeoJSON cannot show an empty layer. Whoever outlined the first of a pair looked for the second.
_COMPANIONS = (
    (Layer.CORTEX, Layer.MEDULLA),
    (Layer.GLOMERULI, Layer.SCLEROTIC),
    (Layer.TUBULES, Layer.ARTERIES),
)


def read_annotations(
    *files: str | os.PathLike[str],
    names: Mapping[str, str] | None = None,
    slide_px: tuple[int, int] | None = None,
    as_drawn: bool = False,
) -> Layers:
    """Read annotation files of any format. `names` maps a lab's own layer names to ours.

    A label mask is scaled to `slide_px`. With `as_drawn`, classes that are not ours are kept in
    `others`, and no layer is taken to be empty because its companion is there.
    """
    names = names or {}
    renumbers = any(re.fullmatch(r"(layer)?\d+", plain_name(name)) for name in names)
    found = Found(not renumbers, slide_px)
    for file in dict.fromkeys(Path(file).resolve() for file in files):
        parse_file(file, found)
    return _layers(found, names, as_drawn, ", ".join(map(str, files)))


def read_documents(
    documents: Iterable[dict[str, Any]], names: Mapping[str, str], as_drawn: bool = False
) -> Layers:
    """Read annotation documents that an archive has already checked against its schema."""
    found = Found()
    for document in documents:
        histomicsui.parse(document, found)
    return _layers(found, names, as_drawn, "the slide's annotations")


def layer_mapping(pairs: Sequence[str]) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise SettingError(
            f'--layer takes YOURS=OURS, as in "Layer 1=tubules", not "{malformed[0]}".'
        )
    return dict(pair.rsplit("=", 1) for pair in pairs)


def layer_for(name: str, names: Mapping[str, str]) -> Layer | None:
    return layer_named(renamed(name, names))


def renamed(name: str, names: Mapping[str, str]) -> str:
    return {plain_name(own): _checked(ours) for own, ours in names.items()}.get(
        plain_name(name), name
    )


def _layers(found: Found, names: Mapping[str, str], as_drawn: bool, given: str) -> Layers:
    outlines: dict[str, list[Outline]] = {}
    left_out, marks = [], 0
    for name, named in found.named.items():
        meant = renamed(name, names)
        if kind := kind_named(meant):
            named = [replace(outline, group=kind[1]) for outline in named]
        if (layer := layer_named(meant)) or as_drawn:
            outlines.setdefault(layer or meant, []).extend(named)
            marks += found.marks.get(name, 0)
        else:
            left_out.append(f'"{name}"' if name else "(no name)")
    if not (outlines or as_drawn):
        raise AnnotationError(
            f"No kidney layer is in {given}; found {', '.join(left_out) or 'none'}. "
            'Map your names to ours, as in --layer "Layer 1=tubules".'
        )
    for first, second in _COMPANIONS if found.omits_empty_layers and not as_drawn else ():
        if first in outlines:
            outlines.setdefault(second, [])
    warnings = list(dict.fromkeys(found.notes))
    if left_out:
        warnings.append(f"Layers left out, as their names are not known: {', '.join(left_out)}.")
    outlines, changes = _cleaned(outlines)
    changes["Points and open lines skipped"] = marks
    warnings += [f"{change}: {count}." for change, count in changes.items() if count]
    ours = {layer: outlines.pop(layer) for layer in Layer if layer in outlines}
    return Layers(ours, _origin(found.origins, ours), tuple(warnings), outlines)


def _checked(name: str) -> str:
    if layer_named(name) or marks_area(name):
        return name
    raise SettingError(f'"{name}" is not a layer. The layers are: {", ".join(Layer)}.')


def _cleaned(layers: dict[str, list[Outline]]) -> tuple[dict[str, list[Outline]], Counter[str]]:
    """Valid shapes, each once, with ids that are unique."""
    changes: Counter[str] = Counter()
    ids = Counter(outline.id for outlines in layers.values() for outline in outlines)
    cleaned: dict[str, list[Outline]] = {}
    for layer, outlines in layers.items():
        drawn = shapes_of(outlines)
        shapes = geometry.repaired(drawn)
        kept: dict[bytes, Outline] = {}
        for outline, shape, key in zip(outlines, shapes, shapely.to_wkb(shapes), strict=True):
            if shape.is_empty:
                changes["Outlines without an area skipped"] += 1
            elif key in kept:
                changes["Exact duplicates skipped"] += 1
            else:
                changes["Self-crossing outlines repaired"] += shape is not outline.shape
                own_id = outline.id if outline.id and ids[outline.id] == 1 else make_id(layer, key)
                kept[key] = replace(outline, id=own_id, shape=shape)
        cleaned[layer] = list(kept.values())
    return cleaned, changes


def _origin(records: list[Any], present: Iterable[Layer]) -> Origin:
    try:
        origins = [Origin.model_validate(record) for record in records]
        regions = {origin.region_wkt for origin in origins} or {None}
        shapely.from_wkt(list(regions))
    except (ValueError, shapely.errors.GEOSException) as error:
        raise AnnotationError(
            f"These outlines are damaged or from a newer nephrokit ({one_line(error)})."
        ) from error
    drawn_by = {
        layer: origin.drawn_by[layer]
        for origin in origins
        for layer in present
        if layer in origin.drawn_by
    }
    return Origin(drawn_by=drawn_by, region_wkt=regions.pop() if len(regions) == 1 else None)
