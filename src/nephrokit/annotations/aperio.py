"""The XML of Aperio ImageScope. A hole is a negative region, and a group is a region's text."""

from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import shapely
from shapely import Geometry

from nephrokit.annotations import rings
from nephrokit.annotations.found import Found
from nephrokit.annotations.layers import STANDARD_LAYERS, Layer, Layers, Outline

# The older plugins' values, which differ from the colours of the same layers in HistomicsUI.
_COLOURS = dict(zip(STANDARD_LAYERS, (65280, 16776960, 65535, 255, 16711680, 33023), strict=True))
_USUAL_IDS = {str(n): layer for n, layer in enumerate(STANDARD_LAYERS, 1)}
_FREEHAND, _RECTANGLE, _ELLIPSE = "0", "1", "2"


def parse(root: Element, found: Found) -> None:
    for annotation in root.iterfind("Annotation"):
        name, outlines, holes = _name(annotation, found), [], []
        for region in annotation.iterfind("Regions/Region"):
            if (shape := _shape(region)) is None:
                found.add(name, None)
            elif region.get("NegativeROA") == "1":
                holes.append(shape)
            else:
                outlines.append(Outline("", shape, region.get("Text") or None))
        found.named.setdefault(name, []).extend(rings.with_holes(outlines, holes))


def _name(annotation: Element, found: Found) -> str:
    """The older plugins name no layer: its Id is its class."""
    number = annotation.get("Id", "")
    unnamed = f"Layer {number}"
    name = annotation.get("Name", "").strip() or unnamed
    if name == unnamed and found.numbers_are_usual and number in _USUAL_IDS:
        found.notes.append(f'"{unnamed}" has no name, and is read as {_USUAL_IDS[number]}.')
        return _USUAL_IDS[number]
    return name


def _shape(region: Element) -> Geometry | None:
    points = rings.points_in(region.iterfind("Vertices/Vertex"))
    kind = region.get("Type", _FREEHAND)
    if kind == _ELLIPSE and points:
        low, high = np.min(points, axis=0), np.max(points, axis=0)
        return rings.placed(rings.DISC, (low + high) / 2, high - low)
    if kind == _RECTANGLE and len(points) == 2:
        return rings.polygon(shapely.get_coordinates(shapely.box(*points[0], *points[1])))
    return rings.polygon(points) if kind in (_FREEHAND, _RECTANGLE) else None


def dump(layers: Layers) -> bytes:
    root, spare_ids = Element("Annotations"), iter(range(len(Layer) + 1, 2**31))
    for each in layers.written():
        number = list(Layer).index(each.layer) + 1 if each.layer else next(spare_ids)
        colour = (each.layer and _COLOURS.get(each.layer)) or int.from_bytes(each.colour, "little")
        style = {"LineColor": str(colour), "Type": "4", "Visible": "1"}
        annotation = SubElement(root, "Annotation", {"Id": str(number), "Name": each.name, **style})
        regions = SubElement(annotation, "Regions")
        for n, (outline, ring, is_hole) in enumerate(rings.each_ring(each.outlines), 1):
            region = SubElement(regions, "Region", Id=str(n), Type="0", NegativeROA=f"{is_hole:d}")
            if outline.group:
                region.set("Text", outline.group)
            vertices = SubElement(region, "Vertices")
            for x, y in ring.tolist():
                SubElement(vertices, "Vertex", X=str(x), Y=str(y), Z="0")
    return bytes(tostring(root, "utf-8", xml_declaration=True))
