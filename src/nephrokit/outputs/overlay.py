"""Pictures of a slide with its outlines drawn on."""

import cv2
import numpy as np
import shapely

from nephrokit import geometry
from nephrokit.analyses.details import kinds_of
from nephrokit.annotations import Layer, Layers
from nephrokit.annotations.rings import rings_of
from nephrokit.slides import Slide
from nephrokit.window import Window

_SUBPIXEL_BITS = 4
_FINE_MPP = 1.2  # any coarser, and full lines around tubules would hide the tissue
# In drawing order. Region borders run along tubules, so they come after them.
_LINE_PX = {
    Layer.TUBULES: 2,
    Layer.CORTEX: 4,
    Layer.MEDULLA: 4,
    Layer.TUFTS: 1,
    Layer.LUMENS: 1,
    Layer.ARTERIES: 3,
    Layer.SCLEROTIC: 3,
    Layer.GLOMERULI: 3,
}
# Other kinds have their layer's colour.
KIND_COLOURS = {
    (Layer.TUBULES, "distal"): (0, 110, 70),
    (Layer.TUBULES, "atrophic"): (20, 20, 20),
    (Layer.TUBULES, "undefined"): (150, 170, 190),
    (Layer.ARTERIES, "arteriole"): (140, 0, 255),
}


def overlay(slide: Slide, layers: Layers, window: Window, mpp: float) -> np.ndarray:
    """RGB bytes of a window on a grid of `mpp` microns a pixel."""
    picture = slide.read(window, mpp).copy()
    scale = np.array(slide.pixel_size) / mpp
    view = shapely.box(*(np.array(window) / np.tile(scale, 2)))
    for layer, width in _LINE_PX.items():
        shapes = layers.shapes(layer)
        seen = shapely.STRtree(shapes).query(view)
        kinds = np.array(kinds_of(layers, layer), object)[seen]
        faint = layer == Layer.TUBULES and mpp > _FINE_MPP
        drawn = picture.copy() if faint else picture
        for kind in sorted(set(kinds)):
            lines = _lines(geometry.scaled(shapes[seen[kinds == kind]], scale), window)
            colour = KIND_COLOURS.get((layer, kind), layer.colour)
            cv2.polylines(
                drawn, lines, True, colour, 1 if faint else width, cv2.LINE_AA, _SUBPIXEL_BITS
            )
        if faint:
            opacity = max(0.35, _FINE_MPP / mpp)
            picture = cv2.addWeighted(picture, 1 - opacity, drawn, opacity, 0)
    return picture


def _lines(shapes: np.ndarray, window: Window) -> list[np.ndarray]:
    corner = np.array(window[:2]) + 0.5
    fixed = shapely.transform(shapes, lambda points: (points - corner) * 2**_SUBPIXEL_BITS)
    return [ring.astype(np.int32) for shape in rings_of(fixed) for part in shape for ring in part]
