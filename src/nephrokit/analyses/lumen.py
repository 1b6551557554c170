"""The lumen of a vessel, from the pixels inside its outline."""

import math

import cv2
import numpy as np
import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.slides import Slide
from nephrokit.window import Window

PUBLISHED_CUT = 70.0  # CIELAB lightness
FINEST_MPP = 0.5
LONGEST_SIDE_PX = 1024
LEAST_CONTRAST = 4.0


def lumen_radius_um(slide: Slide, glass: np.ndarray, vessel: Geometry) -> float:
    """The radius of the largest light circle in the vessel; NaN if its wall is as light."""
    left, top, right, bottom = vessel.bounds
    mpp = max(FINEST_MPP, *slide.pixel_size, max(right - left, bottom - top) / LONGEST_SIDE_PX)
    window = Window.around(*np.array(vessel.bounds) / mpp) & slide.extent(mpp)
    if window.is_empty:
        return math.nan
    shells = [shapely.get_coordinates(part.exterior) for part in geometry.polygons_of(vessel)]
    inside = np.zeros((window.height, window.width), np.uint8)
    cv2.fillPoly(inside, [(s / mpp - window[:2] - 0.5).round().astype(np.int32) for s in shells], 1)
    depth = _depth(inside)
    lightness = _lightness(slide.read(window, mpp))
    wall = lightness[(depth > 0) & (depth <= max(1, 0.3 * depth.max()))]
    glass_lightness = _lightness(glass.astype(np.uint8).reshape(1, 1, 3)).item()
    if not wall.size or (wall_lightness := np.median(wall)) > glass_lightness - LEAST_CONTRAST:
        return math.nan
    # The published cut would take a pale wall for lumen, and miss the lumen on a dim slide.
    cut = max(min(PUBLISHED_CUT, 0.8 * glass_lightness), (wall_lightness + glass_lightness) / 2)
    return float(_depth(inside & (lightness > cut)).max() * mpp)


def _lightness(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)[..., 0] * np.float32(100 / 255)


def _depth(mask: np.ndarray) -> np.ndarray:
    """Padded, or an object that fills its box would have no edge there."""
    return cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
