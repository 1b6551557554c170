"""Makes the models' detections into anatomy: solid, on tissue, and not on top of each other."""

from dataclasses import replace

import numpy as np
import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.annotations.layers import OBJECT_LAYERS, Layer
from nephrokit.inference.engine import Detections
from nephrokit.species import Species

Objects = dict[Layer, Detections]
LEAST_LEFT = 0.5  # an object that is mostly covered by another was a part of it


def settle(found: Objects, tissue: Geometry, frame: Geometry, species: Species) -> Objects:
    settled: Objects = {}
    taken = geometry.as_array([])
    for layer in OBJECT_LAYERS:
        least = species.least_area_um2(layer)
        each = found[layer][shapely.area(found[layer].shapes) >= least / 2]  # before lumens fill
        solid = _solid(geometry.largest_parts(geometry.repaired(each.shapes)))
        hanging = ~geometry.holds(frame, solid)
        solid[hanging] = shapely.intersection(solid[hanging], frame)
        cover, covered = shapely.STRtree(solid).query(taken, predicate="intersects")
        free = geometry.largest_parts(geometry.uncovered(solid, covered, taken[cover]))
        kept = shapely.area(free) >= np.maximum(least, LEAST_LEFT * shapely.area(solid))
        kept[kept] = _on(tissue, free[kept])
        settled[layer] = replace(each, shapes=free)[kept]
        taken = np.concatenate([taken, settled[layer].shapes])
    return settled


def parts_of(found: Detections) -> np.ndarray:
    """The pieces of the objects' parts, solid, and no larger than what is left of their wholes."""
    pieces, owners = shapely.get_parts(found.parts, return_index=True)
    solid = geometry.repaired(shapely.polygons(shapely.get_exterior_ring(pieces)))
    held = shapely.intersection(solid, found.shapes[owners])
    return geometry.as_array(geometry.polygons_of(shapely.union_all(held)))


def _solid(shapes: np.ndarray) -> np.ndarray:
    """A lumen is part of its object. A loop around others of its kind keeps its hole."""
    holed = np.flatnonzero(shapely.get_num_interior_rings(shapes) > 0)
    filled = shapely.polygons(shapely.get_exterior_ring(shapes[holed]))
    loops, _ = shapely.STRtree(shapes).query(filled, predicate="contains_properly")
    plain = ~np.isin(np.arange(len(holed)), loops)
    shapes[holed[plain]] = filled[plain]
    return shapes


def _on(tissue: Geometry, shapes: np.ndarray) -> np.ndarray:
    """Touching is enough: the lumen of a large artery is not tissue."""
    shapely.prepare(tissue)
    return np.asarray(shapely.intersects(tissue, shapes))
