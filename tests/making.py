"""Builds slides and outlines with known answers."""

import json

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
