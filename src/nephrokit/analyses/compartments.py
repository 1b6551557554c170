"""Segments a slide into the six layers, with one model for each scale of structure."""

import os
from collections.abc import Iterable
from functools import partial

import numpy as np
import shapely

from nephrokit import geometry
from nephrokit.analyses import envelopes, objects
from nephrokit.analyses.tissue import find_tissue
from nephrokit.annotations import Layer, Layers, Outline
from nephrokit.annotations.layers import DrawnBy, Origin, make_id
from nephrokit.errors import ModelError
from nephrokit.inference.card import Model, load_model
from nephrokit.inference.devices import predictor_on
from nephrokit.inference.engine import Detections, Tiling, detect
from nephrokit.progress import Progress, silent
from nephrokit.region import Region, parse_region
from nephrokit.slides import Slide
from nephrokit.species import species_named

# The class that draws each layer, by the role of its model.
ROLES = {
    "regions": {"cortex": Layer.CORTEX, "medulla": Layer.MEDULLA},
    "glomeruli": {"viable": Layer.GLOMERULI, "sclerotic": Layer.SCLEROTIC},
    "tubules": {"tubule": Layer.TUBULES, "artery": Layer.ARTERIES},
}
ModelChoice = Iterable[Model | str | os.PathLike[str]]

BEYOND_REGION_UM = 300.0  # so that an object on the edge of a region is seen whole
BEYOND_TISSUE_UM = 16.0
SMOOTHING_PX = 0.9  # of the model's pixels
COARSEST_GOOD_MPP = 2.0


def choose_models(choice: ModelChoice = ()) -> dict[str, Model]:
    """The model for each role: the shipped one, unless `choice` has another."""
    chosen: dict[str, Model] = {}
    for model in (each if isinstance(each, Model) else load_model(each) for each in choice):
        card = model.card
        if card.role not in ROLES or not set(ROLES[card.role]) <= set(card.decoding.classes):
            roles = "; ".join(f"{role} ({', '.join(names)})" for role, names in ROLES.items())
            raise ModelError(f"{card.name} has none of these roles with its classes: {roles}.")
        if chosen.setdefault(card.role, model) is not model:
            raise ModelError(f"Two models were given for the {card.role}. Give one.")
    return {role: chosen.get(role) or load_model(role) for role in ROLES}


def segment(
    slide: Slide,
    *,
    species: str = "human",
    region: Region = None,
    models: ModelChoice = (),
    device: str = "auto",
    workers: int | None = None,
    progress: Progress = silent,
) -> Layers:
    """Outline cortex, medulla, glomeruli, tubules and arteries.

    With a `region`, the objects whose centres lie in it are kept, whole.
    """
    animal, by_role = species_named(species), choose_models(models)
    region_px = parse_region(region, slide.width_px, slide.height_px)
    frame = shapely.box(0, 0, *slide.size_um)
    wanted = geometry.scaled(region_px, slide.pixel_size) if region_px else frame
    progress("Finding tissue", 0)
    searched = wanted.buffer(BEYOND_REGION_UM) & frame if region_px else None
    tissue = find_tissue(slide, searched, workers).shape
    progress("Finding tissue", 1)
    near_tissue = tissue.buffer(BEYOND_TISSUE_UM, quad_segs=2)

    def run(role: str) -> Detections:
        tiling = Tiling(workers=workers, smoothing_px=SMOOTHING_PX)
        report = partial(progress, f"Outlining {role}")
        return detect(slide, predictor_on(device, by_role[role]), near_tissue, tiling, report)

    areas, glomeruli, tubules = map(run, ROLES)
    found = objects.settle(
        _by_layer(glomeruli, "glomeruli") | _by_layer(tubules, "tubules"),
        near_tissue,
        frame,
        animal,
    )
    regions, found = envelopes.draw(tissue, wanted, areas, found)
    outlines = {layer: _outlines(slide, layer, shapes) for layer, shapes in regions.items()}
    for layer, each in found.items():
        outlines[layer] = _outlines(
            slide, layer, each.shapes, each.confidence, animal.least_area_um2(layer)
        )
    origin = Origin(drawn_by=_drawn_by(by_role), region_wkt=region_px and region_px.wkt)
    warnings = []
    if max(slide.pixel_size) > COARSEST_GOOD_MPP:
        warnings.append(f"At {slide.pixel_size}, tubules and arterioles are too blurred to trust.")
    return Layers(outlines, origin, tuple(warnings))


def _by_layer(found: Detections, role: str) -> dict[Layer, Detections]:
    return {layer: found[found.classes == name] for name, layer in ROLES[role].items()}


def _outlines(
    slide: Slide,
    layer: Layer,
    shapes: np.ndarray,
    confidence: np.ndarray | None = None,
    least_area_um2: float = 1,
) -> list[Outline]:
    """In pixels, rounded as they will be stored, so that a stored result measures the same."""
    pixels = geometry.rounded(geometry.scaled(shapes, 1 / np.array(slide.pixel_size)))
    pixels = geometry.largest_parts(pixels)
    kept = np.flatnonzero(shapely.area(geometry.scaled(pixels, slide.pixel_size)) >= least_area_um2)
    return [
        Outline(
            make_id(slide.fingerprint, layer.value, n),
            pixels[n],
            user={} if confidence is None else {"confidence": round(float(confidence[n]), 3)},
        )
        for n in kept.tolist()
    ]


def _drawn_by(by_role: dict[str, Model]) -> dict[Layer, DrawnBy]:
    drawn_by = {}
    for role, model in by_role.items():
        for name, layer in ROLES[role].items():
            card, evidence = model.card, model.card.evidence_for(name)
            drawn_by[layer] = DrawnBy(
                model=card.name, sha256=card.sha256, evidence=evidence.level, detail=evidence.detail
            )
    return drawn_by
