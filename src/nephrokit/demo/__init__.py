"""A synthetic kidney section with known geometry, and the real pipeline run on it."""

from pathlib import Path

import tifffile

from nephrokit.analyses.morphometry import measure
from nephrokit.annotations import histomicsui
from nephrokit.batch import analyze
from nephrokit.demo.anatomy import lay_out
from nephrokit.demo.painting import paint
from nephrokit.job import Result
from nephrokit.progress import Progress
from nephrokit.slides import open_slide

COMPARED = (
    "cortex_area_mm2",
    "medulla_area_mm2",
    "glomeruli",
    "sclerotic_glomeruli",
    "tubules",
    "arteries",
    "tubular_share_of_cortex",
)


def run_demo(out: Path, progress: Progress) -> tuple[Result, dict[str, float | None]]:
    """The result of `analyze`, and what it would be for the outlines that were drawn."""
    progress("Drawing", 0)
    out.mkdir(parents=True, exist_ok=True)
    path, truth = out / "synthetic-kidney.tif", lay_out()
    tifffile.imwrite(
        path,
        paint(truth),
        tile=(256, 256),
        compression="zlib",
        resolution=(10_000, 10_000),  # a micron a pixel
        resolutionunit="centimeter",
    )
    (out / "drawn-outlines.json").write_bytes(histomicsui.dump(truth))
    [result] = analyze(path, out / "results", progress=progress)
    drawn = measure(open_slide(path), truth).summary
    return result, {name: drawn[name] for name in COMPARED}
