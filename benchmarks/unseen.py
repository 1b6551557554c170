"""How the recipes do on a source, and on classed glomeruli, that training never saw.

NEPHROKIT_DATA=... python benchmarks/unseen.py [FOLDER]

It first trains the folds into FOLDER, for about 25 minutes of one core. A source's control is
another fold: trained as briefly, but on that source too.
"""

import sys
from pathlib import Path

import shapely
from folds import PLANS, crops_of, train_folds
from scoring import SCORE_COLUMNS, Counts, compare, print_header, print_row, scores
from truth import CHECKS, DATA, LABELS, TARGETS, Row, from_mask, from_outlines, outline, rows

from nephrokit import load_model, open_slide
from nephrokit.analyses.summary import wilson_interval
from nephrokit.annotations.layers import GLOMERULAR_LAYERS
from nephrokit.inference.engine import STEP_PX
from nephrokit.inference.runtime import OnnxPredictor
from nephrokit.window import Window

# The model, the source, the target, and our labels if the source has none by people.
TESTS = (
    ("glomeruli", "tissue/neptune", "all glomeruli", None),
    ("glomeruli", "tissue/uhn", "all glomeruli", None),
    ("glomeruli", "fields/ucla", "all glomeruli", CHECKS),
    ("tubules", "tissue/neptune", "arteries", None),
    ("tubules", "tissue/neptune", "tubules", LABELS),
    ("tubules", "fields/ucla", "tubules", CHECKS),
    ("tubules", "fields/ucla", "arteries", CHECKS),
)


def score_source(model: Path, source: str, name: str, labels: Path | None) -> list[Counts]:
    target, fields = TARGETS[name], []
    for row in (row for row in rows() if row.image.startswith(source)):
        if labels:
            truths = list(from_outlines(row, target, labels))
        else:
            truths = [from_mask(row, target)] if target.covered_by in row.labelled else []
        if truths:
            layers = outline(row, [model])
            fields += [compare(row, target, truth, layers) for truth in truths]
    return fields


def is_classed_rightly(row: Row, predictor: OnnxPredictor) -> bool:
    """The crop is known to be a glomerulus, so its pixels choose between the two classes."""
    slide = open_slide(DATA / row.image, row.mpp)
    crop = slide.extent(predictor.mpp)
    seen = Window.around(*crop.grown(STEP_PX), step=STEP_PX)
    chances = predictor(slide.read(seen, predictor.mpp)).repeat(2, 1).repeat(2, 2)
    votes = dict(
        zip(predictor.decoding.classes, chances[:, *crop.within(seen)].sum((1, 2)), strict=False)
    )
    return (votes["sclerotic"] > votes["viable"]) == is_sclerotic(row)


def is_found_rightly(row: Row, model: Path | str) -> bool:
    """Not knowing that, `segment` must outline a glomerulus, and mostly of the right class."""
    layers = outline(row, [model])
    viable, sclerotic = (shapely.area(layers.shapes(layer)).sum() for layer in GLOMERULAR_LAYERS)
    return sclerotic > viable if is_sclerotic(row) else viable > sclerotic


def is_sclerotic(row: Row) -> bool:
    return row.note == "globally sclerotic"


def print_crops(title: str, models: list[Path | str]) -> None:
    """Each fold's crops are judged by its own model."""
    crops, classed, found = {row.image: row for row in rows()}, [], []
    for fold, model in enumerate(models):
        predictor = OnnxPredictor(load_model(model))
        classed += [is_classed_rightly(crops[image], predictor) for image in crops_of(fold)]
        found += [is_found_rightly(crops[image], model) for image in crops_of(fold)]
    print_row(title, *map(_with_interval, (classed, found)))


def _with_interval(right: list[bool]) -> str:
    low, high = wilson_interval(sum(right), len(right))
    return f"{sum(right)}, {sum(right) / len(right):.0%} ({low:.0%}–{high:.0%})"


def main(out: Path) -> None:
    folds = {name: train_folds(name, out) for name in PLANS}
    print_header("source", "class", "labels", "in training", *SCORE_COLUMNS)
    for name, source, target, labels in TESTS:
        control = next(model for other, model in folds[name].items() if other != source)
        for seen, model in (("no", folds[name][source]), ("yes", control)):
            result = scores(score_source(model, source, target, labels))
            print_row(source, target, "model" if labels else "human", seen, *result)

    print_header("72 crops", "classed rightly", "also outlined by `segment`")
    print_crops("Folds", list(folds["glomeruli"].values()))
    print_crops("Shipped model, trained on them", ["glomeruli"] * 3)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "build/folds"))
