"""Divides the tissue into cortex and medulla. Tissue is cortex unless there is evidence against."""

from functools import partial

import numpy as np
import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.analyses.objects import Objects
from nephrokit.analyses.regions import locate
from nephrokit.annotations import Layer
from nephrokit.annotations.layers import GLOMERULAR_LAYERS
from nephrokit.inference.engine import Detections

SMALLEST_MEDULLA_UM2 = 150_000
SMALLEST_OUTSIDE_UM2 = 40_000
LARGEST_ISLAND_UM2 = 300_000
THINNEST_UM = 100.0
NEIGHBOUR_UM = 400.0
TERRITORY_UM = 100.0
TUBULE_GAP_UM = 40.0
CRUMB_UM2 = 100
SURE_MEDULLA = 0.95  # the confidence that lets a medulla keep a glomerulus from the count


def draw(
    tissue: Geometry, wanted: Geometry, areas: Detections, found: Objects
) -> tuple[dict[Layer, np.ndarray], Objects]:
    """The envelopes of the `wanted` tissue, and the objects that belong to them.

    An object belongs where its centre is, and an envelope bends to hold its objects whole. Areas
    and counts then describe the same tissue, however small the region.
    """
    glomeruli = np.concatenate([found[layer].shapes for layer in GLOMERULAR_LAYERS])
    cortex, medulla, outside = _divide(tissue, areas, glomeruli, found[Layer.TUBULES].shapes)
    kept: Objects = {}
    left_out = []
    for layer, each in found.items():
        centres = geometry.centres(each.shapes)
        belongs = geometry.holds(wanted, centres)
        left_out.append(each.shapes[~belongs])
        if layer == Layer.TUBULES:  # in fat or capsule they are mistakes; arteries are not
            belongs &= ~geometry.holds(outside, centres)
        kept[layer] = each[belongs]
    unwanted = np.concatenate(left_out)
    shapes = np.concatenate([each.shapes for each in kept.values()])
    centres = geometry.centres(shapes)
    medullary = geometry.holds(medulla, centres)
    loose = ~medullary & ~geometry.holds(cortex, centres)  # at an edge, or around a wide lumen
    medullary[loose] = _touching(medulla, shapes[loose]) & ~_touching(cortex, shapes[loose])
    cortical = ~medullary & ~geometry.holds(outside, centres)
    medulla = _around(medulla & wanted, shapes[medullary], np.append(shapes[cortical], unwanted))
    cortex = _around(cortex & wanted, shapes[cortical], unwanted) - medulla
    return {Layer.CORTEX: _pieces(cortex), Layer.MEDULLA: _pieces(medulla)}, kept


def from_fragments(found: Detections) -> Detections:
    """The medulla of a model that marks only the interstitium between its objects."""
    cortex, medulla = (found.shapes[found.classes == name] for name in ("cortex", "medulla"))
    objects = found.shapes[~np.isin(found.classes, ["cortex", "medulla"])]
    pieces = _pieces(locate(*map(geometry.repaired, (objects, cortex, medulla))).medulla)
    same = partial(np.full, len(pieces))
    return Detections(pieces, same("medulla", object), same(1.0), same("", object), same(None))


def doubts(areas: Detections, medulla: np.ndarray) -> list[str]:
    doubtful_mm2 = geometry.areas_within(medulla, _doubtful(areas)).sum() / 1e6
    if doubtful_mm2 < SMALLEST_MEDULLA_UM2 / 1e6:
        return []
    return [
        f"{doubtful_mm2:.2g} mm2 of the medulla is doubtful, and may be cortex with few glomeruli. "
        "Every glomerulus found there is counted."
    ]


def _doubtful(areas: Detections) -> Geometry:
    chosen = (areas.classes == "medulla") & (areas.confidence < SURE_MEDULLA)
    shapes = geometry.repaired(areas.shapes[chosen])
    return geometry.without_specks(shapely.union_all(shapes), 0, LARGEST_ISLAND_UM2)


def _divide(
    tissue: Geometry, areas: Detections, glomeruli: np.ndarray, tubules: np.ndarray
) -> tuple[Geometry, Geometry, Geometry]:
    def predicted(name: str, least_um2: float, island_um2: float) -> Geometry:
        union = shapely.union_all(geometry.repaired(areas.shapes[areas.classes == name]))
        solid = geometry.without_specks(union, 0, island_um2) & tissue
        return geometry.without_specks(_opened(solid), least_um2, 0)

    medulla = predicted("medulla", SMALLEST_MEDULLA_UM2, LARGEST_ISLAND_UM2)
    outside = predicted("outside", SMALLEST_OUTSIDE_UM2, SMALLEST_OUTSIDE_UM2) - medulla
    outside -= _packed(tubules[_touching(outside, tubules)])
    rest = tissue - medulla - outside
    # What is left as a thin rim of medulla or fat is no cortex.
    thick = _opened(rest)
    rims = _pieces(rest - thick.buffer(THINNEST_UM / 4))
    medulla |= shapely.union_all(rims[_touching(medulla, rims)])
    outside |= shapely.union_all(rims[_touching(outside, rims)]) - medulla
    territory = _territory(glomeruli, thick | _doubtful(areas))
    medulla, outside = medulla - territory, outside - territory
    return tissue - medulla - outside, medulla, outside


def _territory(glomeruli: np.ndarray, cortex: Geometry) -> Geometry:
    """Glomeruli prove cortex, whatever it looks like, unless one lies alone and far from any
    that is or may be cortex."""
    first, _ = shapely.STRtree(glomeruli).query(glomeruli, "dwithin", NEIGHBOUR_UM)
    accompanied = np.bincount(first, minlength=len(glomeruli)) > 1
    proof = accompanied | geometry.near(cortex, glomeruli, NEIGHBOUR_UM)
    reach = shapely.union_all(shapely.buffer(glomeruli[proof], NEIGHBOUR_UM, quad_segs=4))
    return reach.buffer(TERRITORY_UM - NEIGHBOUR_UM, quad_segs=4)


def _packed(tubules: np.ndarray) -> Geometry:
    """Where tubules lie close over some width, the tissue is kidney."""
    return _opened(shapely.union_all(shapely.buffer(tubules, TUBULE_GAP_UM / 2, quad_segs=2)))


def _opened(area: Geometry) -> Geometry:
    """Without its thin parts. Corners stay sharp, as at the edge of a photographed field."""
    inner = area.buffer(-THINNEST_UM / 2, quad_segs=4)
    return area & inner.buffer(THINNEST_UM / 2, join_style="mitre", mitre_limit=1.5)


def _touching(area: Geometry, shapes: np.ndarray) -> np.ndarray:
    return geometry.near(area, shapes, 0.01)


def _around(area: Geometry, own: np.ndarray, others: np.ndarray) -> Geometry:
    area = shapely.MultiPolygon(list(_pieces(area)))
    bulges = shapely.union_all(own[~geometry.holds(area, own)])
    return (area - shapely.union_all(others[_touching(area, others)])) | bulges


def _pieces(area: Geometry) -> np.ndarray:
    return geometry.as_array(p for p in geometry.polygons_of(area) if p.area >= CRUMB_UM2)
