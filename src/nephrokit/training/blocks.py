"""Cuts the annotated tissue of a whole slide into samples of a size that is quick to work on."""

from collections.abc import Iterator

import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.analyses.details import kinds_of
from nephrokit.analyses.regions import regions_of
from nephrokit.analyses.tissue import find_tissue
from nephrokit.annotations import Layer, Layers
from nephrokit.cases import Labelled
from nephrokit.training.sample import CONTEXT_PX, Sample
from nephrokit.training.vocabulary import KINDS
from nephrokit.window import Window

BLOCK_PX = 1024
_LABELS = {
    Layer.GLOMERULI: "viable",
    Layer.SCLEROTIC: "sclerotic",
    Layer.TUBULES: "tubule",
    Layer.ARTERIES: "artery",
    Layer.TUFTS: "tuft",
    Layer.LUMENS: "lumen",
}


def samples_of(labelled: Labelled, mpp: float) -> Iterator[Sample]:
    slide = labelled.slide
    area = geometry.scaled(labelled.area, slide.pixel_size)
    tissue = find_tissue(slide, area).shape
    layers = labelled.layers.scaled(slide.pixel_size)
    covers, outlines = _structures(layers)
    outlines += _regions(layers, tissue)
    if Layer.CORTEX in layers:
        covers.append("cortex")
    names = [name for name, _ in outlines]
    shapes = geometry.scaled(geometry.as_array(shape for _, shape in outlines), [1 / mpp] * 2)
    area, tissue = (geometry.scaled(each, [1 / mpp] * 2) for each in (area, tissue))
    tree = shapely.STRtree(shapes)
    for box in _boxes(area, slide.extent(mpp)):
        frame = shapely.box(*box)
        near = tree.query(frame, predicate="intersects")
        if len(near) or tissue.intersects(frame):
            window = box.grown(CONTEXT_PX) & slide.extent(mpp)
            sample = Sample(slide.read(window, mpp))
            inside = [(names[n], _moved(shapes[n], window)) for n in near]
            sample.add_field(box.moved_into(window), covers, inside, _moved(area, window))
            yield sample


def _structures(layers: Layers) -> tuple[list[str], list[tuple[str, Geometry]]]:
    labels = {layer: label for layer, label in _LABELS.items() if layer in layers}
    if Layer.GLOMERULI in labels and Layer.SCLEROTIC not in labels:  # nobody told them apart
        labels[Layer.GLOMERULI] = "glomerulus"
    outlines: list[tuple[str, Geometry]] = []
    for layer, label in labels.items():
        kinds = ("muscular" if kind == "artery" else kind for kind in kinds_of(layers, layer))
        names = (kind if kind in KINDS else label for kind in kinds)
        outlines += zip(names, layers.shapes(layer), strict=True)
    return list(labels.values()), outlines


def _regions(layers: Layers, tissue: Geometry) -> list[tuple[str, Geometry]]:
    """Tissue in neither envelope is outside the parenchyma, if somebody looked for both."""
    if Layer.CORTEX not in layers and Layer.MEDULLA not in layers:
        return []
    found = regions_of(layers)
    regions = [("cortex", found.cortex), ("medulla", found.medulla)]
    if Layer.CORTEX in layers:
        rest = "outside" if Layer.MEDULLA in layers else "not_cortex"
        regions.append((rest, tissue - found.cortex - found.medulla))
    return [(name, part) for name, shape in regions for part in geometry.polygons_of(shape)]


def _boxes(area: Geometry, extent: Window) -> Iterator[Window]:
    for top in range(0, extent.bottom, BLOCK_PX):
        for left in range(0, extent.right, BLOCK_PX):
            cell = Window(left, top, left + BLOCK_PX, top + BLOCK_PX) & extent
            if (part := area & shapely.box(*cell)).area >= 1:
                yield Window.around(*part.bounds) & cell


def _moved(shape: Geometry, window: Window) -> Geometry:
    return shapely.transform(shape, lambda points: points - window[:2])
