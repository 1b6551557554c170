"""Segments a slide into layers, with one model for each scale of structure."""

import os
from collections.abc import Iterable
from functools import cache, partial

import numpy as np
import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.analyses import envelopes, objects
from nephrokit.analyses.tissue import find_tissue
from nephrokit.annotations import Layer, Layers, Outline
from nephrokit.annotations.layers import PART_LAYERS, UNDEFINED, DrawnBy, Origin, make_id
from nephrokit.errors import ModelError
from nephrokit.inference.card import Card, Model, load_model
from nephrokit.inference.devices import predictor_on
from nephrokit.inference.engine import Detections, Tiling, detect
from nephrokit.progress import Progress, silent
from nephrokit.region import Region, parse_region
from nephrokit.slides import Slide
from nephrokit.species import Species, species_named

# The class that draws each layer, by the role of its model.
ROLES = {
    "regions": {"cortex": Layer.CORTEX, "medulla": Layer.MEDULLA},
    "glomeruli": {"viable": Layer.GLOMERULI, "sclerotic": Layer.SCLEROTIC},
    "tubules": {"tubule": Layer.TUBULES, "artery": Layer.ARTERIES},
}
# The layers that a model draws too if it has these parts.
PARTS = {"tuft": Layer.TUFTS, "lumen": Layer.LUMENS}
_GROUPS = {"muscular": "artery"}  # a model cannot name a kind as it names its class
ModelChoice = Iterable[Model | str | os.PathLike[str]]

BEYOND_REGION_UM = 300.0  # so that an object on the edge of a region is seen whole
BEYOND_TISSUE_UM = 16.0
SMOOTHING_PX = 0.9  # of the model's pixels
COARSEST_GOOD_MPP = 2.0
LEAST_PART_UM2 = 10


def choose_models(choice: ModelChoice = ()) -> dict[str, Model]:
    """The model for each role: the shipped one, unless `choice` has another."""
    chosen: dict[str, Model] = {}
    for model in (each if isinstance(each, Model) else load_model(each) for each in choice):
        card = model.card
        classes = set(card.decoding.classes)
        if not all(role in ROLES and classes >= set(ROLES[role]) for role in card.roles):
            roles = "; ".join(f"{role} ({', '.join(names)})" for role, names in ROLES.items())
            raise ModelError(f"{card.name} has none of these roles with its classes: {roles}.")
        for role in card.roles:
            if chosen.setdefault(role, model) is not model:
                raise ModelError(f"Two models were given for the {role}. Give one.")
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
    """Outline cortex, medulla, glomeruli, tubules and arteries, with their kinds and parts.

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

    @cache
    def run(role: str) -> Detections:
        model = by_role[role]
        if role != (first := model.card.roles[0]):  # one pass serves all of a model's roles
            return run(first)
        tiling = Tiling(model.card.tile_px, model.card.halo_px, workers, SMOOTHING_PX)
        report = partial(progress, f"Outlining {role}")
        return detect(slide, predictor_on(device, model), near_tissue, tiling, report)

    areas, glomeruli, tubules = map(run, ROLES)
    if by_role["regions"].card.is_panoptic:
        areas = envelopes.from_fragments(areas)
    found = objects.settle(
        _by_layer(glomeruli, "glomeruli") | _by_layer(tubules, "tubules"),
        near_tissue,
        frame,
        animal,
    )
    regions, found = envelopes.draw(tissue, wanted, areas, found)
    drawn_by = _drawn_by(by_role)
    outlines = {layer: _outlines(slide, layer, shapes) for layer, shapes in regions.items()}
    for layer, each in found.items():
        outlines[layer] = _objects(slide, layer, each, animal, bool(drawn_by[layer].kinds))
        if (part := PART_LAYERS.get(layer)) in drawn_by:
            outlines[part] = _outlines(slide, part, objects.parts_of(each), LEAST_PART_UM2)
    origin = Origin(drawn_by=drawn_by, region_wkt=region_px and region_px.wkt)
    warnings = envelopes.doubts(areas, regions[Layer.MEDULLA])
    if max(slide.pixel_size) > COARSEST_GOOD_MPP:
        warnings.append(f"At {slide.pixel_size}, tubules and arterioles are too blurred to trust.")
    return Layers(outlines, origin, tuple(warnings))


def _by_layer(found: Detections, role: str) -> dict[Layer, Detections]:
    return {layer: found[found.classes == name] for name, layer in ROLES[role].items()}


def _outlines(
    slide: Slide, layer: Layer, shapes: np.ndarray, least_um2: float = 1
) -> list[Outline]:
    return [Outline(id, shape) for _, id, shape in _as_stored(slide, layer, shapes, least_um2)]


def _objects(
    slide: Slide, layer: Layer, found: Detections, species: Species, has_kinds: bool
) -> list[Outline]:
    groups = [_GROUPS.get(kind, kind or UNDEFINED) if has_kinds else None for kind in found.kinds]
    outlines = [
        Outline(id, shape, groups[n], {"confidence": round(float(found.confidence[n]), 3)})
        for n, id, shape in _as_stored(slide, layer, found.shapes, species.least_area_um2(layer))
    ]
    return sorted(outlines, key=lambda outline: outline.group or "")  # as they will be stored


def _as_stored(
    slide: Slide, layer: Layer, shapes: np.ndarray, least_um2: float
) -> list[tuple[int, str, Geometry]]:
    """Each shape's index and id, and the shape in rounded pixels: a stored result must measure
    the same."""
    pixels = geometry.rounded(geometry.scaled(shapes, 1 / np.array(slide.pixel_size)))
    pixels = geometry.largest_parts(pixels)
    kept = np.flatnonzero(shapely.area(geometry.scaled(pixels, slide.pixel_size)) >= least_um2)
    return [(n, make_id(slide.fingerprint, layer.value, n), pixels[n]) for n in kept.tolist()]


def layers_drawn_by(card: Card) -> dict[str, Layer]:
    """By the class or part of the model that draws each."""
    parts = {name: PARTS[name] for name in card.decoding.parts.values() if name in PARTS}
    return {name: layer for role in card.roles for name, layer in ROLES[role].items()} | parts


def _drawn_by(by_role: dict[str, Model]) -> dict[Layer, DrawnBy]:
    drawn_by = {}
    for card in (model.card for model in by_role.values()):
        for name, layer in layers_drawn_by(card).items():
            evidence, kinds = card.evidence_for(name), card.decoding.kinds.get(name, ())
            drawn_by[layer] = DrawnBy(
                model=card.name,
                sha256=card.sha256,
                evidence=evidence.level,
                detail=evidence.detail,
                kinds={_GROUPS.get(k, k): card.evidence_for(k).level for k in kinds},
            )
    return drawn_by
