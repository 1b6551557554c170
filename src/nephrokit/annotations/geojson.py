"""GeoJSON as QuPath reads and writes it: a feature's classification is its layer."""

from typing import Any

import orjson
import shapely
from shapely import Geometry

from nephrokit.annotations import rings
from nephrokit.annotations.found import Found
from nephrokit.annotations.layers import Layers, Outline, Written, is_girder_id, shapes_of

_PADDING = "0" * 8  # QuPath keeps only ids that are UUIDs, which have 32 digits to Girder's 24


def parse(node: dict[str, Any], found: Found) -> None:
    """Read a feature or a collection of them."""
    if ours := node.get("nephrokit"):
        found.origins.append(ours["origin"])
        for name in ours["layers"]:
            found.named.setdefault(str(name), [])
    else:
        found.omits_empty_layers = True
    is_collection = node["type"] == "FeatureCollection"
    shared_name = _class_of(node) if is_collection else ""
    for feature in node["features"] if is_collection else [node]:
        found.add(_class_of(feature) or shared_name, _outline(feature))


def _class_of(feature: dict[str, Any]) -> str:
    properties = feature.get("properties") or {}
    named = properties.get("classification") or properties.get("layer") or properties.get("name")
    if isinstance(named, dict):
        named = named.get("name") or ": ".join(named.get("names", []))
    return str(named or "")


def _outline(feature: dict[str, Any]) -> Outline | None:
    polygons = _polygons(feature["geometry"] or {"type": None})
    if not polygons:
        return None
    properties = feature.get("properties") or {}
    measurements = properties.get("measurements")
    group = (properties.get("metadata") or {}).get("group")
    return Outline(
        _from_uuid(str(feature.get("id", ""))),
        polygons[0] if len(polygons) == 1 else shapely.MultiPolygon(polygons),
        group and str(group),
        measurements if isinstance(measurements, dict) else {},
    )


def _polygons(shape: dict[str, Any]) -> list[Geometry]:
    match shape["type"]:
        case "Polygon":
            return [_polygon(shape["coordinates"])]
        case "MultiPolygon":
            return [_polygon(part) for part in shape["coordinates"]]
        case "GeometryCollection":
            return [polygon for part in shape["geometries"] for polygon in _polygons(part)]
    return []


def _polygon(coordinates: list[Any]) -> Geometry:
    if not coordinates:
        return shapely.Polygon()
    bare_ring = coordinates[0] and not isinstance(coordinates[0][0], list)  # as FUSION writes it
    return rings.polygon(coordinates) if bare_ring else rings.polygon(*coordinates)


def _as_uuid(text: str) -> str:
    if not is_girder_id(text):
        return text
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}{_PADDING}"


def _from_uuid(text: str) -> str:
    digits = text.replace("-", "")
    return digits[:24] if digits[24:] == _PADDING and is_girder_id(digits[:24]) else text


def dump(layers: Layers) -> bytes:
    collection = {
        "type": "FeatureCollection",
        "nephrokit": {
            "layers": [each.name for each in layers.written()],
            "origin": layers.origin.model_dump(mode="json"),
        },
        "features": [
            _feature(each, outline, polygons)
            for each in layers.written()
            for outline, polygons in zip(
                each.outlines, rings.rings_of(shapes_of(each.outlines)), strict=True
            )
        ],
    }
    return orjson.dumps(collection, option=orjson.OPT_SERIALIZE_NUMPY)


def _feature(
    layer: Written, outline: Outline, polygons: list[rings.PolygonRings]
) -> dict[str, Any]:
    numbers = {key: value for key, value in outline.user.items() if isinstance(value, int | float)}
    return {
        "type": "Feature",
        "id": _as_uuid(outline.id),
        "geometry": {"type": "Polygon", "coordinates": polygons[0]}
        if len(polygons) == 1
        else {"type": "MultiPolygon", "coordinates": polygons},
        "properties": {
            "objectType": "annotation",
            "classification": {"name": layer.name, "color": layer.colour},
            "measurements": numbers,
            **({"metadata": {"group": outline.group}} if outline.group else {}),
        },
    }
