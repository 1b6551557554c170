"""Between shapes and the lists of points that annotation formats hold."""

from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from shapely import Polygon

LARGEST_COORDINATE_PX = 1e9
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
