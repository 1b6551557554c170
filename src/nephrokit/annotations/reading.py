"""Reads annotation files into the standard layers, and says what it left out or repaired."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import shapely

from nephrokit import geometry
from nephrokit.annotations import geojson, histomicsui
from nephrokit.annotations.found import Found
from nephrokit.annotations.layers import (
    Layer,
    Layers,
    Origin,
    Outline,
    layer_named,
    make_id,
    plain_name,
)
from nephrokit.errors import AnnotationError, SettingError, one_line

LARGEST_FILE_MB = 500
# GeoJSON cannot show an empty layer. Whoever outlined the first of a pair looked for the second.
_COMPANIONS = (
    (Layer.CORTEX, Layer.MEDULLA),
    (Layer.GLOMERULI, Layer.SCLEROTIC),
    (Layer.TUBULES, Layer.ARTERIES),
)


def read_annotations(
    *files: str | os.PathLike[str], names: Mapping[str, str] | None = None
) -> Layers:
    """Read HistomicsUI JSON and GeoJSON files. `names` maps a lab's own layer names to ours."""
    found = Found()
    for file in dict.fromkeys(Path(file).resolve() for file in files):
        _parse_file(file, found)
    return _layers(found, names or {}, ", ".join(map(str, files)))


def read_documents(documents: Iterable[dict[str, Any]], names: Mapping[str, str]) -> Layers:
    """Read annotation documents that an archive has already checked against its schema."""
    found = Found()
    for document in documents:
        histomicsui.parse(document, found)
    return _layers(found, names, "the slide's annotations")


def layer_for(name: str, names: Mapping[str, str]) -> Layer | None:
    own_names = {plain_name(own): _target(layer) for own, layer in names.items()}
    return own_names.get(plain_name(name)) or layer_named(name)


def _layers(found: Found, names: Mapping[str, str], given: str) -> Layers:
    outlines: dict[Layer, list[Outline]] = {}
    left_out, marks = [], 0
    for name, named in found.named.items():
        if layer := layer_for(name, names):
            outlines.setdefault(layer, []).extend(named)
            marks += found.marks.get(name, 0)
        else:
            left_out.append(f'"{name}"' if name else "(no name)")
    if not outlines:
        raise AnnotationError(
            f"No kidney layer is in {given}; found {', '.join(left_out) or 'none'}. "
            'Map your names to ours, as in --layer "Layer 1=tubules".'
        )
    for first, second in _COMPANIONS if found.omits_empty_layers else ():
        if first in outlines:
            outlines.setdefault(second, [])
    warnings = [f"The export is incomplete: {cause}." for cause in found.incomplete]
    if left_out:
        warnings.append(f"Layers left out, as their names are not known: {', '.join(left_out)}.")
    outlines, changes = _cleaned(outlines)
    changes["Points and open lines skipped"] = marks
    warnings += [f"{change}: {count}." for change, count in changes.items() if count]
    return Layers(outlines, _origin(found.origins, outlines), tuple(warnings))


def _target(name: str) -> Layer:
    if layer := layer_named(name):
        return layer
    raise SettingError(f'"{name}" is not a layer. The layers are: {", ".join(Layer)}.')


def _parse_file(file: Path, found: Found) -> None:
    try:
        if file.stat().st_size > LARGEST_FILE_MB * 1e6:
            raise AnnotationError(f"{file} is over the limit of {LARGEST_FILE_MB} MB.")
        content = json.loads(file.read_bytes())
        for node in content if isinstance(content, list) else [content]:
            _parse_node(node, found)
    except OSError as error:
        raise AnnotationError(f"{file} cannot be read: {error.strerror}.") from error
    except RecursionError as error:
        raise AnnotationError(f"{file} is nested too deeply to be an annotation file.") from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else one_line(error)
        raise AnnotationError(f"{file} is not HistomicsUI JSON or GeoJSON: {cause}.") from error


def _parse_node(node: Any, found: Found) -> None:
    match node:
        case {"type": "Feature" | "FeatureCollection"}:
            geojson.parse(node, found)
        case {"elements": _} | {"annotation": {"elements": _}}:
            histomicsui.parse(node, found)
        case _:
            raise ValueError("it holds neither documents with elements nor features")


def _cleaned(layers: dict[Layer, list[Outline]]) -> tuple[dict[Layer, list[Outline]], Counter[str]]:
    """Valid shapes, each once, with ids that are unique."""
    changes: Counter[str] = Counter()
    ids = Counter(outline.id for outlines in layers.values() for outline in outlines)
    cleaned: dict[Layer, list[Outline]] = {}
    for layer, outlines in layers.items():
        drawn = geometry.as_array(outline.shape for outline in outlines)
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
