"""Fine-tunes a model on tissue from a centre that it has not seen, as a lab would.

NEPHROKIT_DATA=... python benchmarks/tuning.py FOLDER

The shipped models have seen every source, so a first model is trained on the nephrectomy regions
alone. The lab's data are the UNet_Glomerulus tiles, with their authors' masks, split by slide.
"""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import nephrokit
from nephrokit.training.recipe import load_recipe

DATA = Path(os.environ["NEPHROKIT_DATA"])
FIRST_STEPS, TUNING_STEPS = 500, 300


def first_model(folder: Path) -> Path:
    others = ("fields/*", "slides/*", "tissue/aidpath/*", "tissue/neptune/*", "tissue/uhn/*")
    recipe = load_recipe("glomeruli", FIRST_STEPS).model_copy(update={"leave_out": others})
    if not (folder / "card.json").exists():
        nephrokit.train(recipe, DATA, folder, score=False)
    return folder


def labs_folder(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "uhn").exists():
        (folder / "uhn").symlink_to(DATA / "tissue/uhn")
    listed = csv.DictReader((DATA / "tissue/index.csv").read_text().splitlines())
    with (folder / "index.csv").open("w", newline="") as index:
        columns = ["image", "mask", "group", "um_per_px", "labelled"]
        writer = csv.DictWriter(index, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(row for row in listed if (row["set"], row["split"]) == ("uhn", "train"))
    return folder


if __name__ == "__main__":
    out = Path(sys.argv[1])
    command = [
        "train",
        "glomeruli",
        labs_folder(out / "lab"),
        "--model",
        first_model(out / "first"),
    ]
    command += ["--steps", str(TUNING_STEPS), "--out", out / "tuned"]
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "nephrokit", *command], check=True)
    print(f"{time.perf_counter() - start:.0f} s, from start-up to the scores")
