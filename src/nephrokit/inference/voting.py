"""An object's pixels vote on its class and its kind. Votes add up across tiles."""

from typing import NamedTuple

import cv2
import numpy as np

from nephrokit.inference.card import Decoding


class Elected(NamedTuple):
    classes: np.ndarray
    confidence: np.ndarray
    kinds: np.ndarray
    is_sure: np.ndarray


def tally(
    probabilities: np.ndarray,
    decoding: Decoding,
    objects: np.ndarray,
    size: tuple[int, int],
    crop: tuple[slice, slice],
) -> np.ndarray:
    """A row for each number in `objects`, which is the `crop` of a tile of `size` pixels: its
    probabilities summed by class, then by kind."""
    channel = dict(zip(decoding.channels, probabilities, strict=False))
    numbers, rows = objects.ravel().astype(np.intp), objects.max() + 1
    sums = [
        np.bincount(numbers, cv2.resize(channel[name], size)[crop].ravel())
        for name in decoding.outlined
    ]
    # Kinds are only compared with each other, so the network's own coarser pixels are enough.
    stride = size[0] // probabilities.shape[2]
    coarse = tuple(slice(side.start // stride, -(-side.stop // stride)) for side in crop)
    numbers = objects[::stride, ::stride].ravel().astype(np.intp)
    sums += [np.bincount(numbers, channel[k][coarse].ravel(), rows) for k in decoding.all_kinds]
    return np.column_stack(sums)


def elect(votes: np.ndarray, decoding: Decoding) -> Elected:
    """`votes` has the columns of `tally`, then each object's number of pixels."""
    by_name = dict(zip((*decoding.outlined, *decoding.all_kinds), votes.T, strict=False))

    def winners(names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        counts = np.array([by_name[name] for name in names])
        least = np.array([decoding.least_confidence.get(name, 0) for name in names])
        best = counts.argmax(axis=0)
        return np.array(names, object)[best], counts.max(axis=0), counts.sum(axis=0), least[best]

    classes, _, total, least = winners(decoding.outlined)
    confidence = np.minimum(total / votes[:, -1], 1)
    is_sure, kinds = confidence >= least, np.full(len(votes), "", object)
    for name, its_kinds in decoding.kinds.items():
        kind, most, total, least = winners(its_kinds)
        clear = (classes == name) & (most > least * total)
        kinds[clear] = kind[clear]
    return Elected(classes, confidence, kinds, is_sure)
