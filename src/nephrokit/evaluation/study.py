"""Scores candidates, which are models or stored predictions, on a set of annotated slides."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from nephrokit import geometry
from nephrokit.analyses.compartments import ModelChoice, choose_models, segment
from nephrokit.analyses.morphometry import measure
from nephrokit.analyses.tissue import find_tissue
from nephrokit.annotations import Layer, Layers, Outline
from nephrokit.annotations.layers import make_id
from nephrokit.cases import Case, Labelled
from nephrokit.errors import AnnotationError
from nephrokit.evaluation import scores
from nephrokit.evaluation.classes import STRUCTURES, families
from nephrokit.evaluation.matching import ERRORS, Comparison, compare
from nephrokit.progress import Progress, silent
from nephrokit.settings import Settings
from nephrokit.species import species_named

Candidate = Callable[[Case, Labelled, Settings, Progress], Layers]
SHIPPED = "shipped"
MEASURES = (
    "glomeruli",
    "sclerotic_glomeruli",
    "glomerulosclerosis_ratio",
    "tubules",
    "arteries",
    "cortex_area_mm2",
    "tubular_share_of_cortex",
    "interstitial_share_of_cortex",
    "atrophic_share_of_cortical_tubules",
    "mean_glomerular_area_um2",
    "mean_cortical_tubular_radius_um",
    "mean_luminal_ratio",
)


@dataclass(frozen=True)
class Evaluation:
    """docs/evaluation.md defines the tables."""

    tables: dict[str, pd.DataFrame]
    errors: dict[tuple[str, str], Layers]  # by model and slide
    notes: list[str]

    @property
    def scores(self) -> pd.DataFrame:
        return self.tables["scores"]


def of_models(choice: ModelChoice) -> Candidate:
    return partial(_segmented, list(choose_models(choice).values()))


def model_candidates(
    models: Sequence[str | os.PathLike[str]], or_shipped: bool = False
) -> list[tuple[Path, Candidate]]:
    """Each with the shipped models in the roles that it does not fill."""
    chosen = models or [SHIPPED] * or_shipped
    return [(Path(each), of_models([] if str(each) == SHIPPED else [each])) for each in chosen]


def named(candidates: Sequence[tuple[Path, Candidate]]) -> dict[str, Candidate]:
    """By their files' names, or by their paths if two have the same."""
    by_name = {path.name or str(path): each for path, each in candidates}
    return by_name if len(by_name) == len(candidates) else {str(p): each for p, each in candidates}


def in_brief(table: pd.DataFrame) -> str:
    if table.empty:
        return "There are no scores."
    shown = table[["class", "model", "slides", "dice", "f1"]].sort_values("class", kind="stable")
    return str(shown.to_string(index=False, float_format="%.3f", na_rep="-"))


def score(
    cases: Sequence[Case],
    candidates: Mapping[str, Candidate],
    settings: Settings,
    progress: Progress = silent,
) -> Evaluation:
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    confusion: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    errors, notes = {}, []
    for n, case in enumerate(cases):
        own = replace(settings, species=case.species or settings.species)
        report = partial(_overall, progress, n, len(cases))
        with case.open() as labelled:
            notes += labelled.notes
            if not (labelled.layers and labelled.area):
                continue
            true = _measures(labelled, labelled.layers, own)
            for model, candidate in candidates.items():
                predicted = candidate(case, labelled, own, report)
                keys = {"model": model, "slide": case.name, "patient": case.patient}
                for family, compared in _comparisons(labelled, predicted, own):
                    rows["tallies"] += [
                        keys
                        | {"family": family, "class": name}
                        | {t: tally[t] for t in scores.TALLIES}
                        for name, tally in compared.tallies.items()
                    ]
                    if family == STRUCTURES:
                        confusion[model].update(compared.confusion_um2)
                        errors[model, case.name] = _error_layers(compared, labelled)
                rows["measures"] += [
                    keys | {"measure": name, "true": true[name], "predicted": value}
                    for name, value in _measures(labelled, predicted, own).items()
                ]
    if not rows["tallies"]:
        raise AnnotationError("No slide has a layer that can be scored.")
    tallies, measures = (pd.DataFrame(rows[name]) for name in ("tallies", "measures"))
    return Evaluation(_tables(tallies, measures, confusion), errors, notes)


def _segmented(
    models: ModelChoice, _: Case, labelled: Labelled, settings: Settings, progress: Progress
) -> Layers:
    """A little beyond the annotated area, for the objects that reach into it."""
    margin_px = 100 / min(labelled.slide.pixel_size)
    return segment(
        labelled.slide,
        species=settings.species,
        region=labelled.area.buffer(margin_px, quad_segs=2),
        models=models,
        device=settings.device,
        workers=settings.workers,
        progress=progress,
    )


def _overall(progress: Progress, done: int, total: int, *_: object) -> None:
    progress("Scoring", done / total)


def _comparisons(
    labelled: Labelled, predicted: Layers, settings: Settings
) -> Iterator[tuple[str, Comparison]]:
    area = geometry.scaled(labelled.area, labelled.slide.pixel_size)
    tissue = find_tissue(labelled.slide, area, settings.workers).shape
    for family in families(labelled, predicted, species_named(settings.species)):
        # An outline may hold what is not tissue, such as a wide lumen.
        shapes = np.concatenate([family.truth.shapes, family.predicted.shapes])
        looked_at = shapely.union_all([tissue, *shapes[~geometry.holds(tissue, shapes)]])
        yield family.name, compare(family, looked_at.area)


def _measures(labelled: Labelled, layers: Layers, settings: Settings) -> dict[str, float]:
    """From the layers that the truth has, so that both sides are measured alike."""
    outlines = {layer: layers.get(layer, []) for layer in labelled.layers}
    if Layer.GLOMERULI in outlines and Layer.SCLEROTIC not in outlines:
        outlines[Layer.GLOMERULI] = outlines[Layer.GLOMERULI] + layers.get(Layer.SCLEROTIC, [])
    alike = Layers(outlines)
    result = measure(
        labelled.slide,
        alike,
        species=settings.species,
        region=labelled.area,
        workers=settings.workers,
    )
    return {name: np.nan if (v := result.summary[name]) is None else v for name in MEASURES}


def _error_layers(compared: Comparison, labelled: Labelled) -> Layers:
    layers = {}
    for kind in ERRORS:
        found = compared.errors.get(kind, [])
        shapes = geometry.as_array(shapely.MultiPolygon(geometry.polygons_of(s)) for _, s in found)
        shapes = geometry.rounded(geometry.scaled(shapes, 1 / np.array(labelled.slide.pixel_size)))
        layers[f"errors: {kind.replace('_', ' ')}"] = [
            Outline(make_id(kind, n), shape, user={"class": found[n][0]})
            for n, shape in enumerate(shapes)
            if not shape.is_empty
        ]
    return Layers({}, others=layers)


def _tables(
    tallies: pd.DataFrame, measures: pd.DataFrame, confusion: Mapping[str, Counter[tuple[str, str]]]
) -> dict[str, pd.DataFrame]:
    structures = scores.score_table(tallies[tallies["family"] == STRUCTURES], ["model", "class"])
    overall = [
        (m, scores.weighted_mean_dice(s)) for m, s in structures.groupby("model", sort=False)
    ]
    cells = [
        (model, *cell, area) for model, each in confusion.items() for cell, area in each.items()
    ]
    return {
        "scores": scores.score_table(tallies, ["model", "class"]),
        "overall": pd.DataFrame(overall, columns=["model", "weighted_mean_dice"]),
        "paired_tests": scores.paired_tests(tallies),
        "bias": scores.bias_table(measures),
        "confusion": pd.DataFrame(cells, columns=["model", "class", "predicted_class", "area_um2"]),
        "slides": scores.score_table(tallies, ["model", "slide", "class"]).drop(columns="slides"),
    }
