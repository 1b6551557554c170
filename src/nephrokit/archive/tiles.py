"""A slide read tile by tile from the archive, as the viewer reads it."""

import io
import math
import re
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from nephrokit.annotations.layers import make_id
from nephrokit.archive.girder import Girder, Resource
from nephrokit.slides import PixelSize, Slide
from nephrokit.slides.sources import CACHED_PIXELS

# Lossless and without the colour profile, so the pixels are those of the file.
_AS_STORED = {"encoding": "PNG", "style": '{"icc": false}'}


class ServedSlide(Slide):
    def __init__(self, girder: Girder, file: Resource, tiles: Resource, size: PixelSize) -> None:
        self._file = file
        super().__init__(Path(file["name"]), _Source(girder, file["itemId"], tiles), size)

    @cached_property
    def fingerprint(self) -> str:
        return make_id(self._file["_id"], self._file["created"])


class _Source:
    """What `Slide` uses of a large-image source, under those names."""

    def __init__(self, girder: Girder, item_id: str, tiles: Resource) -> None:
        self._girder, self._path = girder, f"item/{item_id}/tiles"
        self.sizeX, self.sizeY, self.levels = tiles["sizeX"], tiles["sizeY"], tiles["levels"]
        self.tileWidth, self.tileHeight = tiles["tileWidth"], tiles["tileHeight"]
        self._tile = lru_cache(CACHED_PIXELS // (self.tileWidth * self.tileHeight))(self._fetch)
        # Only OpenSlide tells which levels the file stores. The archive makes up the others.
        scan = girder.get(f"{self._path}/internal_metadata").get("openslide", {})
        self._halvings = {
            round(math.log2(float(value)))
            for name, value in scan.items()
            if re.fullmatch(r"openslide\.level\[\d+]\.downsample", name)
        }

    def getTile(self, column: int, row: int, level: int, **_: object) -> np.ndarray:
        return self._tile(column, row, level)

    def _nonemptyLevelsList(self) -> list[bool]:
        return [len(self._halvings) < 2 or n in self._halvings for n in range(self.levels)][::-1]

    def _fetch(self, column: int, row: int, level: int) -> np.ndarray:
        path = f"{self._path}/zxy/{level}/{column}/{row}"
        answer = self._girder.get(path, _AS_STORED, jsonResp=False)
        return np.atleast_3d(np.asarray(Image.open(io.BytesIO(answer.content))))
