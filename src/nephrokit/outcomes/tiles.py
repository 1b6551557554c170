"""Cuts a slide's tissue into tiles, each a grid of cells, and describes the cells by a network."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from nephrokit import geometry, parallel
from nephrokit.analyses.tissue import find_tissue
from nephrokit.errors import SlideError
from nephrokit.inference.runtime import open_session
from nephrokit.progress import Progress
from nephrokit.region import parse_region
from nephrokit.settings import Settings
from nephrokit.slides import Slide
from nephrokit.window import Window

CELLS = 4  # along a tile's side
_SAMPLES = 3  # along a cell's side, to tell its share of tissue


class Grid(NamedTuple):
    tile_px: int
    mpp: float

    @property
    def cell_um(self) -> float:
        return self.tile_px * self.mpp / CELLS


class Tile(NamedTuple):
    window: Window
    cover: np.ndarray  # each cell's share of tissue


class Cells(NamedTuple):
    places: np.ndarray  # column and row on the slide
    cover: np.ndarray
    features: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return np.asarray(np.average(self.features, axis=0, weights=self.cover))


@dataclass(frozen=True)
class Encoder:
    """An ONNX network from RGB bytes to one or more maps of features."""

    weights: bytes
    grid: Grid

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.weights).hexdigest()

    def cells(self, slide: Slide, settings: Settings, progress: Progress) -> Cells:
        session, tiles = (
            open_session(self.weights, "The outcome model"),
            tiles_of(slide, self.grid, settings),
        )

        def describe(tile: Tile) -> Cells:
            maps = session.run(None, {"pixels": slide.read(tile.window, self.grid.mpp)[None]})
            features = np.concatenate([_by_cell(each[0]) for each in maps])
            rows, columns = np.nonzero(tile.cover)
            corner = np.array(tile.window[:2]) // self.grid.tile_px * CELLS
            places = np.column_stack([columns, rows]) + corner
            return Cells(places, tile.cover[rows, columns], features[:, rows, columns].T)

        parts = []
        for part in parallel.in_order(describe, tiles, settings.workers):
            parts.append(part)
            progress("Describing tissue", len(parts) / len(tiles))
        return Cells(*map(np.concatenate, zip(*parts, strict=True)))


def tiles_of(slide: Slide, grid: Grid, settings: Settings) -> list[Tile]:
    region = parse_region(settings.region, slide.width_px, slide.height_px)
    within = geometry.scaled(region, slide.pixel_size) if region else None
    tissue = find_tissue(slide, within, settings.workers).shape
    if not (tiles := [] if tissue.is_empty else list(_touching(tissue, grid))):
        raise SlideError(f"{slide.path} shows no tissue, so it tells nothing of an outcome.")
    return tiles


def _touching(tissue: shapely.Geometry, grid: Grid) -> Iterator[Tile]:
    shapely.prepare(tissue)
    side, points = grid.tile_px, CELLS * _SAMPLES
    bounds = Window.around(*np.divide(tissue.bounds, grid.mpp), step=side)
    offsets = (np.arange(points) + 0.5) * side / points
    for top in range(bounds.top, bounds.bottom, side):
        for left in range(bounds.left, bounds.right, side):
            x, y = np.meshgrid((left + offsets) * grid.mpp, (top + offsets) * grid.mpp)
            inside = shapely.contains_xy(tissue, x, y)
            if inside.any():
                cover = inside.reshape(CELLS, _SAMPLES, CELLS, _SAMPLES).mean(axis=(1, 3))
                yield Tile(Window(left, top, left + side, top + side), cover)


def _by_cell(maps: np.ndarray) -> np.ndarray:
    """The mean of each channel over each cell."""
    side = maps.shape[1]
    shares = cv2.resize(np.eye(side, dtype=np.float32), (side, CELLS), interpolation=cv2.INTER_AREA)
    return np.asarray(shares @ maps @ shares.T)
