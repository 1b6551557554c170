"""HistomicsUI annotation documents: one a layer."""

from dataclasses import replace
from typing import Any

import orjson
import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.annotations import rings
from nephrokit.annotations.found import Found
from nephrokit.annotations.layers import (
    Layer,
    Layers,
    Origin,
    Outline,
    Written,
    is_girder_id,
    make_id,
    shapes_of,
)

PART_OF = "part_of"  # the format has no multipolygon, so further parts name the first


def parse(document: dict[str, Any], found: Found) -> None:
    """Read one document, bare or as Girder exports it."""
    in_archive = document.get("_elementQuery", {}).get("count", 0)
    document = document.get("annotation", document)
    name = str(document.get("name", ""))
    if (exported := len(document["elements"] or [])) < in_archive:
        found.notes.append(
            f'The export is incomplete: "{name}" has {exported} of its {in_archive} elements.'
        )
    found.named.setdefault(name, [])
    if origin := (document.get("attributes") or {}).get("nephrokit"):
        found.origins.append(origin)
    outlines = []
    for element in document["elements"] or []:
        if (shape := _shape(element)) is None:
            found.add(name, None)
        else:
            user, group = dict(element.get("user") or {}), element.get("group")
            outlines.append(Outline(str(element.get("id", "")), shape, group and str(group), user))
    found.named[name] += _rejoined(outlines)


def _shape(element: dict[str, Any]) -> Geometry | None:
    match element["type"]:
        case "polyline" if element.get("closed") or element["points"][:1] == element["points"][-1:]:
            return rings.polygon(element["points"], *element.get("holes") or [])
        case "circle":
            diameter = 2 * float(element["radius"])
            return rings.placed(rings.DISC, element["center"], (diameter, diameter))
        case "ellipse" | "rectangle" | "rectanglegrid" as kind:
            unit, size = rings.DISC if kind == "ellipse" else rings.SQUARE, ("width", "height")
            return rings.placed(
                unit, element["center"], [element[n] for n in size], element.get("rotation", 0)
            )
    return None


def _rejoined(outlines: list[Outline]) -> list[Outline]:
    whole: list[Outline] = []
    positions: dict[str, int] = {}
    for outline in sorted(outlines, key=lambda outline: PART_OF in outline.user):
        first = positions.get(str(outline.user.get(PART_OF)))
        if first is None:
            positions[outline.id] = len(whole)
            whole.append(outline)
        else:
            parts = geometry.polygons_of(whole[first].shape) + geometry.polygons_of(outline.shape)
            whole[first] = replace(whole[first], shape=shapely.MultiPolygon(parts))
    return whole


def dump(layers: Layers) -> bytes:
    documents = [_document(each, layers.origin) for each in layers.written()]
    return orjson.dumps(documents, option=orjson.OPT_SERIALIZE_NUMPY)


def _document(written: Written, origin: Origin) -> dict[str, Any]:
    layer, name, colour, outlines = written
    rgb = ", ".join(map(str, colour))
    style = {
        "type": "polyline",
        "closed": True,
        "lineColor": f"rgb({rgb})",
        "fillColor": f"rgba({rgb}, 0.4)",
        "lineWidth": 1 if layer == Layer.TUBULES else 2,  # or from afar they hide the tissue
    }
    elements = []
    all_rings = rings.rings_of(shapes_of(outlines), with_z=True)
    for outline, polygons in zip(outlines, all_rings, strict=True):
        own_id = outline.id if is_girder_id(outline.id) else make_id(outline.id)
        for n, (shell, *holes) in enumerate(polygons):
            elements.append(
                {
                    "id": make_id(own_id, n) if n else own_id,
                    **style,
                    **({"group": outline.group} if outline.group else {}),
                    "user": {PART_OF: own_id} if n else outline.user,
                    "points": shell[:-1],
                    **({"holes": [hole[:-1] for hole in holes]} if holes else {}),
                }
            )
    # Girder validates much faster when like elements follow one another.
    elements.sort(key=lambda element: (element.get("group", ""), "holes" in element))
    description = layer.label if layer else ""
    if layer in origin.drawn_by:
        description += f" ({origin.drawn_by[layer].evidence})"
    return {
        "name": name or "Unnamed",
        "description": description,
        "attributes": {"nephrokit": origin.model_dump(mode="json")},
        "elements": elements,
    }
