"""Joins the pieces of objects across tiles by identity, so their length does not matter.

Neighbouring tiles both decode a strip along their seam. Where both see a core on the same pixel,
and of the same group of classes, their two numbers name one object.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from nephrokit import geometry
from nephrokit.window import Window

Edge = tuple[int, int, int, int]


class Strip(NamedTuple):
    window: Window
    cores: np.ndarray


@dataclass(frozen=True)
class Pieces:
    """What one tile found.

    Each shape has one of the `parts`, which may be empty, and a row of `votes`.
    The `exact` shapes still follow the edges of their pixels, so that they can be joined.
    """

    numbers: np.ndarray
    shapes: np.ndarray
    parts: np.ndarray
    votes: np.ndarray
    exact: np.ndarray
    strips: dict[Edge, Strip]


class Stitcher:
    def __init__(self, groups: int) -> None:
        self._groups = groups
        self._parent: dict[int, int] = {}
        self._waiting: dict[Edge, tuple[Strip, int]] = {}
        self._pieces: list[tuple[np.ndarray, ...]] = []

    def add(self, pieces: Pieces) -> None:
        offset = len(self._pieces) << 32  # makes the tile's numbers unique on the slide
        numbers = pieces.numbers + offset
        self._pieces.append((numbers, pieces.shapes, pieces.parts, pieces.votes, pieces.exact))
        for edge, strip in pieces.strips.items():
            if edge in self._waiting:
                self._link(strip, offset, *self._waiting.pop(edge))
            else:
                self._waiting[edge] = strip, offset

    def objects(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The shape, part and votes of each whole object, and whether it is still exact."""
        numbers, shapes, parts, votes, exact = map(np.concatenate, zip(*self._pieces, strict=True))
        self._pieces.clear()
        members = defaultdict(list)
        for index, number in enumerate(numbers.tolist()):
            members[self._root(number)].append(index)
        for first, *rest in members.values():
            if rest:
                shapes[first] = shapely.union_all(shapes[[first, *rest]])
                parts[first] = shapely.union_all(parts[[first, *rest]])
                votes[first] += votes[rest].sum(axis=0)
        firsts = [indices[0] for indices in members.values()]
        return geometry.largest_parts(shapes[firsts]), parts[firsts], votes[firsts], exact[firsts]

    def _link(self, strip: Strip, offset: int, other: Strip, other_offset: int) -> None:
        shared = strip.window & other.window
        if shared.is_empty:
            return
        ours = strip.cores[shared.within(strip.window)]
        theirs = other.cores[shared.within(other.window)]
        both = (ours > 0) & (theirs > 0) & ((ours - theirs) % self._groups == 0)
        for one, two in set(zip(ours[both].tolist(), theirs[both].tolist(), strict=True)):
            roots = self._root(one + offset), self._root(two + other_offset)
            if roots[0] != roots[1]:
                self._parent[max(roots)] = min(roots)

    def _root(self, number: int) -> int:
        while number in self._parent:
            number = self._parent[number]
        return number
