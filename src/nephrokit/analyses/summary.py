"""One slide's row of morphometry. What cannot be measured is None."""

import math
from collections.abc import Mapping

import pandas as pd

from nephrokit.analyses.regions import CORTEX, MEDULLA
from nephrokit.annotations import Layer, Layers
from nephrokit.annotations.layers import GLOMERULAR_LAYERS, OBJECT_LAYERS

Number = float | None
Covered = Mapping[tuple[str, Layer], float]  # the um2 of a region that a layer's objects cover

_COUNTED = {
    "glomeruli": Layer.GLOMERULI,
    "sclerotic_glomeruli": Layer.SCLEROTIC,
    "tubules": Layer.TUBULES,
    "arteries": Layer.ARTERIES,
}
_SHARES = {
    "glomerular": Layer.GLOMERULI,
    "sclerotic_glomerular": Layer.SCLEROTIC,
    "tubular": Layer.TUBULES,
    "arterial": Layer.ARTERIES,
}
_ADJECTIVES = {CORTEX: "cortical", MEDULLA: "medullary"}


def summarise(
    objects: pd.DataFrame, areas_um2: Mapping[str, Number], covered: Covered, layers: Layers
) -> dict[str, Number]:
    """`areas_um2` has the tissue, the cortex and the medulla."""
    row: dict[str, Number] = {f"{name}_area_mm2": ratio(a, 1e6) for name, a in areas_um2.items()}
    row |= counts(objects, layers)
    for region in _ADJECTIVES:
        row |= _shares(region, areas_um2[region], covered, layers)
        row |= _densities(region, areas_um2[region], objects[objects["region"] == region], layers)
    nephrons = _sum(row["glomeruli"], row["sclerotic_glomeruli"], row["tubules"])
    parenchyma = _sum(row["cortex_area_mm2"], row["medulla_area_mm2"] or 0)
    row["nephron_profiles_per_mm2"] = ratio(nephrons, parenchyma)
    row["glomerulus_to_tubule_ratio"] = ratio(
        row["glomerular_share_of_cortex"], row["tubular_share_of_cortex"]
    )
    row |= _sclerosis(row["glomeruli"], row["sclerotic_glomeruli"])
    row |= _sizes(objects)
    mean_area = row["mean_glomerular_area_um2"]
    row["glomerular_volume_um3"] = mean_area and weibel_gomez_volume_um3(mean_area)
    return row


def counts(objects: pd.DataFrame, layers: Layers) -> dict[str, Number]:
    found = countable(objects)["layer"].value_counts()
    return {
        name: int(found.get(layer.value, 0)) if layer in layers else None
        for name, layer in _COUNTED.items()
    }


def weibel_gomez_volume_um3(mean_area_um2: float) -> float:
    return 1.38 / 1.01 * math.pow(mean_area_um2, 1.5)


def wilson_interval(hits: float, total: float, z: float = 1.959964) -> tuple[float, float]:
    middle = hits + z**2 / 2
    spread = z * math.sqrt(hits * (total - hits) / total + z**2 / 4)
    return max(0, (middle - spread) / (total + z**2)), min(1, (middle + spread) / (total + z**2))


def countable(objects: pd.DataFrame) -> pd.DataFrame:
    return objects[~(objects["layer"].isin(GLOMERULAR_LAYERS) & (objects["region"] == MEDULLA))]


def _possible(region: str, named: Mapping[str, Layer]) -> dict[str, Layer]:
    return {
        n: layer for n, layer in named.items() if region == CORTEX or layer not in GLOMERULAR_LAYERS
    }


def _shares(region: str, area: Number, covered: Covered, layers: Layers) -> dict[str, Number]:
    row = {
        f"{name}_share_of_{region}": ratio(covered[region, layer], area)
        if layer in layers
        else None
        for name, layer in _possible(region, _SHARES).items()
    }
    taken = sum(covered[region, layer] for layer in OBJECT_LAYERS)
    free = max(0, area - taken) if area and Layer.TUBULES in layers else None
    return row | {f"interstitial_share_of_{region}": ratio(free, area)}


def _densities(
    region: str, area: Number, inside: pd.DataFrame, layers: Layers
) -> dict[str, Number]:
    adjective, found = _ADJECTIVES[region], counts(inside, layers)
    row = {f"{adjective}_{name}": found[name] for name in ("tubules", "arteries")}
    for name in _possible(region, _COUNTED):
        row[f"{name}_per_{adjective}_mm2"] = ratio(found[name], area and area / 1e6)
    return row


def _sclerosis(viable: Number, sclerotic: Number) -> dict[str, Number]:
    total = _sum(viable, sclerotic)
    low, high = wilson_interval(sclerotic or 0, total) if total else (None, None)
    return {
        "glomerulosclerosis_ratio": ratio(sclerotic, total),
        "glomerulosclerosis_ci_low": low,
        "glomerulosclerosis_ci_high": high,
    }


def _sizes(objects: pd.DataFrame) -> dict[str, Number]:
    objects = countable(objects)
    layer, region = objects["layer"], objects["region"]
    groups = {
        "glomerular": layer == Layer.GLOMERULI,
        "sclerotic_glomerular": layer == Layer.SCLEROTIC,
        "cortical_tubular": (layer == Layer.TUBULES) & (region == CORTEX),
        "medullary_tubular": (layer == Layer.TUBULES) & (region == MEDULLA),
        "arterial": layer == Layer.ARTERIES,
    }
    values = {
        f"{name}_{measure}": objects.loc[chosen, measure]
        for name, chosen in groups.items()
        for measure in ("area_um2", "radius_um")
    } | {"luminal_ratio": objects["luminal_ratio"]}
    return {
        f"{statistic}_{name}": None if math.isnan(value) else float(value)
        for name, column in values.items()
        for statistic, value in (("mean", column.mean()), ("sd", column.std()))
    }


def ratio(above: Number, below: Number) -> Number:
    return above / below if above is not None and below else None


def _sum(*terms: Number) -> Number:
    known = [term for term in terms if term is not None]
    return sum(known) if len(known) == len(terms) else None
