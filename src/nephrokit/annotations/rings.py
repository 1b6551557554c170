"""Between shapes and the lists of points that annotation formats hold."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from shapely import Polygon, affinity

from nephrokit import geometry
from nephrokit.annotations.layers import Outline, shapes_of

LARGEST_COORDINATE_PX = 1e9
DISC = shapely.Point(0, 0).buffer(0.5, quad_segs=64)
SQUARE = shapely.box(-0.5, -0.5, 0.5, 0.5)
PolygonRings = list[np.ndarray]  # the shell, then the holes


def polygon(shell: Any, *holes: Any) -> Polygon:
    """A ring of under three points encloses nothing. The result may still need repair."""
    rings = [_points(ring) for ring in (shell, *holes)]
    if len(rings[0]) < 3:
        return Polygon()
    return Polygon(rings[0], [ring for ring in rings[1:] if len(ring) >= 3])


def _points(ring: Any) -> np.ndarray:
    points = np.array(ring, float)[:, :2] if len(ring) else np.empty((0, 2))
    if not (abs(points) < LARGEST_COORDINATE_PX).all():
        raise ValueError("a coordinate is not a usable number")
    return points


def points_in(elements: Iterable[Element]) -> list[list[float]]:
    """From X and Y attributes, which some programs write with their locale's decimal comma."""
    return [[float(each.attrib[axis].replace(",", ".")) for axis in "XY"] for each in elements]


def placed(unit: Polygon, centre: Any, size: Any, rotation: float = 0) -> Polygon:
    """A shape of unit size around the origin, stretched, turned by radians and moved."""
    sized = affinity.scale(unit, *map(float, size), origin=(0, 0))
    turned = affinity.rotate(sized, float(rotation), (0, 0), use_radians=True)
    return polygon(shapely.get_coordinates(affinity.translate(turned, *map(float, centre[:2]))))


def with_holes(outlines: list[Outline], holes: list[Polygon]) -> list[Outline]:
    """For formats that list holes apart, in any order.

    A hole belongs to the smallest outline around it. If it has none, it cuts those that it crosses.
    """
    if not holes:
        return outlines
    shapes = geometry.repaired(shapes_of(outlines))
    tree, cut, cutters = shapely.STRtree(shapes), [], []
    for hole in geometry.repaired(geometry.as_array(holes)):
        near = tree.query(hole, predicate="intersects")
        areas, shared = (
            shapely.area(shapes[near]),
            shapely.area(shapely.intersection(shapes[near], hole)),
        )
        is_island = shared > 0.999 * areas
        around = np.flatnonzero((shared > 0.99 * hole.area) & ~is_island)
        owners = near[[around[areas[around].argmin()]]] if len(around) else near[~is_island]
        cut += owners.tolist()
        cutters += [hole] * len(owners)
    shapes = geometry.uncovered(shapes, np.array(cut, int), geometry.as_array(cutters))
    return [replace(outline, shape=shape) for outline, shape in zip(outlines, shapes, strict=True)]


def each_ring(outlines: list[Outline]) -> Iterator[tuple[Outline, np.ndarray, bool]]:
    """Each ring with its outline, and whether it is a hole."""
    for outline, polygons in zip(outlines, rings_of(shapes_of(outlines)), strict=True):
        for rings in polygons:
            yield from ((outline, ring, n > 0) for n, ring in enumerate(rings))


def rings_of(shapes: np.ndarray, with_z: bool = False) -> list[list[PolygonRings]]:
    """The closed rings of each polygon of each shape, fetched in bulk."""
    parts, shape_of_part = shapely.get_parts(shapes, return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    points = shapely.get_coordinates(rings)
    if with_z:
        points = np.pad(points, ((0, 0), (0, 1)))
    by_ring = _split(points, shapely.get_num_points(rings))
    by_part = _split(by_ring, np.bincount(part_of_ring, minlength=len(parts)))
    return _split(by_part, np.bincount(shape_of_part, minlength=len(shapes)))


def _split(items: Any, lengths: np.ndarray) -> list[Any]:
    return [items[start:end] for start, end in pairwise([0, *np.cumsum(lengths).tolist()])]
