"""Compares one family of classes on one slide: by area, and object by object."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry

from nephrokit.evaluation.classes import Family

BACKGROUND = "background"
LEAST_IOU = 0.5
LEAST_PART = 0.1  # of the smaller of two outlines, for one to be a try at the other
ERRORS = ("missed", "partial", "fused", "wrong_class", "false")


@dataclass(frozen=True)
class Comparison:
    confusion_um2: Counter[tuple[str, str]]  # by true class and predicted class
    tallies: dict[str, Counter[str]]  # by class; all of them add up over slides
    errors: dict[str, list[tuple[str, Geometry]]]  # by kind of error: the class and the shape


def compare(family: Family, tissue_um2: float) -> Comparison:
    """`tissue_um2` is all that was looked at. Glass would flatter the specificity."""
    truth, predicted = family.truth, family.predicted
    true, found = shapely.STRtree(predicted.shapes).query(truth.shapes, predicate="intersects")
    shared = shapely.area(shapely.intersection(truth.shapes[true], predicted.shapes[found]))
    confusion = _confusion(family, true, found, shared, tissue_um2)
    tallies = {name: _areas(confusion, name) for name in family.classes}
    errors = defaultdict(list)
    for name, outcome, shape, iou in _outcomes(family, true, found, shared):
        tallies[name].update({outcome: 1, "iou_sum": iou})
        if outcome in ERRORS:
            errors[outcome].append((name, shape))
    return Comparison(confusion, tallies, errors)


def _confusion(
    family: Family, true: np.ndarray, found: np.ndarray, shared: np.ndarray, tissue_um2: float
) -> Counter[tuple[str, str]]:
    truth, predicted = family.truth, family.predicted
    areas: dict[tuple[str, str], float] = {}
    for row in family.classes:
        in_row, in_column = truth.classes[true] == row, predicted.classes[found] == row
        for column in family.classes:
            areas[row, column] = shared[in_row & (predicted.classes[found] == column)].sum()
        own = (shapely.area(side.shapes[side.classes == row]).sum() for side in (truth, predicted))
        areas[row, BACKGROUND] = next(own) - shared[in_row].sum()
        areas[BACKGROUND, row] = next(own) - shared[in_column].sum()
    areas[BACKGROUND, BACKGROUND] = tissue_um2 - sum(areas.values())
    return Counter({cell: max(0.0, float(area)) for cell, area in areas.items()})


def _areas(confusion: Counter[tuple[str, str]], name: str) -> Counter[str]:
    cells = {(True, True): "tp", (False, True): "fp", (True, False): "fn", (False, False): "tn"}
    tally: Counter[str] = Counter()
    for (row, column), area in confusion.items():
        tally[f"{cells[row == name, column == name]}_um2"] += area
    return tally


def _outcomes(
    family: Family, true: np.ndarray, found: np.ndarray, shared: np.ndarray
) -> list[tuple[str, str, Geometry, float]]:
    """For each object: its class, what became of it, its shape, and its IoU if it was matched.

    A true object is `matched` or `unmatched`, and also `missed` if nothing was a try at it.
    """
    if not family.has_objects:
        return []
    truth, predicted = family.truth, family.predicted
    true_um2, found_um2 = shapely.area(truth.shapes)[true], shapely.area(predicted.shapes)[found]
    iou = shared / (true_um2 + found_um2 - shared)
    alike = truth.classes[true] == predicted.classes[found]
    coincide, is_try = iou > LEAST_IOU, shared > LEAST_PART * np.minimum(true_um2, found_um2)

    def among(side: np.ndarray, chosen: np.ndarray) -> Counter[int]:
        return Counter(side[chosen].tolist())

    ious = dict(zip(true[coincide & alike].tolist(), iou[coincide & alike].tolist(), strict=True))
    tried = among(true, coincide | (is_try & alike))
    outcomes = []
    for n in np.flatnonzero(truth.counted).tolist():
        fates = ["matched"] if n in ious else ["unmatched", *["missed"] * (n not in tried)]
        outcomes += [(truth.classes[n], fate, truth.shapes[n], ious.get(n, 0)) for fate in fates]

    matched, held = among(found, coincide & alike), among(found, alike & (shared > true_um2 / 2))
    misnamed, tries = among(found, coincide & ~alike), among(found, is_try & alike)
    for n in np.flatnonzero(predicted.counted).tolist():
        faults = {"fused": held[n] > 1, "wrong_class": misnamed[n], "partial": tries[n]}
        if n not in matched:
            fault = next((name for name, applies in faults.items() if applies), "false")
            outcomes.append((predicted.classes[n], fault, predicted.shapes[n], 0))
    return outcomes
