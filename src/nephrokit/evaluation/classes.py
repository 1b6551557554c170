"""Lays out two sets of layers as families of classes that do not overlap, in microns."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.analyses.details import kinds_of
from nephrokit.analyses.regions import regions_of
from nephrokit.annotations import Layer, Layers
from nephrokit.annotations.layers import GLOMERULAR_LAYERS, KINDS, OBJECT_LAYERS
from nephrokit.cases import Labelled
from nephrokit.species import Species

ALL_GLOMERULI = "all_glomeruli"
STRUCTURES = "structures"
Classes = dict[str, tuple[Layer, ...]]  # the layers behind each
Pick = Callable[[Layers], dict[str, np.ndarray]]  # the shapes of each class
_ALONE = (Layer.TUFTS, Layer.LUMENS)


@dataclass(frozen=True)
class Side:
    """The truth or a prediction. `counted` shapes are centred in the annotated area, and large
    enough to count; the others only add their area."""

    shapes: np.ndarray
    classes: np.ndarray
    counted: np.ndarray


@dataclass(frozen=True)
class Family:
    name: str
    classes: tuple[str, ...]
    truth: Side
    predicted: Side
    has_objects: bool = True


def families(labelled: Labelled, predicted: Layers, species: Species) -> Iterator[Family]:
    """Only what the truth has a layer for is scored."""
    size = labelled.slide.pixel_size
    truth, predicted = labelled.layers.scaled(size), predicted.scaled(size)
    area = geometry.scaled(labelled.area, size)

    def family(name: str, pick: Pick, least_um2: Mapping[str, float] | None) -> Family:
        true, found = pick(truth), pick(predicted)
        sides = [_side(each, area, least_um2 or {}) for each in (true, found)]
        return Family(name, tuple(true), sides[0], sides[1], least_um2 is not None)

    least = {layer.value: species.least_area_um2(layer) for layer in OBJECT_LAYERS}
    least[ALL_GLOMERULI] = species.least_glomerulus_um2
    structures: Classes = {layer.value: (layer,) for layer in OBJECT_LAYERS if layer in truth}
    glomeruli: Classes = {ALL_GLOMERULI: GLOMERULAR_LAYERS}
    if Layer.GLOMERULI in truth and Layer.SCLEROTIC not in truth:  # nobody told them apart
        del structures[Layer.GLOMERULI]
        structures = glomeruli | structures
    if structures:
        yield family(STRUCTURES, partial(_merged, structures), least)
    if Layer.GLOMERULI in structures:
        yield family(ALL_GLOMERULI, partial(_merged, glomeruli), least)
    for layer in (each for each in _ALONE if each in truth):
        yield family(layer, partial(_merged, {layer.value: (layer,)}), {})
    for layer in (each for each in KINDS if any(kinds_of(truth, each))):
        of_kinds = dict.fromkeys(_by_kind(layer, truth), least[layer])
        yield family(f"kinds of {layer}", partial(_by_kind, layer), of_kinds)
    if regions := [layer for layer in (Layer.CORTEX, Layer.MEDULLA) if layer in truth]:
        yield family("regions", partial(_envelopes, regions), None)


def _merged(classes: Classes, layers: Layers) -> dict[str, np.ndarray]:
    return {name: np.concatenate([*map(layers.shapes, of)]) for name, of in classes.items()}


def _by_kind(layer: Layer, layers: Layers) -> dict[str, np.ndarray]:
    shapes, kinds = layers.shapes(layer), np.array(kinds_of(layers, layer), object)
    return {f"{layer}: {kind}": shapes[kinds == kind] for kind in KINDS[layer]}


def _envelopes(regions: list[Layer], layers: Layers) -> dict[str, np.ndarray]:
    found = regions_of(layers)
    whole = {Layer.CORTEX: found.cortex, Layer.MEDULLA: found.medulla}
    return {layer.value: geometry.as_array([whole[layer]]) for layer in regions}


def _side(by_class: dict[str, np.ndarray], area: Geometry, least_um2: Mapping[str, float]) -> Side:
    shapes = np.concatenate(list(by_class.values()))
    classes = np.repeat(np.array(list(by_class), object), [len(each) for each in by_class.values()])
    shapely.prepare(area)
    near = shapely.intersects(area, shapes)
    shapes, classes = shapes[near], classes[near]
    large = shapely.area(shapes) >= [least_um2.get(name, 0) for name in classes]
    counted = large & geometry.holds(area, geometry.centres(shapes))
    shapes = geometry.without_overlaps(shapes)
    crossing = ~geometry.holds(area, shapes)
    shapes[crossing] = shapely.intersection(shapes[crossing], area)
    left = shapely.area(shapes) > 0
    return Side(shapes[left], classes[left], counted[left])
