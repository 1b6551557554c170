"""Trains outcome models on real trichrome fields with painted scar, then on shuffled labels.

NEPHROKIT_DATA=... PYTHONPATH=tests python benchmarks/outcomes.py [quick|inception] [FOLDER]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from making_outcomes import write_study

import nephrokit

FIELD_MPP, MPP = 0.588, 1.2
STUDIES = {  # patients, photographs of each, shuffles, options
    "quick": (80, 2, 5, {}),
    "inception": (40, 1, 0, {"folds": 3, "epochs": 5}),
}


def fields() -> list[np.ndarray]:
    files = sorted(Path(os.environ["NEPHROKIT_DATA"]).glob("fields/ucla/*_trichrome.jpg"))
    scale = FIELD_MPP / MPP
    images = (cv2.imread(file, cv2.IMREAD_COLOR_RGB) for file in files)
    return [
        cv2.resize(each, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for each in images
    ]


def run(method: str, root: Path) -> None:
    patients, photographs, shuffles, options = STUDIES[method]
    clinical = write_study(root / "slides", fields(), patients, 496, photographs)

    def train(table: pd.DataFrame, name: str) -> pd.DataFrame:
        table.to_csv(root / f"{name}.csv", index=False)
        places = root / "slides", root / f"{name}.csv", root / name
        return nephrokit.train_outcome(
            *places, results=root / "results", method=method, mpp=MPP, **options
        ).metrics

    start = time.process_time()
    print(train(clinical, "model").round(2).to_string(index=False))
    print(f"{patients} patients in {time.process_time() - start:.0f} CPU s")
    owners = (np.random.default_rng(n).permutation(clinical["patient"]) for n in range(shuffles))
    if runs := [
        train(clinical.assign(patient=ids), f"shuffled-{n}") for n, ids in enumerate(owners)
    ]:
        ours = pd.concat(runs).query("predictor == 'model'")
        print(ours.groupby("outcome", sort=False)["auc"].agg(["mean", "min", "max"]).round(2))
        print(
            f"Shuffled: mean AUC {ours['auc'].mean():.3f}; "
            f"{(ours['auc_ci_low'] > 0.5).mean():.1%} of intervals above 0.5"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run((sys.argv[1:] or ["quick"])[0], Path((sys.argv[2:] or [scratch])[0]))
