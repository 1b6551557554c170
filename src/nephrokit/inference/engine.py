"""The tiled engine: a slide and a predictor in, whole objects out.

Each worker reads, predicts and outlines one tile at a time, so those stages overlap across the
cores. Pixels never outlive their tile. The grid is fixed to the slide and tiles are stitched in
order, so the result does not depend on the number of workers.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import shapely
from shapely import Geometry

from nephrokit import geometry, parallel
from nephrokit.inference import voting
from nephrokit.inference.card import Decoding
from nephrokit.inference.decoding import number_objects, part_mask, reach_px
from nephrokit.inference.stitching import Edge, Pieces, Stitcher, Strip
from nephrokit.tracing import trace
from nephrokit.window import Window

STEP_PX = 32  # a network's coarsest stride; windows on its multiples see the same features


class Picture(Protocol):
    """What the engine needs of a slide."""

    def extent(self, mpp: float) -> Window: ...

    def read(self, window: Window, mpp: float) -> np.ndarray: ...


class Predictor(Protocol):
    """Maps RGB bytes at `mpp` to the channels of `decoding`, at that or a coarser resolution."""

    mpp: float
    decoding: Decoding

    def __call__(self, pixels: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Tiling:
    """`halo_px` is the context that a tile sees on each side. Networks need multiples of 32.

    Outlines may stray `smoothing_px` from the edges of their pixels; at 0 they are exact.
    """

    tile_px: int = 768
    halo_px: int = 32
    workers: int | None = None
    smoothing_px: float = 0


@dataclass(frozen=True)
class Detections:
    """Parallel arrays: polygons in microns, their classes, how sure it is that each is one, their
    kinds ("" if the vote was unclear), and the shapes of their parts (empty if there is none)."""

    shapes: np.ndarray
    classes: np.ndarray
    confidence: np.ndarray
    kinds: np.ndarray
    parts: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> Detections:
        return Detections(*(values[chosen] for values in vars(self).values()))

    def __len__(self) -> int:
        return len(self.shapes)


class _Tile(NamedTuple):
    cell: Window
    owned: Window  # the part of the cell that is wanted


def detect(
    slide: Picture,
    predictor: Predictor,
    within_um: Geometry,
    tiling: Tiling,
    progress: Callable[[float], None] = lambda done: None,
) -> Detections:
    """Find the predictor's objects in the tiles that `within_um` touches."""
    tiles = _plan(geometry.scaled(within_um, [1 / predictor.mpp] * 2), tiling.tile_px)
    extent = slide.extent(predictor.mpp)
    tiles = [tile for tile in tiles if not (tile.owned & extent).is_empty]
    if not tiles:
        none = geometry.as_array([])
        return Detections(none, none, np.array([]), none, none)
    stitcher = Stitcher(len(predictor.decoding.groups))
    work = partial(_find_pieces, slide, predictor, tiling)
    for done, pieces in enumerate(parallel.in_order(work, tiles, tiling.workers), 1):
        stitcher.add(pieces)
        progress(done / len(tiles))
    shapes, parts, votes, exact = stitcher.objects()
    shapes[exact] = geometry.smoothed(shapes[exact], tiling.smoothing_px)
    parts = geometry.smoothed(parts, tiling.smoothing_px)
    classes, confidence, kinds, is_sure = voting.elect(votes, predictor.decoding)
    is_sure &= votes[:, -1] >= predictor.decoding.least_area_px
    shapes, parts = (geometry.scaled(each, [predictor.mpp] * 2) for each in (shapes, parts))
    return Detections(shapes, classes, confidence, kinds, parts)[is_sure]


def _plan(wanted: Geometry, side: int) -> list[_Tile]:
    if wanted.is_empty:
        return []
    grid = Window.around(*wanted.bounds, step=side)
    shapely.prepare(wanted)
    tiles = []
    for top in range(grid.top, grid.bottom, side):
        for left in range(grid.left, grid.right, side):
            cell = Window(left, top, left + side, top + side)
            if wanted.intersects(shapely.box(*cell)):
                part = shapely.clip_by_rect(wanted, *cell)
                if not part.is_empty:
                    tiles.append(_Tile(cell, Window.around(*part.bounds, step=STEP_PX) & cell))
    return tiles


def _find_pieces(slide: Picture, predictor: Predictor, tiling: Tiling, tile: _Tile) -> Pieces:
    decoding, extent = predictor.decoding, slide.extent(predictor.mpp)
    margin = reach_px(decoding) + 1
    seen = tile.owned.grown(max(tiling.halo_px, margin))
    decoded, owned = tile.owned.grown(margin) & extent, tile.owned & extent
    probabilities = predictor(slide.read(seen, predictor.mpp))
    size = seen.width, seen.height
    numbered = number_objects(probabilities, decoding, size, decoded.within(seen))
    objects = numbered.objects[owned.within(decoded)]
    numbers, shapes = trace(objects, owned)
    tallies = voting.tally(probabilities, decoding, objects, size, owned.within(seen))
    votes = np.column_stack([tallies[numbers], shapely.area(shapes)])
    parts = np.full(len(numbers), shapely.Polygon())
    if decoding.parts:
        in_part = part_mask(probabilities, decoding, size, owned.within(seen))
        owners, traced = trace(objects * in_part, owned)
        parts[np.searchsorted(numbers, owners)] = traced
    # Only a piece near a seam can have more to come. The rest are made small at once.
    inner, bounds = tile.cell.grown(-margin), shapely.bounds(shapes)
    exact = (bounds[:, :2] < inner[:2]).any(axis=1) | (bounds[:, 2:] > inner[2:]).any(axis=1)
    shapes[~exact] = geometry.smoothed(geometry.largest_parts(shapes[~exact]), tiling.smoothing_px)
    strips = _strips(numbered.cores, decoded, tile.cell, margin)
    return Pieces(numbers, shapes, parts, votes, exact, strips)


def _strips(cores: np.ndarray, decoded: Window, cell: Window, margin: int) -> dict[Edge, Strip]:
    """The cores along each edge of a cell, under a key that its neighbour computes too."""
    left, top, right, bottom = cell
    edges = [
        (left, top, right, top),
        (left, bottom, right, bottom),
        (left, top, left, bottom),
        (right, top, right, bottom),
    ]
    windows = {edge: Window(*edge).grown(margin) & decoded for edge in edges}
    return {
        edge: Strip(window, cores[window.within(decoded)].copy())
        for edge, window in windows.items()
        if not window.is_empty
    }
