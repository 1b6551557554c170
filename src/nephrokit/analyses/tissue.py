"""Finds the tissue on a slide: what absorbs light unevenly, judged against that slide's glass."""

from dataclasses import dataclass
from functools import cache
from weakref import WeakKeyDictionary

import cv2
import numpy as np
import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.errors import SlideError
from nephrokit.inference.card import Decoding
from nephrokit.inference.engine import Tiling, detect
from nephrokit.slides import Slide

TISSUE_MPP = 8.0
BLACK = 40  # unscanned areas, in some formats
LEAST_COLOUR = 0.03  # the spread of optical density over the channels; dust and shadows are grey
LEAST_OF_TYPICAL = 0.12  # of the tissue's own colour: beside strong stain, glass has a haze
SMALLEST_PIECE_UM2 = 5_000
LARGEST_LUMEN_UM2 = 8_000  # larger gaps are veins, tears or glass, unless an object covers them


@dataclass(frozen=True)
class Tissue:
    shape: Geometry
    glass: np.ndarray  # its RGB colour


# Segmenting and measuring both ask, and on a slide that is mostly glass this is much of the work.
_whole_slides: WeakKeyDictionary[Slide, Tissue] = WeakKeyDictionary()


def find_tissue(slide: Slide, within: Geometry | None = None, workers: int | None = None) -> Tissue:
    if within is not None:
        return _find(slide, within, workers)
    if slide not in _whole_slides:
        _whole_slides[slide] = _find(slide, shapely.box(0, 0, *slide.size_um), workers)
    return _whole_slides[slide]


def _find(slide: Slide, area: Geometry, workers: int | None) -> Tissue:
    overview = slide.thumbnail(1024)
    _refuse_fluorescence(slide, overview)
    glass = _glass_colour(overview)
    frame = shapely.box(0, 0, *slide.size_um)
    stained = _Stained(glass, overview)
    pieces = detect(slide, stained, area, Tiling(workers=workers)).shapes
    solid = geometry.without_specks(
        shapely.union_all(pieces), SMALLEST_PIECE_UM2, LARGEST_LUMEN_UM2
    )
    shape = _trimmed(solid, frame, stained.overhang_px * TISSUE_MPP) & area
    return Tissue(shapely.MultiPolygon(geometry.polygons_of(shape)), glass)


def _trimmed(shape: Geometry, frame: Geometry, overhang_um: float) -> Geometry:
    """Round off the pixels' steps, and take off what partly stained pixels add to the edge.

    Where the picture ends, the tissue goes on, and is left as it is.
    """
    if shape.is_empty:
        return shape
    step = TISSUE_MPP
    inner = frame.buffer(-step / 2)
    beyond = (shape - inner).buffer(3 * step, quad_segs=2) - inner
    rounded = (
        (shape | beyond).buffer(step, quad_segs=1).buffer(-2 * step - overhang_um, quad_segs=1)
    )
    return rounded.simplify(step / 4).buffer(step, quad_segs=2).simplify(step / 8)


def _refuse_fluorescence(slide: Slide, overview: np.ndarray) -> None:
    """A brightfield image can be mostly black too, but then the rest of it lets light through."""
    brightest, dimmest = overview.max(axis=2), overview.min(axis=2)
    lit = brightest > BLACK
    glows = np.median(dimmest[lit]) < 50 if lit.any() else brightest.std() > 1
    if lit.mean() < 0.5 and glows:
        raise SlideError(
            f"{slide.path} looks like fluorescence: light on a dark ground. "
            "A brightfield slide is needed, stained with PAS, H&E, silver or trichrome."
        )


def _glass_colour(overview: np.ndarray) -> np.ndarray:
    """The commonest flat, pale colour; in a field that is all tissue, its lightest pixels."""
    brightest, dimmest = overview.max(axis=2), overview.min(axis=2)
    pale = (dimmest > 120) & (brightest - dimmest < 0.12 * brightest)
    flat = pale & (cv2.morphologyEx(dimmest, cv2.MORPH_GRADIENT, _disc(2)) < 8)
    scanned = flat & (dimmest < 255)  # pure white is padding, if there is other glass
    for candidates in (scanned, flat):
        if candidates.mean() > 0.005:
            return np.median(overview[candidates], axis=0)
    return np.maximum(np.median(overview[dimmest >= np.quantile(dimmest, 0.998)], axis=0), 200)


class _Stained:
    """A predictor that needs no training."""

    mpp = TISSUE_MPP
    decoding = Decoding(classes=("tissue",), groups=(("tissue",),))

    def __init__(self, glass: np.ndarray, overview: np.ndarray) -> None:
        ratio = glass / np.arange(1, 257)[:, None]
        self._density = np.log(np.maximum(ratio, 1)).astype(np.float32)[None]
        self._least = LEAST_COLOUR
        stained, colour = self._stained(overview)
        typical = float(np.median(colour[stained])) if stained.any() else LEAST_COLOUR
        self._least = max(LEAST_COLOUR, LEAST_OF_TYPICAL * typical)
        # A pixel at the edge counts once least / typical of it is tissue; a half would be fair.
        self.overhang_px = max(0, 0.5 - self._least / typical)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        stained, _ = self._stained(pixels)
        closed = cv2.morphologyEx(stained.view(np.uint8), cv2.MORPH_CLOSE, _disc(3))  # over lumens
        return cv2.morphologyEx(closed, cv2.MORPH_OPEN, _disc(2))[None].astype(np.float32)

    def _stained(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        red, green, blue = cv2.split(cv2.LUT(pixels, self._density))
        most = np.maximum(np.maximum(red, green), blue)
        colour = most - np.minimum(np.minimum(red, green), blue)
        coloured = colour > self._least + 0.03 * most
        # Only H&E and PAS, which absorb green the most, can be both flat and tissue.
        pink = (green > 1.15 * red) & (green > 1.3 * blue)
        dark = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) < BLACK // 2
        return coloured & ~_flat_patches(pixels, dark | (coloured & ~pink)), colour


def _flat_patches(pixels: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Pen strokes and unscanned areas, with their blurred edges: they lack the grain of cells."""
    if not candidates.any():
        return candidates
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    grain = cv2.medianBlur(cv2.absdiff(grey, cv2.medianBlur(grey, 5)), 7)
    flat = (candidates & (grain <= 1)).view(np.uint8)
    return cv2.dilate(cv2.erode(flat, _disc(3)), _disc(6)) > 0


@cache
def _disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
