"""Lays out two sets of layers as families of classes that do not overlap, in microns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.analyses.details import kinds_of
from nephrokit.analyses.regions import locate
from nephrokit.annotations import Layer, Layers
from nephrokit.annotations.layers import GLOMERULAR_LAYERS, KINDS, OBJECT_LAYERS
from nephrokit.cases import Labelled
from nephrokit.species import Species

ALL_GLOMERULI = "all_glomeruli"
STRUCTURES = "structures"
_ALONE = (Layer.TUFTS, Layer.LUMENS, Layer.EMPTY_CAPSULES)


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
    truth, size = labelled.layers, labelled.slide.pixel_size
    area = geometry.scaled(labelled.area, size)

    def shapes(layers: Layers, *chosen: Layer) -> np.ndarray:
        return geometry.scaled(np.concatenate([layers.shapes(each) for each in chosen]), size)

    def family(name: str, classes: dict[str, tuple[Layer, ...]], least: bool = True) -> Family:
        least_um2 = {n: species.least_area_um2(of[0]) * least for n, of in classes.items()}
        sides = ({n: shapes(each, *of) for n, of in classes.items()} for each in (truth, predicted))
        return Family(name, tuple(classes), *(_side(each, area, least_um2) for each in sides))

    structures = {layer.value: (layer,) for layer in OBJECT_LAYERS if layer in truth}
    glomeruli = {ALL_GLOMERULI: GLOMERULAR_LAYERS}
    if Layer.GLOMERULI in truth and Layer.SCLEROTIC not in truth:  # nobody told them apart
        del structures[Layer.GLOMERULI]
        yield family(STRUCTURES, {**glomeruli, **structures})
    elif structures:
        yield family(STRUCTURES, {**structures})
        if Layer.GLOMERULI in truth:
            yield family("glomeruli", {**glomeruli})
    for layer in (each for each in _ALONE if each in truth):
        yield family(layer, {layer.value: (layer,)}, least=False)

    for layer, kinds in KINDS.items():
        if any(kinds_of(truth, layer)):
            names = {kind: f"{layer}: {kind}" for kind in kinds}
            least_um2 = dict.fromkeys(names.values(), species.least_area_um2(layer))
            sides = (
                {
                    n: shapes(each, layer)[np.isin(kinds_of(each, layer), k)]
                    for k, n in names.items()
                }
                for each in (truth, predicted)
            )
            yield Family(
                f"kinds of {layer}", (*least_um2,), *(_side(s, area, least_um2) for s in sides)
            )

    if regions := [layer for layer in (Layer.CORTEX, Layer.MEDULLA) if layer in truth]:

        def envelopes(layers: Layers) -> Side:
            pieces = shapes(layers, Layer.CORTEX), shapes(layers, Layer.MEDULLA)
            found = locate(shapes(layers, *OBJECT_LAYERS), *pieces)
            whole = {Layer.CORTEX: found.cortex, Layer.MEDULLA: found.medulla}
            return _side({r.value: geometry.as_array([whole[r]]) for r in regions}, area, {})

        yield Family(
            "regions", (*map(str, regions),), envelopes(truth), envelopes(predicted), False
        )


def _side(by_class: dict[str, np.ndarray], area: Geometry, least_um2: dict[str, float]) -> Side:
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
