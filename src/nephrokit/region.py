"""The part of a slide that a user asks for."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.errors import SettingError

Region: TypeAlias = str | Sequence[float] | Geometry | None
"""`x, y, width, height` in level-0 pixels, the vertices of a polygon, or a shapely shape."""


def parse_region(region: Region, width_px: int, height_px: int) -> Geometry | None:
    """The region clipped to the slide, or None for the whole slide."""
    shape = region if region is None or isinstance(region, Geometry) else _from_numbers(region)
    if shape is None:
        return None
    valid = geometry.repaired(geometry.as_array([shape]))[0]
    parts = geometry.polygons_of(valid & shapely.box(0, 0, width_px, height_px))
    if not parts:
        raise SettingError(
            f"The region covers none of the slide, which is {width_px} x {height_px} px."
        )
    return shapely.union_all(parts)


def _from_numbers(region: str | Sequence[float]) -> Geometry | None:
    unusable = SettingError(
        f"The region {region} is neither x,y,width,height in pixels, with a positive width and "
        "height, nor the x,y pairs of four or more corners."
    )
    words = region.strip("[]() ").replace(",", " ").split() if isinstance(region, str) else region
    try:
        numbers = np.array(words, float).reshape(-1, 2)
    except ValueError:
        raise unusable from None
    if not np.isfinite(numbers).all():
        raise unusable
    if (numbers == -1).all():  # how HistomicsUI says "everything"
        return None
    if len(numbers) == 2 and (numbers[1] > 0).all():
        return shapely.box(*numbers[0], *numbers.sum(axis=0))
    if len(numbers) >= 4:
        return shapely.Polygon(numbers)
    raise unusable
