"""One self-contained page for the pathologist."""

import base64
import io
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image

from nephrokit.analyses.details import COUNTED
from nephrokit.analyses.morphometry import Morphometry
from nephrokit.analyses.regions import CORTEX, MEDULLA
from nephrokit.annotations import Layer, Layers
from nephrokit.outputs.columns import COLUMNS
from nephrokit.outputs.overlay import KIND_COLOURS, overlay
from nephrokit.outputs.pages import render
from nephrokit.outputs.reference import Reference
from nephrokit.slides import Slide
from nephrokit.window import Window

OVERVIEW_PX = 2000
CLOSE_UP_PX, CLOSE_UP_MPP = 800, 0.6
MARGIN_UM = 200
# The layer whose evidence a measure rests on, by the first of these words in its name.
_RESTS_ON = {
    "tuft": Layer.TUFTS,
    "sclero": Layer.SCLEROTIC,
    "glomerul": Layer.GLOMERULI,
    "arteri": Layer.ARTERIES,
    "luminal": Layer.ARTERIES,
    "tubul": Layer.TUBULES,
    "interstitial": Layer.TUBULES,
    "nephron": Layer.TUBULES,
    "medulla": Layer.MEDULLA,
    "": Layer.CORTEX,
}
_KIND_OF = {name: kind for name, (_, kind) in COUNTED.items()} | {
    "atrophic_share_of_cortical_tubules": "atrophic"
}


class Picture(NamedTuple):
    caption: str
    jpeg_base64: str
    bar_um: float
    bar_percent: float


def render_report(slide: Slide, layers: Layers, result: Morphometry, reference: Reference) -> bytes:
    measures: dict[Layer, list[str]] = {layer: [] for layer in Layer}
    for name in result.summary:
        measures[next(layer for word, layer in _RESTS_ON.items() if word in name)].append(name)
    kinds = set(zip(result.objects["layer"], result.objects["kind"], strict=True))
    applies = result.species == reference.species and result.fits_species
    return render(
        "report.html",
        slide=slide,
        result=result,
        summary=result.summary,
        measures=measures,
        columns=COLUMNS,
        reference=reference.ranges if applies else {},
        reference_source=reference.source,
        layers=list(layers),
        drawn_by=layers.origin.drawn_by,
        kind_of=_KIND_OF,
        kind_colours={key: rgb for key, rgb in KIND_COLOURS.items() if key in kinds},
        overview=_overview(slide, layers),
        close_ups=_close_ups(slide, layers, result),
    )


def _overview(slide: Slide, layers: Layers) -> Picture:
    """Cropped to the outlines, since a biopsy is a small part of its glass."""
    shapes = np.concatenate([layers.shapes(layer) for layer in Layer])
    bounds = np.array([0, 0, *slide.size_um])
    if len(shapes):
        drawn = shapely.total_bounds(shapes) * np.tile(slide.pixel_size, 2)
        bounds = np.clip(drawn + np.repeat([-MARGIN_UM, MARGIN_UM], 2), 0, slide.size_um * 2)
    mpp = max((bounds[2:] - bounds[:2]).max() / OVERVIEW_PX, min(slide.pixel_size) / 2)
    return _picture("The slide with its outlines", slide, layers, bounds.tolist(), mpp)


def _close_ups(slide: Slide, layers: Layers, result: Morphometry) -> list[Picture]:
    """Around objects of median size, so that they show the usual result and not the best."""
    side_um = CLOSE_UP_PX * CLOSE_UP_MPP
    if max(slide.size_um) < 3 * side_um:
        return []
    objects, pictures = result.objects.sort_values("area_um2"), []
    for caption, layer, region in (
        ("A glomerulus of median size", Layer.GLOMERULI, CORTEX),
        ("A cortical vessel of median size", Layer.ARTERIES, CORTEX),
        ("A medullary tubule of median size", Layer.TUBULES, MEDULLA),
    ):
        chosen = objects[(objects["layer"] == layer) & (objects["region"] == region)]
        if len(chosen):
            centre = chosen[["x_px", "y_px"]].to_numpy()[len(chosen) // 2] * slide.pixel_size
            bounds = [*(centre - side_um / 2), *(centre + side_um / 2)]
            pictures.append(_picture(caption, slide, layers, bounds, CLOSE_UP_MPP))
    return pictures


def _picture(
    caption: str, slide: Slide, layers: Layers, bounds_um: Sequence[float], mpp: float
) -> Picture:
    window = Window.around(*np.divide(bounds_um, mpp)) & slide.extent(mpp)
    jpeg = io.BytesIO()
    Image.fromarray(overlay(slide, layers, window, mpp)).save(jpeg, "JPEG", quality=85)
    width_um = window.width * mpp
    bar_um = 10 ** math.floor(math.log10(width_um / 3))
    return Picture(
        caption, base64.b64encode(jpeg.getvalue()).decode(), bar_um, 100 * bar_um / width_um
    )
