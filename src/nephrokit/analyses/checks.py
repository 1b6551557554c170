"""What a reader of the numbers must be told, and what must stop a measurement."""

import pandas as pd
import shapely
from shapely import Geometry

from nephrokit.analyses.regions import MEDULLA, NEITHER, Regions
from nephrokit.annotations import Layer, Layers
from nephrokit.annotations.layers import GLOMERULAR_LAYERS, STANDARD_LAYERS, marks_area, shapes_of
from nephrokit.errors import AnnotationError
from nephrokit.species import SPECIES, Species

FEWEST_TO_JUDGE = 3
MOST_OTHER_TISSUE = 0.3


def require_on_slide(name: str, size_px: tuple[int, int], layers: Layers) -> None:
    """An outline may hang over the edge, but not by most of its area."""
    drawn = (each for each in layers.written() if not marks_area(each.name))
    shapes = shapes_of(outline for each in drawn for outline in each.outlines)
    (width, height), frame = size_px, shapely.box(0, 0, *size_px)
    left, top, right, bottom = shapely.bounds(shapes).T
    hanging = shapes[(left < 0) | (top < 0) | (right > width) | (bottom > height)]
    astray = shapely.area(shapely.intersection(hanging, frame)) < 0.3 * shapely.area(hanging)
    if astray.any():
        raise AnnotationError(
            f"{astray.sum()} of {len(shapes)} outlines lie outside {name}: they reach "
            f"({right.max():.0f}, {bottom.max():.0f}), and it is {width} x "
            f"{height} px. They belong to another slide or scale."
        )


def species_misfit(objects: pd.DataFrame, species: Species) -> list[str]:
    areas = objects.loc[objects["layer"] == Layer.GLOMERULI, "area_um2"]
    if len(areas) < FEWEST_TO_JUDGE:
        return []
    median = areas.median()
    fitting = [
        name
        for name, each in SPECIES.items()
        if each.median_glomerulus_um2[0] <= median <= each.median_glomerulus_um2[1]
    ]
    if species.name in fitting:
        return []
    return [
        f"The glomeruli do not fit {species.name} kidney: their median area is {median:,.0f} um2, "
        f"which fits {' or '.join(fitting) or 'no known species'}. Check the species and the pixel "
        "size. Reference ranges are withheld."
    ]


def warnings(
    layers: Layers, objects: pd.DataFrame, regions: Regions, tissue: Geometry, too_small: int
) -> list[str]:
    glomeruli = objects.loc[objects["layer"].isin(GLOMERULAR_LAYERS), "region"]
    missing = ", ".join(layer for layer in STANDARD_LAYERS if layer not in layers)
    medullary, astray = (glomeruli == MEDULLA).sum(), (glomeruli == NEITHER).sum()
    other = 1 - (regions.cortex.area + regions.medulla.area) / tissue.area if tissue else 0
    candidates = {
        "No tissue was found.": tissue.is_empty,
        f"Layers not given: {missing}. Their measures are empty, and interstitium is what the "
        "other layers leave.": missing,
        f"{other:.0%} of the tissue is outlined as neither cortex nor medulla.": (
            Layer.CORTEX in layers and other > MOST_OTHER_TISSUE
        ),
        "Cortex and medulla came as fragments, and were rebuilt from those and the objects among "
        "them.": regions.rebuilt,
        f"Objects under the least area left out: {too_small}.": too_small,
        f"Glomeruli in the medulla, listed but not counted: {medullary}.": medullary,
        f"Glomeruli outside cortex and medulla, counted but in no density: {astray}.": astray,
    }
    return [warning for warning, applies in candidates.items() if applies]
