"""Reads a label mask: a picture of the slide in which each value, or colour, is a class."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from nephrokit import geometry
from nephrokit.annotations.found import Found
from nephrokit.annotations.layers import PART_LAYERS, Layer, Outline
from nephrokit.tracing import trace
from nephrokit.window import Window

MASK_ENDINGS = (".png", ".tif", ".tiff", ".bmp")
MOST_CLASSES = 64
UNKNOWN_CODE, UNKNOWN = 255, "unknown"
# The layer of each of the usual codes, and its group there. Stroma has no layer.
CODES: dict[int, tuple[Layer, str | None]] = {
    1: (Layer.GLOMERULI, None),
    2: (Layer.SCLEROTIC, None),
    3: (Layer.GLOMERULI, None),  # of either kind
    4: (Layer.TUFTS, None),
    5: (Layer.TUBULES, None),
    6: (Layer.TUBULES, "proximal"),
    7: (Layer.TUBULES, "distal"),
    8: (Layer.ARTERIES, None),
    9: (Layer.LUMENS, None),
    13: (Layer.TUBULES, "atrophic"),
    14: (Layer.ARTERIES, "artery"),
    15: (Layer.ARTERIES, "arteriole"),
}
_STROMA_CODES = (10, 11, 12)


def parse(file: Path, found: Found) -> None:
    """Each connected piece of a class is an object."""
    values, is_colour = _values(file)
    scale = found.scale_from(values.shape[1], values.shape[0])
    present = np.unique(values).tolist()
    if len(present) > MOST_CLASSES:
        raise ValueError(f"it has {len(present)} values, and a mask has at most {MOST_CLASSES}")
    usual = found.numbers_are_usual and not is_colour
    found.omits_empty_layers = True
    for value in (v for v in present if v and not (usual and v in _STROMA_CODES)):
        name, group, parts = f"#{value:06x}" if is_colour else str(value), None, []
        if usual and value in CODES:
            name, group = layer, _ = CODES[value]
            parts = [code for code, (part, _) in CODES.items() if part == PART_LAYERS.get(layer)]
        elif usual and value == UNKNOWN_CODE and len(present) > 2:
            name = UNKNOWN
        for shape in geometry.scaled(_pieces(values, value, parts), scale):
            found.add(name, Outline("", shape, group))


def _values(file: Path) -> tuple[np.ndarray, bool]:
    with Image.open(file) as picture:
        if len(picture.getbands()) == 1:
            return np.asarray(picture).astype(np.int32), False
        red, green, blue = (np.asarray(band) for band in picture.convert("RGB").split())
    if (red == green).all() and (green == blue).all():
        return red, False
    return red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue, True


def _pieces(values: np.ndarray, value: int, parts: list[int]) -> np.ndarray:
    """A mask shows a part, such as a lumen, in place of its whole."""
    inside = np.isin(values, [value, *parts]).view(np.uint8)
    _, pieces = cv2.connectedComponents(inside, connectivity=4)
    numbers, shapes = trace(pieces, Window(0, 0, values.shape[1], values.shape[0]))
    return np.asarray(shapes[np.isin(numbers, pieces[values == value])])
