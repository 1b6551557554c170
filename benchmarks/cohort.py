"""Times `nephrokit cohort` on 1,000 made-up biopsies, and counts its false positives.

PYTHONPATH=tests python benchmarks/cohort.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from making_cohorts import noise_by_site, objects_of, patients_of, write_result

from nephrokit.cohorts.regression import ERRORS, fit
from nephrokit.parallel import usable_cores

SLIDES, TUBULES, GLOMERULI = 1000, 3000, 30
DRAWS = 1000


def speed(rng: np.random.Generator) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        clinical = patients_of(SLIDES, rng).assign(diagnosis=rng.choice(list("ABC"), SLIDES))
        clinical.to_csv(root / "clinical.csv", index=False)
        for name in clinical["slide"]:
            write_result(root / "results", name, objects_of(rng, TUBULES, GLOMERULI), rng)
        command = [sys.executable, "-m", "nephrokit", "cohort", root / "results"]
        start = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--clinical", root / "clinical.csv", "--out", root / "out"]
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("cohort failed")
        print(
            f"{SLIDES} slides of {TUBULES} tubules: {time.perf_counter() - start:.1f} s, "
            f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, on {usable_cores()} cores"
        )


def false_positives(rng: np.random.Generator, count: int) -> None:
    rejected = {errors: [] for errors in ERRORS}
    for _ in range(DRAWS):
        patients = patients_of(count, rng)
        terms = patients[["age", "creatinine_mg_dl"]].assign(sex=patients["sex"] == "M")
        noise = noise_by_site(patients, rng)
        for errors, found in rejected.items():
            found += list(fit(noise, terms, patients["site"], errors)["p_value"].dropna() < 0.05)
    shares = pd.Series({errors: np.mean(found) for errors, found in rejected.items()})
    print(f"{count} patients, three sites, no effect; rejected at 5%: {shares.round(3).to_dict()}")


if __name__ == "__main__":
    speed(np.random.default_rng(0))
    for count in (35, 79, 300):
        false_positives(np.random.default_rng(count), count)
