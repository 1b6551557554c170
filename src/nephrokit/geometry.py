"""Operations on polygons, most of them on whole arrays at once."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon, Polygon

from nephrokit import parallel

Shapes = TypeVar("Shapes", Geometry, np.ndarray)
GRID_PX = 0.1  # stored coordinates have one decimal


def as_array(shapes: Iterable[Geometry]) -> np.ndarray:
    return np.fromiter(shapes, object)


def scaled(shapes: Shapes, factors: Iterable[float]) -> Shapes:
    by = np.array(list(factors))
    return shapely.transform(shapes, lambda points: points * by)


def polygons_of(shape: Geometry) -> list[Polygon]:
    """The parts that have an area; an overlay can also leave lines and points."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return [part for part in parts if isinstance(part, Polygon) and not part.is_empty]


def largest_parts(shapes: np.ndarray) -> np.ndarray:
    """Each shape as one polygon, without the crumbs that an overlay can leave beside it."""
    several = shapely.get_num_geometries(shapes) > 1
    parts = shapely.get_geometry(shapes, 0)
    parts[several] = as_array(
        max(polygons_of(shape), key=shapely.area, default=Polygon()) for shape in shapes[several]
    )
    parts[shapely.get_type_id(parts) != shapely.GeometryType.POLYGON] = Polygon()
    return np.asarray(parts)


def repaired(shapes: np.ndarray) -> np.ndarray:
    """Valid polygons for what the rings enclose. A ring that encloses nothing becomes empty."""
    broken = ~shapely.is_valid(shapes)
    shapes = shapes.copy()
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapes


def rounded(shapes: np.ndarray) -> np.ndarray:
    """On the stored grid, and still valid there."""
    result = shapely.transform(shapes, lambda points: points.round(1))
    broken = ~shapely.is_valid(result)
    result[broken] = shapely.set_precision(repaired(shapes[broken]), GRID_PX)
    return result


def smoothed(shapes: np.ndarray, tolerance: float) -> np.ndarray:
    """Pixel staircases as few-sided polygons. Equal shapes give equal results."""
    if not tolerance:
        return shapes
    canonical = shapely.normalize(shapes)
    simple = shapely.simplify(canonical, tolerance, preserve_topology=False)
    return np.where(shapely.is_empty(simple), canonical, simple)


def without_specks(shape: Geometry, least_part: float, least_hole: float) -> MultiPolygon:
    """Drop the parts, and fill the holes, whose area is under a limit."""
    kept = [
        Polygon(
            part.exterior, [ring for ring in part.interiors if Polygon(ring).area >= least_hole]
        )
        for part in polygons_of(shape)
    ]
    merged = polygons_of(shapely.union_all(kept))  # a filled hole may have held an island
    return MultiPolygon([part for part in merged if part.area >= least_part])


def centres(shapes: np.ndarray) -> np.ndarray:
    """The centroid of each shape, or a point inside it where it bends around its centroid."""
    points = shapely.centroid(shapes)
    outside = ~shapely.intersects(shapes, points)
    points[outside] = shapely.point_on_surface(shapes[outside])
    return points


def holds(area: Geometry, shapes: np.ndarray) -> np.ndarray:
    """Which of many shapes lie wholly in one large area."""
    shapely.prepare(area)
    return shapely.covers(area, shapes)


def near(area: Geometry, shapes: np.ndarray, distance: float) -> np.ndarray:
    """Which of many shapes lie within a distance of one large area."""
    shapely.prepare(area)
    return shapely.dwithin(area, shapes, distance)


def uncovered(shapes: np.ndarray, index: np.ndarray, covers: np.ndarray) -> np.ndarray:
    """The shapes less their covers, where `covers[n]` lies on `shapes[index[n]]`."""
    shapes = shapes.copy()
    while len(index):
        targets, first = np.unique(index, return_index=True)
        shapes[targets] = shapely.difference(shapes[targets], covers[first])
        index, covers = np.delete(index, first), np.delete(covers, first)
    return shapes


def without_overlaps(shapes: np.ndarray, workers: int | None = None) -> np.ndarray:
    """Each shape less those that come before it."""
    tree = shapely.STRtree(shapes)

    def visible(indices: np.ndarray) -> np.ndarray:
        own, other = tree.query(shapes[indices])
        own, other = own[other < indices[own]], other[other < indices[own]]
        overlap = shapely.intersects(shapes[indices[own]], shapes[other])
        return uncovered(shapes[indices], own[overlap], shapes[other[overlap]])

    return parallel.in_chunks(visible, np.arange(len(shapes)), workers)


def areas_within(shapes: np.ndarray, area: Geometry) -> np.ndarray:
    """How much of each shape lies in a large area."""
    inside = holds(area, shapes)
    areas = shapely.area(shapes) * inside
    for n in np.flatnonzero(~inside & shapely.intersects(area, shapes)):
        nearby = shapely.clip_by_rect(area, *np.add(shapes[n].bounds, [-1, -1, 1, 1]))
        areas[n] = shapes[n].intersection(nearby if nearby.is_valid else area).area
    return areas
