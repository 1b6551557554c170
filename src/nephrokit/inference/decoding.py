"""From one tile's probabilities to numbered objects.

Touching objects share no core, so each core is one object, which then grows back over its rim.
Every step is local and breaks ties by direction, so a pixel's fate does not depend on the tile.
"""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from nephrokit.inference.card import Decoding


class Numbered(NamedTuple):
    """Images of object numbers, with 0 for none: the cores, and the objects grown from them.

    A number's remainder by the count of groups tells its group.
    """

    cores: np.ndarray
    objects: np.ndarray


def reach_px(decoding: Decoding) -> int:
    """How far an object may grow from its core: over the rim, and into its narrow ends."""
    return math.ceil(4 * decoding.rim_px)


def number_objects(
    probabilities: np.ndarray, decoding: Decoding, size: tuple[int, int], crop: tuple[slice, slice]
) -> Numbered:
    """Decode the `crop` of a tile of `size` pixels, whose probabilities may be coarser."""
    above = partial(_above, size=size, crop=crop)
    is_core = above(probabilities[-1], decoding.core_threshold) if decoding.rim_px else True
    all_cores = all_objects = np.zeros((), np.int32)
    for index, group in enumerate(decoding.groups):
        channels = [decoding.classes.index(name) for name in group]
        mask = above(probabilities[channels].sum(axis=0), 0.5)
        _, cores = cv2.connectedComponents((mask & is_core).view(np.uint8), connectivity=4)
        if len(decoding.groups) > 1:
            cores = np.where(cores, cores * len(decoding.groups) + index, 0)
        all_cores = all_cores + cores
        all_objects = all_objects + grow(cores, mask, reach_px(decoding))
    return Numbered(all_cores, all_objects)


def part_mask(
    probabilities: np.ndarray, decoding: Decoding, size: tuple[int, int], crop: tuple[slice, slice]
) -> np.ndarray:
    """The pixels that have a class with a part, and are in that part."""
    pairs = [[decoding.channels.index(name) for name in pair] for pair in decoding.parts.items()]
    return _above(probabilities[np.array(pairs)].min(axis=1).max(axis=0), 0.5, size, crop)


def _above(
    channel: np.ndarray, threshold: float, size: tuple[int, int], crop: tuple[slice, slice]
) -> np.ndarray:
    return cv2.resize(channel, size, interpolation=cv2.INTER_LINEAR)[crop] > threshold


def grow(cores: np.ndarray, mask: np.ndarray, steps: int) -> np.ndarray:
    """Only the unclaimed pixels are visited, and they are few."""
    grown = np.pad(cores, 1)
    flat, row = grown.reshape(-1), grown.shape[1]
    unclaimed = np.flatnonzero(np.pad(mask & (cores == 0), 1))
    for offset in (1, row) * steps:  # across, then down: corners fill, yet pixels share a side
        before = flat[unclaimed - offset]
        found = np.where(before, before, flat[unclaimed + offset])
        flat[unclaimed] = found
        unclaimed = unclaimed[found == 0]
    return grown[1:-1, 1:-1]
