"""The separate pieces of tissue on a slide. Serial sections must not be added together."""

import numpy as np
import pandas as pd
import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.analyses.summary import counts
from nephrokit.annotations import Layers

WIDEST_CRACK_UM = 300.0
SMALLEST_SECTION_UM2 = 100_000  # smaller crumbs go with the nearest section


def find_sections(tissue: Geometry) -> np.ndarray:
    """From left to right, and from top to bottom where they stand in a column."""
    pieces = geometry.as_array(geometry.polygons_of(tissue))
    if not len(pieces):
        return pieces
    reach = shapely.buffer(shapely.simplify(pieces, 20), WIDEST_CRACK_UM / 2, quad_segs=2)
    clusters = geometry.as_array(geometry.polygons_of(shapely.union_all(reach)))
    areas = np.bincount(nearest(clusters, pieces), shapely.area(pieces), len(clusters))
    clusters = clusters[areas >= min(SMALLEST_SECTION_UM2, areas.max())]
    owner = nearest(clusters, pieces)
    sections = (shapely.multipolygons(pieces[owner == n]) for n in np.unique(owner))
    return geometry.as_array(sorted(sections, key=lambda s: (s.centroid.x // 2000, s.centroid.y)))


def nearest(areas: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """For each shape, the index of the area that holds it or else is closest."""
    owner = np.zeros(len(shapes), int)
    if len(areas) > 1:
        points = shapely.point_on_surface(shapes)
        holder, held = shapely.STRtree(points).query(areas, predicate="intersects")
        loose = np.setdiff1d(np.arange(len(shapes)), held)
        owner[held] = holder
        owner[loose] = shapely.STRtree(areas).nearest(points[loose])
    return owner


def section_table(
    sections: np.ndarray, cortex: Geometry, objects: pd.DataFrame, layers: Layers
) -> pd.DataFrame:
    rows = [
        {
            "section": number,
            "tissue_area_mm2": section.area / 1e6,
            "cortex_area_mm2": None if cortex.is_empty else (cortex & section).area / 1e6,
            **counts(objects[objects["section"] == number], layers),
        }
        for number, section in enumerate(sections, 1)
    ]
    columns = ["section", "tissue_area_mm2", "cortex_area_mm2", *counts(objects[:0], layers)]
    return pd.DataFrame(rows, columns=columns)
