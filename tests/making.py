"""Builds slides and outlines with known answers."""

import itertools
import json
import math
import zlib

import cv2
import numpy as np
import shapely
import tifffile

from nephrokit import Layer, Layers, Outline
from nephrokit.annotations.layers import STANDARD_LAYERS

GLASS, PINK = (243, 242, 243), (200, 120, 185)


def write_tiff(path, pixels, mpp=None, steps=(), **options):
    """A tiled TIFF, with a pyramid level for each downsample in `steps`."""
    options = {"tile": (256, 256), "photometric": "rgb", "metadata": None} | options
    if mpp:
        options |= {"resolution": tuple(1e4 / np.broadcast_to(mpp, 2)), "resolutionunit": 3}
    path.parent.mkdir(parents=True, exist_ok=True)
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(pixels, **options)
        for step in steps:
            size = pixels.shape[1] // step, pixels.shape[0] // step
            level = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
            tiff.write(level, subfiletype=1, **options)
    return path


def write_glass(path, width, height, mpp):
    """A slide of any size with nothing on it, in no time."""
    side, tile = 512, zlib.compress(flat(512, 512, GLASS).tobytes())
    options = {"tile": (side, side), "compression": "zlib", "dtype": "uint8", "metadata": None}
    options |= {"resolution": (1e4 / mpp, 1e4 / mpp), "resolutionunit": 3}
    with tifffile.TiffWriter(path) as tiff:
        for step in (1, 4, 16, 64):
            rows, columns = height // step, width // step
            tiles = itertools.repeat(tile, math.ceil(rows / side) * math.ceil(columns / side))
            tiff.write(tiles, shape=(rows, columns, 3), subfiletype=int(step > 1), **options)
    return path


def write_mirax(path, pixels, mpp):
    """The least that OpenSlide takes for a MIRAX slide: its folder, beside a thumbnail."""
    folder, side, levels = path.with_suffix(""), 256, 2
    folder.mkdir(parents=True)
    down, across = (length // side for length in pixels.shape[:2])
    cv2.imwrite(folder / "preview.jpg", pixels[::8, ::8])
    (folder / "preview.jpg").rename(path)
    data, pages, sections = b"", [], ""
    for level in range(levels):
        step, records = 2**level, []
        for row, column in itertools.product(range(0, down, step), range(0, across, step)):
            part = pixels[row * side :, column * side :][: side * step, : side * step]
            image = cv2.imencode(".png", cv2.resize(part, (side, side))[..., ::-1])[1].tobytes()
            records += [row * across + column, len(data), len(image), 0]
            data += image
        pages.append([len(records) // 4, 0, *records])
        sections += (
            f"[L{level}]\nOVERLAP_X=0\nOVERLAP_Y=0\nIMAGE_CONCAT_FACTOR={min(level, 1)}\n"
            "IMAGE_FORMAT=PNG\nIMAGE_FILL_COLOR_BGR=16777215\n"
            f"MICROMETER_PER_PIXEL_X={mpp * step}\nMICROMETER_PER_PIXEL_Y={mpp * step}\n"
            f"DIGITIZER_WIDTH={side}\nDIGITIZER_HEIGHT={side}\n"
        )
    head = b"01.02" + b"0" * 32
    numbers = [len(head) + 8, 0, *[0] * levels]  # the roots, then a pointer for each level
    for level, page in enumerate(pages):
        numbers[2 + level] = start = len(head) + 4 * len(numbers)
        numbers += [0, start + 8, *page]
    (folder / "Index.dat").write_bytes(head + np.array(numbers, "<i4").tobytes())
    (folder / "Data0000.dat").write_bytes(data)
    (folder / "Slidedat.ini").write_text(
        f"[GENERAL]\nSLIDE_ID={'0' * 32}\nIMAGENUMBER_X={across}\nIMAGENUMBER_Y={down}\n"
        "OBJECTIVE_MAGNIFICATION=10\n[DATAFILE]\nFILE_COUNT=1\nFILE_0=Data0000.dat\n"
        "[HIERARCHICAL]\nINDEXFILE=Index.dat\nHIER_COUNT=1\nNONHIER_COUNT=0\n"
        f"HIER_0_NAME=Slide zoom level\nHIER_0_COUNT={levels}\n"
        + "".join(f"HIER_0_VAL_{n}_SECTION=L{n}\n" for n in range(levels))
        + sections
    )
    return path


def flat(width, height, colour=PINK):
    return np.full((height, width, 3), colour, np.uint8)


def disc(x, y, radius):
    return shapely.Point(x, y).buffer(radius, quad_segs=128)


def layers_of(**shapes):
    """All six standard layers and any others given, by their short names in `Layer`."""
    return Layers(
        {
            layer: [
                Outline(f"{layer.name}-{n}", shape)
                for n, shape in enumerate(shapes.get(layer.name.lower(), []))
            ]
            for layer in Layer
            if layer in STANDARD_LAYERS or layer.name.lower() in shapes
        }
    )


def polyline(shape, **more):
    points = [[x, y, 0] for x, y in shape.exterior.coords[:-1]]
    return {"type": "polyline", "closed": True, "points": points} | more


def write_json(path, content, encoding="utf-8"):
    path.write_text(json.dumps(content), encoding)
    return path
