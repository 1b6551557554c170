"""Writes the XML of Aperio ImageScope and of ASAP."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from nephrokit.annotations.layers import STANDARD_LAYERS, Layer, Layers
from nephrokit.annotations.rings import rings_of

# The older plugins' values, which differ from the colours of the same layers in HistomicsUI.
_APERIO_COLOURS = dict(
    zip(STANDARD_LAYERS, (65280, 16776960, 65535, 255, 16711680, 33023), strict=True)
)


def dump_aperio(layers: Layers) -> bytes:
    """Readers take a layer's Id for its class. A hole is a negative region."""
    root = Element("Annotations")
    for layer in layers:
        number = str(list(Layer).index(layer) + 1)
        colour = str(_APERIO_COLOURS.get(layer, int.from_bytes(layer.colour, "little")))
        annotation = SubElement(
            root, "Annotation", Id=number, Name=layer.value, LineColor=colour, Type="4", Visible="1"
        )
        regions = SubElement(annotation, "Regions")
        for n, (ring, is_hole) in enumerate(_rings(layers, layer), 1):
            region = SubElement(regions, "Region", Id=str(n), Type="0", NegativeROA=f"{is_hole:d}")
            vertices = SubElement(region, "Vertices")
            for x, y in ring.tolist():
                SubElement(vertices, "Vertex", X=str(x), Y=str(y), Z="0")
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def dump_asap(layers: Layers) -> bytes:
    """The format has no holes, so they go in a group of their own under their layer."""
    root = Element("ASAP_Annotations")
    annotations, groups = SubElement(root, "Annotations"), SubElement(root, "AnnotationGroups")
    for layer in layers:
        colour = "#" + bytes(layer.colour).hex()
        parents = {layer.value: "None"}
        for n, (ring, is_hole) in enumerate(_rings(layers, layer), 1):
            group = f"{layer} holes" if is_hole else layer.value
            parents.setdefault(group, layer.value)
            annotation = SubElement(
                annotations,
                "Annotation",
                {"Name": f"{layer} {n}", "Type": "Polygon", "PartOfGroup": group, "Color": colour},
            )
            coordinates = SubElement(annotation, "Coordinates")
            for order, (x, y) in enumerate(ring[:-1].tolist()):
                SubElement(coordinates, "Coordinate", Order=str(order), X=str(x), Y=str(y))
        for group, parent in parents.items():
            SubElement(groups, "Group", Name=group, PartOfGroup=parent, Color=colour)
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _rings(layers: Layers, layer: Layer) -> Iterator[tuple[np.ndarray, bool]]:
    for polygons in rings_of(layers.shapes(layer)):
        for polygon in polygons:
            yield from ((ring, n > 0) for n, ring in enumerate(polygon))
