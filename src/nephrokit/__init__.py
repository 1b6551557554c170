"""Kidney compartments and morphometry from whole slides.

slide = nephrokit.open_slide("biopsy.svs")
layers = nephrokit.segment(slide)
result = nephrokit.measure(slide, layers)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nephrokit.analyses.compartments import segment
    from nephrokit.analyses.morphometry import Morphometry, measure
    from nephrokit.annotations import Layer, Layers, Outline, read_annotations
    from nephrokit.archive.client import Archive
    from nephrokit.batch import BatchError, analyze
    from nephrokit.cohorts.study import Cohort, cohort
    from nephrokit.conversion import convert
    from nephrokit.errors import NephrokitError
    from nephrokit.evaluation.verbs import agreement, evaluate
    from nephrokit.inference.card import load_model
    from nephrokit.outcomes.predict import predict
    from nephrokit.outcomes.train import train_outcome
    from nephrokit.slides import Slide, open_slide
    from nephrokit.training.train import train

__version__ = "0.1.0"
__all__ = [
    "Archive",
    "BatchError",
    "Cohort",
    "Layer",
    "Layers",
    "Morphometry",
    "NephrokitError",
    "Outline",
    "Slide",
    "agreement",
    "analyze",
    "cohort",
    "convert",
    "evaluate",
    "load_model",
    "measure",
    "open_slide",
    "predict",
    "read_annotations",
    "segment",
    "train",
    "train_outcome",
]

# Imported on first use: `--help` answers at once, and training loads without slide libraries.
_HOMES = {
    "analyses.compartments": ("segment",),
    "analyses.morphometry": ("Morphometry", "measure"),
    "annotations": ("Layer", "Layers", "Outline", "read_annotations"),
    "archive.client": ("Archive",),
    "batch": ("BatchError", "analyze"),
    "cohorts.study": ("Cohort", "cohort"),
    "conversion": ("convert",),
    "errors": ("NephrokitError",),
    "evaluation.verbs": ("agreement", "evaluate"),
    "inference.card": ("load_model",),
    "outcomes.predict": ("predict",),
    "outcomes.train": ("train_outcome",),
    "slides": ("Slide", "open_slide"),
    "training.train": ("train",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"nephrokit.{module}"), name)
    raise AttributeError(f"module 'nephrokit' has no attribute {name!r}")
