"""Measures any outlines, in microns."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from shapely import Geometry

from nephrokit import geometry, parallel
from nephrokit.analyses import checks, details, sections
from nephrokit.analyses.lumen import lumen_radius_um
from nephrokit.analyses.regions import CORTEX, MEDULLA, locate
from nephrokit.analyses.summary import Covered, Number, summarise
from nephrokit.analyses.tissue import find_tissue
from nephrokit.annotations import Layer, Layers
from nephrokit.annotations.layers import OBJECT_LAYERS, PART_LAYERS
from nephrokit.errors import SettingError
from nephrokit.progress import Progress, silent
from nephrokit.region import Region, parse_region
from nephrokit.slides import Slide
from nephrokit.species import Species, species_named

RADIUS_TOLERANCE = 0.005  # of the square root of an object's area
_REGIONS = {CORTEX: Layer.CORTEX, MEDULLA: Layer.MEDULLA}


@dataclass(frozen=True)
class Morphometry:
    """The tables of one slide. docs/outputs.md defines every column."""

    summary: dict[str, Number]
    objects: pd.DataFrame
    sections: pd.DataFrame
    species: str
    fits_species: bool
    warnings: tuple[str, ...]


def measure(
    slide: Slide,
    layers: Layers,
    *,
    species: str = "human",
    region: Region = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Morphometry:
    """Measure the layers, in `region` or else in the part of the slide that they were made for."""
    animal = species_named(species)
    progress("Measuring", 0)
    checks.require_on_slide(slide.name, slide.size_px, layers)
    scope = _Scope.of(slide, layers, region)
    objects, shapes, too_small = _large_enough(slide, layers, animal)
    regions = locate(shapes, *(_in_microns(slide, layers, layer) for layer in _REGIONS.values()))
    objects["region"] = regions.of_objects
    envelopes = {CORTEX: regions.cortex, MEDULLA: regions.medulla}
    if scope.cuts_outlines:
        envelopes = {name: envelope & scope.area for name, envelope in envelopes.items()}
    covered = _covered(shapes, objects["layer"].to_numpy(), envelopes, workers)
    if scope.cuts_outlines:
        inside = geometry.holds(scope.area, geometry.centres(shapes))
        objects, shapes = objects[inside].reset_index(drop=True), shapes[inside]
    progress("Measuring", 0.3)

    stained = find_tissue(slide, scope.area, workers)
    tissue = shapely.union_all([stained.shape, *envelopes.values()])
    found_sections = sections.find_sections(tissue)
    objects["section"] = sections.nearest(found_sections, shapes) + 1
    objects = objects.assign(**_dimensions(slide, shapes, workers))
    progress("Measuring", 0.8)
    objects = objects.assign(**_lumens(slide, stained.glass, objects, shapes, workers))
    objects = objects.assign(**_parts(slide, layers, objects, shapes), kind=objects.pop("kind"))
    progress("Measuring", 1)

    areas = {"tissue": tissue.area} | {
        name: envelopes[name].area if layer in layers else None for name, layer in _REGIONS.items()
    }
    misfit = checks.species_misfit(objects, animal)
    warnings = checks.warnings(layers, objects, regions, tissue, too_small)
    return Morphometry(
        summarise(objects, areas, covered, layers) | details.summarise_details(objects, layers),
        objects,
        sections.section_table(found_sections, envelopes[CORTEX], objects, layers),
        animal.name,
        not misfit,
        (*scope.warnings, *layers.warnings, *misfit, *warnings),
    )


class _Scope(NamedTuple):
    """The area that is measured, in microns; None is the whole slide."""

    area: Geometry | None
    cuts_outlines: bool
    warnings: list[str]

    @classmethod
    def of(cls, slide: Slide, layers: Layers, region: Region) -> "_Scope":
        size = slide.width_px, slide.height_px
        asked = parse_region(region, *size)
        made_for = parse_region(shapely.from_wkt(layers.origin.region_wkt), *size)
        area = asked & made_for if asked and made_for else asked or made_for
        warnings = []
        if area:
            edges = "x {0:.0f} to {2:.0f}, y {1:.0f} to {3:.0f}".format(*area.bounds)
            reason = "" if asked and asked.equals(area) else ", as the outlines cover no more"
            warnings.append(f"Only a part of the slide is measured{reason}: {edges}.")
        elif area is not None:
            raise SettingError("The outlines were made for another region. Segment this one first.")
        cuts = bool(asked and not asked.equals(made_for))
        return cls(geometry.scaled(area, slide.pixel_size), cuts, warnings)


def _in_microns(slide: Slide, layers: Layers, layer: Layer) -> np.ndarray:
    return geometry.scaled(layers.shapes(layer), slide.pixel_size)


def _large_enough(
    slide: Slide, layers: Layers, species: Species
) -> tuple[pd.DataFrame, np.ndarray, int]:
    """The objects of at least their least area, their shapes in microns, and how many were not."""
    listed = [(layer, outline) for layer in OBJECT_LAYERS for outline in layers.get(layer, [])]
    shapes = geometry.scaled(geometry.as_array(o.shape for _, o in listed), slide.pixel_size)
    least = {layer: species.least_area_um2(layer) for layer in OBJECT_LAYERS}
    kept = shapely.area(shapes) >= [least[layer] for layer, _ in listed]
    table = pd.DataFrame([(o.id, layer.value) for layer, o in listed], columns=["id", "layer"])
    table["kind"] = [kind for layer in OBJECT_LAYERS for kind in details.kinds_of(layers, layer)]
    return table[kept].reset_index(drop=True), shapes[kept], int((~kept).sum())


def _dimensions(slide: Slide, shapes: np.ndarray, workers: int | None) -> dict[str, np.ndarray]:
    x_px, y_px = (shapely.get_coordinates(geometry.centres(shapes)) / slide.pixel_size).T
    return {
        "x_px": x_px,
        "y_px": y_px,
        "area_um2": shapely.area(shapes),
        "radius_um": parallel.in_chunks(_inscribed_radii, shapes, workers=workers),
        "perimeter_um": shapely.length(shapes),
    }


def _inscribed_radii(shapes: np.ndarray) -> np.ndarray:
    tolerance = RADIUS_TOLERANCE * np.sqrt(shapely.area(shapes))
    return np.asarray(shapely.length(shapely.maximum_inscribed_circle(shapes, tolerance)))


def _lumens(
    slide: Slide, glass: np.ndarray, objects: pd.DataFrame, shapes: np.ndarray, workers: int | None
) -> dict[str, np.ndarray]:
    is_artery = (objects["layer"] == Layer.ARTERIES).to_numpy()
    radii = np.full(len(shapes), np.nan)
    lumen = partial(lumen_radius_um, slide, glass)
    radii[is_artery] = list(parallel.in_order(lumen, shapes[is_artery], workers))
    ratios = np.minimum(radii / objects["radius_um"].to_numpy(), 1)
    return {"lumen_radius_um": radii, "luminal_ratio": ratios}


def _parts(
    slide: Slide, layers: Layers, objects: pd.DataFrame, shapes: np.ndarray
) -> dict[str, np.ndarray]:
    columns = {name: np.full(len(shapes), np.nan) for name in details.PART_COLUMNS.values()}
    for layer, name in details.PART_COLUMNS.items():
        if PART_LAYERS[layer] in layers:
            chosen = (objects["layer"] == layer).to_numpy()
            parts = _in_microns(slide, layers, PART_LAYERS[layer])
            columns[name][chosen] = details.part_areas_um2(shapes[chosen], parts)
    return columns


def _covered(
    shapes: np.ndarray, layer_names: np.ndarray, envelopes: dict[str, Geometry], workers: int | None
) -> Covered:
    """Area that several objects cover counts once, for the first of them."""
    parts = geometry.without_overlaps(shapes, workers)
    areas = {name: geometry.areas_within(parts, envelope) for name, envelope in envelopes.items()}
    return {
        (name, layer): float(areas[name][layer_names == layer.value].sum())
        for name in envelopes
        for layer in OBJECT_LAYERS
    }
