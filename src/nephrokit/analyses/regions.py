"""Cortex and medulla as envelopes, and which of them each object is in."""

from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.annotations import Layer, Layers
from nephrokit.annotations.layers import OBJECT_LAYERS

CORTEX, MEDULLA, NEITHER = "cortex", "medulla", "neither"
ABUTTING_UM = 5.0
FRAGMENTED_SHARE = 0.1
WIDEST_GAP_UM = 20.0
LARGEST_GAP_UM2 = 20_000
EVIDENCE_UM = 50.0


@dataclass(frozen=True)
class Regions:
    cortex: Geometry
    medulla: Geometry
    of_objects: np.ndarray
    rebuilt: bool = False


def regions_of(layers_um: Layers) -> Regions:
    objects = np.concatenate([layers_um.shapes(layer) for layer in OBJECT_LAYERS])
    return locate(objects, layers_um.shapes(Layer.CORTEX), layers_um.shapes(Layer.MEDULLA))


def locate(objects: np.ndarray, cortex_pieces: np.ndarray, medulla_pieces: np.ndarray) -> Regions:
    """Place each object by its centre, first rebuilding regions that come as fragments."""
    cortex, medulla = _disjoint(shapely.union_all(cortex_pieces), shapely.union_all(medulla_pieces))
    centres = geometry.centres(objects)
    # With no cortex outlined, an object is still medullary only on evidence of medulla.
    places = np.full(len(objects), CORTEX if cortex.is_empty else NEITHER, object)
    in_medulla, in_cortex = geometry.holds(medulla, centres), geometry.holds(cortex, centres)
    places[in_medulla], places[in_cortex] = MEDULLA, CORTEX
    loose = ~(in_cortex | in_medulla)
    if _abutting(objects[loose], cortex | medulla) > FRAGMENTED_SHARE * len(objects):
        places[loose] = np.where(_nearer(objects[loose], medulla, cortex), MEDULLA, CORTEX)
        medulla = _envelope(medulla_pieces, objects[places == MEDULLA])
        cortex = _envelope(cortex_pieces, objects[places == CORTEX])
        return Regions(cortex, medulla - cortex, places, rebuilt=True)
    return Regions(cortex, medulla, places)


def _disjoint(cortex: Geometry, medulla: Geometry) -> tuple[Geometry, Geometry]:
    """Where one is drawn over the other, the smaller is the correction."""
    if cortex.area >= medulla.area:
        return cortex - medulla, medulla
    return cortex, medulla - cortex


def _abutting(loose: np.ndarray, regions: Geometry) -> int:
    """How many objects lie between pieces of the regions, as only fragments would have it."""
    among = loose[geometry.holds(regions.convex_hull, geometry.centres(loose))]
    return int(geometry.near(regions, among, ABUTTING_UM).sum())


def _nearer(objects: np.ndarray, medulla: Geometry, cortex: Geometry) -> np.ndarray:
    """Which objects have medulla near them, and more of it than of cortex."""
    near = geometry.near(medulla, objects, EVIDENCE_UM)
    around = shapely.buffer(objects[near], EVIDENCE_UM, quad_segs=2)
    near[near] = geometry.areas_within(around, medulla) > geometry.areas_within(around, cortex)
    return near


def _envelope(pieces: np.ndarray, objects: np.ndarray) -> Geometry:
    """The pieces and their objects as one area, with the slits between them closed."""
    if not len(pieces):
        return shapely.Polygon()
    parts = np.concatenate([pieces, objects])
    grown = shapely.union_all(shapely.buffer(parts, WIDEST_GAP_UM / 2, join_style="mitre"))
    closed = geometry.without_specks(grown, 0, LARGEST_GAP_UM2)
    return shapely.union_all([closed.buffer(-WIDEST_GAP_UM / 2, join_style="mitre"), *parts])
