"""How far counts and area shares move when kept-out tissue is stained or scanned otherwise.

NEPHROKIT_DATA=... python benchmarks/stability.py [--model FOLDER ...]
"""

import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scoring import models_asked_for, print_header, print_row
from truth import DATA, KEPT_OUT_BIOPSIES, MOUSE, Row, rows

from nephrokit import measure, open_slide, segment
from nephrokit.window import Window

MOUSE_CORTEX = Window(12_000, 400, 16_000, 4_000)
COUNTS = ("glomeruli", "tubules", "arteries")
SHARES = tuple(f"{name}_share_of_cortex" for name in ("glomerular", "tubular", "interstitial"))


def stain(strength: float, pixels: np.ndarray) -> np.ndarray:
    """Scales the optical density, and leaves the glass as it is."""
    glass = np.quantile(pixels[::8, ::8], 0.99, axis=(0, 1))
    table = glass * (np.arange(256)[:, None] / glass) ** strength
    return cv2.LUT(pixels, table.round().clip(0, 255).astype(np.uint8)[None])


def hue(degrees: float, pixels: np.ndarray) -> np.ndarray:
    colours = cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2HSV)
    colours[..., 0] = (colours[..., 0] + degrees) % 360
    return cv2.convertScaleAbs(cv2.cvtColor(colours, cv2.COLOR_HSV2RGB))


def jpeg(quality: int, pixels: np.ndarray) -> np.ndarray:
    _, encoded = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)


def rescan(zoom: float, pixels: np.ndarray) -> np.ndarray:
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    return cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=how)


Change = Callable[[np.ndarray], np.ndarray]
CHANGES: dict[str, Change] = {
    "Stain × 0.75": partial(stain, 0.75),
    "Stain × 1.3": partial(stain, 1.3),
    "Hue + 15°": partial(hue, 15),
    "Hue – 15°": partial(hue, -15),
    "JPEG quality 50": partial(jpeg, 50),
    "Turned 90°": np.rot90,
    "Half the resolution": partial(rescan, 0.5),
    "1.5 times the resolution": partial(rescan, 1.5),
}


def totals(images: dict[Row, np.ndarray], change: Change, models: list[str]) -> Counter[str]:
    """Counts are summed over the images, and shares pooled."""
    total: Counter[str] = Counter()
    for row, pixels in images.items():
        changed = change(pixels)
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "changed.png")
            Image.fromarray(changed).save(path, compress_level=1)
            slide = open_slide(path, row.mpp * (pixels.size / changed.size) ** 0.5)
            layers = segment(slide, species=row.species, models=models)
            found = measure(slide, layers, species=row.species).summary
        total.update({name: found[name] for name in (*COUNTS, "cortex_area_mm2")})
        total.update({name: found[name] * found["cortex_area_mm2"] for name in SHARES})
    for name in SHARES:
        total[name] /= total["cortex_area_mm2"]
    return total


def show(title: str, images: dict[Row, np.ndarray], models: list[str]) -> None:
    names, plain = (*COUNTS, *SHARES), totals(images, np.asarray, models)
    print_header(title, *(name.removesuffix("_of_cortex").replace("_", " ") for name in names))
    print_row("Unchanged", *(round(plain[name], 3) for name in names))
    for title, change in CHANGES.items():
        changed = totals(images, change, models)
        print_row(title, *(f"{changed[name] / plain[name] - 1:+.1%}" for name in names))


if __name__ == "__main__":
    chosen = models_asked_for(__doc__)
    biopsies = (row for row in rows() if row.image.startswith(KEPT_OUT_BIOPSIES))
    show("9 biopsy fields", {r: np.array(Image.open(DATA / r.image)) for r in biopsies}, chosen)
    cortex = open_slide(DATA / MOUSE.image).read(MOUSE_CORTEX, MOUSE.mpp)
    show("mouse cortex", {MOUSE: cortex}, chosen)
