"""The XML of ASAP. It has no holes, so they go in a group of their own under their layer."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, tostring

from nephrokit.annotations import rings
from nephrokit.annotations.found import Found
from nephrokit.annotations.layers import Layers, Outline

_NO_GROUP = "None"
_HOLES = "{} holes"
_AREAS = ("polygon", "spline", "rectangle")  # ASAP's own masks join a spline's points by lines


def parse(root: Element, found: Found) -> None:
    groups = root.iterfind("AnnotationGroups/Group")
    parents = {each.get("Name", ""): each.get("PartOfGroup", _NO_GROUP) for each in groups}
    holes_of = {name: parent for name, parent in parents.items() if name == _HOLES.format(parent)}
    outlines: dict[str, list[Outline]] = defaultdict(list, {name: [] for name in parents})
    for annotation in root.iterfind("Annotations/Annotation"):
        name = annotation.get("PartOfGroup", _NO_GROUP)
        if annotation.get("Type", "").lower() not in _AREAS:
            found.add(name, None)
            continue
        corners = annotation.iterfind("Coordinates/Coordinate")
        points = rings.points_in(sorted(corners, key=lambda each: int(each.get("Order", 0))))
        kind = annotation.get("Name", "").removeprefix(name).partition(": ")[2]
        outlines[name].append(Outline("", rings.polygon(points), kind or None))
    holes = {parent: [hole.shape for hole in outlines.pop(n)] for n, parent in holes_of.items()}
    for name, drawn in outlines.items():
        found.named.setdefault(name, []).extend(rings.with_holes(drawn, holes.get(name, [])))


def dump(layers: Layers) -> bytes:
    root = Element("ASAP_Annotations")
    annotations, groups = SubElement(root, "Annotations"), SubElement(root, "AnnotationGroups")
    for each in layers.written():
        colour, parents = "#" + bytes(each.colour).hex(), {each.name: _NO_GROUP}
        for n, (outline, ring, is_hole) in enumerate(rings.each_ring(each.outlines), 1):
            group = _HOLES.format(each.name) if is_hole else each.name
            parents.setdefault(group, each.name)
            name = f"{each.name} {n}" + (f": {outline.group}" if outline.group else "")
            annotation = SubElement(
                annotations,
                "Annotation",
                Name=name,
                Type="Polygon",
                PartOfGroup=group,
                Color=colour,
            )
            coordinates = SubElement(annotation, "Coordinates")
            for order, (x, y) in enumerate(ring[:-1].tolist()):
                SubElement(coordinates, "Coordinate", Order=str(order), X=str(x), Y=str(y))
        for group, parent in parents.items():
            SubElement(groups, "Group", Name=group, PartOfGroup=parent, Color=colour)
    return bytes(tostring(root, "utf-8", xml_declaration=True))
