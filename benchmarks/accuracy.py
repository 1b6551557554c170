"""Scores the models against the human labels of the validation rows, through the command line.

    NEPHROKIT_DATA=... python benchmarks/accuracy.py [--model FOLDER ...]

Dice pools the pixels of a set. F1 matches objects one to one at IoU over 0.5. Pixels marked unknown
are left out; objects in what remains count, in truth and prediction alike, from the least area up.
"""

import csv
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from PIL import Image

from nephrokit import Layer, read_annotations
from nephrokit.annotations.layers import GLOMERULAR_LAYERS
from nephrokit.species import SPECIES
from nephrokit.window import Window

DATA = Path(os.environ["NEPHROKIT_DATA"])
UNKNOWN = 255


class Check(NamedTuple):
    set: str
    labelled: str
    codes: tuple[int, ...]
    layers: tuple[Layer, ...]


CHECKS = {
    "regions: all glomeruli": Check("regions", "viable", (1, 2), GLOMERULAR_LAYERS),
    "regions: viable glomeruli": Check("regions", "viable", (1,), (Layer.GLOMERULI,)),
    "regions: sclerotic glomeruli": Check("regions", "sclerotic", (2,), (Layer.SCLEROTIC,)),
    "neptune: all glomeruli": Check("neptune", "glomerulus", (3,), GLOMERULAR_LAYERS),
    "aachen: tubules": Check("aachen", "tubule", (5,), (Layer.TUBULES,)),
    "neptune: arteries": Check("neptune", "artery", (8, 9), (Layer.ARTERIES,)),
}


def run(verb: str, image: Path, mpp: str, species: str, out: Path) -> Path:
    options = ["--mpp", mpp, "--species", species, "--out", out, *sys.argv[1:]]
    command = [sys.executable, "-m", "nephrokit", verb, image, *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return out / image.name


def numbered(shapes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    image, extent = np.zeros(size, np.int32), Window(0, 0, *size[::-1])
    for number, shape in enumerate(shapes, 1):
        box = Window.around(*shape.bounds) & extent
        rows, columns = np.mgrid[box.top : box.bottom, box.left : box.right] + 0.5
        image[box.within(extent)][shapely.contains_xy(shape, columns, rows)] = number
    return image


def compare(truth: np.ndarray, found: np.ndarray, least_px: float) -> Counter[str]:
    overlap = np.zeros((truth.max() + 1, found.max() + 1))
    np.add.at(overlap, (truth, found), 1)
    true_px, found_px, shared = overlap.sum(1)[1:], overlap.sum(0)[1:], overlap[1:, 1:]
    matched = shared > 0.5 * (true_px[:, None] + found_px - shared)
    return Counter(
        shared_px=shared.sum(),
        all_px=true_px.sum() + found_px.sum(),
        hits=int(matched.sum()),
        missed=int(((true_px >= least_px) & ~matched.any(1)).sum()),
        false=int(((found_px >= least_px) & ~matched.any(0)).sum()),
    )


def score(check: Check, row: dict[str, str], out: Path) -> Counter[str]:
    folder = run("segment", DATA / "tissue" / row["image"], row["um_per_px"], row["species"], out)
    layers = read_annotations(folder / "annotations.json")
    codes = np.asarray(Image.open(DATA / "tissue" / row["mask"]))
    _, truth = cv2.connectedComponents(np.isin(codes, check.codes).astype(np.uint8), connectivity=4)
    found = numbered(np.concatenate([layers.shapes(layer) for layer in check.layers]), codes.shape)
    least_um2 = SPECIES[row["species"]].least_area_um2(check.layers[0])
    known = codes != UNKNOWN
    return compare(truth[known], found[known], least_um2 / float(row["um_per_px"]) ** 2)


def interstitial_share(case: str, out: Path) -> float:
    folder = run("analyze", DATA / f"fields/ucla/{case}_pas.jpg", "0.588", "human", out)
    [summary] = csv.DictReader((folder / "summary.csv").read_text().splitlines())
    return float(summary["interstitial_share_of_cortex"])


def main(out: Path) -> None:
    index = csv.DictReader((DATA / "tissue/index.csv").read_text().splitlines())
    validation = [row for row in index if row["split"] == "validation"]
    print(
        "| validation rows | images | Dice | F1 | matched | missed | false |\n" + "|---" * 7 + "|"
    )
    for name, check in CHECKS.items():
        rows = [r for r in validation if r["set"] == check.set and check.labelled in r["labelled"]]
        total = sum((score(check, row, out) for row in rows), Counter())
        hits, missed, false = total["hits"], total["missed"], total["false"]
        dice, f1 = 2 * total["shared_px"] / total["all_px"], 2 * hits / (2 * hits + missed + false)
        print(f"| {name} | {len(rows)} | {dice:.3f} | {f1:.3f} | {hits} | {missed} | {false} |")
    healthy, scarred = (interstitial_share(case, out) for case in ("case04", "case09"))
    print(f"\nInterstitial share, PAS: {healthy:.3f} without scarring, {scarred:.3f} with severe")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
