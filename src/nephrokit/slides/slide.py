"""A slide as a picture in microns, whatever its format and pyramid."""

import hashlib
import math
import os
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from large_image.tilesource import TileSource
from PIL import Image

from nephrokit.errors import NephrokitError, SlideError, one_line
from nephrokit.slides.pixel_size import PixelSize, settle
from nephrokit.slides.sources import open_source
from nephrokit.window import Window

LONGEST_SIDE_MM = 200  # twice the largest glass in use
LEVEL_SLACK = 1.1  # a level this much coarser than asked beats decoding 4 or 16 times the pixels
LARGEST_READ_PX = 8_000_000  # of source pixels at once, so slides with no pyramid fit in memory


def open_slide(
    path: str | os.PathLike[str], mpp: float | None = None, override_mpp: bool = False
) -> "Slide":
    """Open a whole slide or plain image.

    `mpp` supplies a missing or implausible pixel size, in microns. To contradict a plausible one
    also takes `override_mpp`.
    """
    path = Path(path)
    source = open_source(path)
    recorded = PixelSize.recorded_in(source.getNativeMagnification())
    return Slide(path, source, settle(path, recorded, mpp, override_mpp))


def fingerprint_of(path: Path) -> str:
    """Identifies the file's content from its size and 64 samples, without reading gigabytes."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for offset in range(0, size, max(size // 64, 65536)):
            file.seek(offset)
            digest.update(file.read(65536))
    return digest.hexdigest()


class Slide:
    """An open slide. Its coordinates are level-0 pixels as HistomicsUI shows them.

    Reading is safe from several threads.
    """

    def __init__(self, path: Path, source: TileSource, pixel_size: PixelSize) -> None:
        self.path, self.name = path, path.name
        self.pixel_size = pixel_size
        self.width_px: int = source.sizeX
        self.height_px: int = source.sizeY
        self._source = source
        if max(self.size_um) > LONGEST_SIDE_MM * 1000:
            raise SlideError(
                f"{path} would be {max(self.size_um) / 1000:.0f} mm long at {pixel_size}; "
                f"the limit is {LONGEST_SIDE_MM} mm. Check its pixel size."
            )

    def __repr__(self) -> str:
        return f"Slide({self.name!r}, {self.width_px} x {self.height_px} px, {self.pixel_size})"

    @property
    def size_px(self) -> tuple[int, int]:
        return self.width_px, self.height_px

    @property
    def size_um(self) -> tuple[float, float]:
        return self.width_px * self.pixel_size.x_um, self.height_px * self.pixel_size.y_um

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.path)

    def extent(self, mpp: float) -> Window:
        """The whole slide on a grid of `mpp` microns a pixel."""
        return Window(0, 0, *(max(1, round(side / mpp)) for side in self.size_um))

    def thumbnail(self, longest_side_px: int) -> np.ndarray:
        """The whole slide, never enlarged."""
        mpp = max(max(self.size_um) / longest_side_px, min(self.pixel_size))
        return self.read(self.extent(mpp), mpp)

    def read(self, window: Window, mpp: float) -> np.ndarray:
        """RGB bytes of a window on a grid of `mpp` microns a pixel.

        Transparent areas are white. Past its edges the slide is mirrored, so that a network sees
        no false tissue border there.
        """
        inside = window & self.extent(mpp)
        pixels = self._resample(inside, mpp)
        if inside == window:
            return pixels
        left, top, right, bottom = (abs(a - b) for a, b in zip(inside, window, strict=True))
        return cv2.copyMakeBorder(pixels, top, bottom, left, right, cv2.BORDER_REFLECT)

    def _resample(self, window: Window, mpp: float) -> np.ndarray:
        level, downsample = self._level_for(mpp)
        scale = np.array([mpp / (side * downsample) for side in self.pixel_size] * 2)
        if window.width * window.height * scale[0] * scale[1] > LARGEST_READ_PX:
            return self._resample_in_halves(window, mpp)
        size = max(1, self.width_px // downsample), max(1, self.height_px // downsample)
        exact = np.minimum(np.array(window) * scale, size * 2)
        support = math.ceil(2 * scale.max()) if (scale != 1).any() else 0
        source = Window.around(*exact).grown(support) & Window(0, 0, *size)
        pixels = self._assemble(source, level)
        if pixels.shape[:2] == (window.height, window.width) and not support:
            return pixels
        box = tuple((exact - source[:2] * 2).tolist())
        resized = Image.fromarray(pixels).resize(
            (window.width, window.height), Image.Resampling.BICUBIC, box, reducing_gap=2
        )
        return np.asarray(resized)

    def _resample_in_halves(self, window: Window, mpp: float) -> np.ndarray:
        if window.width > window.height:
            x = window.left + window.width // 2
            halves, axis = (window._replace(right=x), window._replace(left=x)), 1
        else:
            y = window.top + window.height // 2
            halves, axis = (window._replace(bottom=y), window._replace(top=y)), 0
        return np.concatenate([self._resample(half, mpp) for half in halves], axis)

    def _level_for(self, mpp: float) -> tuple[int, int]:
        """The coarsest stored level that is fine enough, and its downsample.

        Levels that large-image makes up are aliased, or misplaced on slides with an origin.
        """
        finest = self._source.levels - 1
        halvings = max(0, math.floor(math.log2(mpp * LEVEL_SLACK / max(self.pixel_size))))
        stored = self._source._nonemptyLevelsList()  # getPreferredLevel may give a made-up one
        level = next((n for n in range(max(0, finest - halvings), finest) if stored[n]), finest)
        return level, 2 ** (finest - level)

    def _assemble(self, window: Window, level: int) -> np.ndarray:
        width, height = self._source.tileWidth, self._source.tileHeight
        pixels = np.empty((window.height, window.width, 3), np.uint8)
        for row in range(window.top // height, math.ceil(window.bottom / height)):
            for column in range(window.left // width, math.ceil(window.right / width)):
                tile = Window(
                    column * width, row * height, (column + 1) * width, (row + 1) * height
                )
                part = tile & window
                stored = self._tile(column, row, level)[part.within(tile)]
                pixels[part.within(window)] = self._as_rgb(stored)
        return pixels

    def _tile(self, column: int, row: int, level: int) -> np.ndarray:
        try:
            return np.asarray(self._source.getTile(column, row, level, numpyAllowed="always"))
        except NephrokitError:
            raise
        except Exception as error:  # each decoder has its own kinds
            cause = one_line(error).split(f" on {self.path}")[0]
            raise SlideError(f"{self.path} has damaged or missing pixels: {cause}") from error

    def _as_rgb(self, stored: np.ndarray) -> np.ndarray:
        if stored.shape[2] not in (3, 4):
            raise SlideError(
                f"{self.path} is not a colour brightfield image: it is grey or fluorescence."
            )
        if stored.dtype != np.uint8:
            stored = np.clip(stored * (255 / self._white) + 0.5, 0, 255).astype(np.uint8)
        if stored.shape[2] == 3:
            return stored
        rgb = cv2.cvtColor(stored, cv2.COLOR_RGBA2RGB)
        alpha = stored[..., 3:]
        if alpha.min() == 255:
            return rgb
        return (255 - (255 - rgb) * (alpha / np.float32(255))).astype(np.uint8)

    @cached_property
    def _white(self) -> int:
        """The full scale of deep pixels: cameras keep 10 to 14 bits in a 16-bit file."""
        overview, _ = self._source.getRegion(output={"maxWidth": 512}, format="numpy")
        brightest = np.quantile(np.asarray(overview)[..., :3], 0.99) / 1.1  # resizing overshoots
        scales = (2**bits - 1 for bits in (1, 8, 10, 12, 14))
        return next((scale for scale in scales if brightest <= scale), 65535)
