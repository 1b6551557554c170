"""Whether the numbers make sense on biopsies: healthy ranges, scarring, stains and needle cores.

NEPHROKIT_DATA=... python benchmarks/biopsies.py [--model FOLDER ...]
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from PIL import Image
from scoring import models_asked_for, print_header, print_row
from truth import CHECKS, DATA, MOUSE, TARGETS, Row, from_outlines, outline, rows

from nephrokit import Layer, measure, open_slide, segment
from nephrokit.outputs.columns import COLUMNS
from nephrokit.outputs.reference import HEALTHY_ADULTS
from nephrokit.window import Window

GRADES = {
    "none": 0,
    "absent": 0,
    "absent/minimal": 0.25,
    "minimal": 0.5,
    "mild": 1,
    "mild to moderate": 1.5,
    "moderate": 2,
    "severe": 3,
    "extensive": 3,
}
CORE_WIDTH_UM, GLASS_UM, GLASS = 600, 300, 242
UNCLEAR = 2  # after 0 for cortex and 1 for medulla


def measure_fields(models: list[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "case": row.group,
            "stain": row.stain,
            "grade": np.mean([GRADES[each] for each in row.note.split(": ")[-1].split(" / ")]),
            **measure(open_slide(DATA / row.image, row.mpp), outline(row, models)).summary,
        }
        for row in rows()
        if row.set == "ucla"
    )


def show_healthy(fields: pd.DataFrame) -> None:
    healthy = fields[fields["case"] == "case04"]
    print_header("case 4", *healthy["stain"], "healthy adults", "furthest, in SD")
    for name, (mean, sd) in HEALTHY_ADULTS.items():
        if "tubul" in name and "glomerul" not in name:
            furthest = max((healthy[name] - mean) / sd, key=abs)
            values = (f"{value:.4g}" for value in healthy[name])
            print_row(COLUMNS[name].label, *values, f"{mean} ± {sd}", f"{furthest:+.1f}")


def show_scarring(fields: pd.DataFrame, name: str) -> None:
    shares = fields.pivot(index=["grade", "case"], columns="stain", values=name).astype(float)
    print_header(COLUMNS[name].label, "IFTA grade", *shares, "range")
    for (grade, case), row in shares.iterrows():
        print_row(case, f"{grade:.1f}", *(f"{v:.2f}" for v in (*row, row.max() - row.min())))
    ranks = shares.mean(axis=1).reset_index()[["grade", 0]].rank()
    print(f"\nSpearman's correlation of the mean with the grade: {ranks.corr().iloc[0, 1]:.2f}")


def cores(row: Row) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Strips as wide as a needle, on glass: the pixels, their labels, and their size."""
    for truth in from_outlines(row, TARGETS["medulla"], CHECKS):
        mpp = row.mpp * truth.step
        box = Window.around(*np.divide(truth.box, truth.step))
        pixels = open_slide(DATA / row.image, row.mpp).read(box, mpp)
        width, margin = round(CORE_WIDTH_UM / mpp), round(GLASS_UM / mpp)
        for top in range(0, box.height - width, width):
            strip, beside = slice(top, top + width), ((margin, margin), (0, 0))
            yield (
                np.pad(pixels[strip], (*beside, (0, 0)), constant_values=GLASS),
                np.pad(np.where(truth.known, truth.objects > 0, UNCLEAR)[strip], beside),
                mpp,
            )


def show_cores(models: list[str]) -> None:
    print_header(
        "cores", "number", "cortex called so", "medulla called so", "glomeruli", "uncounted"
    )
    for title, source in (("Human", "regions"), ("Mouse", MOUSE.set)):
        table = np.zeros((2, 2))
        found = []
        for row in (row for row in rows() if row.set == source):
            for pixels, regions, mpp in cores(row):
                with tempfile.TemporaryDirectory() as scratch:
                    Image.fromarray(pixels).save(Path(scratch, "core.png"), compress_level=1)
                    slide = open_slide(Path(scratch, "core.png"), mpp)
                    layers = segment(slide, species=row.species, models=models)
                    summary = measure(slide, layers, species=row.species).summary
                y, x = np.mgrid[: pixels.shape[0] : 8, : regions.shape[1] : 8]
                for called, layer in enumerate((Layer.CORTEX, Layer.MEDULLA)):
                    inside = shapely.contains_xy(shapely.union_all(layers.shapes(layer)), x, y)
                    table[:, called] += np.bincount(regions[y, x][inside], minlength=3)[:UNCLEAR]
                found.append((len(layers[Layer.GLOMERULI]), summary["glomeruli"]))
        right = (f"{row[n] / row.sum():.1%}" if row.any() else "–" for n, row in enumerate(table))
        outlined, counted = np.sum(found, axis=0)
        print_row(title, len(found), *right, outlined, outlined - counted)


if __name__ == "__main__":
    chosen = models_asked_for(__doc__)
    measured = measure_fields(chosen)
    show_healthy(measured)
    show_scarring(measured, "interstitial_share_of_cortex")
    show_scarring(measured, "atrophic_share_of_cortical_tubules")
    show_cores(chosen)
