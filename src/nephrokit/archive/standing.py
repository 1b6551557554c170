"""Reads the layers on an item as they now stand, whoever drew them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import shapely

from nephrokit import geometry
from nephrokit.annotations import Layer, Layers
from nephrokit.annotations.layers import OBJECT_LAYERS
from nephrokit.annotations.reading import layer_for, read_documents
from nephrokit.archive.annotations import name_of, run_of
from nephrokit.archive.girder import Resource
from nephrokit.errors import AnnotationError


def chosen(listed: list[Resource], names: Mapping[str, str], drawn_by: str) -> list[Resource]:
    """The kidney layers that "nephrokit", "others" or "anyone" drew."""
    unwanted = {"nephrokit": False, "others": True}.get(drawn_by)
    return [a for a in listed if layer_for(name_of(a), names) and bool(run_of(a)) != unwanted]


def read_standing(
    annotations: list[Resource], names: Mapping[str, str], as_drawn: bool = False
) -> Layers:
    """Annotations of one class add up, unless they would count an object twice."""
    by_layer = defaultdict(list)
    for annotation in annotations:
        by_layer[layer_for(name_of(annotation), names)].append(annotation)
    for layer in OBJECT_LAYERS:
        for pair in combinations(by_layer[layer], 2):
            _refuse_overlap(pair, layer, names)
    layers = read_documents(annotations, names, as_drawn)
    if as_drawn or all(map(run_of, annotations)):
        return layers
    # The region that our layers were made for says nothing of where others have drawn.
    return replace(layers, origin=layers.origin.model_copy(update={"region_wkt": None}))


def _refuse_overlap(pair: tuple[Resource, ...], layer: Layer, names: Mapping[str, str]) -> None:
    first, second = (read_documents([each], names).shapes(layer) for each in pair)
    centres = geometry.centres(second)
    inner, outer = shapely.STRtree(first).query(centres, predicate="within")
    # Exact copies are no trouble, as reading skips them.
    twice = inner[~shapely.equals_exact(second[inner], first[outer])]
    if len(twice):
        one, other = (
            f'"{name_of(each)}" ({"by" if run_of(each) else "not by"} nephrokit)' for each in pair
        )
        x, y = shapely.get_coordinates(centres[twice[0]])[0]
        raise AnnotationError(
            f"{one} and {other} outline the same objects: {len(set(twice))}, the first at "
            f"({x:.0f}, {y:.0f}). Choose whose to measure with --drawn-by, or rename one layer."
        )
