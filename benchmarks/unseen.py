"""How the recipes do on a source, and on classed glomeruli, that training never saw.

NEPHROKIT_DATA=... python benchmarks/unseen.py [FOLDER]

It first trains the folds into FOLDER, for about 25 minutes of one core. A source's control is
another fold: trained as briefly, but on that source too.
"""

import sys
from collections import Counter
from pathlib import Path

import shapely
from folds import PLANS, crops_of, train_folds
from scoring import SCORE_COLUMNS, Counts, compare, print_header, print_row, scores
from truth import CHECKS, LABELS, TARGETS, Row, from_mask, from_outlines, outline, rows

from nephrokit import Layer
from nephrokit.analyses.summary import wilson_interval
from nephrokit.annotations.layers import GLOMERULAR_LAYERS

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


def verdict(row: Row, models: list[Path]) -> str:
    """A crop's class is that of the glomeruli that cover more of it."""
    layers = outline(row, models)
    areas = {layer: shapely.area(layers.shapes(layer)).sum() for layer in GLOMERULAR_LAYERS}
    if not any(areas.values()):
        return "none"
    truth = Layer.SCLEROTIC if row.note == "globally sclerotic" else Layer.GLOMERULI
    return "right" if areas[truth] == max(areas.values()) else "wrong"


def print_crops(title: str, verdicts: list[str]) -> None:
    count = Counter(verdicts)
    low, high = wilson_interval(count["right"], len(verdicts))
    share = f"{count['right'] / len(verdicts):.0%} ({low:.0%}–{high:.0%})"
    print_row(title, share, count["right"], count["wrong"], count["none"])


def main(out: Path) -> None:
    folds = {name: train_folds(name, out) for name in PLANS}
    print_header("source", "class", "labels", "in training", *SCORE_COLUMNS)
    for name, source, target, labels in TESTS:
        control = next(model for other, model in folds[name].items() if other != source)
        for seen, model in (("no", folds[name][source]), ("yes", control)):
            result = scores(score_source(model, source, target, labels))
            print_row(source, target, "model" if labels else "human", seen, *result)

    crops = {row.image: row for row in rows() if row.set == "glomeruli"}
    print_header("72 crops", "classed rightly", "right", "wrong", "not found")
    models = enumerate(folds["glomeruli"].values())
    print_crops("Folds", [verdict(crops[i], [model]) for n, model in models for i in crops_of(n)])
    print_crops("Shipped model, trained on them", [verdict(row, []) for row in crops.values()])


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "build/folds"))
