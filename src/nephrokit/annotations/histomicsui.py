"""HistomicsUI annotation documents: one a layer."""

from dataclasses import replace
from typing import Any

import orjson
import shapely
from shapely import Geometry, affinity

from nephrokit import geometry
from nephrokit.annotations import rings
from nephrokit.annotations.found import Found
from nephrokit.annotations.layers import Layer, Layers, Outline, is_girder_id, make_id

PART_OF = "part_of"  # the format has no multipolygon, so further parts name the first


def parse(document: dict[str, Any], found: Found) -> None:
    """Read one document, bare or as Girder exports it."""
    in_archive = document.get("_elementQuery", {}).get("count", 0)
    document = document.get("annotation", document)
    name = str(document.get("name", ""))
    if (exported := len(document["elements"] or [])) < in_archive:
        found.incomplete.append(f'"{name}" has {exported} of its {in_archive} elements')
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
            return _placed(_DISC, element | {"width": diameter, "height": diameter})
        case "ellipse":
            return _placed(_DISC, element)
        case "rectangle" | "rectanglegrid":
            return _placed(shapely.box(-0.5, -0.5, 0.5, 0.5), element)
    return None


_DISC = shapely.Point(0, 0).buffer(0.5, quad_segs=64)


def _placed(unit: Geometry, element: dict[str, Any]) -> Geometry:
    sized = affinity.scale(unit, float(element["width"]), float(element["height"]), origin=(0, 0))
    turned = affinity.rotate(sized, float(element.get("rotation", 0)), (0, 0), use_radians=True)
    placed = affinity.translate(turned, *map(float, element["center"][:2]))
    return rings.polygon(shapely.get_coordinates(placed))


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
    documents = [_document(layers, layer) for layer in layers]
    return orjson.dumps(documents, option=orjson.OPT_SERIALIZE_NUMPY)


def _document(layers: Layers, layer: Layer) -> dict[str, Any]:
    rgb = ", ".join(map(str, layer.colour))
    style = {
        "type": "polyline",
        "closed": True,
        "lineColor": f"rgb({rgb})",
        "fillColor": f"rgba({rgb}, 0.4)",
        "lineWidth": 1 if layer == Layer.TUBULES else 2,  # or from afar they hide the tissue
    }
    elements = []
    all_rings = rings.rings_of(layers.shapes(layer), with_z=True)
    for outline, polygons in zip(layers[layer], all_rings, strict=True):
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
    drawn_by = layers.origin.drawn_by.get(layer)
    return {
        "name": layer.value,
        "description": f"{layer.label} ({drawn_by.evidence})" if drawn_by else layer.label,
        "attributes": {"nephrokit": layers.origin.model_dump(mode="json")},
        "elements": elements,
    }
