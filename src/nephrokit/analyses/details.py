"""The kinds of tubules and vessels, and the parts of objects. Not all outlines have them."""

import numpy as np
import pandas as pd
import shapely

from nephrokit.analyses.regions import CORTEX
from nephrokit.analyses.summary import Number, countable, ratio
from nephrokit.annotations import Layer, Layers
from nephrokit.annotations.layers import KINDS, UNDEFINED, plain_name

PART_COLUMNS = {Layer.GLOMERULI: "tuft_area_um2", Layer.ARTERIES: "lumen_area_um2"}
# The kind that each column counts.
COUNTED = {
    **{f"{kind}_tubules": (Layer.TUBULES, kind) for kind in KINDS[Layer.TUBULES]},
    "muscular_arteries": (Layer.ARTERIES, "artery"),
    "arterioles": (Layer.ARTERIES, "arteriole"),
}


def kinds_of(layers: Layers, layer: Layer) -> list[str]:
    """Each outline's kind, or "" for all if nobody told them apart. Groups have other uses too."""
    groups = [outline.group for outline in layers.get(layer, [])]
    plain = {group: plain_name(group or "") for group in set(groups)}
    known = {group: name for group, name in plain.items() if name in KINDS.get(layer, ())}
    return [known.get(group, UNDEFINED if known else "") for group in groups]


def part_areas_um2(wholes: np.ndarray, parts: np.ndarray) -> np.ndarray:
    whole, part = shapely.STRtree(parts).query(wholes, predicate="intersects")
    shared = shapely.area(shapely.intersection(wholes[whole], parts[part]))
    return np.bincount(whole, shared, len(wholes))


def summarise_details(objects: pd.DataFrame, layers: Layers) -> dict[str, Number]:
    row: dict[str, Number] = {}
    for name, (layer, kind) in COUNTED.items():
        kinds = objects.loc[objects["layer"] == layer, "kind"]
        by_model = layer in layers.origin.drawn_by and layers.origin.drawn_by[layer].kinds
        told_apart = kinds.any() if len(kinds) else by_model
        row[name] = int((kinds == kind).sum()) if told_apart else None
    cortical = objects[(objects["layer"] == Layer.TUBULES) & (objects["region"] == CORTEX)]
    atrophic = cortical.loc[cortical["kind"] == "atrophic", "area_um2"]
    row["atrophic_share_of_cortical_tubules"] = (
        ratio(float(atrophic.sum()), float(cortical["area_um2"].sum()))
        if cortical["kind"].any()
        else None
    )
    tufts = countable(objects)["tuft_area_um2"].dropna()
    row["mean_tuft_area_um2"] = ratio(float(tufts.sum()), len(tufts))
    return row
