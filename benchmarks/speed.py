"""Times `nephrokit analyze` as a whole process, start-up and writing included.

NEPHROKIT_DATA=... python benchmarks/speed.py [SLIDE] [OPTION ...]
"""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nephrokit.parallel import usable_cores

RUNS = 3


def run_once(arguments: list[str]) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "nephrokit", "analyze", *arguments, "--out", out]
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit("analyze failed")
        [folder] = Path(out).iterdir()
        steps = json.loads((folder / "run.json").read_text())["timings_s"]
        [summary] = csv.DictReader((folder / "summary.csv").read_text().splitlines())
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    found = {name: summary[name] for name in ("tissue_area_mm2", "glomeruli", "tubules")}
    print(f"{seconds:.1f} s, {gigabytes:.2f} GB, {steps}, {found}")
    return seconds, gigabytes


def mouse_kidney() -> list[str]:
    slide = Path(os.environ["NEPHROKIT_DATA"], "slides/mouse-kidney-he.tif")
    return [str(slide), "--species", "mouse"]


if __name__ == "__main__":
    seconds, gigabytes = zip(
        *(run_once(sys.argv[1:] or mouse_kidney()) for _ in range(RUNS)), strict=True
    )
    median = statistics.median(seconds)
    print(f"Median {median:.1f} s, peak {max(gigabytes):.2f} GB, on {usable_cores()} cores")
