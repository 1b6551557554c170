"""Scores the models on images kept out of training: against human labels, then against ours.

NEPHROKIT_DATA=... python benchmarks/accuracy.py [--model FOLDER ...]
"""

from collections.abc import Callable
from functools import cache

from scoring import (
    SCORE_COLUMNS,
    Counts,
    compare,
    models_asked_for,
    print_header,
    print_row,
    scores,
)
from truth import (
    CHECKS,
    MOUSE,
    MOUSE_KEPT_OUT,
    TARGETS,
    Row,
    from_mask,
    from_outlines,
    outline,
    rows,
)

from nephrokit import Layers

# The set, what its rows must be labelled for, and the target.
HUMAN_LABELS = (
    ("regions", "viable", "all glomeruli"),
    ("regions", "viable", "viable glomeruli"),
    ("regions", "sclerotic", "sclerotic glomeruli"),
    ("neptune", "glomerulus", "all glomeruli"),
    ("neptune", "tuft", "tufts"),
    ("neptune", "proximal", "proximal tubules"),
    ("neptune", "distal", "distal tubules"),
    ("neptune", "artery", "arteries"),
    ("aachen", "glomerulus", "all glomeruli"),
    ("aachen", "tuft", "tufts"),
    ("aachen", "tubule", "tubules"),
    ("aachen", "artery", "arteries"),
    ("aachen", "artery_lumen", "lumens"),
)
Scored = list[tuple[Row, Counts]]


def against_human_labels(layers_of: Callable[[Row], Layers]) -> dict[str, Scored]:
    return {
        f"{source}: {name}": [
            (row, compare(row, TARGETS[name], from_mask(row, TARGETS[name]), layers_of(row)))
            for row in rows()
            if row.validation and row.set == source and labelled in row.labelled
        ]
        for source, labelled, name in HUMAN_LABELS
    }


def against_our_labels(layers_of: Callable[[Row], Layers]) -> dict[str, Scored]:
    return {
        f"{source}: {name}": [
            (row, compare(row, target, truth, layers_of(row)))
            for row in rows()
            if row.set == source
            for truth in from_outlines(row, target, CHECKS)
        ]
        for source in ("ucla", "regions", "mouse")
        for name, target in TARGETS.items()
    }


def show(title: str, results: dict[str, Scored]) -> None:
    print_header(title, "stain", *SCORE_COLUMNS)
    for name, scored in results.items():
        stains = sorted({row.stain for row, counts in scored if counts["all_px"]})
        if len(stains) > 1:
            print_row(name, "all", *scores([counts for _, counts in scored]))
        for stain in stains:
            print_row(name, stain, *scores([c for row, c in scored if row.stain == stain]))


if __name__ == "__main__":
    models = models_asked_for(__doc__)
    found = cache(lambda row: outline(row, models, MOUSE_KEPT_OUT if row == MOUSE else None))
    show("human labels", against_human_labels(found))
    show("model-labelled", against_our_labels(found))
