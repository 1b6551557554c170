"""Pictures of a slide with its outlines drawn on."""

import cv2
import numpy as np
import shapely

from nephrokit import geometry
from nephrokit.annotations import Layer, Layers
from nephrokit.annotations.layers import OBJECT_LAYERS
from nephrokit.annotations.rings import rings_of
from nephrokit.slides import Slide
from nephrokit.window import Window

_SUBPIXEL_BITS = 4
_FINE_MPP = 2.5  # any coarser, and the lines around tubules would hide the tissue


def overlay(slide: Slide, layers: Layers, window: Window, mpp: float) -> np.ndarray:
    """RGB bytes of a window on a grid of `mpp` microns a pixel."""
    picture = slide.read(window, mpp).copy()
    scale = np.array(slide.pixel_size) / mpp
    view = shapely.box(*(np.array(window) / np.tile(scale, 2)))
    for layer in (Layer.CORTEX, Layer.MEDULLA, *reversed(OBJECT_LAYERS)):
        shapes = layers.shapes(layer)
        shapes = geometry.scaled(shapes[shapely.STRtree(shapes).query(view)], scale)
        lines = _lines(shapes, window)
        if layer == Layer.TUBULES and mpp > _FINE_MPP:
            faint = cv2.polylines(
                picture.copy(), lines, True, layer.colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS
            )
            picture = cv2.addWeighted(picture, 0.6, faint, 0.4, 0)
        else:
            cv2.polylines(picture, lines, True, layer.colour, 2, cv2.LINE_AA, _SUBPIXEL_BITS)
    return picture


def _lines(shapes: np.ndarray, window: Window) -> list[np.ndarray]:
    corner = np.array(window[:2]) + 0.5
    fixed = shapely.transform(shapes, lambda points: (points - corner) * 2**_SUBPIXEL_BITS)
    return [ring.astype(np.int32) for shape in rings_of(fixed) for part in shape for ring in part]
