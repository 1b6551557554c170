"""Dice and F1, with their intervals.

Dice pools the pixels of a set. F1 matches objects one to one at IoU over 0.5. Pixels marked unknown
are left out; objects in what remains count, in truth and prediction alike, from the least area up.
"""

import argparse
from collections import Counter

import numpy as np
from truth import Row, Target, Truth, numbered

from nephrokit import Layers, geometry
from nephrokit.analyses.summary import wilson_interval
from nephrokit.species import SPECIES

Counts = Counter[str]
SCORE_COLUMNS = ("fields", "Dice", "F1", "matched", "missed", "false")


def models_asked_for(description: str | None) -> list[str]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", action="append", default=[], help="in place of a shipped one")
    return parser.parse_args().model


def compare(row: Row, target: Target, truth: Truth, layers: Layers) -> Counts:
    shapes = geometry.as_array(
        outline.shape
        for layer in target.layers
        for outline in layers.get(layer, [])
        if target.group in (None, outline.group)
    )
    true, found = truth.objects[truth.known], numbered(shapes, truth.box, truth.step)[truth.known]
    overlap = np.zeros((true.max(initial=0) + 1, found.max(initial=0) + 1))
    np.add.at(overlap, (true, found), 1)
    true_px, found_px, shared = overlap.sum(1)[1:], overlap.sum(0)[1:], overlap[1:, 1:]
    matched = shared > 0.5 * (true_px[:, None] + found_px - shared)
    least_px = SPECIES[row.species].least_area_um2(target.layers[0]) / (row.mpp * truth.step) ** 2
    return Counter(
        shared_px=shared.sum(),
        all_px=true_px.sum() + found_px.sum(),
        hits=int(matched.sum()),
        missed=int(((true_px >= least_px) & ~matched.any(1)).sum()),
        false=int(((found_px >= least_px) & ~matched.any(0)).sum()),
    )


def scores(fields: list[Counts]) -> list[object]:
    """The 95% interval of Dice resamples the fields. That of F1 is Wilson's, over the objects."""
    total = sum(fields, Counter())
    hits, missed, false = total["hits"], total["missed"], total["false"]
    if not hits + missed + false:
        return [len(fields), "–", "–", 0, 0, 0]
    pixels = np.array([(2 * each["shared_px"], each["all_px"]) for each in fields])
    shared, every = np.random.default_rng(0).choice(pixels, (2000, len(fields))).sum(axis=1).T
    resampled = shared[every > 0] / every[every > 0]
    dice = 2 * total["shared_px"] / total["all_px"], *np.quantile(resampled, [0.025, 0.975])
    objects = hits + missed + false
    f1 = (2 * share / (1 + share) for share in (hits / objects, *wilson_interval(hits, objects)))
    with_interval = "{:.3f} ({:.2f}–{:.2f})".format
    return [len(fields), with_interval(*dice), with_interval(*f1), hits, missed, false]


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
