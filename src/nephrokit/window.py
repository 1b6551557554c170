"""A rectangle of whole pixels on some grid."""

from __future__ import annotations

import math
import operator
from typing import NamedTuple


class Window(NamedTuple):
    """The pixels from (left, top) up to but not including (right, bottom)."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(
        cls, left: float, top: float, right: float, bottom: float, *, step: int = 1
    ) -> Window:
        """The smallest window that holds the bounds and has its edges on multiples of `step`."""
        low = (math.floor(edge / step) * step for edge in (left, top))
        high = (math.ceil(edge / step) * step for edge in (right, bottom))
        return cls(*low, *high)

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def is_empty(self) -> bool:
        return self.width <= 0 or self.height <= 0

    def grown(self, by: int) -> Window:
        return Window(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def __and__(self, other: Window) -> Window:
        return Window(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def moved_into(self, outer: Window) -> Window:
        """This window with `outer`'s corner as the origin."""
        return Window(*map(operator.sub, self, outer[:2] * 2))

    def within(self, outer: Window) -> tuple[slice, slice]:
        """This window's rows and columns in an array that holds `outer`."""
        return (
            slice(self.top - outer.top, self.bottom - outer.top),
            slice(self.left - outer.left, self.right - outer.left),
        )
